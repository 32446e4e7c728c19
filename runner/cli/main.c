#include "cli/stored_jobs.h"

#include "base/units.h"
#include "store/file_names.h"
#include "store/history/source_folder.h"

#include <locale.h>
#include <stdio.h>

static const struct {
    exit_status (*run)(const invocation *call);
    const char *list_key; /* where --json prints a list */
} HANDLERS[COMMAND_COUNT] = {
    [COMMAND_RUN] = {command_run, "jobs"},         [COMMAND_PLAN] = {command_plan, "jobs"},
    [COMMAND_STATUS] = {command_status, "jobs"},   [COMMAND_VERIFY] = {command_verify, "jobs"},
    [COMMAND_CHECK] = {command_check, NULL},       [COMMAND_DEVICES] = {command_devices, "devices"},
    [COMMAND_INIT] = {command_init, NULL},         [COMMAND_SLURM] = {command_slurm, NULL},
    [COMMAND_SELFTEST] = {command_selftest, NULL}, [COMMAND_SHOW] = {command_show, "jobs"},
    [COMMAND_EXPORT] = {command_export, NULL},
};

/* A folder stands for the jobs.yaml in it, unless it is to be watched or is a job's results. */
static const char *job_file_path(const command_line *line, arena *a) {
    const char *given = line->operands.items[0];
    const char *inside = path_join(a, given, "jobs.yaml");
    bool is_results = COMMANDS[line->command].takes_results && stored_jobs_is_job_folder(given);
    return !line->service.watch && !is_results && file_exists(inside) ? inside : given;
}

/* `-` is standard input, unless a person may mean a file that is called so. Its paths start at the
 * working folder. */
static bool take_standard_input(invocation *call, error *err) {
    service_options *service = &call->service;
    if (service->path == NULL || strcmp(service->path, "-") != 0
        || (call->line->events == 0 && file_exists("-"))) {
        return true;
    }
    if (service->watch || call->line->command == COMMAND_SLURM) {
        return fail(err, ERROR_INPUT, "standard input can be read only once; name a job file");
    }
    text all = {.arena = call->arena};
    char piece[16 * KIB];
    while (!feof(stdin) && !ferror(stdin) && all.length <= LIMIT_JOB_FILE_BYTES) {
        text_add_bytes(&all, piece, fread(piece, 1, sizeof piece, stdin));
    }
    service->path = "<stdin>";
    service->overrides.text = text_string(&all);
    service->overrides.text_bytes = all.length;
    if (ferror(stdin)) {
        return fail_errno(err, ERROR_INPUT, "cannot read standard input");
    }
    return all.length <= LIMIT_JOB_FILE_BYTES
           || fail(err, ERROR_INPUT, "standard input is longer than a job file's limit of %s",
                   format_bytes(LIMIT_JOB_FILE_BYTES).text);
}

static bool check_not_results(const invocation *call, error *err) {
    const char *path = call->service.path;
    if (call->line->command != COMMAND_RUN || call->service.watch
        || !stored_jobs_is_job_folder(path)) {
        return true;
    }
    error_set(err, ERROR_INPUT, "%s holds results, and only a job file can be run", path);
    path_text copy = file_path_in(FOLDER_AT(path), LAYOUT_SOURCE "/" SOURCE_JOB_FILE);
    if (file_exists(copy.text)) {
        error_append(err, "\n  The job that made them is %s; give it a folder with --out.",
                     copy.text);
    }
    return false;
}

static exit_status dispatch(invocation *call) {
    const command_line *line = call->line;
    if (line->version || line->help) {
        command_id topic = line->names_command ? line->command : COMMAND_COUNT;
        console_print(call->console, line->version ? "clrunner " CLRUNNER_VERSION "\n"
                                                   : command_line_help(topic, call->arena));
        return EXIT_DONE;
    }
    if (COMMANDS[line->command].least_operands > 0) {
        call->service.path = job_file_path(line, call->arena);
    }
    error err;
    if (line->command != COMMAND_INIT
        && !(config_load(line->config_path, call->arena, &call->service.config, &err)
             && take_standard_input(call, &err) && check_not_results(call, &err))) {
        return command_failure(call, &err);
    }
    call->console->list_key = line->json ? HANDLERS[line->command].list_key : NULL;
    exit_status status = HANDLERS[line->command].run(call);
    console_end_list(call->console, status);
    return status;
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
    c->events = (int)line.events;
    invocation call = {.line = &line, .service = line.service, .console = c, .arena = a};
    call.service.log = call.service.overrides.log = &c->log;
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
