constexpr int SIDE = 16;
constexpr int OWN = 4;
constexpr int TILE = SIDE * OWN;

extern "C" __global__ void run(const float* __restrict__ a, const float* __restrict__ b, int m, int n, int k,
                               float* __restrict__ c) {
    __shared__ float a_tile[TILE][SIDE];
    __shared__ float b_tile[SIDE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int first_row = blockIdx.y * TILE + y;
    int first_column = blockIdx.x * TILE + x;
    float sums[OWN][OWN] = {};
    for (int start = 0; start < k; start += SIDE) {
        for (int i = 0; i < OWN; i++) {
            int row = first_row + i * SIDE, column = first_column + i * SIDE;
            a_tile[i * SIDE + y][x] = row < m && start + x < k ? a[row * k + start + x] : 0.0f;
            b_tile[y][i * SIDE + x] = start + y < k && column < n ? b[(start + y) * n + column] : 0.0f;
        }
        __syncthreads();
        for (int depth = 0; depth < SIDE; depth++)
            for (int i = 0; i < OWN; i++)
                for (int j = 0; j < OWN; j++) sums[i][j] += a_tile[i * SIDE + y][depth] * b_tile[depth][j * SIDE + x];
        __syncthreads();
    }
    for (int i = 0; i < OWN; i++) {
        for (int j = 0; j < OWN; j++) {
            int row = first_row + i * SIDE, column = first_column + j * SIDE;
            if (row < m && column < n) c[row * n + column] = sums[i][j];
        }
    }
}
