constexpr int DIRECTIONS = 9;
constexpr float AXIAL = 1.0f / 9.0f;
constexpr float DIAGONAL = 1.0f / 36.0f;

__device__ inline int upstream(int at, int velocity, int len) {
    if (velocity == 1) return at == 0 ? len - 1 : at - 1;
    if (velocity == -1) return at + 1 == len ? 0 : at + 1;
    return at;
}

extern "C" __global__ void run(const float* __restrict__ current, const bool* __restrict__ solid, int width,
                               int height, float omega, float* __restrict__ next) {
    constexpr int CX[DIRECTIONS] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    constexpr int CY[DIRECTIONS] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    constexpr int OPPOSITE[DIRECTIONS] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    constexpr float WEIGHTS[DIRECTIONS] = {4.0f / 9.0f, AXIAL, AXIAL, AXIAL, AXIAL,
                                           DIAGONAL, DIAGONAL, DIAGONAL, DIAGONAL};
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int plane = width * height;
    int cell = y * width + x;
    float populations[DIRECTIONS];
#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++)
        populations[i] = current[i * plane + upstream(y, CY[i], height) * width + upstream(x, CX[i], width)];
    if (solid[cell]) {
#pragma unroll
        for (int i = 0; i < DIRECTIONS; i++) next[i * plane + cell] = populations[OPPOSITE[i]];
        return;
    }
    float density = 0.0f;
    float momentum_x = 0.0f, momentum_y = 0.0f;
#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++) {
        density += populations[i];
        momentum_x += populations[i] * CX[i];
        momentum_y += populations[i] * CY[i];
    }
    float ux = momentum_x / density, uy = momentum_y / density;
    float speed_squared = ux * ux + uy * uy;
#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++) {
        float along = CX[i] * ux + CY[i] * uy;
        float equilibrium =
            WEIGHTS[i] * density * (1.0f + 3.0f * along + 4.5f * along * along - 1.5f * speed_squared);
        next[i * plane + cell] = populations[i] + omega * (equilibrium - populations[i]);
    }
}
