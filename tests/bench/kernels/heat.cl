/* One explicit step of the heat equation on a square plate whose edge is held fixed. */
kernel void diffuse(global const float *u, global float *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1);
    int i = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1) {
        u_next[i] = u[i];
        return;
    }
    u_next[i] = u[i] + alpha * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}
