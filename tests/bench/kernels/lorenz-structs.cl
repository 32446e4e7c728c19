/* lorenz.cl, with a struct for each system. */
typedef struct {
    float x, y, z;
} point;

point slope(point p, float rho) {
    const float sigma = 10, beta = 8.0f / 3;
    return (point){sigma * (p.y - p.x), p.x * (rho - p.z) - p.y, p.x * p.y - beta * p.z};
}

kernel void advance(global point *u, float dt, float rho) {
    global point *p = &u[get_global_id(0)];
    point by = slope(*p, rho);
    p->x += dt * by.x;
    p->y += dt * by.y;
    p->z += dt * by.z;
}
