/* Makes a number of multiply-adds of floats as fast as all cores can, and touches no memory.
 * Usage: multiply_add COUNT. Build it with -O2 -march=native. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __AVX512F__
#define LANES 16
#else
#define LANES 8
#endif
/* Enough that none waits for its own last result. */
#define CHAINS 12

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));

static float spin(long turns, float factor) {
    lanes sums[CHAINS], by = (lanes){0} + factor;
    for (int i = 0; i < CHAINS; i++) {
        sums[i] = by * (float)i;
    }
    for (long turn = 0; turn < turns; turn++) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++) {
            sums[i] = sums[i] * by + by;
        }
    }
    float total = 0;
    for (int i = 0; i < CHAINS * LANES; i++) {
        total += sums[i / LANES][i % LANES];
    }
    return total;
}

int main(int count, char **words) {
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    long turns = count > 1 ? strtol(words[1], NULL, 10) / CHAINS / LANES / cores : 0;
    for (long core = 1; core < cores && fork() == 0; core++) {
    }
    printf("%g\n", (double)spin(turns, 1 / (float)count));
    wait(NULL);
    return 0;
}
