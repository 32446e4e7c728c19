/* A driver that leaks: each launch, in any process, makes LEAK_BYTES more resident for good. */
#include "interpose.h"

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    static void *volatile lost;
    size_t bytes = (size_t)setting("LEAK_BYTES", 0) + sizeof lost;
    void **piece = malloc(bytes);
    if (piece == NULL) {
        return CL_OUT_OF_HOST_MEMORY;
    }
    /* The pieces form a chain, so neither the compiler nor LeakSanitizer takes an interest. */
    memset(piece, 1, bytes);
    *piece = lost;
    lost = piece;
    return NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS);
}
