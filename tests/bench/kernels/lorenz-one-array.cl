/* lorenz.cl, with x, y and z as the rows of one array. */
kernel void advance(global float *u, int n, float dt, float rho) {
    int i = get_global_id(0);
    float x = u[i], y = u[n + i], z = u[2 * n + i];
    u[i] = x + dt * 10 * (y - x);
    u[n + i] = y + dt * (x * (rho - z) - y);
    u[2 * n + i] = z + dt * (x * y - 8.0f / 3 * z);
}
