#include "engine/philox.h"

#include "base/vectorised.h"

#include <math.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#define ROUNDS 10
#define MULTIPLIER_0 0xD2511F53
#define MULTIPLIER_1 0xCD9E8D57
#define KEY_STEP_0 0x9E3779B9
#define KEY_STEP_1 0xBB67AE85

philox_block philox(philox_block counter, uint64_t key) {
    uint32_t key0 = (uint32_t)key;
    uint32_t key1 = (uint32_t)(key >> 32);
    philox_block x = counter;
#pragma GCC unroll 10
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t product0 = (uint64_t)MULTIPLIER_0 * x.word[0];
        uint64_t product1 = (uint64_t)MULTIPLIER_1 * x.word[2];
        x = (philox_block){{(uint32_t)(product1 >> 32) ^ x.word[1] ^ key0, (uint32_t)product1,
                            (uint32_t)(product0 >> 32) ^ x.word[3] ^ key1, (uint32_t)product0}};
        key0 += KEY_STEP_0;
        key1 += KEY_STEP_1;
    }
    return x;
}

static uint64_t first_half(philox_block block) {
    return (uint64_t)block.word[0] << 32 | block.word[1];
}

static uint64_t second_half(philox_block block) {
    return (uint64_t)block.word[2] << 32 | block.word[3];
}

/* The first 53 bits, in two parts that more processors can convert as vectors. */
static double fraction_of(uint64_t bits) {
    return (int32_t)(bits >> 33) * 0x1p-31 + (int32_t)(bits >> 11 & 0x3FFFFF) * 0x1p-53;
}

static uint64_t integer_of(uint64_t first, uint64_t second, uint64_t last) {
    __uint128_t count = (__uint128_t)last + 1;
    return (uint64_t)((first * count + (second * count >> 64)) >> 64);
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
static double normal_of(uint64_t first, uint64_t second) {
    double radius = sqrt(-2 * series_log(1 - fraction_of(first)));
    return radius * series_sin(M_PI * (fraction_of(second) - 0.5));
}

double philox_uniform(philox_block block) {
    return fraction_of(first_half(block));
}

uint64_t philox_integer(philox_block block, uint64_t last) {
    return integer_of(first_half(block), second_half(block), last);
}

double philox_normal(philox_block block) {
    return normal_of(first_half(block), second_half(block));
}

/* Runs --------------------------------------------------------------------------------------- */

typedef struct {
    uint64_t first[PHILOX_LONGEST_RUN], second[PHILOX_LONGEST_RUN];
} halves;

#ifdef __x86_64__
/* Compilers do not find the one instruction that multiplies 32 bits by 32 to 64. Each word lies in
 * the low half of a lane, and what is above it never counts. */
__attribute__((target("avx2"))) static void make_by_fours(philox_run run, halves *out) {
    typedef uint64_t four __attribute__((vector_size(32)));
    for (uint32_t i = 0; i < run.count; i += 4) {
        four counters = run.first + i + (four){0, 1, 2, 3};
        four x[4] = {counters, counters >> 32};
        uint32_t key0 = (uint32_t)run.key, key1 = (uint32_t)(run.key >> 32);
#pragma GCC unroll 10
        for (int round = 0; round < ROUNDS; round++) {
            four product0 = (four)_mm256_mul_epu32((__m256i)x[0], _mm256_set1_epi64x(MULTIPLIER_0));
            four product1 = (four)_mm256_mul_epu32((__m256i)x[2], _mm256_set1_epi64x(MULTIPLIER_1));
            x[0] = product1 >> 32 ^ x[1] ^ key0;
            x[1] = product1;
            x[2] = product0 >> 32 ^ x[3] ^ key1;
            x[3] = product0;
            key0 += KEY_STEP_0;
            key1 += KEY_STEP_1;
        }
        four first = x[0] << 32 | (x[1] & UINT32_MAX), second = x[2] << 32 | (x[3] & UINT32_MAX);
        memcpy(out->first + i, &first, sizeof first);
        memcpy(out->second + i, &second, sizeof second);
    }
}
#endif

static void make_halves(philox_run run, halves *out) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        make_by_fours(run, out);
        return;
    }
#endif
    for (uint32_t i = 0; i < run.count; i++) {
        uint64_t counter = run.first + i;
        philox_block block =
            philox((philox_block){{(uint32_t)counter, (uint32_t)(counter >> 32)}}, run.key);
        out->first[i] = first_half(block);
        out->second[i] = second_half(block);
    }
}

VECTORISED void philox_uniforms(philox_run run, double *out) {
    halves made;
    make_halves(run, &made);
    for (uint64_t i = 0; i < run.count; i++) {
        out[i] = fraction_of(made.first[i]);
    }
}

void philox_integers(philox_run run, uint64_t last, uint64_t *out) {
    halves made;
    make_halves(run, &made);
    for (uint64_t i = 0; i < run.count; i++) {
        out[i] = integer_of(made.first[i], made.second[i], last);
    }
}

VECTORISED void philox_normals(philox_run run, double *out) {
    halves made;
    make_halves(run, &made);
    for (uint64_t i = 0; i < run.count; i++) {
        out[i] = normal_of(made.first[i], made.second[i]);
    }
}
