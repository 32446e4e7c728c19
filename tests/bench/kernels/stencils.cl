/* Heat in two and three dimensions, each written in several ways. */

kernel void heat(global const float *u, global float *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    float c = u[i];
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        c += alpha * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4.0f * c);
    u_next[i] = c;
}

kernel void heat_flat(global const float *u, global float *u_next, int n, float alpha) {
    int i = get_global_id(0), x = i % n, y = i / n;
    float c = u[i];
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        c += alpha * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4.0f * c);
    u_next[i] = c;
}

#define AT(field, x, y) field[(y) * n + (x)]

kernel void heat_macros(global const float *u, global float *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1) {
        AT(u_next, x, y) = AT(u, x, y);
        return;
    }
    float around = AT(u, x - 1, y) + AT(u, x + 1, y) + AT(u, x, y - 1) + AT(u, x, y + 1);
    AT(u_next, x, y) = AT(u, x, y) + alpha * (around - 4.0f * AT(u, x, y));
}

float periodic(global const float *u, int x, int y, int n) {
    return u[(y + n) % n * n + (x + n) % n];
}

kernel void heat_helpers(global const float *u, global float *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1);
    float c = periodic(u, x, y, n);
    float around = periodic(u, x - 1, y, n) + periodic(u, x + 1, y, n) + periodic(u, x, y - 1, n)
                   + periodic(u, x, y + 1, n);
    u_next[y * n + x] = c + alpha * (around - 4.0f * c);
}

kernel void cube(global const float *u, global float *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = (z * n + y) * n + x;
    float c = u[i];
    if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1)
        c += alpha * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - 6.0f * c);
    u_next[i] = c;
}

kernel void cube_flat(global const float *u, global float *u_next, int n, float alpha) {
    int i = get_global_id(0), x = i % n, y = i / n % n, z = i / (n * n);
    float c = u[i];
    if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1)
        c += alpha * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - 6.0f * c);
    u_next[i] = c;
}

float nearest(global const float *u, int x, int y, int z, int n) {
    return u[(clamp(z, 0, n - 1) * n + clamp(y, 0, n - 1)) * n + clamp(x, 0, n - 1)];
}

kernel void cube_helpers(global const float *u, global float *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    float c = nearest(u, x, y, z, n);
    float around = nearest(u, x - 1, y, z, n) + nearest(u, x + 1, y, z, n)
                   + nearest(u, x, y - 1, z, n) + nearest(u, x, y + 1, z, n)
                   + nearest(u, x, y, z - 1, n) + nearest(u, x, y, z + 1, n);
    u_next[(z * n + y) * n + x] = c + alpha * (around - 6.0f * c);
}
