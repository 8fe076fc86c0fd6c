extern "C" __global__ void run(const float4* __restrict__ table, const unsigned* __restrict__ indices, int len,
                               float4* __restrict__ picked) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) picked[i] = table[indices[i]];
}
