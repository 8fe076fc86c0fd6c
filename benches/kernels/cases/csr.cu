extern "C" __global__ void run(const int* __restrict__ starts, const int* __restrict__ columns,
                               const float* __restrict__ values, const float* __restrict__ x, int rows,
                               float* __restrict__ y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0.0f;
    int end = starts[row + 1];
    for (int at = starts[row]; at < end; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
}
