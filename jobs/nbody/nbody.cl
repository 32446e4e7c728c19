#pragma OPENCL EXTENSION cl_khr_fp64 : enable

/* In astronomical units and years, with G = 1, the Sun's mass is 4 pi^2. */
#define SOLAR_MASS (4 * M_PI * M_PI)
#define DAYS_A_YEAR 365.24

/* A row of the table is a position, a mass and a velocity. The first body also takes up the
 * momentum of them all, so that the system stays in place. */
kernel void unpack(global const double *bodies, global double3 *position, global double3 *velocity,
                   global double *mass, int n) {
    int i = get_global_id(0);
    double3 v = vload3(0, bodies + 7 * i + 4);
    for (int j = 0; i == 0 && j < n; j++)
        v -= vload3(0, bodies + 7 * j + 4) * bodies[7 * j + 3] / bodies[3];
    position[i] = vload3(0, bodies + 7 * i);
    velocity[i] = v * DAYS_A_YEAR;
    mass[i] = bodies[7 * i + 3] * SOLAR_MASS;
}

kernel void kick(global const double3 *position, global double3 *velocity,
                 global const double *mass, int n, double dt) {
    int i = get_global_id(0);
    double3 pull = 0;
    for (int j = 0; j < n; j++) {
        double3 towards = position[j] - position[i];
        double squared = dot(towards, towards);
        if (j != i)
            pull += towards * (mass[j] / (squared * sqrt(squared)));
    }
    velocity[i] += dt * pull;
}

kernel void drift(global double3 *position, global const double3 *velocity, double dt) {
    int i = get_global_id(0);
    position[i] += dt * velocity[i];
}

/* A body's kinetic energy, and its potential energy with each body after it. */
kernel void measure(global const double3 *position, global const double3 *velocity,
                    global const double *mass, global double *energy, int n) {
    int i = get_global_id(0);
    double share = 0.5 * dot(velocity[i], velocity[i]);
    for (int j = i + 1; j < n; j++)
        share -= mass[j] / distance(position[i], position[j]);
    energy[i] = mass[i] * share;
}
