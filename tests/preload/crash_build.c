/* A compiler that crashes: at build number CRASH_AT_BUILD (1) of each builder, or with
 * CRASH_IN_WORKER of each worker. It prints a line, and raises SIGSEGV or with CRASH_BY_EXIT exits.
 */
#include "interpose.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *context) {
    static int64_t builds;
    if (is_worker() == (setting("CRASH_IN_WORKER", 0) != 0)
        && ++builds == setting("CRASH_AT_BUILD", 1)) {
        fputs("cannot select an instruction\n", stderr);
        if (!setting("CRASH_BY_EXIT", 0)) {
            signal(SIGSEGV, SIG_DFL);
            raise(SIGSEGV);
        }
        _exit(1);
    }
    return NEXT(clBuildProgram)(program, count, devices, options, notify, context);
}
