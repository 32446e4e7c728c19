typedef struct {
    float x, y, z;
} point;

point slope(point p, float sigma, float rho, float beta) {
    return (point){sigma * (p.y - p.x), p.x * (rho - p.z) - p.y, p.x * p.y - beta * p.z};
}

point moved(point p, point by, float time) {
    return (point){p.x + time * by.x, p.y + time * by.y, p.z + time * by.z};
}

/* One step of the classical Runge-Kutta method. */
kernel void advance(global float *x, global float *y, global float *z, float sigma, float rho,
                    float beta, float dt) {
    size_t i = get_global_id(0);
    point p = {x[i], y[i], z[i]};
    point k1 = slope(p, sigma, rho, beta);
    point k2 = slope(moved(p, k1, 0.5f * dt), sigma, rho, beta);
    point k3 = slope(moved(p, k2, 0.5f * dt), sigma, rho, beta);
    point k4 = slope(moved(p, k3, dt), sigma, rho, beta);
    p = moved(moved(moved(moved(p, k1, dt / 6), k2, dt / 3), k3, dt / 3), k4, dt / 6);
    x[i] = p.x;
    y[i] = p.y;
    z[i] = p.z;
}

/* Counts the systems in each pixel, with x from -25 to 25 across and z from 0 to 50 upwards. */
kernel void count(global const float *x, global const float *z, global uint *density, int pixels) {
    size_t i = get_global_id(0);
    float column = (x[i] + 25) / 50 * pixels, row = (50 - z[i]) / 50 * pixels;
    if (column >= 0 && column < pixels && row >= 0 && row < pixels)
        atomic_inc(&density[(int)row * pixels + (int)column]);
}
