#include <clrunner/random.h>

/* The square of hydrogen's 3d wave function with m = 0, up to a factor. */
float chance(float3 at) {
    float squared = dot(at, at), lobes = 3 * at.z * at.z - squared;
    return lobes * lobes * exp(-2 * sqrt(squared) / 3);
}

/* Metropolis's rule. One block of bits has the four numbers that a move needs. */
kernel void move(global float3 *position, float stride, ulong seed, ulong now) {
    size_t i = get_global_id(0);
    float4 uniform = convert_float4(clr_bits(seed, now, i)) * 0x1p-32f;
    float3 here = position[i], there = here + stride * (2 * uniform.xyz - 1);
    if (uniform.w * chance(here) < chance(there))
        position[i] = there;
}

/* The picture shows the walkers near the plane y = 0. The histogram leaves the others out. */
kernel void measure(global const float3 *position, global float *radius, global int *pixel,
                    float view, int pixels) {
    size_t i = get_global_id(0);
    int2 at = convert_int2(floor((position[i].xz / view + 1) * pixels / 2));
    bool is_seen = fabs(position[i].y) < 1.5f && all(at >= 0) && all(at < pixels);
    radius[i] = length(position[i]);
    pixel[i] = is_seen ? at.y * pixels + at.x : -1;
}
