/* What the files of this layer share. No other layer includes it. */
#pragma once

#include "base/hash.h"
#include "device/device.h"

#include <CL/cl.h>
#include <stdatomic.h>

#define SPARE_PROGRAMS 16

typedef struct {
    cl_program handle;
    digest made_from; /* its source and options; zeros unless it has been built */
} listed_program;

typedef struct {
    cl_mem handle;
    image_spec spec;
    uint64_t pixel_bytes;
} listed_image;

struct device {
    device_facts facts;
    arena *arena;
    cl_device_id id;
    cl_context context;
    cl_command_queue commands;
    cl_command_queue transfers;
    cl_event marker;
    uint64_t command_count;
    uint64_t launch_count;
    cl_mem *memories;
    uint32_t memory_count;
    listed_image *images; /* which are among those */
    uint32_t image_count;
    device_memory *relay;
    cl_sampler samplers[4 * (ADDRESS_NONE + 1)]; /* each kind, once it is needed */
    listed_program *programs;
    uint32_t program_count;
    listed_program spares[SPARE_PROGRAMS];
    uint32_t spare_count;
    cl_kernel *kernels;
    uint32_t kernel_count;
    /* What the driver last said through its callback, from a thread of its own. */
    atomic_flag complaint_busy;
    char complaint[256];
};

/* True for CL_SUCCESS; otherwise an ERROR_DEVICE that names the call and the code. */
MUST_USE bool opencl_check(cl_int code, const char *call, error *err);

/* The same, with the driver's own words where it gave any. */
MUST_USE bool device_check(device *d, cl_int code, const char *call, error *err);

/* The callback of a device's context, which keeps those words. */
void CL_CALLBACK opencl_note_complaint(const char *words, const void *details, size_t detail_bytes,
                                       void *context);

/* The commands of device.h, where a memory is an image. `image_listed` gives NULL for a buffer. */
const listed_image *image_listed(const device *d, const device_memory *memory);
MUST_USE bool image_copy(device *d, device_memory *from, uint64_t from_offset, device_memory *to,
                         uint64_t to_offset, uint64_t size_bytes, error *err);
MUST_USE bool image_fill(device *d, const listed_image *image, const void *element,
                         uint64_t element_size_bytes, uint64_t size_bytes, error *err);
MUST_USE bool image_read_later(device *d, const listed_image *image, uint64_t offset_bytes,
                               uint64_t size_bytes, void *out, error *err);

/* The device that `device_list` described so, and its platform. */
MUST_USE bool opencl_find(const device_facts *wanted, cl_platform_id *platform, cl_device_id *id,
                          error *err);
