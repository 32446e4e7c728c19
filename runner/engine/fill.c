#include "engine/fill.h"

#include "model/element.h"

#include <string.h>

bool fill_memory(device *d, device_memory *memory, const void *element, uint64_t element_size_bytes,
                 uint64_t size_bytes, error *err) {
    /* Drivers write a pattern at a time, so the widest that divides the size is the fastest. */
    _Alignas(ELEMENT_MAX_BYTES) unsigned char pattern[ELEMENT_MAX_BYTES] = {0};
    uint64_t pattern_bytes = ELEMENT_MAX_BYTES;
    while (size_bytes % pattern_bytes != 0) {
        pattern_bytes /= 2;
    }
    for (uint64_t at = 0; element != NULL && at < pattern_bytes; at += element_size_bytes) {
        memcpy(pattern + at, element, element_size_bytes);
    }
    return device_fill(d, memory, pattern, pattern_bytes, size_bytes, err);
}
