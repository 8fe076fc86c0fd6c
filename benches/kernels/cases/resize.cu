struct Neighbours {
    int first, second;
    float weight;
};

__device__ inline Neighbours neighbours(int at, int from, int to) {
    float centre = (at + 0.5f) * ((float)from / (float)to) - 0.5f;
    float below = floorf(centre);
    int pixel = (int)below;
    return {min(max(pixel, 0), from - 1), min(max(pixel + 1, 0), from - 1), centre - below};
}

__device__ inline float blend(float a, float b, float weight) { return a + (b - a) * weight; }

extern "C" __global__ void run(const unsigned char* __restrict__ image, int from_width, int from_height,
                               int to_width, int to_height, float* __restrict__ resized) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= to_width || y >= to_height) return;
    Neighbours columns = neighbours(x, from_width, to_width);
    Neighbours rows = neighbours(y, from_height, to_height);
    const unsigned char* top = image + rows.first * from_width;
    const unsigned char* bottom = image + rows.second * from_width;
    float upper = blend(top[columns.first], top[columns.second], columns.weight);
    float lower = blend(bottom[columns.first], bottom[columns.second], columns.weight);
    resized[y * to_width + x] = blend(upper, lower, rows.weight);
}
