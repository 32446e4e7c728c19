/* heat.cl, over a range of one axis. */
kernel void diffuse(global const float *u, global float *u_next, int n, float alpha) {
    int i = get_global_id(0), x = i % n, y = i / n;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1)
        u_next[i] = u[i];
    else
        u_next[i] = u[i] + alpha * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}
