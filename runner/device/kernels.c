/* Builds programs, and makes, describes and feeds their kernels. */
#include "device/opencl.h"

#include <string.h>

/* PoCL renames OpenCL's built-in functions with macros, which also catch a kernel or an argument
 * that shares a name with one, such as `step` or `length`. */
#define RENAMED "_cl_"

/* Takes the mark off each name of a list with ';' between them. */
static void restore_names(char *names) {
    char *to = names;
    bool at_start = true;
    for (const char *from = names; *from != '\0'; at_start = (*to++ = *from++) == ';') {
        if (at_start && strncmp(from, RENAMED, strlen(RENAMED)) == 0
            && from[strlen(RENAMED)] != '\0') {
            from += strlen(RENAMED);
        }
    }
    *to = '\0';
}

static const char *build_log(device *d, cl_program program) {
    size_t size = 0;
    if (clGetProgramBuildInfo(program, d->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) != CL_SUCCESS) {
        return "";
    }
    char *log = ARENA_ARRAY(d->arena, char, size + 1);
    clGetProgramBuildInfo(program, d->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    return log;
}

/* A driver may name the phase that failed. With no binary given, an invalid one is its own. */
static bool rejects_source(cl_int code) {
    return code == CL_BUILD_PROGRAM_FAILURE || code == CL_COMPILE_PROGRAM_FAILURE
           || code == CL_LINK_PROGRAM_FAILURE || code == CL_INVALID_BINARY;
}

static bool take_spare(device *d, digest made_from, device_program **out) {
    for (uint32_t i = 0; i < d->spare_count; i++) {
        if (digest_equal(d->spares[i].made_from, made_from)) {
            *ARENA_PUSH(d->arena, d->programs, d->program_count) = d->spares[i];
            *out = (device_program *)d->spares[i].handle;
            d->spares[i] = d->spares[--d->spare_count];
            return true;
        }
    }
    return false;
}

bool device_build(device *d, const char *source, const char *options, device_program **out,
                  const char **log, error *err) {
    *log = "";
    digest made_from = digest_add_string(digest_add_string((digest){0}, source), options);
    if (take_spare(d, made_from, out)) {
        return true;
    }
    cl_int code = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(d->context, 1, &source, NULL, &code);
    if (!device_check(d, code, "clCreateProgramWithSource", err)) {
        return false;
    }
    code = clBuildProgram(program, 1, &d->id, options, NULL, NULL);
    *ARENA_PUSH(d->arena, d->programs, d->program_count) =
        (listed_program){program, code == CL_SUCCESS ? made_from : (digest){0}};
    *log = build_log(d, program);
    if (code == CL_INVALID_BUILD_OPTIONS || code == CL_INVALID_COMPILER_OPTIONS /* AMD's */
        || code == CL_INVALID_LINKER_OPTIONS) {
        return fail(err, ERROR_INPUT, "the compiler does not accept the options \"%s\"", options);
    }
    if (rejects_source(code)) {
        return fail(err, ERROR_INPUT, "the kernels do not compile");
    }
    *out = (device_program *)program;
    return device_check(d, code, "clBuildProgram", err);
}

bool device_kernel_names(device *d, device_program *program, const char **names, error *err) {
    size_t count = 0;
    size_t size = 0;
    cl_program handle = (cl_program)program;
    cl_int code = clGetProgramInfo(handle, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
    *names = "";
    if (code == CL_SUCCESS && count > 0) {
        code = clGetProgramInfo(handle, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
    }
    if (code == CL_SUCCESS && count > 0) {
        char *list = ARENA_ARRAY(d->arena, char, size + 1);
        code = clGetProgramInfo(handle, CL_PROGRAM_KERNEL_NAMES, size, list, NULL);
        restore_names(list);
        *names = list;
    }
    return device_check(d, code, "clGetProgramInfo", err);
}

bool device_kernel_create(device *d, device_program *program, const char *name, device_kernel **out,
                          error *err) {
    cl_int code = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel((cl_program)program, name, &code);
    if (code == CL_INVALID_KERNEL_NAME) {
        kernel =
            clCreateKernel((cl_program)program, arena_printf(d->arena, RENAMED "%s", name), &code);
    }
    if (!device_check(d, code, "clCreateKernel", err)) {
        return fail_within(err, "kernel %s", name);
    }
    *ARENA_PUSH(d->arena, d->kernels, d->kernel_count) = kernel;
    *out = (device_kernel *)kernel;
    return true;
}

static bool ask_group(device *d, device_kernel *kernel, cl_kernel_work_group_info what, size_t size,
                      void *out, error *err) {
    cl_int code = clGetKernelWorkGroupInfo((cl_kernel)kernel, d->id, what, size, out, NULL);
    return device_check(d, code, "clGetKernelWorkGroupInfo", err);
}

bool device_kernel_describe(device *d, device_kernel *kernel, device_kernel_facts *out,
                            error *err) {
    cl_uint arguments = 0;
    size_t items = 0;
    size_t required[3] = {0};
    cl_ulong local_bytes = 0;
    cl_int code =
        clGetKernelInfo((cl_kernel)kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    bool ok =
        device_check(d, code, "clGetKernelInfo", err)
        && ask_group(d, kernel, CL_KERNEL_WORK_GROUP_SIZE, sizeof items, &items, err)
        && ask_group(d, kernel, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, err)
        && ask_group(d, kernel, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, err);
    *out = (device_kernel_facts){
        .argument_count = arguments,
        .max_group_items = items,
        .required_group = {required[0], required[1], required[2]},
        .local_memory_bytes = local_bytes,
    };
    return ok;
}

static bool ask_argument(device *d, device_kernel *kernel, uint32_t index, cl_kernel_arg_info what,
                         size_t size, void *out, error *err) {
    cl_int code = clGetKernelArgInfo((cl_kernel)kernel, index, what, size, out, NULL);
    return device_check(d, code, "clGetKernelArgInfo", err);
}

static bool ask_argument_text(device *d, device_kernel *kernel, uint32_t index,
                              cl_kernel_arg_info what, const char **out, error *err) {
    size_t size = 0;
    cl_int code = clGetKernelArgInfo((cl_kernel)kernel, index, what, 0, NULL, &size);
    if (!device_check(d, code, "clGetKernelArgInfo", err)) {
        return false;
    }
    char *answer = ARENA_ARRAY(d->arena, char, size + 1);
    *out = answer;
    bool ok = ask_argument(d, kernel, index, what, size, answer, err);
    restore_names(answer);
    return ok;
}

static address_space space_of(cl_kernel_arg_address_qualifier qualifier) {
    switch (qualifier) {
    case CL_KERNEL_ARG_ADDRESS_GLOBAL: return SPACE_GLOBAL;
    case CL_KERNEL_ARG_ADDRESS_CONSTANT: return SPACE_CONSTANT;
    case CL_KERNEL_ARG_ADDRESS_LOCAL: return SPACE_LOCAL;
    default: return SPACE_PRIVATE;
    }
}

bool device_argument_describe(device *d, device_kernel *kernel, uint32_t index,
                              device_argument_facts *out, error *err) {
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    cl_kernel_arg_access_qualifier access = 0;
    bool ok = ask_argument_text(d, kernel, index, CL_KERNEL_ARG_NAME, &out->name, err)
              && ask_argument_text(d, kernel, index, CL_KERNEL_ARG_TYPE_NAME, &out->type_name, err)
              && ask_argument(d, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space,
                              &space, err)
              && ask_argument(d, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers,
                              &qualifiers, err)
              && ask_argument(d, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access,
                              &access, err);
    out->space = space_of(space);
    bool is_pointer = ok && strchr(out->type_name, '*') != NULL;
    out->is_const = is_pointer || access == CL_KERNEL_ARG_ACCESS_NONE
                        ? (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0
                        : access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
    return ok;
}

bool device_set_value(device_kernel *kernel, uint32_t index, const void *bytes, uint64_t size_bytes,
                      error *err) {
    return opencl_check(clSetKernelArg((cl_kernel)kernel, index, size_bytes, bytes),
                        "clSetKernelArg", err);
}

bool device_set_memory(device_kernel *kernel, uint32_t index, device_memory *memory, error *err) {
    cl_mem handle = (cl_mem)memory;
    return device_set_value(kernel, index, &handle, sizeof(cl_mem), err);
}
