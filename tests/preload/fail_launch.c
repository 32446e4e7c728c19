/* Fails one launch of each worker.
 *   FAIL_LAUNCH  which, from 1
 *   FAIL_ERROR   the OpenCL error; by default CL_OUT_OF_RESOURCES
 *   FAIL_ONCE    a path, made at the failure; nothing fails while it exists
 *   FAIL_LATE    if 1, the launch is accepted and dropped, and only the next marker has the error
 */
#include "interpose.h"

#include <fcntl.h>
#include <unistd.h>

static int64_t launches;
static bool next_marker_fails;

static cl_int chosen_error(void) {
    return (cl_int)setting("FAIL_ERROR", CL_OUT_OF_RESOURCES);
}

static bool claim_failure(void) {
    const char *path = getenv("FAIL_ONCE");
    if (path == NULL) {
        return true;
    }
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file >= 0 && close(file) == 0;
}

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    if (++launches != setting("FAIL_LAUNCH", 0) || !is_worker() || !claim_failure()) {
        return NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS);
    }
    next_marker_fails = setting("FAIL_LATE", 0) != 0;
    return next_marker_fails ? CL_SUCCESS : chosen_error();
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, EVENT_PARAMETERS) {
    if (!next_marker_fails || event == NULL) {
        return NEXT(clEnqueueMarkerWithWaitList)(queue, EVENT_ARGUMENTS);
    }
    next_marker_fails = false;
    cl_context context = NULL;
    NEXT(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    *event = NEXT(clCreateUserEvent)(context, NULL);
    return NEXT(clSetUserEventStatus)(*event, chosen_error());
}
