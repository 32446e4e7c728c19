/* Euler's equations for an ideal gas, by finite volumes. A cell is density, momentum and energy. */

float pressure(float3 cell, float gamma) {
    return (gamma - 1) * (cell.z - cell.y * cell.y / (2 * cell.x));
}

float sound_speed(float3 cell, float gamma) {
    return sqrt(gamma * pressure(cell, gamma) / cell.x);
}

float3 flux(float3 cell, float gamma) {
    float u = cell.y / cell.x, p = pressure(cell, gamma);
    return u * cell + (float3)(0, p, p * u);
}

/* Harten, Lax and van Leer's flux: one mean state between the slowest wave and the fastest. */
float3 flux_between(float3 a, float3 b, float gamma) {
    float u_a = a.y / a.x, c_a = sound_speed(a, gamma);
    float u_b = b.y / b.x, c_b = sound_speed(b, gamma);
    float slow = fmin(0.0f, fmin(u_a - c_a, u_b - c_b));
    float fast = fmax(0.0f, fmax(u_a + c_a, u_b + c_b));
    return (fast * flux(a, gamma) - slow * flux(b, gamma) + slow * fast * (b - a)) / (fast - slow);
}

kernel void signal_speed(global const float3 *gas, global float *signal, float gamma) {
    int i = get_global_id(0);
    signal[i] = fabs(gas[i].y / gas[i].x) + sound_speed(gas[i], gamma);
}

/* The tube's ends are closed: behind each wall lies the mirror image of the cell before it. */
kernel void advance(global const float3 *gas, global float3 *gas_next, int n, float gamma,
                    float dt_by_dx) {
    int i = get_global_id(0);
    float3 left = gas[max(i - 1, 0)], right = gas[min(i + 1, n - 1)];
    left.y = i == 0 ? -left.y : left.y;
    right.y = i == n - 1 ? -right.y : right.y;
    float3 in = flux_between(left, gas[i], gamma), out = flux_between(gas[i], right, gamma);
    gas_next[i] = gas[i] + dt_by_dx * (in - out);
}
