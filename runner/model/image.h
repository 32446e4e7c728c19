/* An image as a device holds it, and a sampler. */
#pragma once

#include "model/element.h"

/* Its pixels lie in C order, as a buffer's elements do. A three-vector has four channels. */
typedef struct {
    element_type type;
    uint32_t rank;      /* 2 or 3; 0 for a buffer that is no image */
    uint64_t extent[3]; /* OpenCL's order, x first; 1 past the rank */
    bool is_normalized; /* kernels see its integers as reals, in [0, 1] or [-1, 1] */
} image_spec;

/* What a device keeps beside its images, for copies that are not of whole pixels. */
#define IMAGE_RELAY_BYTES MIB

static inline bool scalar_can_be_normalized(scalar_type type) {
    return !scalar_is_real(type) && scalar_bytes(type) <= 2;
}

/* The formats that a device has: by rank from 2 and by `is_normalized`, a set of IMAGE_FORMAT_BIT.
 */
typedef struct {
    uint64_t sets[2][2];
} image_formats;

#define IMAGE_FORMAT_BIT(scalar, channels) (UINT64_C(1) << (4 * (scalar) + (channels)-1))

static inline bool image_formats_have(const image_formats *formats, const image_spec *image) {
    return (formats->sets[image->rank - 2][image->is_normalized]
            & IMAGE_FORMAT_BIT(image->type.scalar, element_stored_lanes(image->type)))
           != 0;
}

/* What a read outside the image gives. */
typedef enum {
    ADDRESS_CLAMP, /* zeros */
    ADDRESS_CLAMP_TO_EDGE,
    ADDRESS_REPEAT,
    ADDRESS_MIRRORED_REPEAT,
    ADDRESS_NONE,
} sampler_address;

typedef struct {
    bool is_linear; /* otherwise the nearest pixel */
    sampler_address address;
    bool is_normalized; /* coordinates run from 0 to 1 */
} sampler_spec;
