/* jobs/shock/shock.cl with density, momentum and energy each in a plane of its own, and with the
 * first and the last cell held fixed. */
typedef struct {
    float density, momentum, energy;
} cell;

cell cell_at(global const float *gas, int i, int n) {
    cell c = {gas[i], gas[n + i], gas[2 * n + i]};
    return c;
}

float pressure(cell c, float gamma) {
    return (gamma - 1) * (c.energy - c.momentum * c.momentum / (2 * c.density));
}

float sound_speed(cell c, float gamma) {
    return sqrt(gamma * pressure(c, gamma) / c.density);
}

float blend(float slow, float fast, float flux_a, float flux_b, float jump) {
    return (fast * flux_a - slow * flux_b + slow * fast * jump) / (fast - slow);
}

cell flux_between(cell a, cell b, float gamma) {
    float u_a = a.momentum / a.density, c_a = sound_speed(a, gamma), p_a = pressure(a, gamma);
    float u_b = b.momentum / b.density, c_b = sound_speed(b, gamma), p_b = pressure(b, gamma);
    float slow = fmin(0.0f, fmin(u_a - c_a, u_b - c_b));
    float fast = fmax(0.0f, fmax(u_a + c_a, u_b + c_b));
    cell f = {
        blend(slow, fast, a.momentum, b.momentum, b.density - a.density),
        blend(slow, fast, u_a * a.momentum + p_a, u_b * b.momentum + p_b, b.momentum - a.momentum),
        blend(slow, fast, u_a * (a.energy + p_a), u_b * (b.energy + p_b), b.energy - a.energy)};
    return f;
}

kernel void signal_speed(global const float *gas, global float *signal, float gamma) {
    int i = get_global_id(0);
    cell c = cell_at(gas, i, get_global_size(0));
    signal[i] = fabs(c.momentum / c.density) + sound_speed(c, gamma);
}

kernel void advance(global const float *gas, global float *gas_next, int n, float gamma,
                    float dt_by_dx) {
    int i = get_global_id(0);
    cell c = cell_at(gas, i, n);
    if (i > 0 && i < n - 1) {
        cell in = flux_between(cell_at(gas, i - 1, n), c, gamma);
        cell out = flux_between(c, cell_at(gas, i + 1, n), gamma);
        c.density += dt_by_dx * (in.density - out.density);
        c.momentum += dt_by_dx * (in.momentum - out.momentum);
        c.energy += dt_by_dx * (in.energy - out.energy);
    }
    gas_next[i] = c.density;
    gas_next[n + i] = c.momentum;
    gas_next[2 * n + i] = c.energy;
}
