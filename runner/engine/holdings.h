/* All the memory that a worker holds: its resident memory, and what a GPU's driver keeps for it on
 * the card or in RAM that resident memory does not show. Each reading is left in the link. */
#pragma once

#include "device/gpu_meter.h"
#include "engine/engine.h"

typedef struct {
    const device_facts *device;
    engine_link *link;
    gpu_meter *meter; /* NULL where nothing tells */
    gpu_memory gpu;   /* the last reading */
    uint64_t readings;
    uint64_t due_ns;
    /* At the last mark. */
    uint64_t resident_bytes;
    uint64_t gpu_ram_bytes;
    uint64_t unseen_bytes;
} holdings;

/* What the GPU holds now, as the plan counts it under "device". 0 only where nothing tells. */
uint64_t holdings_gpu_bytes(holdings *h);

/* These two stand around the allocation of the plan's `device_bytes`. */
void holdings_before_allocating(holdings *h);
void holdings_after_allocating(holdings *h, uint64_t device_bytes);

/* The sum. Asking about the GPU takes time, so while its figure is steady an older one may do. */
uint64_t holdings_bytes(holdings *h);
