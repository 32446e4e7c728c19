#include "engine/philox.h"

#include "base/vectorised.h"

#include <math.h>
#include <string.h>

philox_block philox(philox_block counter, uint64_t key) {
    uint32_t key0 = (uint32_t)key;
    uint32_t key1 = (uint32_t)(key >> 32);
    philox_block x = counter;
#pragma GCC unroll 10
    for (int round = 0; round < 10; round++) {
        uint64_t product0 = UINT64_C(0xD2511F53) * x.word[0];
        uint64_t product1 = UINT64_C(0xCD9E8D57) * x.word[2];
        x = (philox_block){{(uint32_t)(product1 >> 32) ^ x.word[1] ^ key0, (uint32_t)product1,
                            (uint32_t)(product0 >> 32) ^ x.word[3] ^ key1, (uint32_t)product0}};
        key0 += 0x9E3779B9;
        key1 += 0xBB67AE85;
    }
    return x;
}

static uint64_t first_half(philox_block block) {
    return (uint64_t)block.word[0] << 32 | block.word[1];
}

static uint64_t second_half(philox_block block) {
    return (uint64_t)block.word[2] << 32 | block.word[3];
}

static double fraction_of(uint64_t bits) {
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

double philox_uniform(philox_block block) {
    return fraction_of(first_half(block));
}

uint64_t philox_integer(philox_block block, uint64_t last) {
    __uint128_t count = (__uint128_t)last + 1;
    return (uint64_t)((first_half(block) * count + (second_half(block) * count >> 64)) >> 64);
}

/* log(m 2^e) = e log 2 + 2 atanh((m - 1) / (m + 1)), by that function's series. For a normal x
 * above 0, which is taken apart as `frexp` does, but in a way that vectorises. */
static double series_log(double x) {
    uint64_t bits = 0;
    double mantissa = 0;
    memcpy(&bits, &x, sizeof bits);
    double exponent = (int32_t)(bits >> 52) - 1022;
    bits = (bits & (UINT64_MAX >> 12)) | UINT64_C(1022) << 52;
    memcpy(&mantissa, &bits, sizeof mantissa);
    if (mantissa < M_SQRT1_2) {
        mantissa *= 2;
        exponent--;
    }
    double s = (mantissa - 1) / (mantissa + 1);
    double sum = 0;
#pragma GCC unroll 11
    for (int n = 21; n > 0; n -= 2) {
        sum = sum * (s * s) + 1.0 / n;
    }
    return exponent * M_LN2 + 2 * s * sum;
}

/* Taylor's series, for an angle within a quarter turn of 0. */
static double series_sin(double angle) {
    double sum = 1;
#pragma GCC unroll 11
    for (int n = 23; n > 1; n -= 2) {
        sum = 1 - sum * (angle * angle * (1.0 / (n * (n - 1))));
    }
    return angle * sum;
}

/* Box and Muller's transform. Half a turn gives the sine all of its values. */
double philox_normal(philox_block block) {
    double radius = sqrt(-2 * series_log(1 - fraction_of(first_half(block))));
    return radius * series_sin(M_PI * (fraction_of(second_half(block)) - 0.5));
}

/* Runs --------------------------------------------------------------------------------------- */

static philox_block block_at(philox_run run, uint64_t i) {
    uint64_t counter = run.first + i;
    return philox((philox_block){{(uint32_t)counter, (uint32_t)(counter >> 32)}}, run.key);
}

VECTORISED void philox_uniforms(philox_run run, double *out) {
    for (uint64_t i = 0; i < run.count; i++) {
        out[i] = philox_uniform(block_at(run, i));
    }
}

VECTORISED void philox_integers(philox_run run, uint64_t last, uint64_t *out) {
    for (uint64_t i = 0; i < run.count; i++) {
        out[i] = philox_integer(block_at(run, i), last);
    }
}

VECTORISED void philox_normals(philox_run run, double *out) {
    for (uint64_t i = 0; i < run.count; i++) {
        out[i] = philox_normal(block_at(run, i));
    }
}
