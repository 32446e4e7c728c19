/* Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011), and the
 * deviates that are drawn from one block of it. They use only arithmetic that IEEE 754 rounds
 * exactly, so they are the same on every machine. docs/data-files.md gives the recipe. */
#pragma once

#include "base/common.h"

typedef struct {
    uint32_t word[4];
} philox_block;

/* The key's low half is its first word. */
philox_block philox(philox_block counter, uint64_t key);

/* In [0, 1), a multiple of 2^-53. */
double philox_uniform(philox_block block);

/* In [0, last], with a bias below 2^-64. */
uint64_t philox_integer(philox_block block, uint64_t last);

/* Mean 0 and standard deviation 1. */
double philox_normal(philox_block block);

#define PHILOX_LONGEST_RUN 256

/* The same, from the blocks of `count` consecutive counters, which fill a block's first two words.
 */
typedef struct {
    uint64_t key, first;
    uint32_t count;
} philox_run;

void philox_uniforms(philox_run run, double *out);
void philox_integers(philox_run run, uint64_t last, uint64_t *out);
void philox_normals(philox_run run, double *out);
