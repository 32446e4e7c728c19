/* What the preloaded OpenCL libraries share. They hold no state until a process first calls
 * OpenCL, which the supervisor never does, so each child that it forks starts afresh. */
#pragma once

#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

/* The definition that this library hides: the next preloaded library's, or the real one. */
#define NEXT(function)                                                                             \
    __extension__({                                                                                \
        static __typeof__(&(function)) next;                                                       \
        if (next == NULL) {                                                                        \
            next = (__typeof__(&(function)))dlsym(RTLD_NEXT, #function);                           \
        }                                                                                          \
        next;                                                                                      \
    })

/* The last parameters of every command, and the same as arguments. */
/* For the images that clrunner makes. */
static inline size_t image_bytes(const cl_image_format *format, const cl_image_desc *layout) {
    cl_channel_order order = format->image_channel_order;
    size_t bytes = order == CL_R ? 1 : order == CL_RG ? 2 : 4;
    switch (format->image_channel_data_type) {
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8: break;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT: bytes *= 4; break;
    default: bytes *= 2; break;
    }
    return bytes * layout->image_width * layout->image_height
           * (layout->image_type == CL_MEM_OBJECT_IMAGE3D ? layout->image_depth : 1);
}

#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event
#define EVENT_ARGUMENTS wait_count, waits, event

#define LAUNCH_PARAMETERS                                                                          \
    cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,                  \
        const size_t *global, const size_t *local, EVENT_PARAMETERS
#define LAUNCH_ARGUMENTS queue, kernel, axes, offset, global, local, EVENT_ARGUMENTS

#define PROCESS_NAME_BYTES 16

static inline int64_t setting(const char *variable, int64_t otherwise) {
    const char *value = getenv(variable);
    return value != NULL ? strtoll(value, NULL, 10) : otherwise;
}

static inline bool is_named(const char *wanted) {
    char name[PROCESS_NAME_BYTES] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, wanted) == 0;
}

static inline bool is_worker(void) {
    return is_named("clrunner-worker");
}
