/* The commands. Each logs its own failures, and returns the program's exit status. */
#pragma once

#include "cli/console.h"
#include "cli/options.h"

/* A sweep of more points is summed up, unless --verbose is given. */
#define LISTED_POINTS 50

typedef struct {
    const command_line *line;
    service_options service; /* complete, but for `progress` */
    console *console;
    arena *arena; /* lasts as long as the program */
} invocation;

exit_status command_run(const invocation *call);
exit_status command_plan(const invocation *call);
exit_status command_status(const invocation *call);
exit_status command_verify(const invocation *call);
exit_status command_show(const invocation *call);
exit_status command_export(const invocation *call);
exit_status command_check(const invocation *call);
exit_status command_devices(const invocation *call);
exit_status command_selftest(const invocation *call);
exit_status command_init(const invocation *call);
exit_status command_slurm(const invocation *call);

static inline exit_status command_failure(const invocation *call, const error *err) {
    log_failure(call->service.log, err);
    return error_exit_status(err);
}
