#include "process/driver_crash.h"

#include <signal.h>

/* A compiler may also end its process with `exit`. SIGKILL comes from outside. */
bool driver_crashed_compiling(const child *c) {
    return c->state == CHILD_DIED && c->link->compiling && c->signal != SIGKILL;
}

void driver_crash_advise(const device_facts *facts, error *err) {
    error_append(
        err,
        "\n  The driver is %s (%s), for %s."
        "\n  The fault is the driver's own: no kernel was running, and it is not the job's "
        "memory or budget."
        "\n  Try a newer driver, another --device, or `options: -cl-opt-disable` in the job.",
        facts->platform, facts->driver, facts->name);
}
