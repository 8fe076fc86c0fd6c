extern "C" __global__ void run(const double* __restrict__ coefficients, int terms, const double* __restrict__ x,
                               int len, double* __restrict__ y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    double value = x[i], sum = 0.0;
    for (int term = terms - 1; term >= 0; term--) sum = sum * value + coefficients[term];
    y[i] = sum;
}
