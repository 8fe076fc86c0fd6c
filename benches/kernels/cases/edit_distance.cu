constexpr int LONGEST_WORD = 32;

extern "C" __global__ void run(const unsigned char* __restrict__ text, const unsigned* __restrict__ starts,
                               int pairs, unsigned* __restrict__ distances) {
    int pair = blockIdx.x * blockDim.x + threadIdx.x;
    if (pair >= pairs) return;
    const unsigned char* source = text + starts[2 * pair];
    const unsigned char* target = text + starts[2 * pair + 1];
    int source_len = starts[2 * pair + 1] - starts[2 * pair];
    int target_len = starts[2 * pair + 2] - starts[2 * pair + 1];
    int row[LONGEST_WORD + 1];
    for (int j = 0; j <= LONGEST_WORD; j++) row[j] = j;
    for (int i = 0; i < source_len; i++) {
        unsigned char from = source[i];
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 0; j < target_len; j++) {
            int substituted = diagonal + (from != target[j]);
            diagonal = row[j + 1];
            row[j + 1] = min(min(substituted, diagonal + 1), row[j] + 1);
        }
    }
    distances[pair] = row[target_len];
}
