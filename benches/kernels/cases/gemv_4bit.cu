constexpr unsigned GROUP = 16;

extern "C" __global__ void run(const unsigned* __restrict__ weights, const float* __restrict__ scales,
                               const float4* __restrict__ x, unsigned rows, unsigned words, float* __restrict__ y) {
    unsigned row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    unsigned lane = threadIdx.x % 32;
    if (row >= rows) return;
    float sum = 0.0f;
    for (unsigned word = lane; word < words; word += 32) {
        unsigned at = row * words + word;
        unsigned packed = weights[at];
        float4 low = x[word * 2], high = x[word * 2 + 1];
        float values[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
        float part = 0.0f;
#pragma unroll
        for (int i = 0; i < 8; i++) part += (float)((int)(packed >> 4 * i & 15) - 8) * values[i];
        sum += part * scales[at / GROUP];
    }
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(0xFFFFFFFFu, sum, distance);
    if (lane == 0) y[row] = sum;
}
