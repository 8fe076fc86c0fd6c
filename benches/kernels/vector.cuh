// What `vector.rs` has, in CUDA C. It is put before each kernel.

__device__ inline float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
__device__ inline float3 operator-(float3 a, float3 b) { return make_float3(a.x - b.x, a.y - b.y, a.z - b.z); }
__device__ inline float3 operator*(float3 a, float s) { return make_float3(a.x * s, a.y * s, a.z * s); }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline float3 xyz(float4 a) { return make_float3(a.x, a.y, a.z); }
__device__ inline float4 extend(float3 a, float w) { return make_float4(a.x, a.y, a.z, w); }

__device__ inline void add_repulsion(float3& force, float4 own, float4 other) {
    float3 offset = xyz(own) - xyz(other);
    float squared = dot(offset, offset);
    if (squared < 1.0f) force = force + offset * (own.w * other.w * (1.0f - squared));
}

__device__ inline unsigned hash(unsigned key) {
    unsigned mixed = (key ^ (key >> 16)) * 0x9E3779B1u;
    return mixed ^ (mixed >> 15);
}

__device__ inline float uniform(unsigned& state) {
    state = state * 1664525u + 1013904223u;
    return (float)((state >> 8) + 1) / 16777216.0f;
}
