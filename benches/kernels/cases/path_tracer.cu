constexpr int SAMPLES = 4, BOUNCES = 4;

struct Sphere {
    float3 centre;
    float radius, albedo;
};

struct Ray {
    float3 origin, direction;
};

__device__ inline bool hit(const Sphere& sphere, const Ray& ray, float& distance) {
    float3 offset = ray.origin - sphere.centre;
    float along = dot(offset, ray.direction);
    float discriminant = along * along - (dot(offset, offset) - sphere.radius * sphere.radius);
    if (discriminant < 0.0f) return false;
    distance = -along - sqrtf(discriminant);
    return distance > 0.001f;
}

__device__ inline float3 normalised(float3 vector) { return vector * (1.0f / sqrtf(dot(vector, vector))); }

__device__ inline float trace(const Sphere* __restrict__ spheres, int count, Ray ray, unsigned& state) {
    float weight = 1.0f;
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        float best = 1e30f;
        int nearest = -1;
        for (int i = 0; i < count; i++) {
            float distance;
            if (hit(spheres[i], ray, distance) && distance < best) {
                best = distance;
                nearest = i;
            }
        }
        if (nearest < 0) return weight * (0.5f + 0.5f * ray.direction.y);
        float3 origin = ray.origin + ray.direction * best;
        float3 scatter = {uniform(state) - 0.5f, uniform(state) - 0.5f, uniform(state) - 0.5f};
        ray = {origin, normalised(normalised(origin - spheres[nearest].centre) + scatter)};
        weight *= spheres[nearest].albedo;
    }
    return 0.0f;
}

extern "C" __global__ void run(const Sphere* __restrict__ spheres, int count, int side, float* __restrict__ image) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side) return;
    unsigned state = hash(y * side + x);
    float light = 0.0f;
    for (int sample = 0; sample < SAMPLES; sample++) {
        float u = (x + uniform(state)) / side - 0.5f;
        float v = (y + uniform(state)) / side - 0.5f;
        light += trace(spheres, count, {make_float3(0, 0, 0), normalised(make_float3(u, v, 1))}, state);
    }
    image[y * side + x] = light / SAMPLES;
}
