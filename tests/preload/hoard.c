/* A driver that holds more than was measured: at a worker's first launch after it has made a
 * buffer of 64 MiB or more, it makes HOARD_BYTES resident for good. */
#include "interpose.h"

static bool is_due;

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status) {
    is_due |= size >= 64 << 20 && is_worker();
    return NEXT(clCreateBuffer)(context, flags, size, host, status);
}

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    static void *volatile hoard;
    if (is_due && hoard == NULL) {
        size_t bytes = (size_t)setting("HOARD_BYTES", 1);
        hoard = malloc(bytes);
        if (hoard == NULL) {
            return CL_OUT_OF_HOST_MEMORY;
        }
        memset(hoard, 1, bytes);
    }
    return NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS);
}
