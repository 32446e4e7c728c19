/* A D2Q9 lattice Boltzmann step on a periodic grid, written in several ways. Each cell pulls its
 * nine populations from its neighbours, and relaxes them. */

/* Nine planes, with every population written out. */
kernel void planes(global const float *f, global float *f_next, int n, float omega) {
    int x = get_global_id(0), y = get_global_id(1), cells = n * n, i = y * n + x;
    int w = x > 0 ? x - 1 : n - 1, e = x < n - 1 ? x + 1 : 0;
    int s = y > 0 ? y - 1 : n - 1, t = y < n - 1 ? y + 1 : 0;
    float f0 = f[i], f1 = f[cells + y * n + w], f2 = f[2 * cells + s * n + x];
    float f3 = f[3 * cells + y * n + e], f4 = f[4 * cells + t * n + x];
    float f5 = f[5 * cells + s * n + w], f6 = f[6 * cells + s * n + e];
    float f7 = f[7 * cells + t * n + e], f8 = f[8 * cells + t * n + w];
    float rho = f0 + f1 + f2 + f3 + f4 + f5 + f6 + f7 + f8;
    float u = (f1 - f3 + f5 - f6 - f7 + f8) / rho, v = (f2 - f4 + f5 + f6 - f7 - f8) / rho;
    float rest = 1.0f - 1.5f * (u * u + v * v), p = u + v, q = u - v;
    float axis = rho * (1.0f / 9.0f), corner = rho * (1.0f / 36.0f);
    f_next[i] = f0 + omega * (4.0f * axis * rest - f0);
    f_next[cells + i] = f1 + omega * (axis * (rest + 3.0f * u + 4.5f * u * u) - f1);
    f_next[2 * cells + i] = f2 + omega * (axis * (rest + 3.0f * v + 4.5f * v * v) - f2);
    f_next[3 * cells + i] = f3 + omega * (axis * (rest - 3.0f * u + 4.5f * u * u) - f3);
    f_next[4 * cells + i] = f4 + omega * (axis * (rest - 3.0f * v + 4.5f * v * v) - f4);
    f_next[5 * cells + i] = f5 + omega * (corner * (rest + 3.0f * p + 4.5f * p * p) - f5);
    f_next[6 * cells + i] = f6 + omega * (corner * (rest - 3.0f * q + 4.5f * q * q) - f6);
    f_next[7 * cells + i] = f7 + omega * (corner * (rest - 3.0f * p + 4.5f * p * p) - f7);
    f_next[8 * cells + i] = f8 + omega * (corner * (rest + 3.0f * q + 4.5f * q * q) - f8);
}

constant int CX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constant int CY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant float WEIGHT[9] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                            1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};

float equilibrium(int k, float rho, float u, float v) {
    float along = CX[k] * u + CY[k] * v;
    return WEIGHT[k] * rho * (1.0f + 3.0f * along + 4.5f * along * along - 1.5f * (u * u + v * v));
}

/* With tables and loops. Population k of a cell is at k * apart + cell * each. */
void relax(global const float *f, global float *f_next, int n, float omega, int apart, int each) {
    int x = get_global_id(0), y = get_global_id(1);
    float here[9], rho = 0, u = 0, v = 0;
    for (int k = 0; k < 9; k++) {
        here[k] = f[k * apart + ((y - CY[k] + n) % n * n + (x - CX[k] + n) % n) * each];
        rho += here[k];
        u += CX[k] * here[k];
        v += CY[k] * here[k];
    }
    for (int k = 0; k < 9; k++)
        f_next[k * apart + (y * n + x) * each] =
            here[k] + omega * (equilibrium(k, rho, u / rho, v / rho) - here[k]);
}

kernel void tables(global const float *f, global float *f_next, int n, float omega) {
    relax(f, f_next, n, omega, n * n, 1);
}

/* A cell's populations lie side by side. */
kernel void side_by_side(global const float *f, global float *f_next, int n, float omega) {
    relax(f, f_next, n, omega, 1, 9);
}
