/* A row of unit masses, joined by unit springs to each other and to a wall at either end. The
 * first is pushed to and fro. */
kernel void advance(global const float *x, global float *x_next, global float *speed,
                    global float *swing, int n, float omega, float friction, float dt, int now,
                    int settle) {
    int i = get_global_id(0);
    float left = i > 0 ? x[i - 1] : 0, right = i < n - 1 ? x[i + 1] : 0;
    float push = i == 0 ? cos(omega * dt * now) : 0;
    speed[i] += dt * (left - 2 * x[i] + right - friction * speed[i] + push);
    x_next[i] = x[i] + dt * speed[i];
    swing[i] = now < settle ? 0 : fmax(swing[i], fabs(x[i]));
}
