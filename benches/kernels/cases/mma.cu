constexpr unsigned TILE = 128, THREADS = 256, DEPTH = 8, STAGE = 2 * TILE * DEPTH, STAGES = 3;

__device__ inline void copy_async(uint4* to, const uint4* from) {
    unsigned address = __cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
}

__device__ inline void load_matrices(unsigned (&to)[4], const uint4* row) {
    unsigned address = __cvta_generic_to_shared(row);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
}

__device__ inline void multiply_add(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__device__ inline void fetch(uint4* tiles, const uint4* a, const uint4* b, unsigned k, unsigned t) {
    if (t < k / DEPTH) {
#pragma unroll
        for (unsigned pass = 0; pass < TILE * DEPTH / THREADS; pass++) {
            unsigned row = (pass * THREADS + threadIdx.x) / DEPTH;
            unsigned chunk = threadIdx.x % DEPTH;
            unsigned to = t % STAGES * STAGE + row * DEPTH + (chunk ^ row % 8);
            unsigned from = row * k + t * DEPTH + chunk;
            copy_async(&tiles[to], &a[from]);
            copy_async(&tiles[to + TILE * DEPTH], &b[from]);
        }
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
}

extern "C" __global__ void __launch_bounds__(THREADS)
    run(const uint4* __restrict__ a, const uint4* __restrict__ b, unsigned n, unsigned k, float* __restrict__ c) {
    extern __shared__ uint4 tiles[];
    unsigned top = blockIdx.x / (n / TILE) * TILE;
    unsigned left = blockIdx.x % (n / TILE) * TILE;
    a += top * k;
    b += left * k;
    unsigned lane = threadIdx.x % 32;
    unsigned warp_top = threadIdx.x / 32 / 4 * 64;
    unsigned warp_left = threadIdx.x / 32 % 4 * 32;

    float sums[4][4][4] = {};
    fetch(tiles, a, b, k, 0);
    fetch(tiles, a, b, k, 1);
    for (unsigned t = 0; t < k / DEPTH; t++) {
        asm volatile("cp.async.wait_group 1;" ::: "memory");
        __syncthreads();
        fetch(tiles, a, b, k, t + 2);
#pragma unroll
        for (unsigned step = 0; step < DEPTH / 2; step++) {
            const uint4* start = &tiles[t % STAGES * STAGE + ((step * 2 + lane / 16) ^ lane % 8) + lane % 16 * DEPTH];
            unsigned rows[4][4], columns[2][4];
#pragma unroll
            for (int i = 0; i < 4; i++) load_matrices(rows[i], start + (warp_top + i * 16) * DEPTH);
#pragma unroll
            for (int j = 0; j < 2; j++) load_matrices(columns[j], start + (TILE + warp_left + j * 16) * DEPTH);
#pragma unroll
            for (int i = 0; i < 4; i++) {
#pragma unroll
                for (int j = 0; j < 4; j++) {
                    multiply_add(sums[i][j], rows[i], columns[j / 2][j % 2], columns[j / 2][j % 2 + 2]);
                }
            }
        }
    }

#pragma unroll
    for (int i = 0; i < 4; i++) {
#pragma unroll
        for (int j = 0; j < 4; j++) {
            unsigned row = top + warp_top + i * 16 + lane / 4;
            unsigned column = left + warp_left + j * 8 + lane % 4 * 2;
            *(float2*)&c[row * n + column] = make_float2(sums[i][j][0], sums[i][j][1]);
            *(float2*)&c[(row + 8) * n + column] = make_float2(sums[i][j][2], sums[i][j][3]);
        }
    }
}
