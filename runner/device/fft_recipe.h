/* VkFFT as a writer of kernels. It never meets the driver: its OpenCL calls are written down, and
 * whoever holds that recipe builds, allocates and launches as for any other kernel. */
#pragma once

#include "base/arena.h"
#include "model/device_facts.h"

/* Transforms along the middle axis of an array [outer, length, inner]. `length` is at least 2.
 * A real one has an `inner` of 1, and length / 2 + 1 numbers in each line of its spectrum. */
typedef struct {
    uint64_t outer, length, inner;
    bool is_double, is_real, is_inverse;
} fft_lines;

static inline uint64_t fft_complex_bytes(const fft_lines *lines) {
    return 2 * (lines->is_double ? sizeof(double) : sizeof(float));
}

/* The memory that an argument takes. The input is only read, and a complex one may be the output.
 */
enum { FFT_INPUT, FFT_OUTPUT, FFT_TEMPORARY, FFT_FIRST_TABLE };

#define FFT_KERNEL_NAME "VkFFT_main"
#define FFT_MOST_ARGUMENTS 6

typedef struct {
    launch_range range;
    uint32_t arguments[FFT_MOST_ARGUMENTS]; /* it writes the second alone */
    uint32_t argument_count;
    bool fills_table; /* it runs once, after this many writes to tables: */
    uint32_t writes_before;
} fft_launch;

typedef struct {
    fft_launch *launches;
    const char **sources; /* by launch */
    uint32_t launch_count;
    uint64_t *table_bytes; /* 0 for one that no launch takes */
    uint32_t table_count;
    uint64_t temporary_bytes;
} fft_recipe;

/* Fails with ERROR_REFUSED where VkFFT has no way. It has one for real lines only if one launch
 * will do: in more, it lets in the imaginary parts that NumPy ignores. */
MUST_USE bool fft_recipe_make(const fft_lines *lines, const device_facts *facts, arena *a,
                              fft_recipe *out, error *err);

/* Works out the tables again, which may be as large as the array, and hands them over one by one.
 * A table may be written twice. */
typedef bool fft_table_writer(void *context, uint32_t table, const void *bytes, error *err);
MUST_USE bool fft_recipe_write_tables(const fft_lines *lines, const device_facts *facts,
                                      fft_table_writer *write, void *context, error *err);
