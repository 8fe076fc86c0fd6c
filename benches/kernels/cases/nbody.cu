constexpr int TILE = 128;
constexpr float SOFTENING = 0.01f;

extern "C" __global__ void run(const float4* __restrict__ bodies, int len, float4* __restrict__ accelerations) {
    __shared__ float4 tile[TILE];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float3 own = xyz(bodies[i]);
    float3 total = make_float3(0, 0, 0);
    for (int start = 0; start < len; start += TILE) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < TILE; j++) {
            float4 other = tile[j];
            float3 offset = xyz(other) - own;
            float inverse = rsqrtf(dot(offset, offset) + SOFTENING);
            total = total + offset * (other.w * inverse * inverse * inverse);
        }
        __syncthreads();
    }
    accelerations[i] = extend(total, 0.0f);
}
