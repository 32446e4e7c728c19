/* `clrunner check`. */
#include "cli/commands.h"

#include "check/check.h"

static void print(void *context, const char *report) {
    console_print(context, report);
}

exit_status command_check(const invocation *call) {
    return service_check(&call->service, print, call->console);
}
