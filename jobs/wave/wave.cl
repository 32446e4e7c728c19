/* The wave equation on an n x n square whose edge is held fixed. */

/* It levels off above the subnormal range, in which processors are slow. */
float bump(float dx, float dy, float width) {
    return exp(-min((dx * dx + dy * dy) / (width * width), 30.0f));
}

kernel void drops(global float *u, int n, float width) {
    int x = get_global_id(0), y = get_global_id(1);
    u[y * n + x] = bump(x - 0.3f * n, y - 0.4f * n, width) + bump(x - 0.6f * n, y - 0.7f * n, width);
}

/* `courant` is the number of cells that a wave crosses in a step. Above 0.707 it is unstable. */
kernel void leapfrog(global const float *u, global float *u_other, int n, float courant) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1) return;
    float bend = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i];
    u_other[i] = 2 * u[i] - u_other[i] + courant * courant * bend;
}
