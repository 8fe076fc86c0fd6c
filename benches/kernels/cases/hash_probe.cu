constexpr unsigned NONE = 0xFFFFFFFFu;

struct __align__(8) Slot {
    unsigned key, value;
};

__device__ inline unsigned find(const Slot* __restrict__ table, unsigned mask, unsigned key) {
    for (unsigned at = hash(key) & mask;; at = (at + 1) & mask) {
        Slot slot = table[at];
        if (slot.key == key) return slot.value;
        if (slot.key == NONE) return NONE;
    }
}

extern "C" __global__ void run(const Slot* __restrict__ table, unsigned slots, const unsigned* __restrict__ keys,
                               int len, unsigned* __restrict__ values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) values[i] = find(table, slots - 1, keys[i]);
}
