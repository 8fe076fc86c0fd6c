extern "C" __global__ void run(const float4* __restrict__ particles, const int* __restrict__ counts,
                               const int* __restrict__ neighbours, int len, float4* __restrict__ forces) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    float4 own = particles[i];
    float3 total = make_float3(0, 0, 0);
    int count = counts[i];
    for (int slot = 0; slot < count; slot++) add_repulsion(total, own, particles[neighbours[slot * len + i]]);
    forces[i] = extend(total, 0.0f);
}
