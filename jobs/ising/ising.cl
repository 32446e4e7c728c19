#include <clrunner/random.h>

/* Metropolis's rule on the squares of one colour of a chessboard, whose neighbours all have the
 * other. A flip raises the energy by 0 or less, by 4, with the given chance, or by 8. */
kernel void flip(global int *spin, int n, int colour, float chance, ulong seed, ulong now) {
    int y = get_global_id(1), x = 2 * get_global_id(0) + ((y + colour) & 1);
    int left = x > 0 ? x - 1 : n - 1, right = x < n - 1 ? x + 1 : 0;
    int above = y > 0 ? y - 1 : n - 1, below = y < n - 1 ? y + 1 : 0;
    int around = spin[y * n + left] + spin[y * n + right] + spin[above * n + x] + spin[below * n + x];
    int own = spin[y * n + x];
    int rise = 2 * own * around;
    float accepted = rise <= 0 ? 1 : rise == 4 ? chance : chance * chance;
    spin[y * n + x] = clr_uniform(seed, now, y * n + x) < accepted ? -own : own;
}
