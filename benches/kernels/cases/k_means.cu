constexpr float FLOAT_MAX = 3.402823466e+38f;

__device__ inline float squared_distance(const float* a, const float* b, int dimensions) {
    float sum = 0.0f;
    for (int axis = 0; axis < dimensions; axis++) {
        float offset = a[axis] - b[axis];
        sum += offset * offset;
    }
    return sum;
}

extern "C" __global__ void run(const float* __restrict__ points, const float* __restrict__ centroids, int len,
                               int clusters, int dimensions, unsigned* __restrict__ labels) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    const float* point = points + i * dimensions;
    int nearest = 0;
    float least = FLOAT_MAX;
    for (int cluster = 0; cluster < clusters; cluster++) {
        float distance = squared_distance(point, centroids + cluster * dimensions, dimensions);
        if (distance < least) {
            nearest = cluster;
            least = distance;
        }
    }
    labels[i] = nearest;
}
