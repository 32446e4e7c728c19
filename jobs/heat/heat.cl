/* Lays the plate over the n x n grid, whatever the plate's own size. */
kernel void stretch(global const float *plate, global float *u, int rows, int columns, int n) {
    long x = get_global_id(0), y = get_global_id(1);
    u[y * n + x] = plate[y * rows / n * columns + x * columns / n];
}

/* One explicit step. The edges are insulated: a missing neighbour is the cell itself. */
kernel void diffuse(global const float *u, global float *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1);
    int at = y * n + x;
    float here = u[at];
    float left = x > 0 ? u[at - 1] : here;
    float right = x < n - 1 ? u[at + 1] : here;
    float above = y > 0 ? u[at - n] : here;
    float below = y < n - 1 ? u[at + n] : here;
    u_next[at] = here + alpha * (left + right + above + below - 4.0f * here);
}
