extern "C" __global__ void run(const float* __restrict__ old, int nx, int ny, int nz, float* __restrict__ next) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x == 0 || y == 0 || z == 0 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1) return;
    int i = (z * ny + y) * nx + x;
    float sum = old[i - 1] + old[i + 1] + old[i - nx] + old[i + nx] + old[i - nx * ny] + old[i + nx * ny];
    next[i] = sum * (1.0f / 6.0f);
}
