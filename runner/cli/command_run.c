/* `clrunner run`. */
#include "cli/commands.h"

#include "cli/json_list.h"
#include "report/status.h"

static void show(void *context, const job_status *running, uint32_t count) {
    console_progress(((json_list *)context)->console, running, count);
}

static void print_ended(void *context, const job_status *status) {
    json_list_add(context, status_to_json(status));
}

exit_status command_run(const invocation *call) {
    json_list jobs = {.console = call->console, .key = "jobs"};
    service_options options = call->service;
    options.progress = (service_progress){
        .show = show, .ended = call->line->json ? print_ended : NULL, .context = &jobs};
    exit_status status = service_run(&options);
    if (call->line->json) {
        json_list_end(&jobs, status);
    }
    return status;
}
