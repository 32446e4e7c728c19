/* `clrunner run`. */
#include "cli/commands.h"

#include "report/status.h"

static void show(void *context, const job_status *running, uint32_t count) {
    console_progress(context, running, count);
}

static void print_ended(void *context, const job_status *status) {
    console_print_item(context, status_to_json(status));
}

exit_status command_run(const invocation *call) {
    service_options options = call->service;
    options.progress = (service_progress){
        .show = show, .ended = call->line->json ? print_ended : NULL, .context = call->console};
    return service_run(&options);
}
