/* Which of OpenCL's functions read and write a kernel's image argument. No driver tells, and it
 * decides what kind of pixels the image must have. Every branch of an #if counts. */
#pragma once

#include "source/source.h"

typedef enum { PIXELS_REAL, PIXELS_SIGNED, PIXELS_UNSIGNED, PIXEL_KIND_COUNT } pixel_kind;

typedef struct {
    const char *names[PIXEL_KIND_COUNT]; /* of a call that takes each kind; or NULL */
    bool is_guess; /* macros hide the argument's way, so these calls may be other images' */
} image_calls;

image_calls image_calls_find(const program_source *source, const char *kernel, uint32_t argument,
                             const char *argument_name, arena *a);
