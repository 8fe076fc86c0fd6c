// The helpers of generated CUDA C. A kernel gets only the sections that it, or another of its sections,
// names with the prefix `ww::`. A section may use only those above it. NVRTC's headers are slow to compile,
// so none is included.

//// f16
struct f16 { u16 bits; };

//// bf16
struct bf16 { u16 bits; };

//// from_f16
__device__ inline float from_f16(ww::f16 x) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x.bits));
    return result;
}

//// from_bf16
__device__ inline float from_bf16(ww::bf16 x) { return __uint_as_float(u32(x.bits) << 16); }

//// to_f16
__device__ inline ww::f16 to_f16(float x) {
    ww::f16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
    return result;
}

//// to_bf16
__device__ inline ww::bf16 to_bf16(float x) {
    ww::bf16 result;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
#else
    const u32 bits = __float_as_uint(x);
    result.bits = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
    return result;
}

//// round_to_odd
// Narrows so that a second rounding, to 16 bits, gives the correctly rounded result.
__device__ inline float round_to_odd(double x) {
    const float truncated = __double2float_rz(x);
    return __uint_as_float(__float_as_uint(truncated) | (truncated != x));
}

//// saturating_cast
template <class Int, class Float> __device__ inline Int saturating_cast(Float x) {
    constexpr int bits = sizeof(Int) * 8 - (Int(-1) < Int(0));
    constexpr Int half = Int(1) << (bits - 1), most = half - 1 + half, least = ~most;
    return x != x ? Int(0) : x <= Float(least) ? least : x * Float(0.5) >= Float(half) ? most : Int(x);
}
template <> __device__ inline i32 saturating_cast(float x) { return __float2int_rz(x); }
template <> __device__ inline u32 saturating_cast(float x) { return __float2uint_rz(x); }
template <> __device__ inline unsigned long long saturating_cast(float x) { return __float2ull_rz(::fmaxf(x, 0.0f)); }
template <> __device__ inline long long saturating_cast(float x) { return __float2ll_rz(x != x ? 0.0f : x); }

//// Unsigned
template <int Bytes> struct Unsigned { typedef u32 Type; };
template <> struct Unsigned<8> { typedef u64 Type; };
#ifdef __CUDACC_RTC_INT128__
template <> struct Unsigned<16> { typedef unsigned __int128 Type; };
#endif

//// narrow
// The assembler forgets to wrap a 16-bit `neg` or `abs` of -32768. The optimiser cannot see through this
// conversion, so it leaves arithmetic at 32 bits and never emits those.
template <class T, class Wide> __device__ inline T narrow(Wide x) {
    if constexpr (sizeof(T) != 2) return T(x);
    u16 low;
    asm("cvt.u16.u32 %0, %1;" : "=h"(low) : "r"(u32(x)));
    return T(low);
}

//// opaque
// Hides where a value came from, at no cost.
template <class T> __device__ inline T opaque(T x) {
    if constexpr (sizeof(T) == 16) return T(opaque(u64(x >> 64))) << 64 | opaque(u64(x));
    if constexpr (sizeof(T) == 8) asm("" : "+l"(x));
    if constexpr (sizeof(T) == 4) asm("" : "+r"(x));
    if constexpr (sizeof(T) < 4) return ww::narrow<T>(opaque(u32(x)));
    return x;
}

//// wrapping_add
template <class T> __device__ inline T wrapping_add(T a, T b) { return ww::narrow<T>(typename ww::Unsigned<sizeof(T)>::Type(a) + b); }

//// wrapping_sub
template <class T> __device__ inline T wrapping_sub(T a, T b) { return ww::narrow<T>(typename ww::Unsigned<sizeof(T)>::Type(a) - b); }

//// wrapping_mul
template <class T> __device__ inline T wrapping_mul(T a, T b) { return ww::narrow<T>(typename ww::Unsigned<sizeof(T)>::Type(a) * b); }

//// wrapping_shl
template <class T> __device__ inline T wrapping_shl(T a, u32 n) { return ww::narrow<T>(typename ww::Unsigned<sizeof(T)>::Type(a) << n); }

//// wide_shl
// NVRTC shifts the halves of a 128-bit integer by up to 127, and then optimises as if it had not.
template <class T> __device__ inline T wide_shl(T a, u32 n) {
    const u64 low = u64(a) << (n % 64), high = u64(a >> 64) << (n % 64) | u64(a) >> 1 >> (~n % 64);
    return T(u128(n < 64 ? high : low) << 64 | (n < 64 ? low : 0));
}

//// wide_shr
template <class T> __device__ inline T wide_shr(T a, u32 n) {
    const u64 sign = a < 0 ? ~0ull : 0, top = u64(a >> 64);
    const u64 high = ((top ^ sign) >> (n % 64)) ^ sign, low = u64(a) >> (n % 64) | top << 1 << (~n % 64);
    return T(u128(n < 64 ? high : sign) << 64 | (n < 64 ? low : high));
}

//// wrapping_neg
template <class T> __device__ inline T wrapping_neg(T a) {
    typename ww::Unsigned<sizeof(T)>::Type bits = a;
    return ww::narrow<T>(0 - bits);
}

//// min
template <class T> __device__ inline T min(T a, T b) { return b < a ? b : a; }

//// max
template <class T> __device__ inline T max(T a, T b) { return b < a ? a : b; }

//// count_ones
template <class T> __device__ inline u32 count_ones(T x) {
    if constexpr (sizeof(T) == 16) return __popcll(u64(x)) + __popcll(u64(x >> 64));
    else if constexpr (sizeof(T) == 8) return __popcll(x);
    else return __popc(x);
}

//// leading_zeros
template <class T> __device__ inline u32 leading_zeros(T x) {
    if constexpr (sizeof(T) == 16) return x >> 64 ? __clzll(u64(x >> 64)) : 64 + __clzll(u64(x));
    else if constexpr (sizeof(T) == 8) return __clzll(x);
    else return __clz(x) - (32 - 8 * sizeof(T));
}

//// reverse_bits
template <class T> __device__ inline T reverse_bits(T x) {
    if constexpr (sizeof(T) == 16) return T(__brevll(u64(x))) << 64 | __brevll(u64(x >> 64));
    else if constexpr (sizeof(T) == 8) return __brevll(x);
    else return T(__brev(x) >> (32 - 8 * sizeof(T)));
}

//// Vector
template <int Bytes> struct Word { typedef uint4 Type; };
template <> struct Word<8> { typedef uint2 Type; };
template <> struct Word<4> { typedef u32 Type; };
template <> struct Word<2> { typedef u16 Type; };
template <class T, int N> union Vector {
    T at[N];
    typename Word<sizeof(T) * N>::Type word;
    u32 parts[(sizeof(T) * N + 3) / 4];
    // The optimiser follows a byte through a shift, and loses it in the union.
    __device__ T operator[](int i) const {
        if constexpr (sizeof(T) == 1 && N >= 4) return T(parts[i / 4] >> i % 4 * 8);
        else return at[i];
    }
};

//// load
template <int N, class T> __device__ inline ww::Vector<T, N> load(const T* from) {
    ww::Vector<T, N> vector;
    vector.word = *reinterpret_cast<const decltype(vector.word)*>(from);
    return vector;
}

//// load_if
// As a branch, it would keep the loads after it from starting.
template <int N, class T> __device__ inline ww::Vector<T, N> load_if(const T* from, bool wanted) {
    ww::Vector<T, N> vector;
    u32* part = vector.parts;
    u32 flag = wanted;
    constexpr int bytes = sizeof(T) * N;
    for (int i = 0; 4 * i < bytes; ++i) part[i] = 0;
    if constexpr (bytes == 1) asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.nc.u8 %0, [%2]; }" : "+r"(part[0]) : "r"(flag), "l"(from));
    if constexpr (bytes == 2) asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.nc.u16 %0, [%2]; }" : "+r"(part[0]) : "r"(flag), "l"(from));
    if constexpr (bytes == 4) asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.nc.u32 %0, [%2]; }" : "+r"(part[0]) : "r"(flag), "l"(from));
    if constexpr (bytes == 8)
        asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.v2.u32 {%0, %1}, [%3]; }" : "+r"(part[0]), "+r"(part[1]) : "r"(flag), "l"(from));
    if constexpr (bytes == 16)
        asm("{ .reg .pred p; setp.ne.u32 p, %4, 0; @p ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%5]; }"
            : "+r"(part[0]), "+r"(part[1]), "+r"(part[2]), "+r"(part[3]) : "r"(flag), "l"(from));
    return vector;
}

//// store
// Without the barriers, NVRTC merges it with narrow stores of the same values in another branch, and keeps this alignment.
template <class T, class... Values> __device__ inline void store(T* to, Values... values) {
    ww::Vector<T, sizeof...(Values)> vector{{values...}};
    asm volatile("");
    *reinterpret_cast<decltype(vector.word)*>(to) = vector.word;
    asm volatile("");
}

//// load_unaligned
// Loads the one or two aligned vectors that hold the values, and shifts. Each holds a wanted byte, so it is mapped.
template <int N, class T> __device__ inline ww::Vector<T, N> load_unaligned(const T* from) {
    constexpr int words = sizeof(T) * N / 4;
    if constexpr (N == 2) return {{from[0], from[1]}};
    else if constexpr (sizeof(T) == 4) return {{from[0], from[1], from[2], from[3]}};
    else {
        const u32 skew = u64(from) % (4 * words);
        const T* first = (const T*)((const char*)from - skew);
        union { ww::Vector<T, N> halves[2]; u32 at[2 * words]; } both{{ww::load<N>(first), ww::load<N>(first + (skew ? N : 0))}};
#pragma unroll
        for (int step = words / 2; step > 0; step /= 2)
#pragma unroll
            for (int i = 0; i < words + step; ++i) both.at[i] = skew & 4 * step ? both.at[i + step] : both.at[i];
#pragma unroll
        for (int i = 0; sizeof(T) < 4 && i < words; ++i) both.at[i] = __funnelshift_r(both.at[i], both.at[i + 1], 8 * skew);
        return both.halves[0];
    }
}

//// store_unaligned
template <class T, class... Values> __device__ inline void store_unaligned(T* to, Values... values) {
    if (u64(to) % (sizeof(T) * sizeof...(Values)) == 0) ww::store(to, values...);
    else ((*to++ = values), ...);
}

//// launch_shared_bytes
__device__ inline u32 launch_shared_bytes() {
    u32 bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    return bytes;
}

//// Fault
// Each launch has a `Fault`. Its `Signal` and the device's `alarm` lie in host memory, so the host needs no copy to
// use them. The device's `Trouble` spares loops that slow memory for as long as nothing has faulted.
struct Signal { u32 has_faulted, must_stop; };
struct Trouble { u32 has_faulted, has_hung; };
struct Fault { u32 check; volatile u32* alarm; volatile Signal* signal; volatile Trouble* trouble; u64 words[14]; };

//// report
// The first thread to fail a check records it. A trap would destroy the context, so the caller returns.
// Jumping to one shared report would compile faster, but it slows the checks that pass.
template <class... Words> __device__ __noinline__ void report(ww::Fault* fault, u32 check, Words... words) {
    if (*(volatile u32*)&fault->check || atomicCAS(&fault->check, 0, check + 1)) return;
    u64* word = fault->words;
    ((*word++ = u64(words)), ...);
    fault->trouble->has_faulted = 1;
    fault->signal->has_faulted = 1;
    *fault->alarm = 1;
}

//// must_stop
// Ends a loop that a fault, in this launch or in one that fed it, may keep from ending. From its first sight of the
// fault, a thread runs on for `patience`, so that work which does end is not cut short; unless a loop has hung already.
// Times count 2^20 ns, and are odd. If it were inlined, the assembler would take the loop around it for a wait, and
// let the lanes of a warp drift apart.
constexpr u32 STOP_NOW = 2;
__device__ __noinline__ u32 look_for_trouble(ww::Fault* fault, u32 troubled_since) {
    constexpr u32 patience = 200, stopped = ~0u;
    volatile Trouble* trouble = fault->trouble;
    const u32 check = *(volatile u32*)&fault->check;
    if (!check && !(trouble->has_faulted && fault->signal->must_stop)) return troubled_since;
    if (!trouble->has_hung) {
        u64 nanoseconds;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
        const u32 now = u32(nanoseconds >> 20) | 1;
        if (!troubled_since) troubled_since = now;
        if (now - troubled_since < patience) return troubled_since;
        trouble->has_hung = 1;
        *fault->alarm = 1;
    }
    if (!check) atomicCAS(&fault->check, 0, stopped);
    return STOP_NOW;
}
__device__ inline bool must_stop(ww::Fault* fault, u32& troubled_since) {
    troubled_since = look_for_trouble(fault, troubled_since);
    return troubled_since == STOP_NOW;
}

//// follow_previous_kernel
// From sm_90 on, a kernel is launched while the one before it still runs, and waits here. The result is always
// true: the branch on it keeps the assembler from moving read-only loads above the wait.
// A block that has ended needs no signal to the next kernel, and each signal takes the card a nanosecond. So only the
// last blocks give one.
__device__ inline bool follow_previous_kernel(bool is_late_block) {
    u32 bytes = 0;
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes) :: "memory");
    if (is_late_block) asm volatile("griddepcontrol.launch_dependents;");
#endif
    return bytes != ~0u;
}
