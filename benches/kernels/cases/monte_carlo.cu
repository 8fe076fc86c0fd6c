constexpr float TAU = 6.283185307179586f;

extern "C" __global__ void run(int steps, float drift, float volatility, int paths, float* __restrict__ payoffs) {
    int path = blockIdx.x * blockDim.x + threadIdx.x;
    if (path >= paths) return;
    unsigned state = hash(path);
    float price = 1.0f, sum = 0.0f;
    for (int step = 0; step < steps; step++) {
        float radius = sqrtf(-2.0f * logf(uniform(state)));
        float normal = radius * cosf(TAU * uniform(state));
        price *= expf(drift + volatility * normal);
        sum += price;
    }
    payoffs[path] = fmaxf(sum / steps - 1.0f, 0.0f);
}
