/* heat.cl, with a struct for each cell. */
typedef struct {
    float temperature, conductivity;
} cell;

kernel void diffuse(global const cell *u, global cell *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    cell c = u[i];
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
        float around = u[i - 1].temperature + u[i + 1].temperature + u[i - n].temperature
                       + u[i + n].temperature;
        c.temperature += alpha * c.conductivity * (around - 4 * c.temperature);
    }
    u_next[i] = c;
}
