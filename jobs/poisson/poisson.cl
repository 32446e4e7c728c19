#pragma OPENCL EXTENSION cl_khr_fp64 : enable

/* -laplacian(u) = f on the unit square, with u = 0 on its edge. f is made from the solution that
 * is wanted, u = g(x) g(y), whose peak moves towards a corner as `lean` grows. */
double g(double x, double lean) {
    return x * (1 - x) * exp(lean * x);
}

double g_curvature(double x, double lean) {
    return (lean * lean * x * (1 - x) + 2 * lean * (1 - 2 * x) - 2) * exp(lean * x);
}

kernel void start(global double *u, global double *r, int n, double h, double lean) {
    int i = get_global_id(0), j = get_global_id(1);
    double x = (i + 1) * h, y = (j + 1) * h;
    u[j * n + i] = 0;
    r[j * n + i] = -g_curvature(x, lean) * g(y, lean) - g(x, lean) * g_curvature(y, lean);
}

kernel void apply(global const double *p, global double *q, int n, double h) {
    int i = get_global_id(0), j = get_global_id(1);
    int at = j * n + i;
    double around = (i > 0 ? p[at - 1] : 0) + (i < n - 1 ? p[at + 1] : 0)
                    + (j > 0 ? p[at - n] : 0) + (j < n - 1 ? p[at + n] : 0);
    q[at] = (4 * p[at] - around) / (h * h);
}

/* The dot products stay on the device: each kernel takes its step length from their buffers. */
kernel void descend(global double *u, global double *r, global const double *p,
                    global const double *q, global const double *rr, global const double *pq) {
    size_t at = get_global_id(0);
    double alpha = *rr / *pq;
    u[at] += alpha * p[at];
    r[at] -= alpha * q[at];
}

kernel void turn(global double *p, global const double *r, global const double *rr,
                 global const double *rr_next) {
    size_t at = get_global_id(0);
    p[at] = r[at] + *rr_next / *rr * p[at];
}

kernel void compare(global const double *u, global double *error, int n, double h, double lean) {
    int i = get_global_id(0), j = get_global_id(1);
    error[j * n + i] = u[j * n + i] - g((i + 1) * h, lean) * g((j + 1) * h, lean);
}
