/* One step north, south, east or west, by the top two bits of a linear congruential generator. */
kernel void wander(global int2 *position, global ulong *state) {
    size_t i = get_global_id(0);
    state[i] = state[i] * 6364136223846793005UL + 1442695040888963407UL;
    int way = state[i] >> 62;
    position[i] += (int2)((way == 0) - (way == 1), (way == 2) - (way == 3));
}
