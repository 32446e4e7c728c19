#include "cli/commands.h"

#include "base/file.h"

#include <locale.h>

static exit_status (*const HANDLERS[COMMAND_COUNT])(const invocation *) = {
    [COMMAND_RUN] = command_run,           [COMMAND_PLAN] = command_plan,
    [COMMAND_STATUS] = command_status,     [COMMAND_VERIFY] = command_verify,
    [COMMAND_CHECK] = command_check,       [COMMAND_DEVICES] = command_devices,
    [COMMAND_INIT] = command_init,         [COMMAND_SLURM] = command_slurm,
    [COMMAND_SELFTEST] = command_selftest,
};

/* A folder stands for the jobs.yaml in it, unless it is to be watched. */
static const char *job_file_path(const command_line *line, arena *a) {
    const char *given = line->operands.items[0];
    const char *inside = path_join(a, given, "jobs.yaml");
    return !line->service.watch && file_exists(inside) ? inside : given;
}

static void show_help(const invocation *call) {
    text help = {.arena = call->arena};
    command_line_help(call->line->names_command ? call->line->command : COMMAND_COUNT, &help);
    console_print(call->console, text_string(&help));
}

static exit_status dispatch(invocation *call) {
    const command_line *line = call->line;
    if (line->version) {
        console_print(call->console, "clrunner " CLRUNNER_VERSION "\n");
        return EXIT_DONE;
    }
    if (line->help) {
        show_help(call);
        return EXIT_DONE;
    }
    if (COMMANDS[line->command].least_operands > 0) {
        call->service.path = job_file_path(line, call->arena);
    }
    error err;
    if (line->command != COMMAND_INIT
        && !config_load(line->config_path, call->arena, &call->service.config, &err)) {
        return command_failure(call, &err);
    }
    return HANDLERS[line->command](call);
}

static exit_status run(const char *const *words, uint32_t count, console *c, arena *a) {
    command_line line;
    error err;
    if (!command_line_parse(words, count, a, &line, &err)) {
        if (count == 0) {
            error_append(&err, "\n  `clrunner init` copies an example, and `clrunner --help` "
                               "says more.");
        }
        log_failure(&c->log, &err);
        return error_exit_status(&err);
    }
    c->most = line.quiet ? LOG_LEVEL_WARNING : line.verbose ? LOG_LEVEL_DETAIL : LOG_LEVEL_INFO;
    invocation call = {.line = &line, .service = line.service, .console = c, .arena = a};
    call.service.log = &c->log;
    return dispatch(&call);
}

int main(int argc, char **argv) {
    /* Names and messages are UTF-8, and numbers have a point, whatever the user's locale. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    arena a = {0};
    console c;
    console_open(&c);
    exit_status status =
        run((const char *const *)argv + 1, argc > 0 ? (uint32_t)argc - 1 : 0, &c, &a);
    error err;
    if (!console_close(&c, &err)) {
        log_failure(&c.log, &err);
        status = exit_status_combine(status, error_exit_status(&err));
    }
    arena_free(&a);
    return (int)status;
}
