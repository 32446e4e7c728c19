/* Opens and closes a device, and keeps the memory made on it. */
#include "device/opencl.h"

#include "base/units.h"

#include <stdio.h>

static void CL_CALLBACK note_complaint(const char *words, const void *details, size_t detail_bytes,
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

static bool create_queue(device *d, cl_command_queue *out, error *err) {
    cl_int code = CL_SUCCESS;
    *out = clCreateCommandQueue(d->context, d->id, 0, &code);
    return device_check(d, code, "clCreateCommandQueue", err);
}

bool device_open(const device_facts *facts, arena *a, device **out, error *err) {
    device *d = ARENA_NEW(a, device);
    d->facts = *facts;
    d->arena = a;
    atomic_flag_clear(&d->complaint_busy);
    cl_platform_id platform = NULL;
    if (!opencl_find(facts, &platform, &d->id, err)) {
        return false;
    }
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int code = CL_SUCCESS;
    d->context = clCreateContext(properties, 1, &d->id, note_complaint, d, &code);
    if (!device_check(d, code, "clCreateContext", err) || !create_queue(d, &d->commands, err)
        || !create_queue(d, &d->transfers, err)) {
        device_close(d);
        err->kind = ERROR_SYSTEM;
        return fail_within(err, "cannot open %s", facts->name);
    }
    *out = d;
    return true;
}

const device_facts *device_facts_of(const device *d) {
    return &d->facts;
}

void device_close(device *d) {
    if (d == NULL) {
        return;
    }
    if (d->marker != NULL) {
        clReleaseEvent(d->marker);
    }
    while (d->kernel_count > 0) {
        clReleaseKernel(d->kernels[--d->kernel_count]);
    }
    while (d->program_count > 0) {
        clReleaseProgram(d->programs[--d->program_count]);
    }
    device_release_memory(d);
    if (d->transfers != NULL) {
        clReleaseCommandQueue(d->transfers);
    }
    if (d->commands != NULL) {
        clReleaseCommandQueue(d->commands);
    }
    if (d->context != NULL) {
        clReleaseContext(d->context);
    }
}

static bool keep_memory(device *d, cl_mem memory, cl_int code, uint64_t size_bytes,
                        device_memory **out, error *err) {
    if (!device_check(d, code, "creating a buffer", err)) {
        return fail_within(err, "cannot allocate %s", format_bytes(size_bytes).text);
    }
    *ARENA_PUSH(d->arena, d->memories, d->memory_count) = memory;
    *out = (device_memory *)memory;
    return true;
}

bool device_allocate(device *d, uint64_t size_bytes, bool host_visible, device_memory **out,
                     error *err) {
    cl_mem_flags flags = CL_MEM_READ_WRITE | (host_visible ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int code = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(d->context, flags, size_bytes, NULL, &code);
    return keep_memory(d, memory, code, size_bytes, out, err);
}

bool device_allocate_part(device *d, device_memory *whole, uint64_t offset_bytes,
                          uint64_t size_bytes, device_memory **out, error *err) {
    cl_buffer_region region = {offset_bytes, size_bytes};
    cl_int code = CL_SUCCESS;
    cl_mem memory = clCreateSubBuffer((cl_mem)whole, CL_MEM_READ_WRITE,
                                      CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
    return keep_memory(d, memory, code, size_bytes, out, err);
}

void device_release_memory(device *d) {
    while (d->memory_count > 0) {
        clReleaseMemObject(d->memories[--d->memory_count]);
    }
    d->memories = NULL;
}
