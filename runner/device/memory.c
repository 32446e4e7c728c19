/* Makes memory on a device, and keeps the list from which it is released. */
#include "device/opencl.h"

#include "base/units.h"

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
    d->images = NULL;
    d->image_count = 0;
    d->relay = NULL;
}
