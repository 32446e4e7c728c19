/* The wave equation on an n x n square whose opposite edges are joined. */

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
    int left = x > 0 ? i - 1 : i + n - 1, right = x < n - 1 ? i + 1 : i - n + 1;
    int above = y > 0 ? i - n : i + n * (n - 1), below = y < n - 1 ? i + n : x;
    float bend = u[left] + u[right] + u[above] + u[below] - 4 * u[i];
    u_other[i] = 2 * u[i] - u_other[i] + courant * courant * bend;
}
