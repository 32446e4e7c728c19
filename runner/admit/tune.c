#include "admit/tune.h"

#include "admit/builder.h"
#include "admit/peers.h"
#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/form_difference.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>

/* Below this, not even a form that is already known would win back the time to load it. */
#define LEAST_GUESS_NS (100 * MILLISECOND_NS)

typedef struct {
    const prepared *prepared;
    tuning *shared;    /* with the child, so that what it learnt outlives a crash */
    uint64_t until_ns; /* NEVER_NS where the run has no time limit */
} tuning_order;

static bool is_off(const prepared *p) {
    return p->supervisor->options->no_tune || !p->job->fuse;
}

static bool has_differed(const prepared *p) {
    uint64_t step = 0;
    return p->stored.stage != STORED_NOTHING && form_difference_read(FOLDER_AT(p->folder), &step);
}

static bool is_nearly_done(const prepared *p) {
    double left = (double)capped_sub(p->job->steps, p->stored.step) / (double)job_own_steps(p->job);
    return p->stored.step > 0 && p->tuning.forced == FORM_PLAIN
           && left * (double)tuning_guess_ns(&p->what) < TUNING_LEAST_JOB_NS;
}

static bool tune_in_child(const void *context, const child_scope *scope, error *err) {
    const tuning_order *order = context;
    engine_job what = order->prepared->what;
    what.log = scope->log;
    what.link = scope->link;
    return engine_tune(&what, &order->prepared->plan, order->until_ns, order->shared, err);
}

static bool are_present(const char *const *paths, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (paths[i] != NULL && !data_exists(paths[i])) {
            return false;
        }
    }
    return true;
}

static tuning_halt obstacle(prepared *p) {
    const plan *planned = &p->plan;
    uint64_t beside_bytes = capped_sub(planned->total_bytes, planned->layout.driver_bytes);
    uint64_t room_bytes = p->limits.build_bytes, running_bytes = p->supervisor->reserved_bytes;
    if (running_bytes > 0) {
        room_bytes = min_u64(room_bytes, capped_sub(p->shared_limits.build_bytes, running_bytes));
    }
    if (capped_add(planned->build_bytes, beside_bytes) > room_bytes) {
        p->tuning.wanted_bytes = capped_add(planned->build_bytes, beside_bytes);
        return HALT_NO_ROOM;
    }
    return are_present(p->what.buffer_paths, p->job->buffer_count)
                   && are_present(p->what.stage_paths, p->job->stage_count)
                   && (!p->job->start.is_given || p->what.first_state.folder != NULL)
               ? HALT_NONE
               : HALT_NO_INPUT;
}

/* The time that this run has for trials: NEVER_NS for any, and 0 for none. */
static uint64_t window_ns(const prepared *p) {
    uint64_t deadline_ns = p->supervisor->loop.deadline_ns;
    if (deadline_ns == NEVER_NS || p->tuning.forced != FORM_PLAIN) {
        return NEVER_NS;
    }
    return tuning_window_ns(&p->tuning, capped_sub(deadline_ns, clock_now_ns()));
}

/* A pass that is lost costs one candidate, and the next pass goes on behind it. */
static void run_passes(prepared *p, uint64_t allowed_ns, tuning *shared) {
    const plan admitted = p->plan;
    const tuning_order order = {p, shared, capped_add(clock_now_ns(), allowed_ns)};
    subtask pass = {.doing = "tuning", .work = tune_in_child, .order = &order};
    do {
        if (order.until_ns != NEVER_NS) {
            pass.timeout_ns =
                clamp_u64(capped_sub(order.until_ns, clock_now_ns()), 1, BUILDER_TIMEOUT_NS);
        }
        subtask_result result;
        error err;
        bool succeeded = builder_pass(p, pass, &result, &err);
        p->plan = admitted;
        if (result.outgrew) {
            shared->halt = HALT_NO_ROOM;
            return;
        }
        shared->build_bytes = max_u64(shared->build_bytes, builder_figure(p, result.peak_bytes));
        if (succeeded) {
            return;
        }
        bool has_overrun = clock_now_ns() >= order.until_ns;
        if (has_overrun || p->supervisor->loop.stopping) {
            shared->overrun_window_ns = has_overrun ? allowed_ns : shared->overrun_window_ns;
            tuning_note_interruption(shared);
            return;
        }
        log_detail(p->supervisor->log, "%s", err.message);
        tuning_note_loss(shared, result.signal == SIGKILL);
    } while (tuning_is_due(shared, &p->what));
}

static void tune(prepared *p, digest key) {
    tuning *t = &p->tuning;
    uint64_t allowed_ns = window_ns(p);
    if (allowed_ns == 0) {
        log_detail(p->supervisor->log, "%s: --max-time leaves too little for trials", p->subject);
        return;
    }
    if ((t->halt = obstacle(p)) != HALT_NONE) {
        return;
    }
    tuning *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        t->halt = HALT_NO_ROOM;
        return;
    }
    *shared = *t;
    run_passes(p, allowed_ns, shared);
    *t = *shared;
    munmap(shared, sizeof *shared);
    if (t->halt == HALT_NO_ROOM) {
        return;
    }
    log_detail(p->supervisor->log, "%s: %u trial%s of faster forms took %s", p->subject,
               t->trial_count, plural(t->trial_count), format_duration(t->spent_ns).text);
    (t->halt < HALT_ENDS_EARLY ? cache_keep : cache_keep_in_memory)(&p->supervisor->cache, key, t,
                                                                    sizeof *t);
}

/* The forms are warmed up and measured like any variant, and given up if they do not fit. */
static void adopt_forms(prepared *p) {
    const plan plain = p->plan;
    const driver_share plain_driver = p->driver;
    error err = {0};
    p->what.forms = tuning_choice(&p->tuning, job_own_steps(p->job));
    if (p->what.forms != NULL
        && !(builder_measure(p, &err) && p->plan.verdict == VERDICT_ADMITTED)) {
        log_detail(p->supervisor->log, "%s: plain launches run instead. %s", p->subject,
                   err.message);
        p->tuning.halt = HALT_UNFIT;
        p->what.forms = NULL;
        p->plan = plain;
        p->driver = plain_driver;
    }
    if (p->what.forms != NULL && p->tuning.forced == FORM_PLAIN) {
        uint64_t saved_ps = capped_sub(p->tuning.plain_step_ps, p->what.forms->step_ps);
        p->what.forms_cost_limit_ns = capped_mul(saved_ps, job_own_steps(p->job)) / 1000;
    }
    /* Under a lower cap there would have been no tuning, so its peak refuses nothing. */
    uint64_t build_bytes = max_u64(plain_driver.build_bytes, p->driver.build_bytes);
    uint64_t tuning_bytes = p->tuning.build_bytes + 2 * p->heap_bytes;
    if (tuning_bytes <= p->limits.build_bytes) {
        build_bytes = max_u64(build_bytes, tuning_bytes);
    }
    if (build_bytes != p->driver.build_bytes) {
        p->driver.build_bytes = build_bytes;
        prepare_plan(p);
    }
}

static void warn_of_false_promises(prepared *p) {
    bool was_told = p->record->told_dependent;
    for (form_kind kind = FORM_PLAIN + 1; kind < FORM_COUNT && !was_told; kind++) {
        if (p->tuning.verdicts[kind] == TRIAL_DEPENDENT) {
            p->record->told_dependent = true;
            log_warning(p->supervisor->log,
                        "%s: a trial showed that %s. It is ignored; correct or remove it",
                        p->subject, form_of(kind)->false_promise);
        }
    }
}

bool tune_job(prepared *p, error *err) {
    const char *asked = p->supervisor->options->form;
    tuning *t = &p->tuning;
    *t = (tuning){.shared_steps = peers_steps(p)};
    if (asked != NULL && !form_from_name(asked, &t->forced)) {
        return fail(err, ERROR_INPUT, "there is no form \"%s\"", asked);
    }
    if (is_off(p) || has_differed(p) || p->plan.verdict != VERDICT_ADMITTED
        || (asked == NULL && tuning_shared_guess_ns(t, &p->what) < LEAST_GUESS_NS)) {
        return true;
    }
    digest own = tuning_key(&p->what, t->forced);
    digest key = digest_add(builder_device_key(p), &own, sizeof own);
    tuning known;
    if (cache_find_exact(&p->supervisor->cache, key, &known, sizeof known)) {
        known.shared_steps = t->shared_steps;
        *t = known;
    }
    if (tuning_is_due(t, &p->what) && !is_nearly_done(p)) {
        tune(p, key);
    }
    warn_of_false_promises(p);
    if (!p->supervisor->loop.stopping) {
        adopt_forms(p);
    }
    return events_may_go_on(&p->supervisor->loop, err);
}

void tune_add_remarks(prepared *p) {
    if (p->what.binding == NULL || p->plan.verdict != VERDICT_ADMITTED
        || p->job->sections[SECTION_LOOP].count == 0) {
        return;
    }
    text lines = {.arena = &p->arena};
    if (is_off(p)) {
        text_printf(&lines, "plain launches run: %s\n", p->job->fuse ? "--no-tune" : "`fuse: off`");
    } else if (has_differed(p)) {
        text_add(&lines,
                 "plain launches run: a faster form differed from them in an earlier run\n");
    } else {
        tuning_describe(&p->tuning, &p->what, &lines);
    }
    const char **remarks = NULL;
    uint32_t count = 0;
    while (count < p->plan.remark_count) {
        const char *remark = p->plan.remarks[count];
        *ARENA_PUSH(&p->arena, remarks, count) = remark;
    }
    for (char *rest = NULL, *line = strtok_r(lines.bytes, "\n", &rest); line != NULL;
         line = strtok_r(NULL, "\n", &rest)) {
        *ARENA_PUSH(&p->arena, remarks, count) = line;
    }
    p->plan.remarks = remarks;
    p->plan.remark_count = count;
}
