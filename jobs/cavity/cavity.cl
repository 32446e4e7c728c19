/* Lattice Boltzmann with nine directions and one relaxation time. Row 0 lies under the lid.
 * `f` holds each population less its value at rest, which spares a float's digits. */

constant int across[9] = {0, 1, -1, 0, 0, 1, -1, 1, -1};
constant int down[9] = {0, 0, 0, 1, -1, 1, -1, -1, 1};
constant int opposite[9] = {0, 2, 1, 4, 3, 6, 5, 8, 7};
constant float weight[9] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                            1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};

/* Each cell gathers what streams in, then relaxes towards equilibrium. What would come from a
 * wall is the cell's own population, bounced back, and pushed along if the wall is the lid. */
kernel void flow(global const float *f, global float *f_next, int n, float lid, float omega) {
    int x = get_global_id(0), y = get_global_id(1);
    float in[9], excess = 0, u = 0, v = 0;
#pragma unroll
    for (int d = 0; d < 9; d++) {
        int from_x = x - across[d], from_y = y - down[d];
        bool wall = from_x < 0 || from_x >= n || from_y < 0 || from_y >= n;
        in[d] = f[wall ? (opposite[d] * n + y) * n + x : (d * n + from_y) * n + from_x];
        in[d] += from_y < 0 ? 6 * weight[d] * across[d] * lid : 0;
        excess += in[d];
        u += across[d] * in[d];
        v += down[d] * in[d];
    }
#pragma unroll
    for (int d = 0; d < 9; d++) {
        float along = 3 * (across[d] * u + down[d] * v);
        float settled = weight[d] * (excess + along + along * along / 2 - 1.5f * (u * u + v * v));
        f_next[(d * n + y) * n + x] = in[d] + omega * (settled - in[d]);
    }
}

/* The velocity in units of the lid's, with y upwards, and how far it moved since the last time. */
kernel void measure(global const float *f, global float2 *velocity, global float *speed,
                    global float *change, int n, float lid) {
    int at = get_global_id(1) * n + get_global_id(0);
    float2 now = 0;
    for (int d = 0; d < 9; d++)
        now += (float2)(across[d], -down[d]) * f[d * n * n + at] / lid;
    change[at] = distance(now, velocity[at]);
    speed[at] = length(now);
    velocity[at] = now;
}
