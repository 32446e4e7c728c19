/* What a job's `fft` stages take on the device. Only VkFFT can tell, so a builder asks it. */
#pragma once

#include "base/common.h"

typedef struct {
    uint64_t workspace_bytes; /* which the stages share */
    uint64_t table_bytes;
} fft_memory;
