/* Our one kernel around VkFFT's. It turns real lines into complex ones and back, where VkFFT has no
 * real transform, and holds a transform to a signal whose spectrum is known. */
#pragma once

#include "device/device.h"
#include "device/fft_recipe.h"

/* The lines on one side of a transform. */
typedef struct {
    uint64_t length;
    uint64_t is_real;
} fft_side;

fft_side fft_input_side(const fft_lines *lines);
fft_side fft_output_side(const fft_lines *lines);
uint64_t fft_side_bytes(const fft_lines *lines, fft_side side);

typedef enum {
    FFT_WIDEN,  /* the input of real lines, as whole complex ones */
    FFT_NARROW, /* and whole complex ones as their output */
    FFT_POSE,   /* writes the test signal as the input, and reads nothing */
    FFT_JUDGE,  /* reads the output, and writes a 1 unless that is the test signal's */
} fft_task;

MUST_USE bool fft_task_build(device *d, bool is_double, arena *a, device_kernel **out, error *err);

/* All launches are of one variant. */
MUST_USE bool fft_task_launch(device *d, device_kernel *kernel, fft_task task,
                              const fft_lines *lines, device_memory *from, device_memory *to,
                              error *err);

/* A failure is the driver's or VkFFT's, never the job file's. */
MUST_USE bool fft_kernel_build(device *d, const char *source, const char *name, device_kernel **out,
                               error *err);
