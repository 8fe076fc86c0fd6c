constexpr int STACK = 32;

struct __align__(16) Node {
    float3 low;
    unsigned first;
    float3 high;
    unsigned count;
};

__device__ inline float gap(float low, float high, float at) { return fmaxf(fmaxf(low - at, at - high), 0.0f); }

extern "C" __global__ void run(const Node* __restrict__ nodes, const float4* __restrict__ points,
                               const float4* __restrict__ queries, int len, unsigned* __restrict__ counts) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    float4 query = queries[i];
    unsigned stack[STACK];
    stack[0] = 0;
    int depth = 1;
    unsigned count = 0;
    while (depth > 0) {
        Node node = nodes[stack[--depth]];
        float3 gaps = make_float3(gap(node.low.x, node.high.x, query.x), gap(node.low.y, node.high.y, query.y),
                                  gap(node.low.z, node.high.z, query.z));
        if (dot(gaps, gaps) > query.w) continue;
        if (node.count == 0) {
            stack[depth++] = node.first;
            stack[depth++] = node.first + 1;
        } else {
            for (unsigned j = 0; j < node.count; j++) {
                float3 offset = xyz(points[node.first + j]) - xyz(query);
                count += dot(offset, offset) <= query.w;
            }
        }
    }
    counts[i] = count;
}
