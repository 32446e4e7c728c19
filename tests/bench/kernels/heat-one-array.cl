/* heat.cl, with the old and the new plate as the halves of one array. */
kernel void diffuse(global float *u, int n, float alpha, int now) {
    int x = get_global_id(0), y = get_global_id(1);
    int from = (now % 2 * n + y) * n + x, to = ((now + 1) % 2 * n + y) * n + x;
    float c = u[from];
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        c += alpha * (u[from - 1] + u[from + 1] + u[from - n] + u[from + n] - 4 * c);
    u[to] = c;
}
