/* The two queues: commands and their marker on one, blocking transfers on the other. */
#include "device/opencl.h"

#include "base/checked.h"
#include "base/clock.h"
#include "model/element.h"

#include <string.h>

#define SHORTEST_POLL_NS UINT64_C(20000)
#define LONGEST_POLL_NS (2 * MILLISECOND_NS)
#define POLLING_NS SECOND_NS
#define POLLING_IF_WAIT_SPINS_NS (60 * SECOND_NS)

#define FILL_PIECES 256
#define LEAST_FILL_BYTES (2 * MIB)
#define MOST_FILL_BYTES (64 * MIB)

static bool enqueued(device *d, cl_int code, const char *call, error *err) {
    d->command_count++;
    return code == CL_SUCCESS || device_check(d, code, call, err);
}

bool device_launch(device *d, device_kernel *kernel, const launch_range *range, error *err) {
    size_t global[3];
    size_t local[3];
    size_t offset[3];
    for (int axis = 0; axis < 3; axis++) {
        global[axis] = range->global[axis];
        local[axis] = range->local[axis];
        offset[axis] = range->offset[axis];
    }
    d->launch_count++;
    cl_int code = clEnqueueNDRangeKernel(d->commands, (cl_kernel)kernel, range->rank, offset,
                                         global, range->has_local ? local : NULL, 0, NULL, NULL);
    return enqueued(d, code, "the launch", err);
}

bool device_copy(device *d, device_memory *from, uint64_t from_offset, device_memory *to,
                 uint64_t to_offset, uint64_t size_bytes, error *err) {
    if (image_listed(d, from) != NULL || image_listed(d, to) != NULL) {
        return image_copy(d, from, from_offset, to, to_offset, size_bytes, err);
    }
    cl_int code = clEnqueueCopyBuffer(d->commands, (cl_mem)from, (cl_mem)to, from_offset, to_offset,
                                      size_bytes, 0, NULL, NULL);
    return enqueued(d, code, "clEnqueueCopyBuffer", err);
}

/* Intel's CPU runtime holds a second copy of all that one command fills. These pieces are few, and
 * each is well inside a plan's headroom. */
static uint64_t fill_piece_bytes(const device *d, uint64_t size_bytes) {
    if (d->facts.kind != DEVICE_KIND_CPU) {
        return size_bytes;
    }
    return clamp_u64(round_up(size_bytes / FILL_PIECES, MIB), LEAST_FILL_BYTES, MOST_FILL_BYTES);
}

bool device_fill(device *d, device_memory *memory, const void *element, uint64_t element_size_bytes,
                 uint64_t size_bytes, error *err) {
    const listed_image *image = image_listed(d, memory);
    if (image != NULL) {
        return image_fill(d, image, element, element_size_bytes, size_bytes, err);
    }
    /* Drivers write a pattern at a time, so the widest that divides the size is the fastest. */
    _Alignas(ELEMENT_MAX_BYTES) unsigned char pattern[ELEMENT_MAX_BYTES] = {0};
    uint64_t pattern_bytes = ELEMENT_MAX_BYTES;
    while (size_bytes % pattern_bytes != 0) {
        pattern_bytes /= 2;
    }
    for (uint64_t at = 0; element != NULL && at < pattern_bytes; at += element_size_bytes) {
        memcpy(pattern + at, element, element_size_bytes);
    }
    uint64_t most = fill_piece_bytes(d, size_bytes);
    for (uint64_t at = 0; at < size_bytes; at += most) {
        cl_int code = clEnqueueFillBuffer(d->commands, (cl_mem)memory, pattern, pattern_bytes, at,
                                          min_u64(most, size_bytes - at), 0, NULL, NULL);
        if (!enqueued(d, code, "clEnqueueFillBuffer", err)) {
            return false;
        }
    }
    return true;
}

bool device_read_later(device *d, device_memory *memory, uint64_t offset_bytes, uint64_t size_bytes,
                       void *out, error *err) {
    const listed_image *image = image_listed(d, memory);
    if (image != NULL) {
        return image_read_later(d, image, offset_bytes, size_bytes, out, err);
    }
    cl_int code = clEnqueueReadBuffer(d->commands, (cl_mem)memory, CL_FALSE, offset_bytes,
                                      size_bytes, out, 0, NULL, NULL);
    return enqueued(d, code, "clEnqueueReadBuffer", err);
}

bool device_write_later(device *d, device_memory *memory, uint64_t size_bytes, const void *bytes,
                        error *err) {
    cl_int code = clEnqueueWriteBuffer(d->commands, (cl_mem)memory, CL_FALSE, 0, size_bytes, bytes,
                                       0, NULL, NULL);
    return enqueued(d, code, "clEnqueueWriteBuffer", err);
}

uint64_t device_command_count(const device *d) {
    return d->command_count;
}

uint64_t device_launch_count(const device *d) {
    return d->launch_count;
}

static cl_int marker_status(const device *d) {
    cl_int status = CL_COMPLETE;
    cl_int code =
        clGetEventInfo(d->marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return code != CL_SUCCESS ? code : status;
}

/* A GPU driver's blocking wait may spin a core. Each sleep is a small part of the wait so far.
 * Intel's driver notices a reset of the GPU only in a blocking wait, so polling has an end. */
static void poll_marker(const device *d) {
    uint64_t most_ns = d->facts.spins_to_wait ? POLLING_IF_WAIT_SPINS_NS : POLLING_NS;
    uint64_t start_ns = clock_now_ns();
    for (uint64_t waited_ns = 0; waited_ns < most_ns && marker_status(d) > CL_COMPLETE;
         waited_ns = clock_now_ns() - start_ns) {
        clock_sleep_ns(clamp_u64(waited_ns / 16, SHORTEST_POLL_NS, LONGEST_POLL_NS));
    }
}

bool device_marker_wait(device *d, error *err) {
    if (d->marker == NULL) {
        return true;
    }
    if (!device_check(d, clFlush(d->commands), "clFlush", err)) {
        return false;
    }
    if (d->facts.kind != DEVICE_KIND_CPU) {
        poll_marker(d);
    }
    cl_int waited = clWaitForEvents(1, &d->marker);
    cl_int status = marker_status(d);
    clReleaseEvent(d->marker);
    d->marker = NULL;
    return device_check(d, status < 0 ? status : waited, "a batch on the device", err);
}

bool device_marker_place(device *d, error *err) {
    cl_int code = clEnqueueMarkerWithWaitList(d->commands, 0, NULL, &d->marker);
    return device_check(d, code, "clEnqueueMarkerWithWaitList", err)
           && device_check(d, clFlush(d->commands), "clFlush", err);
}

bool device_drain(device *d, error *err) {
    return device_marker_wait(d, err) && device_marker_place(d, err) && device_marker_wait(d, err);
}

bool device_map(device *d, device_memory *memory, uint64_t size_bytes, map_purpose purpose,
                void **out, error *err) {
    static const cl_map_flags purposes[] = {[MAP_TO_READ] = CL_MAP_READ,
                                            [MAP_TO_WRITE] = CL_MAP_WRITE_INVALIDATE_REGION,
                                            [MAP_TO_BOTH] = CL_MAP_READ | CL_MAP_WRITE};
    cl_map_flags flags = purposes[purpose];
    cl_int code = CL_SUCCESS;
    *out = clEnqueueMapBuffer(d->transfers, (cl_mem)memory, CL_TRUE, flags, 0, size_bytes, 0, NULL,
                              NULL, &code);
    return device_check(d, code, "clEnqueueMapBuffer", err);
}

/* A blocking write returns once the host's bytes may be reused, which can be before they arrive. */
static bool transfers_finished(device *d, cl_int code, const char *call, error *err) {
    return device_check(d, code, call, err)
           && device_check(d, clFinish(d->transfers), "clFinish", err);
}

bool device_unmap(device *d, device_memory *memory, void *mapped, error *err) {
    cl_int code = clEnqueueUnmapMemObject(d->transfers, (cl_mem)memory, mapped, 0, NULL, NULL);
    return transfers_finished(d, code, "clEnqueueUnmapMemObject", err);
}

bool device_download(device *d, device_memory *memory, uint64_t size_bytes, void *out, error *err) {
    cl_int code = clEnqueueReadBuffer(d->transfers, (cl_mem)memory, CL_TRUE, 0, size_bytes, out, 0,
                                      NULL, NULL);
    return device_check(d, code, "clEnqueueReadBuffer", err);
}

bool device_upload(device *d, device_memory *memory, uint64_t size_bytes, const void *bytes,
                   error *err) {
    cl_int code = clEnqueueWriteBuffer(d->transfers, (cl_mem)memory, CL_TRUE, 0, size_bytes, bytes,
                                       0, NULL, NULL);
    return transfers_finished(d, code, "clEnqueueWriteBuffer", err);
}
