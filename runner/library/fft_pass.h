/* One of VkFFT's recipes on a device: the transforms along one axis of an array. */
#pragma once

#include "device/device.h"
#include "device/fft_recipe.h"

typedef struct fft_pass {
    fft_lines lines;
    fft_launch *launches;
    device_kernel **kernels; /* by launch */
    uint32_t launch_count;
    uint64_t temporary_bytes;
    uint64_t *table_bytes;
    uint32_t table_count;
    device_memory **memory; /* by argument */
    struct fft_pass *next;
} fft_pass;

/* The pass of the list that has these lines; it is built and added if there is none. Fails with
 * ERROR_REFUSED where VkFFT has no way. */
MUST_USE bool fft_pass_open(fft_pass **list, const fft_lines *lines, device *d, arena *a,
                            fft_pass **out, error *err);

/* Refuses workspace that is too large for one allocation. No table is larger than its workspace. */
MUST_USE bool fft_check_piece(uint64_t bytes, const device_facts *facts, error *err);

/* Launches each kernel once, on blank memory, and then releases all the device's memory. */
MUST_USE bool fft_pass_warm(fft_pass *pass, device *d, error *err);

/* For tables that have been allocated. It waits for the device. */
MUST_USE bool fft_pass_fill_tables(fft_pass *pass, device *d, error *err);

MUST_USE bool fft_pass_run(fft_pass *pass, device *d, device_memory *from, device_memory *to,
                           device_memory *temporary, error *err);
