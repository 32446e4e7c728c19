/* Follows jobs/poisson/poisson.cl: its last two kernels, with their step lengths as arguments. */
kernel void descend_by(global double *u, global double *r, global const double *p,
                       global const double *q, double alpha) {
    int at = get_global_id(0);
    u[at] += alpha * p[at];
    r[at] -= alpha * q[at];
}

kernel void turn_by(global double *p, global const double *r, double beta) {
    int at = get_global_id(0);
    p[at] = r[at] + beta * p[at];
}
