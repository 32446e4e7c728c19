/* `clrunner run`. */
#include "cli/commands.h"

#include "report/status.h"

static void show(void *context, const job_status *running, uint32_t count) {
    console_progress(context, running, count);
}

static void begun(void *context, const char *results_folder, uint32_t count) {
    console_event(context, json_pack("{ss so so}", "event", "begin", "results",
                                     json_safe_string(results_folder), "jobs", json_size(count)));
}

static void ended(void *context, const job_status *status) {
    console *c = context;
    c->ended_count++;
    if (c->list_key != NULL) {
        console_print_item(c, status_to_json(status));
    }
}

exit_status command_run(const invocation *call) {
    service_options options = call->service;
    options.progress =
        (service_progress){.show = show, .ended = ended, .begun = begun, .context = call->console};
    return service_run(&options);
}
