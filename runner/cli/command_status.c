/* `clrunner status`. */
#include "cli/stored_jobs.h"

#include "base/checked.h"
#include "base/units.h"
#include "cli/progress_bar.h"
#include "cli/table.h"
#include "host/host_name.h"
#include "report/metrics.h"
#include "report/status.h"

#include <string.h>
#include <time.h>

enum { MOST_REASONS = 5, MOST_WITHOUT_TOTALS = 5 };

typedef struct {
    arena *arena;
    job_status *jobs;
    uint64_t count;
} gathering;

static const char *kept(const char *string, arena *a) {
    return string == NULL ? NULL : arena_string(a, string);
}

static void gather(gathering *g, const stored_job *one) {
    arena scratch = {0};
    folder_state stored;
    job_status status = stored_job_status(one, &scratch, &stored);
    const char **strings[] = {&status.activity, &status.device, &status.reason, &status.host};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        *strings[i] = kept(*strings[i], g->arena);
    }
    *ARENA_PUSH(g->arena, g->jobs, g->count) = status;
    arena_free(&scratch);
}

static const char *checkpoint_age(const job_status *status, arena *a) {
    if (status->checkpoint_unix_s == 0 || status->state == STATE_DONE) {
        return "";
    }
    uint64_t age_s = max_u64(1, capped_sub((uint64_t)time(NULL), status->checkpoint_unix_s));
    return arena_printf(a, "%s ago", format_duration(capped_mul(age_s, SECOND_NS)).text);
}

static void add_row(table *rows, const job_status *status, const char *own_host) {
    arena *a = rows->arena;
    bool elsewhere = status->host != NULL && strcmp(status->host, own_host) != 0;
    table_pair(rows, status->name, "%s", job_state_name(status->state));
    table_cell(rows, "%s/%s", format_count(status->step).text,
               status->steps != STEPS_UNKNOWN ? format_count(status->steps).text : "?");
    table_cell(rows, "%s", status->activity ? status->activity : progress_rate(status, a));
    table_cell(rows, "%s", progress_left(status, a));
    table_cell(rows, "%s", progress_memory(status, a));
    uint64_t gpu_bytes = round_up(status->gpu_memory_bytes, MIB);
    table_cell(rows, "%s", gpu_bytes > 0 ? format_bytes(gpu_bytes).text : "");
    table_cell(rows, "%s", checkpoint_age(status, a));
    table_cell(rows, "%s", status->replacements ? format_count(status->replacements).text : "");
    table_cell(rows, "%s", elsewhere ? status->host : "");
}

static void add_totals(const gathering *g, uint64_t hidden, text *out) {
    uint64_t totals[STATE_COUNT] = {0};
    for (uint64_t i = 0; i < g->count; i++) {
        totals[g->jobs[i].state]++;
    }
    text_printf(out, "%s%s jobs", out->length > 0 ? "\n" : "", format_count(g->count).text);
    const char *separator = ": ";
    for (job_state state = 0; state < STATE_COUNT; state++) {
        if (totals[state] > 0) {
            text_printf(out, "%s%s %s", separator, format_count(totals[state]).text,
                        job_state_name(state));
            separator = ", ";
        }
    }
    text_add(out, hidden > 0 ? ". --verbose lists them all.\n" : "\n");
}

static void add_reasons(const gathering *g, bool all, text *out) {
    uint32_t shown = 0;
    for (uint64_t i = 0; i < g->count && (all || shown < MOST_REASONS); i++) {
        const char *reason = g->jobs[i].reason;
        if (reason != NULL) {
            /* The rest of a refusal is a plan. */
            bool is_whole = all || g->jobs[i].state != STATE_REFUSED;
            text_add(out, shown++ == 0 || is_whole ? "\n" : "");
            text_printf(out, "%.*s\n", (int)strcspn(reason, is_whole ? "" : "\n"), reason);
        }
    }
}

/* Of many jobs, only the first few of each state that may need attention are listed. */
static void describe(const gathering *g, bool all, text *out) {
    host_text own_host = host_name();
    table rows = {.arena = out->arena};
    table_heading(&rows, "JOB|STATE|>STEP|>RATE|>LEFT|>MEMORY|>ON GPU|>CHECKPOINT|>REPLACED|HOST");
    uint64_t listed[STATE_COUNT] = {[STATE_PENDING] = LISTED_POINTS, [STATE_DONE] = LISTED_POINTS};
    for (uint64_t i = 0; i < g->count; i++) {
        if (all || g->count <= LISTED_POINTS || listed[g->jobs[i].state]++ < LISTED_POINTS) {
            add_row(&rows, &g->jobs[i], own_host.text);
        }
    }
    if (rows.line_count > 1) {
        text_add(out, table_text(&rows));
    }
    if (g->count > MOST_WITHOUT_TOTALS) {
        add_totals(g, g->count - (rows.line_count - 1), out);
    }
    add_reasons(g, all, out);
}

exit_status command_status(const invocation *call) {
    gathering g = {.arena = call->arena};
    stored_jobs jobs;
    exit_status status = stored_jobs_find(call, &jobs);
    for (uint32_t i = 0; i < jobs.count; i++) {
        gather(&g, &jobs.items[i]);
    }
    if (call->line->json) {
        for (uint64_t i = 0; i < g.count; i++) {
            console_print_item(call->console, status_to_json(&g.jobs[i]));
        }
    } else {
        text out = {.arena = call->arena};
        describe(&g, call->line->verbose, &out);
        console_print(call->console, text_string(&out));
    }
    error err;
    const char *metrics_path = call->service.metrics_path;
    if (status == EXIT_DONE && metrics_path != NULL
        && !metrics_write(metrics_path, g.jobs, g.count, &err)) {
        return command_failure(call, &err);
    }
    return status;
}
