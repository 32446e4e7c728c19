/* A failure in words: OpenCL's code, and what the driver said of it. */
#include "device/opencl.h"

#include <stdio.h>

#define CODE(name, meaning)                                                                        \
    { name, #name, meaning }

static const struct {
    cl_int code;
    const char *name;
    const char *meaning;
} CODES[] = {
    CODE(CL_DEVICE_NOT_FOUND, NULL),
    CODE(CL_DEVICE_NOT_AVAILABLE, "the device is lost, or another process has it to itself"),
    CODE(CL_COMPILER_NOT_AVAILABLE, "the driver has no compiler"),
    CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE,
         "the device is out of memory; another process may be using it"),
    CODE(CL_OUT_OF_RESOURCES,
         "the device ran out of memory or registers, or a kernel went out of bounds"),
    CODE(CL_OUT_OF_HOST_MEMORY, "the driver is out of host memory"),
    CODE(CL_BUILD_PROGRAM_FAILURE, NULL),
    CODE(CL_MAP_FAILURE, NULL),
    CODE(CL_MISALIGNED_SUB_BUFFER_OFFSET, NULL),
    CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an earlier command failed"),
    CODE(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the driver does not tell a kernel's arguments"),
    CODE(CL_INVALID_VALUE, NULL),
    CODE(CL_INVALID_PLATFORM, NULL),
    CODE(CL_INVALID_DEVICE, NULL),
    CODE(CL_INVALID_CONTEXT, NULL),
    CODE(CL_INVALID_COMMAND_QUEUE, "an earlier command may have failed"),
    CODE(CL_INVALID_MEM_OBJECT, NULL),
    CODE(CL_INVALID_BUILD_OPTIONS, NULL),
    CODE(CL_INVALID_PROGRAM, NULL),
    CODE(CL_INVALID_PROGRAM_EXECUTABLE, NULL),
    CODE(CL_INVALID_KERNEL_NAME, NULL),
    CODE(CL_INVALID_KERNEL, NULL),
    CODE(CL_INVALID_ARG_INDEX, NULL),
    CODE(CL_INVALID_ARG_VALUE, NULL),
    CODE(CL_INVALID_ARG_SIZE, NULL),
    CODE(CL_INVALID_KERNEL_ARGS, NULL),
    CODE(CL_INVALID_WORK_DIMENSION, NULL),
    CODE(CL_INVALID_WORK_GROUP_SIZE, "the device cannot run this kernel with this `local`"),
    CODE(CL_INVALID_WORK_ITEM_SIZE, "`local` is too large along one axis"),
    CODE(CL_INVALID_GLOBAL_OFFSET, NULL),
    CODE(CL_INVALID_GLOBAL_WORK_SIZE, NULL),
    CODE(CL_INVALID_EVENT, NULL),
    CODE(CL_INVALID_OPERATION, NULL),
    CODE(CL_INVALID_BUFFER_SIZE, NULL),
    {-777, "Intel's error -777", "the GPU hung, and was reset; a launch may have taken too long"},
};

bool opencl_check(cl_int code, const char *call, error *err) {
    if (code == CL_SUCCESS) {
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(CODES); i++) {
        if (CODES[i].code == code) {
            error_set(err, ERROR_DEVICE, "%s failed with %s", call, CODES[i].name);
            if (CODES[i].meaning != NULL) {
                error_append(err, " (%s)", CODES[i].meaning);
            }
            return false;
        }
    }
    return fail(err, ERROR_DEVICE, "%s failed with OpenCL error %d", call, code);
}

void CL_CALLBACK opencl_note_complaint(const char *words, const void *details, size_t detail_bytes,
                                       void *context) {
    (void)details;
    (void)detail_bytes;
    device *d = context;
    /* Oclgrind 21.10 passes no context. */
    if (d != NULL && words != NULL && !atomic_flag_test_and_set(&d->complaint_busy)) {
        snprintf(d->complaint, sizeof d->complaint, "%s", words);
        atomic_flag_clear(&d->complaint_busy);
    }
}

bool device_check(device *d, cl_int code, const char *call, error *err) {
    if (opencl_check(code, call, err)) {
        return true;
    }
    if (!atomic_flag_test_and_set(&d->complaint_busy)) {
        if (d->complaint[0] != '\0') {
            error_append(err, "; the driver says: %s", d->complaint);
        }
        atomic_flag_clear(&d->complaint_busy);
    }
    return false;
}
