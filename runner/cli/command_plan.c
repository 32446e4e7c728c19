/* `clrunner plan`. A plain job is itemised. A sweep gets a row for each point, and its largest and
 * its first refused point are itemised; --verbose itemises all. */
#include "cli/commands.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/json.h"
#include "base/units.h"
#include "cli/table.h"

#include <string.h>
#include <unistd.h>

/* The points of one sweep so far. */
typedef struct {
    arena arena;
    const char *name; /* NULL between sweeps */
    uint64_t points, admitted;
    uint64_t least_bytes, most_bytes, disk_bytes;
    table rows;
    text largest, refused;
} sweep_report;

typedef struct {
    const invocation *call;
    sweep_report sweep;
    const job_sweep *warned;
    uint64_t paragraphs;
} planner;

static const char *verdict_name(const service_job *one) {
    if (one->not_admitted == NULL) {
        return "admitted";
    }
    return one->not_admitted->kind == ERROR_REFUSED ? "refused" : "not now";
}

static void add_lines(const char *lines, const char *first, text *out) {
    for (; lines != NULL && *lines != '\0'; first = "    ") {
        size_t length = strcspn(lines, "\n");
        text_printf(out, "%s%.*s\n", first, (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static void describe_totals(const service_job *one, text *out) {
    const plan *p = one->plan;
    const plan_limit *limit = &p->deciding;
    table rows = {.arena = out->arena, .indent = "  "};
    table_pair(&rows, "to run", "%s%s: %s on the device, %s on the host",
               one->built == NULL ? "at least " : "", format_bytes(p->total_bytes).text,
               format_bytes(p->device_bytes).text, format_bytes(p->host_bytes).text);
    if (p->build_bytes > 0) {
        table_pair(&rows, "to build", "%s, given back before the run",
                   format_bytes(p->build_bytes).text);
    }
    table_pair(&rows, "on disk", "%s", format_bytes(p->disk_bytes).text);
    if (limit->name != NULL) {
        table_pair(&rows, p->verdict == VERDICT_ADMITTED ? "nearest limit" : "over the limit",
                   "needs %s, %s is %s%s%s%s", format_bytes(p->needed_bytes).text, limit->name,
                   format_bytes(limit->bytes).text, limit->origin ? " (" : "",
                   limit->origin ? limit->origin : "", limit->origin ? ")" : "");
    }
    text_add(out, table_text(&rows));
}

static void describe(const service_job *one, text *out) {
    const plan *p = one->plan;
    const job_start *start = &one->job->start;
    uint64_t steps = job_own_steps(one->job);
    text_printf(out, "%s: %s, %s step%s", one->name, verdict_name(one), format_count(steps).text,
                plural(steps));
    if (start->is_given) {
        text_printf(out, " from step %s%s", format_count(start->step).text,
                    start->is_known ? "" : " at most");
    }
    text_printf(out, " on %s\n", one->device->name);
    plan_list_items(p, out);
    text_add(out, "\n");
    describe_totals(one, out);
    for (uint32_t i = 0; i < p->remark_count; i++) {
        add_lines(p->remarks[i], i == 0 ? "\n  - " : "  - ", out);
    }
    if (one->not_admitted != NULL) {
        text_printf(out, "\n  %s\n",
                    p->verdict != VERDICT_ADMITTED ? p->advice : one->not_admitted->message);
    }
}

static json_t *plan_to_json(const service_job *one) {
    const plan *p = one->plan;
    json_t *items = json_array();
    for (const plan_item *item = p->items; item < p->items + p->item_count; item++) {
        json_array_append_new(
            items, json_pack("{so,ss,so,so}", "name", json_safe_string(item->name), "where",
                             item_where_name(item->where), "bytes", json_size(item->bytes), "note",
                             json_safe_string(item->note)));
    }
    json_t *remarks = json_array();
    for (uint32_t i = 0; i < p->remark_count; i++) {
        json_array_append_new(remarks, json_safe_string(p->remarks[i]));
    }
    /* clang-format off */
    json_t *limit = p->deciding.name == NULL ? json_null() : json_pack("{so,so,so,so}",
        "name", json_safe_string(p->deciding.name),
        "origin", json_safe_string(p->deciding.origin),
        "bytes", json_size(p->deciding.bytes),
        "needed_bytes", json_size(p->needed_bytes));
    return json_pack("{so,sb,so,so,so,so,so,so,so,so,sb,so,so,so,so,so}",
        "name", json_safe_string(one->name),
        "admitted", one->not_admitted == NULL,
        "total_bytes", json_size(p->total_bytes),
        "device_bytes", json_size(p->device_bytes),
        "host_bytes", json_size(p->host_bytes),
        "build_bytes", json_size(p->build_bytes),
        "disk_bytes", json_size(p->disk_bytes),
        "scratch_saved_bytes", json_size(p->scratch_saved_bytes),
        "steps", json_size(one->job->steps),
        "device", json_safe_string(one->device->name),
        "built", one->built != NULL,
        "limit", limit,
        "reason", json_safe_string(one->not_admitted ? one->not_admitted->message : NULL),
        "results_refused", json_safe_string(one->results_refused),
        "remarks", remarks,
        "items", items);
    /* clang-format on */
}

static void print_paragraph(planner *p, const text *paragraph) {
    if (paragraph->length > 0) {
        console_print(p->call->console, p->paragraphs++ > 0 ? "\n" : "");
        console_print(p->call->console, text_string(paragraph));
    }
}

static void end_sweep(planner *p) {
    sweep_report *s = &p->sweep;
    if (s->name == NULL) {
        return;
    }
    text out = {.arena = &s->arena};
    text_printf(&out, "%s: a sweep of %s point%s, %s admitted", s->name,
                format_count(s->points).text, plural(s->points),
                s->admitted == s->points ? "all" : format_count(s->admitted).text);
    if (s->admitted > 0) {
        unit_text least = format_bytes(s->least_bytes);
        unit_text most = format_bytes(s->most_bytes);
        bool differ = strcmp(least.text, most.text) != 0;
        text_printf(&out, "; %s%s%s each, and %s of disk in all", differ ? least.text : "",
                    differ ? " to " : "", most.text, format_bytes(s->disk_bytes).text);
    }
    text_add(&out, "\n");
    if (s->points <= LISTED_POINTS) {
        text_add(&out, table_text(&s->rows));
    }
    text_printf(&out, "  Below: the %s. --verbose itemises all.\n",
                s->admitted == s->points ? "largest"
                : s->admitted > 0        ? "largest, and the first that does not fit"
                                         : "first");
    print_paragraph(p, &out);
    print_paragraph(p, &s->largest);
    print_paragraph(p, &s->refused);
    arena_free(&s->arena);
    *s = (sweep_report){0};
}

static void begin_sweep(sweep_report *s, const char *name) {
    s->name = arena_string(&s->arena, name);
    s->least_bytes = UINT64_MAX;
    s->rows = (table){.arena = &s->arena, .indent = "  "};
    s->largest.arena = s->refused.arena = &s->arena;
    table_heading(&s->rows, "POINT|VERDICT|>TO RUN|>ON DISK");
}

static void add_point(sweep_report *s, const service_job *one, const text *description) {
    const plan *p = one->plan;
    if (s->points++ < LISTED_POINTS) {
        table_pair(&s->rows, path_name(one->name), "%s", verdict_name(one));
        table_cell(&s->rows, "%s", format_bytes(p->total_bytes).text);
        table_cell(&s->rows, "%s", format_bytes(p->disk_bytes).text);
    }
    if (one->not_admitted != NULL) {
        text_add(&s->refused, s->refused.length == 0 ? text_string(description) : "");
        return;
    }
    if (s->admitted++ == 0 || p->total_bytes > s->most_bytes) {
        s->largest.length = 0;
        text_add(&s->largest, text_string(description));
    }
    s->least_bytes = min_u64(s->least_bytes, p->total_bytes);
    s->most_bytes = max_u64(s->most_bytes, p->total_bytes);
    s->disk_bytes = capped_add(s->disk_bytes, p->disk_bytes);
}

/* Once for a sweep. */
static void warn_of_results(planner *p, const service_job *one) {
    const job_sweep *sweep = one->file->entries[one->entry].sweep;
    if (one->results_refused != NULL
        && (sweep == NULL || sweep != p->warned || p->call->line->verbose)) {
        log_warning(p->call->service.log, "a run would not start: %s", one->results_refused);
        p->warned = sweep;
    }
}

static void visit_for_text(void *context, const service_job *one) {
    planner *p = context;
    warn_of_results(p, one);
    arena scratch = {0};
    bool is_summed = one->file->entries[one->entry].sweep != NULL && !p->call->line->verbose;
    const char *sweep = is_summed ? path_folder(&scratch, one->name) : NULL;
    if (p->sweep.name != NULL && (sweep == NULL || strcmp(sweep, p->sweep.name) != 0)) {
        end_sweep(p);
    }
    text description = {.arena = &scratch};
    describe(one, &description);
    /* Where the plan goes to a file, the log still says why the exit status is not 0. */
    if (one->not_admitted != NULL && p->sweep.refused.length == 0 && !isatty(STDOUT_FILENO)) {
        const char *message = one->not_admitted->message;
        log_say(p->call->service.log, LOG_LEVEL_ERROR, "%.*s", (int)strcspn(message, "\n"),
                message);
    }
    if (sweep == NULL) {
        print_paragraph(p, &description);
    } else {
        if (p->sweep.name == NULL) {
            begin_sweep(&p->sweep, sweep);
        }
        add_point(&p->sweep, one, &description);
    }
    arena_free(&scratch);
}

static void visit_for_json(void *context, const service_job *one) {
    planner *p = context;
    warn_of_results(p, one);
    if (one->not_admitted != NULL) {
        log_failure(p->call->service.log, one->not_admitted);
    }
    console_print_item(p->call->console, plan_to_json(one));
}

exit_status command_plan(const invocation *call) {
    planner p = {.call = call};
    service_visitor visitor = {call->line->json ? visit_for_json : visit_for_text, &p};
    exit_status status = service_plan(&call->service, &visitor);
    end_sweep(&p);
    return status;
}
