#include "service/running_job.h"

#include "admit/kept_source.h"
#include "admit/met_variants.h"
#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "service/death.h"
#include "service/guard.h"
#include "service/job_report.h"
#include "supervisor/device_list.h"

#define SAMPLE_NS (100 * MILLISECOND_NS)
#define VIEW_INTERVAL_NS (2 * SECOND_NS)
#define FIRST_BACK_OFF_NS (250 * MILLISECOND_NS)

static supervisor *supervisor_of(const running_job *s) {
    return s->job->supervisor;
}

static bool must_stop(const running_job *s) {
    return s->queue->is_withdrawn || supervisor_of(s)->loop.stopping;
}

/* Only the mark of a failure is needed later; the rest is a courtesy to `clrunner status`. */
static void write_status(running_job *s) {
    job_status status = s->status;
    status.name = s->job->job->name;
    error err;
    if (!status_write(s->job->workload->results, &s->lock, &status, &err)) {
        log_say(supervisor_of(s)->log,
                status.state == STATE_FAILED ? LOG_LEVEL_WARNING : LOG_LEVEL_DETAIL,
                "%s: its status is not recorded: %s", s->job->subject, err.message);
    }
    s->status_due_ns = clock_now_ns() + STATUS_INTERVAL_NS;
}

/* It takes at most a hundredth of the time. */
static void update_view(running_job *s, file_durability durability) {
    uint64_t began_ns = clock_now_ns();
    error err;
    if (!report_update_view(s->job, &s->lock, durability, &err)) {
        log_say(supervisor_of(s)->log,
                durability == FILE_DURABLE ? LOG_LEVEL_WARNING : LOG_LEVEL_DETAIL,
                "%s: its view is not written: %s", s->job->subject, err.message);
    }
    s->view_due_ns = began_ns + max_u64(VIEW_INTERVAL_NS, 100 * (clock_now_ns() - began_ns));
}

static void write_report(running_job *s, uint64_t run_ns) {
    error err;
    bool lacks_source = !s->has_source;
    s->has_source = true;
    if (lacks_source && !kept_source_write(s->job, &s->lock, &err)) {
        log_warning(supervisor_of(s)->log, "%s: %s", s->job->subject, err.message);
    }
    if (!report_write(s->job, &s->lock, &s->status, run_ns, &err)) {
        log_warning(supervisor_of(s)->log, "%s: %s", s->job->subject, err.message);
    }
    s->has_recorded = true;
}

/* Opening ------------------------------------------------------------------------------------ */

static bool claim_folder(prepared *p, const folder_lock *lock, bool *finished, error *err) {
    folder_request request = prepare_folder_request(p);
    if (p->supervisor->options->restart && !p->record->restarted) {
        if (!folder_discard(lock, &request, err)) {
            return false;
        }
        p->record->restarted = true;
    }
    return folder_claim(lock, &request, err) && prepare_stored(p, &lock->folder, err)
           && folder_is_finished(p->folder, &p->stored, p->job->steps, finished, err);
}

static void begin_status(running_job *s) {
    prepared *p = s->job;
    job_status earlier = {0};
    if (p->stored.stage != STORED_NOTHING) {
        earlier = status_recorded(p->workload->results, p->job->name, &p->arena);
    }
    s->status = (job_status){.name = p->name,
                             .state = STATE_RUNNING,
                             .activity = "starting",
                             .device = p->device.name,
                             .steps = p->job->steps,
                             .may_stop_early = job_may_stop_early(p->job),
                             .budget_bytes = p->limits.total_bytes,
                             .replacements = earlier.replacements,
                             .holds_for = p->holds_for};
    status_take_stored(&s->status, &p->stored);
    s->first_step = p->stored.step;
    s->began_ns = clock_now_ns();
}

static void announce(const running_job *s) {
    const prepared *p = s->job;
    log_info(p->supervisor->log, "%s: running %s step%s on device %" PRIu32 ", in %s of %s",
             p->subject, format_count(job_own_steps(p->job)).text, plural(job_own_steps(p->job)),
             p->device.index, format_bytes(p->plan.total_bytes).text,
             format_bytes(p->limits.total_bytes).text);
}

bool running_job_open(queue *q, prepared *p, uint64_t growth_bytes, running_job *leader,
                      running_job **out, error *err) {
    running_job *s = ARENA_NEW(&p->arena, running_job);
    s->job = p;
    s->queue = q;
    s->reserved = footprint_of(&p->plan, prepare_supervisor_bytes(p));
    s->reserved.host_bytes += growth_bytes;
    s->order = (engine_order){.plan = &p->plan,
                              .folder = p->folder,
                              .identity = p->kept_identity,
                              .steps = p->job->steps,
                              .growth_bytes = growth_bytes,
                              .checkpoint_at = p->record->checkpoint_at,
                              .profile = p->supervisor->options->profile};
    bool finished = false;
    bool opened = lock_take(p->folder, &s->lock, leader != NULL ? &(lock_holder){0} : NULL, err)
                  && claim_folder(p, &s->lock, &finished, err);
    if (opened && !finished) {
        begin_status(s);
        s->has_recorded = p->stored.stage == STORED_NOTHING && leader == NULL;
        s->has_source = p->stored.stage == STORED_NOTHING;
        opened = (!s->has_source || kept_source_write(p, &s->lock, err))
                 && (!s->has_recorded || report_write(p, &s->lock, &s->status, 0, err));
    }
    *out = opened && !finished ? s : NULL;
    if (*out == NULL) {
        lock_release(&s->lock);
        return opened || fail_within(err, "%s", p->subject);
    }
    s->status_due_ns = s->has_recorded ? 0 : s->began_ns + STATUS_INTERVAL_NS;
    s->view_due_ns = p->stored.stage == STORED_NOTHING ? s->began_ns + VIEW_INTERVAL_NS : 0;
    s->leader = leader;
    if (leader != NULL) {
        leader->follower = s;
    } else {
        announce(s);
    }
    return true;
}

/* Ending ------------------------------------------------------------------------------------- */

static void end(running_job *s, job_state state, exit_status outcome) {
    prepared *p = s->job;
    error err;
    if (prepare_stored(p, &s->lock.folder, &err)) {
        status_take_stored(&s->status, &p->stored);
    }
    s->status.state = state;
    s->status.activity = NULL;
    s->status.memory_bytes = s->status.gpu_memory_bytes = s->status.left_ns = 0;
    s->status.steps_per_second = 0;
    if (s->has_recorded || (outcome != EXIT_BAD_INPUT && !s->goes_back)) {
        update_view(s, state == STATE_DONE ? FILE_DURABLE : FILE_QUICK);
        write_report(s, clock_now_ns() - s->began_ns);
        write_status(s);
    }
    if (lock_has_moved(&s->lock)) {
        log_warning(p->supervisor->log,
                    "%s: %s was moved or deleted while the job ran; the results have gone with it, "
                    "and --out names a new place",
                    p->subject, p->folder);
    }
    lock_release(&s->lock);
    s->outcome = outcome;
    s->is_over = true;
}

static void end_done(running_job *s) {
    const prepared *p = s->job;
    end(s, STATE_DONE, EXIT_DONE);
    bool by_stop = p->stored.ended && p->job->ends_with == NULL; /* else, perhaps by its file */
    log_info(p->supervisor->log,
             "%s: done at step %s%s, after %s and at most %s; results are in %s", p->subject,
             format_count(s->status.step).text, by_stop ? ", where its `stop` held" : "",
             format_duration(clock_now_ns() - s->began_ns).text,
             format_bytes(s->status.peak_memory_bytes).text, p->folder);
}

static void end_stopped(running_job *s) {
    const prepared *p = s->job;
    end(s, STATE_STOPPED, EXIT_STOPPED);
    if (p->stored.stage == STORED_NOTHING) {
        log_info(p->supervisor->log, "%s: stopped with no checkpoint%s, so it will start again",
                 p->subject, p->job->checkpoint == CHECKPOINT_OFF ? " (they are off)" : " yet");
    } else {
        log_info(p->supervisor->log,
                 "%s: stopped with a checkpoint at step %s of %s; the same command resumes it%s",
                 p->subject, format_count(p->stored.step).text, format_count(p->job->steps).text,
                 p->supervisor->options->restart ? ", without --restart" : "");
    }
}

static void end_in_failure(running_job *s, error *err) {
    prepared *p = s->job;
    char reason[ERROR_TEXT_BYTES];
    error_add_context(err, "%s%s", p->subject, err->kind == ERROR_JOB ? " failed" : "");
    log_failure(p->supervisor->log, err);
    s->status.reason = arena_string(&p->arena, error_format(err, reason));
    job_state state = err->kind == ERROR_JOB       ? STATE_FAILED
                      : err->kind == ERROR_REFUSED ? STATE_REFUSED
                                                   : STATE_STOPPED;
    end(s, state, error_exit_status(err));
}

/* A driver whose own cache has been emptied compiles in the worker, and holds far more. */
static bool end_to_remeasure(running_job *s) {
    prepared *p = s->job;
    if (p->record->remeasured) {
        return false;
    }
    log_info(p->supervisor->log, "%s: the driver holds more than was measured; building again",
             p->subject);
    p->record->remeasure = p->record->remeasured = s->goes_back = true;
    end(s, STATE_STOPPED, EXIT_DONE);
    return true;
}

/* The builder gets the worker's memory. The next worker leaves a checkpoint at this step, so that
 * further variants do not cost the same steps again. */
static void end_to_compile(running_job *s, const engine_report *report) {
    prepared *p = s->job;
    const engine_link *link = s->worker->process.link;
    uint64_t lost_ns = clock_now_ns() - max_u64(s->began_ns, link->checkpoint_ns)
                       + 2 * (report->checkpoint_ns / max_u64(1, link->checkpoints));
    error err;
    if (!met_variants_add(p, &report->met, lost_ns, &err)) {
        end_in_failure(s, &err);
        return;
    }
    log_info(p->supervisor->log,
             "%s: at step %s, %s has a range that its kernel is not compiled for; building again",
             p->subject, format_count(report->step).text, p->job->stages[report->met.stage]->label);
    p->record->checkpoint_at = report->step;
    s->goes_back = true;
    end(s, STATE_STOPPED, EXIT_DONE);
}

static void end_for_other_devices(running_job *s) {
    log_info(supervisor_of(s)->log, "the devices have changed since the last run; choosing again");
    device_list_forget(supervisor_of(s));
    s->goes_back = true;
    end(s, STATE_PENDING, EXIT_DONE);
}

/* Workers ------------------------------------------------------------------------------------ */

static void start_worker(running_job *s) {
    s->killed = KILLED_NOT;
    s->meter = (status_meter){0};
    error err;
    s->worker = worker_start(s->job, &s->order, &s->lock, &err);
    if (s->worker == NULL) {
        end_in_failure(s, &err);
    }
}

static void replace_after(running_job *s, uint64_t pause_ns) {
    s->status.replacements++;
    s->status.activity = "starting";
    s->start_due_ns = clock_now_ns() + pause_ns;
}

static void replace_grown(running_job *s, const engine_report *report) {
    bool is_on_gpu = report->gpu_grown_bytes > report->grown_bytes / 2;
    log_warning(supervisor_of(s)->log,
                "%s: the worker has grown by %s%s in %s launches, a leak of %s bytes a launch; a "
                "fresh one goes on from step %s",
                s->job->subject, format_bytes(report->grown_bytes).text,
                is_on_gpu ? " on the GPU" : "", format_count(report->launches).text,
                format_count(report->grown_bytes / max_u64(1, report->launches)).text,
                format_count(report->step).text);
    s->deaths = 0;
    replace_after(s, 0);
}

static void log_effort(const running_job *s, const engine_report *report) {
    log_detail(supervisor_of(s)->log,
               "%s: the worker made %s launches in %s batches and %s transfers, in %s",
               s->job->subject, format_count(report->launches).text,
               format_count(report->batches).text, format_count(report->transfers).text,
               format_duration(report->loop_ns).text);
}

static void take_report(running_job *s, const engine_report *report) {
    if (report->outcome == OUTCOME_STALE && s->worker->is_reused) {
        log_detail(supervisor_of(s)->log, "%s: it needs a fresh worker", s->job->subject);
        s->status.peak_memory_bytes = 0;
        return;
    }
    error err;
    log_effort(s, report);
    switch (report->outcome) {
    case OUTCOME_DONE: end_done(s); break;
    case OUTCOME_STOPPED: end_stopped(s); break;
    case OUTCOME_GREW: replace_grown(s, report); break;
    case OUTCOME_MET_VARIANT: end_to_compile(s, report); break;
    case OUTCOME_STALE:
        if (!end_to_remeasure(s)) {
            error_set(&err, ERROR_SYSTEM,
                      "the OpenCL driver takes much more memory in a worker than the %s that it "
                      "took in a builder just now; check that its cache of kernels can be written",
                      format_bytes(s->job->driver.driver_bytes).text);
            end_in_failure(s, &err);
        }
        break;
    }
}

/* The next worker takes the steps in question one stage at a time, to find the stage at fault. */
static void suspect_steps(running_job *s) {
    const engine_link *link = s->worker->process.link;
    if (death_may_be_the_kernels(s)) {
        s->order.careful_from = link->step;
        s->order.careful_until = capped_add(max_u64(link->step, link->enqueued_step), 1);
    }
}

static void recover(running_job *s) {
    const engine_link *link = s->worker->process.link;
    bool progressed = link->checkpoints > 0 && link->checkpoint_step > link->first_step;
    s->deaths = progressed ? 0 : s->deaths + 1;
    bool outgrew = s->killed == KILLED_FOR_MEMORY || s->killed == KILLED_FOR_CARD;
    if (outgrew && link->step <= link->first_step && end_to_remeasure(s)) {
        return;
    }
    error err;
    death_describe(s, &err);
    if (s->deaths >= DEATHS_THAT_FAIL && !must_stop(s)) {
        death_make_final(s, &err);
        end_in_failure(s, &err);
        return;
    }
    uint64_t pause_ns = FIRST_BACK_OFF_NS << s->deaths;
    if (!must_stop(s)) {
        error_append(&err, "; a fresh worker goes on in %s", format_duration(pause_ns).text);
    }
    /* The job may yet finish, and its user should still know. */
    bool is_first = s->order.careful_until == 0;
    log_warning(supervisor_of(s)->log, "%s: %s%s", s->job->subject, err.message,
                is_first ? death_hint(s) : "");
    suspect_steps(s);
    replace_after(s, pause_ns);
}

/* The driver is closed after the results are recorded, so a hang there costs nothing but time. */
static bool hung_when_done(const running_job *s) {
    prepared *p = s->job;
    bool finished = false;
    error ignored;
    return s->killed == KILLED_FOR_STALL && prepare_stored(p, &s->lock.folder, &ignored)
           && folder_is_finished(p->folder, &p->stored, p->job->steps, &finished, &ignored)
           && finished;
}

static bool may_follow(const running_job *s) {
    return !must_stop(s) && !s->queue->is_superseded;
}

/* The follower runs while this job is recorded. */
static void pass_worker_on(running_job *s, engine_report report) {
    running_job *next = s->follower;
    next->worker = s->worker;
    s->worker = NULL;
    s->follower = next->leader = NULL;
    s->worker_bytes = s->card_bytes = 0;
    next->began_ns = clock_now_ns();
    next->quiet_until_ns = next->began_ns + SAMPLE_NS;
    if (!worker_hand(next->worker, next->job, &next->order, &next->lock)) {
        worker_end(&next->worker);
    }
    log_effort(s, &report);
    end_done(s);
    announce(next);
}

static uint64_t wait_for_leader(running_job *s, uint64_t now_ns) {
    uint64_t until_ns = s->began_ns + 2 * SHORT_POINT_NS;
    if (!s->leader->is_over && may_follow(s) && now_ns < until_ns) {
        return until_ns;
    }
    s->leader->follower = NULL;
    s->leader = NULL;
    s->goes_back = true;
    end(s, STATE_PENDING, EXIT_DONE);
    return NEVER_NS;
}

static void take_outcome(running_job *s) {
    child *process = &s->worker->process;
    guard_take_last_peak(s);
    if (process->link->phase != PHASE_STARTING) {
        s->has_recorded = true;
        s->job->assumed_devices = (digest){0};
    }
    if (process->link->step > process->link->first_step) {
        s->job->record->remeasured = false;
    }
    const engine_report *report = worker_report(s->worker);
    if (report != NULL && report->is_clean && s->killed == KILLED_NOT && s->follower != NULL
        && may_follow(s->follower)) {
        pass_worker_on(s, *report);
        return;
    }
    if (report != NULL) {
        take_report(s, report);
    } else if (process->state == CHILD_SUCCEEDED) {
        end_for_other_devices(s);
    } else if (process->state == CHILD_FAILED && process->failure.kind != ERROR_DEVICE) {
        end_in_failure(s, &process->failure);
    } else if (s->killed == KILLED_IN_HASTE) {
        end_stopped(s);
    } else if (hung_when_done(s)) {
        log_warning(supervisor_of(s)->log, "%s: the driver hung while the device was closed",
                    s->job->subject);
        end_done(s);
    } else {
        recover(s);
    }
    process->request.subject = NULL;
    if (process->state != CHILD_RUNNING || s->killed != KILLED_NOT) {
        worker_end(&s->worker);
    }
    s->worker_bytes = s->card_bytes = 0;
}

/* Watching ----------------------------------------------------------------------------------- */

static void sample_progress(running_job *s, uint64_t now_ns) {
    static const char *const activities[] = {[PHASE_STARTING] = "starting",
                                             [PHASE_SETUP] = "setup",
                                             [PHASE_CHECKPOINT] = "checkpoint",
                                             [PHASE_FINISH] = "finish"};
    const engine_link *link = s->worker->process.link;
    uint32_t phase = link->phase;
    s->status.activity = phase < COUNT_OF(activities) ? activities[phase] : NULL;
    if (phase == PHASE_STARTING) {
        return;
    }
    s->status.step = link->step;
    status_measure(&s->meter, now_ns, &s->status);
    if (link->checkpoints > 0) {
        s->status.checkpoint_step = link->checkpoint_step;
        s->status.checkpoint_unix_s =
            (uint64_t)time(NULL) - capped_sub(now_ns, link->checkpoint_ns) / SECOND_NS;
    }
}

static void watch_worker(running_job *s, uint64_t now_ns) {
    s->worker->process.link->stop = must_stop(s);
    bool has_nothing_to_save = s->worker->process.link->phase == PHASE_STARTING;
    if (supervisor_of(s)->loop.hurrying || (must_stop(s) && has_nothing_to_save)) {
        guard_kill(s, KILLED_IN_HASTE);
    }
    if (now_ns >= s->sample_due_ns && s->killed == KILLED_NOT) {
        sample_progress(s, now_ns);
        guard_inspect(s, now_ns);
    }
    if (now_ns >= s->sample_due_ns) {
        s->sample_due_ns = now_ns + SAMPLE_NS;
    }
}

uint64_t running_job_tend(running_job *s, uint64_t now_ns) {
    if (s->leader != NULL) {
        return wait_for_leader(s, now_ns);
    }
    if (s->worker != NULL && worker_is_through(s->worker)) {
        take_outcome(s);
    }
    if (!s->is_over && s->worker == NULL) {
        if (must_stop(s)) {
            end_stopped(s);
        } else if (clock_now_ns() >= s->start_due_ns) {
            start_worker(s);
        }
    }
    if (s->is_over) {
        return NEVER_NS;
    }
    if (s->worker != NULL && now_ns < s->quiet_until_ns && !must_stop(s)) {
        return s->quiet_until_ns;
    }
    if (s->worker != NULL) {
        watch_worker(s, now_ns);
    }
    if (!s->has_recorded && s->worker != NULL && s->worker->process.link->phase != PHASE_STARTING) {
        write_report(s, 0);
        s->status_due_ns = 0;
    }
    if (now_ns >= s->view_due_ns && s->worker != NULL
        && s->worker->process.link->phase != PHASE_STARTING && !must_stop(s)) {
        update_view(s, FILE_QUICK);
    }
    if (now_ns >= s->status_due_ns) {
        write_status(s);
    }
    return s->worker != NULL ? s->sample_due_ns : s->start_due_ns;
}
