extern "C" __global__ void run(const float4* __restrict__ particles, int len, const int* __restrict__ starts,
                               int side, float4* __restrict__ forces) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    float4 own = particles[i];
    int own_x = (int)own.x, own_y = (int)own.y, own_z = (int)own.z;
    float3 total = make_float3(0, 0, 0);
    for (int z = max(own_z - 1, 0); z < min(own_z + 2, side); z++) {
        for (int y = max(own_y - 1, 0); y < min(own_y + 2, side); y++) {
            for (int x = max(own_x - 1, 0); x < min(own_x + 2, side); x++) {
                int cell = (z * side + y) * side + x;
                int end = starts[cell + 1];
                for (int j = starts[cell]; j < end; j++) add_repulsion(total, own, particles[j]);
            }
        }
    }
    forces[i] = extend(total, 0.0f);
}
