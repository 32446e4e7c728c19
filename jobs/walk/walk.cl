#include <clrunner/random.h>

/* One step north, south, east or west. */
kernel void wander(global int2 *position, ulong seed, ulong now) {
    size_t i = get_global_id(0);
    int way = clr_bits(seed, now, i).x >> 30;
    position[i] += (int2)((way == 0) - (way == 1), (way == 2) - (way == 3));
}
