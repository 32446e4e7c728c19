/* Holds up one launch of the first worker that reaches it.
 *   PAUSE_LAUNCH  which, from 1
 *   PAUSE_GATE    a file that it makes; the launch waits for as long as that is empty
 */
#include "interpose.h"

#include <fcntl.h>
#include <unistd.h>

enum { POLL_US = 1000 };

static int64_t launches;

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    const char *path = getenv("PAUSE_GATE");
    if (++launches == setting("PAUSE_LAUNCH", 0) && is_worker() && path != NULL) {
        int gate = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
        while (lseek(gate, 0, SEEK_END) == 0) {
            usleep(POLL_US);
        }
        close(gate);
    }
    return NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS);
}
