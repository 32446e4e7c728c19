#include "check/check.h"

#include "admit/prepare.h"
#include "base/units.h"
#include "check/comparison.h"
#include "check/oclgrind.h"
#include "process/subtask.h"
#include "supervisor/device_choice.h"

typedef struct {
    supervisor supervisor;
    device_facts device;
    check_printer *print;
    void *context;
} checker;

static bool describe_in_child(const void *order, const child_scope *scope, error *err) {
    (void)order;
    device_facts facts[LIMIT_DEVICES];
    uint32_t count = 0;
    device_matches matches;
    if (!oclgrind_choose(err)) {
        return false;
    }
    if (!device_list(facts, &count, err)
        || !devices_match(facts, count, OCLGRIND_DEVICE, &matches, err)) {
        return fail_within(err, "Oclgrind does not load");
    }
    child_reply(scope, &facts[matches.indices[0]], sizeof *facts);
    return true;
}

static bool find_simulator(checker *c, error *err) {
    subtask asking = {
        .doing = "loading Oclgrind", .work = describe_in_child, .timeout_ns = DRIVER_START_NS};
    subtask_result result;
    if (!subtask_run(&c->supervisor.loop, &asking, &c->supervisor.arena, &result, err)) {
        return false;
    }
    memcpy(&c->device, result.reply, sizeof c->device);
    return true;
}

static bool check_inputs_exist(const prepared *p, error *err) {
    const job_file *f = p->workload->file;
    index_list needs = f->entries[p->entry].needs;
    const job *j = p->job;
    if (j->start.is_given && p->what.first_state.folder == NULL) {
        return fail(err, ERROR_SYSTEM,
                    "%s cannot be checked yet: the state that it starts from is not there; run "
                    "the job that makes it first",
                    p->subject);
    }
    for (uint32_t i = 0; needs.count > 0 && i < j->buffer_count + j->stage_count; i++) {
        const char *path =
            i < j->buffer_count ? p->buffer_paths[i] : p->stage_paths[i - j->buffer_count];
        if (path != NULL && !data_exists(path)) {
            return fail(err, ERROR_SYSTEM,
                        "%s cannot be checked yet: it reads %s; run the job that writes it first",
                        p->subject, path);
        }
    }
    return true;
}

/* The job's budget is for its own device. The simulator takes far more, so only --budget and the
 * machine's limits bound it. */
static bool simulate(checker *c, prepared *p, error *err) {
    supervisor *s = &c->supervisor;
    const job_overrides *overrides = &s->options->overrides;
    machine_limits limits = supervisor_limits(s, &overrides->budget, NULL, NULL, 0, &p->arena);
    p->device = c->device;
    bool sets_steps = setting_find(p->workload->file, p->entry, "steps") != NULL;
    simulation_order order = {.run = {p->what, limits.build_bytes, sets_steps}};
    if (!trace_open(&order.values, err)) {
        return false;
    }
    subtask pass = {.doing = "running the job under Oclgrind",
                    .work = simulation_run,
                    .order = &order,
                    .subject = p->subject,
                    .cap_bytes = limits.build_bytes,
                    .device = &p->device};
    subtask_result result;
    log_info(s->log, "%s: checking under Oclgrind", p->subject);
    bool is_sound = subtask_run(&s->loop, &pass, &p->arena, &result, err);
    c->print(c->context, result.reply != NULL ? result.reply : "");
    if (is_sound) {
        text report = {.arena = &p->arena};
        is_sound = comparison_run(p, &order, &report) || fail(err, ERROR_JOB, "%s", "");
        c->print(c->context, text_string(&report));
    }
    trace_close(order.values);
    return is_sound || (err->message[0] != '\0' && fail_within(err, "%s", p->subject));
}

static exit_status check_entry(checker *c, workload *w, uint32_t entry) {
    error err;
    prepared *p = prepare_open(w, entry);
    bool is_sound = prepare_resolve(p, &err) && prepare_source(p, &err) && prepare_inputs(p, &err)
                    && check_inputs_exist(p, &err) && simulate(c, p, &err);
    prepare_close(p);
    if (is_sound) {
        return EXIT_DONE;
    }
    bool was_reported = err.kind == ERROR_JOB && err.message[0] == '\0';
    return was_reported ? EXIT_JOB_FAILED : supervisor_report(&c->supervisor, &err);
}

static uint32_t next_selected(const job_file *f, uint32_t from) {
    while (from < f->entry_count && !f->entries[from].selected) {
        from++;
    }
    return from;
}

static void say_passed_over(const checker *c, const job_sweep *sweep, uint32_t count) {
    if (count > 0) {
        arena a = {0};
        c->print(c->context,
                 arena_printf(&a,
                              "%s: not checked: %s point%s between the first and the last; --only "
                              "picks one.\n",
                              sweep->name, format_count(count).text, plural(count)));
        arena_free(&a);
    }
}

static exit_status check_entries(checker *c, workload *w) {
    const job_file *f = w->file;
    exit_status status = EXIT_DONE;
    uint32_t previous = NO_INDEX;
    uint32_t passed_over = 0;
    for (uint32_t entry = next_selected(f, 0);
         entry < f->entry_count && !c->supervisor.loop.stopping;) {
        uint32_t next = next_selected(f, entry + 1);
        bool is_inner_point =
            previous != NO_INDEX && next < f->entry_count && workload_same_sweep(w, previous, next);
        if (is_inner_point) {
            passed_over++;
        } else {
            status = exit_status_combine(status, check_entry(c, w, entry));
            say_passed_over(c, f->entries[entry].sweep, passed_over);
            passed_over = 0;
        }
        previous = entry;
        entry = next;
    }
    return c->supervisor.loop.stopping ? EXIT_STOPPED : status;
}

exit_status service_check(const service_options *options, check_printer *print, void *context) {
    checker c = {.print = print, .context = context};
    supervisor *s = &c.supervisor;
    workload *w = NULL;
    error err;
    bool is_ready = supervisor_open(s, options, true, &err)
                    && workload_open(s, &(listed_file){.path = options->path}, &w, &err)
                    && find_simulator(&c, &err);
    exit_status status = is_ready ? check_entries(&c, w) : supervisor_report(s, &err);
    workload_close(w);
    supervisor_close(s, true);
    return status;
}
