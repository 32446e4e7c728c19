/* A driver that gives wrong bytes, and reports no error.
 *   WRONG_READS   if 1, a bit is flipped in every byte that comes back from the device
 *   WRONG_KERNEL  launches of kernels whose names begin with this do nothing
 *   WRONG_WIDTH   nor do launches over two axes whose work-groups are one row of this width
 *   WRONG_LATE    if 1, launches go wrong only in workers, so trials see nothing
 *   WRONG_FROM    and only from this launch of a process on, counted from 1
 * Under `clrunner check`, Oclgrind stays right.
 */
#include "interpose.h"

static bool is_simulator(void) {
    return getenv("OCLGRIND_MAX_WGSIZE") != NULL;
}

static void spoil(void *bytes, size_t size) {
    for (size_t i = 0, count = setting("WRONG_READS", 0) != 0 && !is_simulator() ? size : 0;
         i < count; i++) {
        ((unsigned char *)bytes)[i] ^= 0x10;
    }
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
                           size_t size, void *to, EVENT_PARAMETERS) {
    (void)blocking;
    cl_int status =
        NEXT(clEnqueueReadBuffer)(queue, memory, CL_TRUE, offset, size, to, EVENT_ARGUMENTS);
    spoil(to, status == CL_SUCCESS ? size : 0);
    return status;
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, EVENT_PARAMETERS,
                         cl_int *status) {
    (void)blocking;
    void *mapped = NEXT(clEnqueueMapBuffer)(queue, memory, CL_TRUE, flags, offset, size,
                                            EVENT_ARGUMENTS, status);
    spoil(mapped, mapped != NULL && (flags & CL_MAP_READ) != 0 ? size : 0);
    return mapped;
}

static bool is_chosen(cl_kernel kernel) {
    const char *prefix = getenv("WRONG_KERNEL");
    char name[128] = "";
    NEXT(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    return prefix != NULL && strncmp(name, prefix, strlen(prefix)) == 0;
}

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    static int64_t launches;
    bool is_due = ++launches >= setting("WRONG_FROM", 0) && !is_simulator();
    bool has_width = axes == 2 && local != NULL && local[1] == 1
                     && local[0] == (size_t)setting("WRONG_WIDTH", 0);
    if (is_due && (has_width || is_chosen(kernel))
        && (setting("WRONG_LATE", 0) == 0 || is_worker())) {
        return CL_SUCCESS;
    }
    return NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS);
}
