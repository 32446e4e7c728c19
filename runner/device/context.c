/* Opens and closes a device. */
#include "device/opencl.h"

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
    d->context = clCreateContext(properties, 1, &d->id, opencl_note_complaint, d, &code);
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

void device_clear(device *d, arena *a) {
    while (d->kernel_count > 0) {
        clReleaseKernel(d->kernels[--d->kernel_count]);
    }
    while (d->program_count > 0) {
        listed_program program = d->programs[--d->program_count];
        if (d->spare_count < SPARE_PROGRAMS) {
            d->spares[d->spare_count++] = program;
        } else {
            clReleaseProgram(program.handle);
        }
    }
    device_release_memory(d);
    d->kernels = NULL;
    d->programs = NULL;
    d->command_count = d->launch_count = 0;
    d->complaint[0] = '\0';
    d->arena = a;
}

void device_release_spares(device *d) {
    while (d->spare_count > 0) {
        clReleaseProgram(d->spares[--d->spare_count].handle);
    }
}

void device_close(device *d) {
    if (d == NULL) {
        return;
    }
    if (d->marker != NULL) {
        clReleaseEvent(d->marker);
    }
    device_clear(d, NULL);
    device_release_spares(d);
    for (size_t i = 0; i < COUNT_OF(d->samplers); i++) {
        if (d->samplers[i] != NULL) {
            clReleaseSampler(d->samplers[i]);
        }
    }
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
