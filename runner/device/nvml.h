/* The processes on an NVIDIA card, from the management library that comes with its driver. */
#pragma once

#include "base/arena.h"

#define NVML_MOST_PROCESSES 256

/* Laid out as nvmlProcessInfo_v2_t. */
typedef struct {
    uint32_t pid;
    uint64_t used_bytes;
    uint32_t gpu_instance, compute_instance;
} nvml_process;

typedef struct {
    nvml_process items[NVML_MOST_PROCESSES];
    uint32_t count;
} nvml_processes;

typedef struct nvml_card nvml_card;

/* NULL without the library, or without a card of NVIDIA's at that address. The library stays
 * loaded, so this process must not fork a user of the GPU afterwards. */
nvml_card *nvml_open(const char *pci_address, arena *a);

/* An empty list if the library does not answer. */
void nvml_list(const nvml_card *card, nvml_processes *out);

/* NULL if the process is not listed, or its memory is "not available". */
const nvml_process *nvml_find(const nvml_processes *list, uint32_t pid);
