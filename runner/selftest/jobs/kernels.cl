/* Whole numbers only, so no difference between two runs can be put down to rounding. Each step is
 * one-to-one in an element's own value, so a wrong bit does not fade. */

uint stir(uint x) {
    return (x ^ x >> 15) * 0x2C1B3C6Du + 1u;
}

kernel void stencil(global const uint *u, global uint *u_next, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    uint left = u[y * n + max(x - 1, 0)], right = u[y * n + min(x + 1, n - 1)];
    uint above = u[max(y - 1, 0) * n + x], below = u[min(y + 1, n - 1) * n + x];
    u_next[y * n + x] = stir(u[y * n + x]) + 2u * (left + 3u * right + 5u * above + 7u * below);
}

kernel void wander(global uint *u, uint now) {
    size_t i = get_global_id(0);
    u[i] = stir(u[i]) + now;
}

kernel void stream(global const uint *u, global uint *u_next) {
    size_t i = get_global_id(0);
    u_next[i] = u[i] + 1u;
}

kernel void accumulate(global const uint *u, global uint *u_next, uint columns, uint now) {
    uint x = get_global_id(0), y = get_global_id(1);
    u_next[y * columns + x] = u[y * columns + x] + (x + 1u) * now + (y + 1u);
}
