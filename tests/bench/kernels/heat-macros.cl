/* Heat with an insulated edge, through a typedef, macros and a helper. */
typedef double real;
#define AT(x, y) ((y) * n + (x))
#define INSIDE(x) clamp(x, 0, n - 1)

real laplacian(real here, real left, real right, real above, real below) {
    return left + right + above + below - 4 * here;
}

kernel void diffuse(global const real *u, global real *u_next, int n, real alpha) {
    int x = get_global_id(0), y = get_global_id(1);
    real here = u[AT(x, y)];
    u_next[AT(x, y)] = here + alpha * laplacian(here, u[AT(INSIDE(x - 1), y)],
        u[AT(INSIDE(x + 1), y)], u[AT(x, INSIDE(y - 1))], u[AT(x, INSIDE(y + 1))]);
}
