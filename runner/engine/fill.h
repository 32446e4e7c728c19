/* Fills device memory with one element. */
#pragma once

#include "device/device.h"

/* Enqueues a fill of the memory with one element over and over; NULL gives zeros. */
MUST_USE bool fill_memory(device *d, device_memory *memory, const void *element,
                          uint64_t element_size_bytes, uint64_t size_bytes, error *err);
