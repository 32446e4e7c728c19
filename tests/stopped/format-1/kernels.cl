uint scramble(uint x) {
    x = (x ^ (x >> 15)) * 0x2c1b3c6du;
    return x ^ (x >> 12);
}

kernel void churn(global uint *u, uint salt, ulong now) {
    uint i = get_global_id(0);
    u[i] = scramble(u[i] + FACTOR * i + salt + (uint)now + (uint)(SHARE * 8));
}

kernel void fold(global const uint *from, global const uint *with, global uint *to, uint k) {
    uint i = get_global_id(0);
    to[i] = scramble(from[i] ^ (with[i] + to[i] + k));
}
