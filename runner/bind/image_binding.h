/* A job's images, held to the kernels that take them and to the device. Calls no OpenCL. */
#pragma once

#include "bind/bound_kernel.h"
#include "source/source.h"

/* Of their sizes. What is past the device's limits is ERROR_REFUSED, here and below. */
MUST_USE bool images_check_limits(const job *j, const device_facts *facts, error *err);

/* Gives each image the format that its kernels' calls need. `kernels` is by stage id, and `out` by
 * buffer. */
MUST_USE bool images_bind(const job *j, const program_source *source, const bound_kernel *kernels,
                          const image_formats *formats, const device_facts *facts, arena *a,
                          const image_spec **out, error *err);
