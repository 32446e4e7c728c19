#include "selftest/selftest.h"

#include "selftest/checks.h"
#include "selftest/workspace.h"

#include <string.h>

/* Two buffers of this many uints outgrow most caches, and fit the smallest card. */
#define STREAM_ITEMS (32 * MIB)
#define LAUNCH_ITEMS 64

static const check CHECKS[] = {
    {"transfers", check_values, .order = {"transfers"}},
    {"fills", check_values, .order = {"fills"}},
    {"launches", check_values, .order = {"launches"}},
    {"slices", check_values, .order = {"slices"}},
    {"reductions", check_values, .order = {"reductions"}},
    {"arrays", check_values, .order = {"arrays"}},
    {"doubles", check_values, .order = {"doubles"}, .needs_double = true},
    {"form local", check_form, .order = {"stencil", .n = 512, .form = FORM_LOCAL}},
    {"form wrapper", check_form, .order = {"stencil", .n = 512, .form = FORM_WRAPPER}},
    {"form group", check_form, .order = {"stencil", .n = 32, .form = FORM_GROUP}},
    {"form item", check_form, .order = {"particles", .form = FORM_ITEM}},
    {"form halo", check_form, .order = {"stencil", .n = 512, .form = FORM_HALO}},
    {"form ahead", check_form, .order = {"steered", .n = 512, .form = FORM_AHEAD}},
    {"conditions", check_form, .order = {"steered", .n = 32, .form = FORM_GROUP}},
    {"kill and resume", check_resume, .order = {"stencil", .n = 512, .is_killed = true}},
    {"estimate", check_estimate, .order = {"stream", .n = STREAM_ITEMS, .stop_ns = 2 * SECOND_NS}},
    {"bandwidth", measure_bandwidth, .order = {.n = STREAM_ITEMS}},
    {"flat memory", check_flat_memory,
     .order = {"stream", .n = LAUNCH_ITEMS, .stop_ns = 4 * SECOND_NS}},
    {"launch cost", measure_launch, .order = {.n = LAUNCH_ITEMS}},
};

/* The machine's cap holds, as for any job. Where it is written is no part of a bug report. */
static service_options private_options(const service_options *given) {
    const char *wish = given->overrides.device ? given->overrides.device : given->config.device;
    service_options options = {
        .overrides.device = wish, .config.budget = given->config.budget, .log = given->log};
    for (budget_part part = 0; part < BUDGET_PART_COUNT; part++) {
        budget_cap *cap = &options.config.budget.parts[part];
        cap->origin = cap->origin != NULL ? "the configuration" : NULL;
    }
    return options;
}

/* The message's first line, with the workspace's own path left out. */
static const char *in_brief(const session *s, const char *message) {
    char *line = arena_copy(s->arena, message, strcspn(message, "\n"));
    size_t length = strlen(s->folder);
    for (char *at = line; (at = strstr(at, s->folder)) != NULL;) {
        *at = '.';
        memmove(at + 1, at + length, strlen(at + length) + 1);
    }
    return line;
}

static selftest_row run_check(session *s, check c) {
    selftest_row row = {.name = c.name};
    error err;
    c.order.out = c.name;
    if (c.needs_double && !s->device.has_double) {
        row.result = SELFTEST_SKIPPED;
        row.detail = "the device has no double precision";
    } else if (!c.run(s, &c, &row, &err)) {
        row = (selftest_row){c.name, SELFTEST_FAILED, .detail = in_brief(s, err.message)};
    }
    return row;
}

static exit_status run_checks(session *s, selftest_report *out) {
    exit_status status = EXIT_DONE;
    out->device = s->device;
    out->device.uuid[0] = '\0'; /* it would tell whose card this is */
    log_info(s->options.log, "testing device %" PRIu32 ", %s; this takes about a minute",
             s->device.index, s->device.name);
    for (size_t i = 0; i < COUNT_OF(CHECKS) && !s->loop.stopping; i++) {
        log_info(s->options.log, "%zu of %zu: %s", i + 1, COUNT_OF(CHECKS), CHECKS[i].name);
        selftest_row row = run_check(s, CHECKS[i]);
        *ARENA_PUSH(s->arena, out->rows, out->row_count) = row;
        status = row.result == SELFTEST_FAILED ? EXIT_JOB_FAILED : status;
        events_wait(&s->loop, 0);
    }
    return status;
}

exit_status selftest_run(const service_options *options, arena *a, selftest_report *out) {
    session s = {.options = private_options(options), .arena = a};
    *out = (selftest_report){0};
    error err;
    bool has_begun = events_open(&s.loop, options->log, false, &err)
                     && workspace_make(a, &s.folder, &err) && session_choose_device(&s, &err);
    exit_status status = has_begun ? run_checks(&s, out) : error_exit_status(&err);
    if (s.loop.stopping) {
        out->row_count = 0;
        status = EXIT_STOPPED;
    } else if (!has_begun) {
        log_failure(options->log, &err);
    }
    workspace_remove(s.folder, options->log);
    events_close(&s.loop, false);
    return status;
}
