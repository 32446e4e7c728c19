/* Jacobi's sweep for Laplace's equation, whose first edge `drive` sets. */
kernel void relax(global const float *u, global float *u_next, global float *change, int n) {
    int x = get_global_id(0), y = get_global_id(1), at = y * n + x;
    bool is_edge = x == 0 || y == 0 || x == n - 1 || y == n - 1;
    float v = is_edge ? u[at] : 0.25f * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
    u_next[at] = v;
    change[at] = fabs(v - u[at]);
}

/* The same over the inside alone, with a signed change. */
kernel void relax_inside(global const float *u, global float *u_next, global float *change, int n) {
    int at = get_global_id(1) * n + get_global_id(0);
    u_next[at] = 0.25f * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
    change[at] = u_next[at] - u[at];
}

kernel void drive(global float *u, int n, float t) {
    u[get_global_id(0)] = t - floor(t);
}
