#include "service/queue.h"

#include "admit/admission.h"
#include "admit/kept_source.h"
#include "base/clock.h"
#include "base/units.h"
#include "service/job_report.h"

#define TROUBLES_LOGGED 3
#define SUMMARY_WAIT_AT_STOP_NS SECOND_NS

/* Settling ----------------------------------------------------------------------------------- */

static void end_tally(queue *q) {
    const logger *log = q->workload->supervisor->log;
    if (q->done_count > 0) {
        log_info(log, "job \"%s\": %s point%s already done", q->tallied->name,
                 format_count(q->done_count).text, q->done_count == 1 ? " is" : "s are");
    }
    if (q->trouble_count > TROUBLES_LOGGED) {
        log_say(log, LOG_LEVEL_ERROR,
                "job \"%s\": %s more of its points cannot run; --verbose says why",
                q->tallied->name, format_count(q->trouble_count - TROUBLES_LOGGED).text);
    }
    q->tallied = NULL;
    q->done_count = q->trouble_count = 0;
}

static bool is_tallied(queue *q, uint32_t entry) {
    const job_sweep *sweep = q->workload->file->entries[entry].sweep;
    if (sweep != q->tallied) {
        end_tally(q);
        q->tallied = sweep;
    }
    return sweep != NULL;
}

static void settle(queue *q, uint32_t entry, const job_status *status, exit_status outcome) {
    workload *w = q->workload;
    w->records[entry].state = status->state == STATE_DONE ? ENTRY_DONE : ENTRY_OVER;
    q->status = exit_status_combine(q->status, outcome);
    summary_note(q->summary, entry);
    progress_note(q->progress, w, entry, status);
}

static job_status status_at_rest(const prepared *p) {
    job_status status = {.name = p->name,
                         .state = p->stored.stage != STORED_NOTHING ? STATE_STOPPED : STATE_PENDING,
                         .steps = p->job != NULL ? p->job->steps : 0,
                         .holds_for = p->holds_for};
    status_take_stored(&status, &p->stored);
    return status;
}

void queue_settle_done(queue *q, const prepared *p) {
    kept_source_mend(p);
    report_mend(p);
    bool tallied = is_tallied(q, p->entry);
    q->done_count += tallied;
    log_say(q->workload->supervisor->log, tallied ? LOG_LEVEL_DETAIL : LOG_LEVEL_INFO,
            "%s: already done, at step %s; results are in %s", p->subject,
            format_count(p->stored.step).text, p->folder);
    job_status status = status_at_rest(p);
    status.state = STATE_DONE;
    settle(q, p->entry, &status, EXIT_DONE);
}

static void record_refusal(const prepared *p, job_status status) {
    error err;
    status.name = p->workload->file->entries[p->entry].name;
    if (!status_write(p->workload->results, NULL, &status, &err)) {
        log_detail(p->supervisor->log, "the refusal is not recorded: %s", err.message);
    }
}

static void log_trouble(queue *q, uint32_t entry, const error *err) {
    supervisor *s = q->workload->supervisor;
    if (!is_tallied(q, entry) || q->trouble_count++ < TROUBLES_LOGGED) {
        supervisor_report(s, err);
    } else {
        log_detail(s->log, "%s", err->message);
    }
}

void queue_settle_failure(queue *q, const prepared *p, const error *err) {
    if (err->kind == ERROR_STOPPED) {
        return;
    }
    log_trouble(q, p->entry, err);
    char reason[ERROR_TEXT_BYTES];
    job_status status = status_at_rest(p);
    status.reason = error_format(err, reason);
    if (err->kind == ERROR_JOB) {
        status.state = STATE_FAILED;
    } else if (err->kind == ERROR_REFUSED) {
        status.state = STATE_REFUSED;
        record_refusal(p, status);
    }
    settle(q, p->entry, &status, error_exit_status(err));
}

/* The producer's own outcome stands for both, unless it was left out. */
static void settle_starved(queue *q, uint32_t entry, uint32_t producer) {
    workload *w = q->workload;
    prepared *p = prepare_open(w, entry);
    bool is_aside = w->records[producer].state == ENTRY_ASIDE;
    const job_entry *own = &w->file->entries[entry];
    bool starts = own->last_need_is_parent && own->needs.items[own->needs.count - 1] == producer;
    error err;
    error_set(&err, ERROR_SYSTEM, "%s stays pending: it %s from job \"%s\", which is not done%s",
              p->subject, starts ? "starts" : "reads", w->file->entries[producer].name,
              is_aside ? "; run that first, or select it too" : "");
    log_trouble(q, entry, &err);
    job_status status = status_at_rest(p);
    status.reason = err.message;
    settle(q, entry, &status, is_aside ? EXIT_TRY_AGAIN : EXIT_DONE);
    prepare_close(p);
}

/* The check ---------------------------------------------------------------------------------- */

static bool is_files_fault(const prepared *p, const error *err) {
    return err->kind == ERROR_INPUT && !p->blames_results;
}

/* A job that is not selected, for the sake of one that reads from it. */
static bool check_producer(prepared *p, error *err) {
    bool finished = false;
    if (admission_review(p, &finished, err) ? !prepare_identity(p, err) : is_files_fault(p, err)) {
        return false;
    }
    p->record->state = finished ? ENTRY_DONE : ENTRY_ASIDE;
    return true;
}

static bool try_on_best_device(prepared *p, error *err) {
    device_matches matches;
    return admission_devices(p, &matches, err)
           && admission_decide(p, &p->supervisor->devices[matches.indices[0]], ADMIT_TO_CHECK, err);
}

/* Fails only where the file is at fault. */
static bool check_selected(queue *q, prepared *p, error *err) {
    bool finished = false;
    bool may_run = admission_review(p, &finished, err) && needed_files_check(&q->needed, p, err)
                   && (finished || try_on_best_device(p, err)
                       || (device_list_was_wrong(p->supervisor) && try_on_best_device(p, err)));
    if (finished) {
        queue_settle_done(q, p);
    } else if (may_run) {
        job_status status = status_at_rest(p);
        progress_note(q->progress, q->workload, p->entry, &status);
    } else if (!is_files_fault(p, err)) {
        queue_settle_failure(q, p, err);
    }
    return may_run || !is_files_fault(p, err);
}

static bool check_entry(void *context, prepared *p, error *err) {
    return p->record->state == ENTRY_WAITING ? check_selected(context, p, err)
                                             : check_producer(p, err);
}

static digest product_of(void *context, uint32_t entry) {
    workload *w = context;
    prepared *p = prepare_open(w, entry);
    error ignored;
    bool is_known = p->record->has_product
                    || (prepare_resolve(p, &ignored) && prepare_source(p, &ignored)
                        && prepare_identity(p, &ignored) && p->identified);
    prepare_close(p);
    return is_known ? w->records[entry].product : (digest){0};
}

queue *queue_open(progress *p, const listed_file *listed, exit_status *status) {
    supervisor *s = p->supervisor;
    workload *w = NULL;
    error err;
    if (!workload_open(s, listed, &w, &err)) {
        *status = supervisor_report(s, &err);
        return NULL;
    }
    if (!s->options->watch) {
        notify_ready(); /* building may take longer than a start is allowed */
    }
    queue *q = ARENA_NEW(&w->arena, queue);
    *q =
        (queue){.workload = w,
                .progress = p,
                .summary = summary_open(w->file, &w->prober, w->results, product_of, w, &w->arena)};
    progress_begin_file(p, w);
    *status = prepare_each(w, true, check_entry, q);
    end_tally(q);
    if (*status != EXIT_DONE) {
        *status = exit_status_combine(*status, q->status);
        workload_close(w);
        return NULL;
    }
    return q;
}

static bool glance_at_entry(void *context, prepared *p, error *err) {
    (void)context;
    bool finished = false;
    if (admission_review(p, &finished, err)) {
        return prepare_inputs(p, err);
    }
    if (p->blames_results && p->record->state == ENTRY_WAITING) {
        supervisor_report(p->supervisor, err);
    }
    return !is_files_fault(p, err);
}

bool queue_glance(supervisor *s, const listed_file *listed) {
    workload *w = NULL;
    error err;
    if (!workload_open(s, listed, &w, &err)) {
        supervisor_report(s, &err);
        return false;
    }
    bool is_sound = prepare_each(w, true, glance_at_entry, NULL) == EXIT_DONE;
    workload_close(w);
    return is_sound;
}

/* Taking turns ------------------------------------------------------------------------------- */

static bool has_its_inputs(queue *q, uint32_t entry) {
    const workload *w = q->workload;
    index_list needs = w->file->entries[entry].needs;
    needs.count -= w->file->entries[entry].last_need_is_parent && w->records[entry].has_state;
    bool has_all = true;
    for (uint32_t i = 0; i < needs.count; i++) {
        entry_state state = w->records[needs.items[i]].state;
        if (state == ENTRY_OVER || state == ENTRY_ASIDE) {
            settle_starved(q, entry, needs.items[i]);
            return false;
        }
        has_all &= state == ENTRY_DONE;
    }
    return has_all;
}

static uint32_t first_waiting(queue *q) {
    const workload *w = q->workload;
    while (q->first_waiting < w->file->entry_count
           && w->records[q->first_waiting].state != ENTRY_WAITING) {
        q->first_waiting++;
    }
    return q->is_superseded ? w->file->entry_count : q->first_waiting;
}

uint32_t queue_next(queue *q, uint32_t from) {
    const workload *w = q->workload;
    for (uint32_t i = (uint32_t)max_u64(from, first_waiting(q)); i < w->file->entry_count; i++) {
        if (w->records[i].state == ENTRY_WAITING && has_its_inputs(q, i)) {
            return i;
        }
    }
    return NO_INDEX;
}

prepared *queue_take_up(queue *q, uint32_t entry) {
    prepared *p = prepare_open(q->workload, entry);
    bool finished = false;
    error err;
    if (!admission_review(p, &finished, &err)) {
        queue_settle_failure(q, p, &err);
    } else if (finished) {
        queue_settle_done(q, p);
    } else {
        return p;
    }
    prepare_close(p);
    return NULL;
}

void queue_note_start(queue *q, uint32_t entry) {
    q->workload->records[entry].state = ENTRY_RUNNING;
    q->running++;
}

static void write_summaries(queue *q, bool final) {
    error err;
    if (!summary_flush(q->summary, final, &err) && final) {
        q->status =
            exit_status_combine(q->status, supervisor_report(q->workload->supervisor, &err));
    }
}

void queue_note_end(queue *q, uint32_t entry, const job_status *status, exit_status outcome) {
    q->running--;
    settle(q, entry, status, outcome);
}

uint64_t queue_tend(queue *q) {
    if (!queue_is_over(q)) {
        write_summaries(q, false);
    }
    return summary_due_ns(q->summary);
}

void queue_put_back(queue *q, uint32_t entry) {
    q->running--;
    q->workload->records[entry].state = ENTRY_WAITING;
    q->first_waiting = (uint32_t)min_u64(q->first_waiting, entry);
}

bool queue_is_over(queue *q) {
    return q->running == 0 && first_waiting(q) == q->workload->file->entry_count;
}

static bool finish_summaries(queue *q) {
    write_summaries(q, true);
    return summary_due_ns(q->summary) == NEVER_NS;
}

bool queue_can_close(queue *q) {
    return queue_is_over(q) && finish_summaries(q);
}

exit_status queue_close(queue *q) {
    end_tally(q);
    const supervisor *s = q->workload->supervisor;
    uint64_t began_ns = clock_now_ns();
    while (!finish_summaries(q)) {
        if (s->loop.stopping && clock_now_ns() - began_ns > SUMMARY_WAIT_AT_STOP_NS) {
            log_warning(
                s->log,
                "another runner holds a sweep's summary; the next run brings it up to date");
            break;
        }
        clock_sleep_ns(MILLISECOND_NS);
    }
    exit_status status = queue_is_over(q) ? q->status : EXIT_STOPPED;
    workload_close(q->workload);
    return status;
}
