/* One Euler step of many Lorenz systems. */
kernel void advance(global float *x, global float *y, global float *z, float dt, float rho) {
    size_t i = get_global_id(0);
    float a = x[i], b = y[i], c = z[i];
    x[i] = a + dt * 10 * (b - a);
    y[i] = b + dt * (a * (rho - c) - b);
    z[i] = c + dt * (a * b - 8.0f / 3 * c);
}
