/* Keeps each program that builds, as a file in PROGRAMS_FOLDER: a line of its options, and then its
 * source. Kernels with PROGRAMS_IDLE in their names are not launched, so PoCL makes no code of
 * them. */
#include "interpose.h"

#include <stdio.h>

static void keep(cl_program program, const char *options) {
    size_t bytes = 0;
    char *path = NULL;
    NEXT(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, NULL, &bytes);
    char *source = calloc(bytes + 1, 1);
    NEXT(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, bytes, source, NULL);
    if (asprintf(&path, "%s/XXXXXX", getenv("PROGRAMS_FOLDER")) < 0) {
        abort();
    }
    FILE *file = fdopen(mkstemp(path), "w");
    fprintf(file, "%s\n%s", options, source);
    fclose(file);
    free(path);
    free(source);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *context) {
    cl_int outcome = NEXT(clBuildProgram)(program, count, devices, options, notify, context);
    if (outcome == CL_SUCCESS) {
        keep(program, options);
    }
    return outcome;
}

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    const char *idle = getenv("PROGRAMS_IDLE");
    char name[256] = "";
    NEXT(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    if (idle != NULL && strstr(name, idle) != NULL) {
        return NEXT(clEnqueueMarkerWithWaitList)(queue, EVENT_ARGUMENTS);
    }
    return NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS);
}
