/* A job's life on a device: start or resume, step until done or interrupted, and leave sound
 * results. */
#include "engine/state.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "engine/outputs/windows.h"
#include "engine/spot_check.h"
#include "host/resident.h"

#include <malloc.h>

static bool holds_more_than(const engine *e, uint64_t planned_bytes) {
    holdings left = e->holdings;
    left.link = &(engine_link){0}; /* the job's last figures stand */
    return capped_sub(resident_memory_of(0).now_bytes, planned_bytes)
               + capped_sub(holdings_gpu_bytes(&left), e->order->plan->context_bytes)
           > e->layout->headroom_bytes / 4;
}

/* What earlier jobs have left behind may take only a small part of this one's headroom. Free heap
 * that the queue will take again is kept if it can be, since to commit it anew takes as long as a
 * small job runs. */
static bool is_worn(const engine *e) {
    uint64_t kept_bytes = min_u64(mallinfo2().fordblks, e->layout->queue_bytes);
    if (!holds_more_than(e, e->layout->driver_bytes + kept_bytes)) {
        return false;
    }
    malloc_trim(0);
    return holds_more_than(e, e->layout->driver_bytes);
}

/* A driver whose own cache was emptied has compiled here, and keeps the compiler's memory. */
static bool is_stale(const engine *e) {
    if (e->on->jobs_run > 0) {
        return is_worn(e);
    }
    uint64_t measured = e->layout->driver_bytes;
    return e->order->folder != NULL
           && resident_memory_of(0).now_bytes > measured + measured / 4 + e->layout->headroom_bytes;
}

static bool open_store(engine *e, bool *resumed, checkpoint_mark *mark, error *err) {
    const device_facts *facts = e->what->device;
    results_request request = {
        .lock = e->order->lock,
        .identity = e->order->identity,
        .outputs = job_output_specs(e->job, &e->arena).items,
        .output_count = e->job->output_count,
        .steps = e->order->steps,
        .made_on = arena_printf(&e->arena, "%s (%s)", facts->name, facts->driver),
        .log = e->what->log,
        .keeping = checkpoint_keeping_of(e->job),
    };
    batch_pause_watch(&e->batch);
    if (!results_open(&request, &e->arena, &e->store, resumed, mark, err)) {
        return false;
    }
    e->ring->store = e->store;
    return true;
}

/* Brings the state to the device. It is whole only if no stop was asked for meanwhile. */
static bool load_state(engine *e, bool *resumed, error *err) {
    checkpoint_mark mark = {0};
    if (e->order->folder != NULL && !open_store(e, resumed, &mark, err)) {
        return false;
    }
    if (!*resumed && e->job->start.is_given && e->order->folder != NULL) {
        log_info(e->what->log, "starting from step %s of %s",
                 format_count(e->what->first_state.step).text, e->what->first_state.folder);
    }
    if (!*resumed) {
        return buffers_load(e, err);
    }
    if (e->what->binding->variable != NULL) {
        return fail(
            err, ERROR_INPUT,
            "the checkpoint in %s lacks the program-scope variable \"%s\", so the job cannot go "
            "on from it; use --restart to start over",
            e->order->folder, e->what->binding->variable);
    }
    log_info(e->what->log, "resuming from step %s of %s", format_count(mark.step).text,
             format_count(e->order->steps).text);
    if (!checkpoint_restore(e, &mark, err)) {
        return false;
    }
    windows_warn_of_late(e);
    return true;
}

static bool is_over(const engine *e) {
    return e->ended || e->step >= e->order->steps;
}

/* Without a checkpoint a fresh worker would only start over, so this one goes on. */
static bool should_make_way(engine *e) {
    e->pace.outgrown &= e->store != NULL && e->job->checkpoint != CHECKPOINT_OFF;
    return e->pace.outgrown && e->step > e->link->first_step;
}

static bool run_steps(engine *e, spot_check *check, engine_outcome *outcome, error *err) {
    while (!is_over(e)) {
        if (!spot_check_holds_frames(check) && (e->link->stop || should_make_way(e))) {
            *outcome = e->link->stop ? OUTCOME_STOPPED : OUTCOME_GREW;
            return checkpoint_save(e, err) && ring_flush(e->ring, err)
                   && batch_drain(&e->batch, err);
        }
        uint64_t asked = e->order->checkpoint_at > e->step ? e->order->checkpoint_at : UINT64_MAX;
        uint64_t next_checkpoint = min_u64(checkpoint_next_step(e), asked);
        uint64_t next_check = spot_check_next_step(check);
        uint64_t until = min_u64(e->order->steps, next_checkpoint);
        bool has_state = true;
        if (!(e->step >= next_check ? spot_check_run(check, until, &has_state, err)
                                    : steps_advance(e, min_u64(until, next_check), err))) {
            return false;
        }
        if (!has_state) {
            *outcome = OUTCOME_STOPPED;
            return true;
        }
        if ((e->checkpoint_due || e->step == next_checkpoint) && !checkpoint_save(e, err)) {
            return false;
        }
    }
    *outcome = OUTCOME_DONE;
    return true;
}

/* The last checkpoint comes before `last` frames and `finish`, so that the job can be extended. */
static bool conclude(engine *e, error *err) {
    if (e->store == NULL) {
        return steps_finish(e, err);
    }
    checkpoint_mark mark = checkpoint_mark_of(e);
    if (!checkpoint_save(e, err) || !ring_flush(e->ring, err)) {
        return false;
    }
    results_last_step(e->store, e->step);
    if (!steps_finish(e, err)) {
        return false;
    }
    batch_pause_watch(&e->batch);
    return results_finish(e->store, &mark, err);
}

static void guard_launches(engine *e) {
    e->guard = e->order->folder != NULL ? variant_guard_open(e->what, &e->arena) : NULL;
    for (uint32_t id = 0; id < e->job->stage_count; id++) {
        e->launchers[id].guard = e->guard;
    }
}

/* Only before a step's first stage is the state whole. From anywhere else the next worker takes the
 * way from the last checkpoint again. */
static bool end_for_variant(engine *e, bool is_plain, engine_report *report, error *err) {
    report->outcome = OUTCOME_MET_VARIANT;
    report->met = e->guard->met;
    bool is_whole =
        is_plain && e->job->stages[report->met.stage] == e->job->sections[SECTION_LOOP].stages;
    return (!is_whole || checkpoint_save(e, err)) && batch_drain(&e->batch, err);
}

/* An output that the checkpoint lacks may have a frame at its step. A spot check takes that itself.
 */
static bool begin(engine *e, spot_check *check, bool resumed, error *err) {
    if (!resumed) {
        return spot_check_set_up(e, check, err);
    }
    return (spot_check_next_step(check) == e->step && !is_over(e)) || frames_take_due(e, err);
}

static bool run(engine *e, engine_report *report, error *err) {
    device_release_spares(e->device); /* those that the last job had, and this one has not */
    if (is_stale(e)) {
        report->outcome = OUTCOME_STALE;
        return true;
    }
    bool resumed = false;
    if (!engine_allocate(e, err)) {
        return false;
    }
    uint64_t load_start_ns = clock_now_ns();
    if (!load_state(e, &resumed, err)) {
        return false;
    }
    if (e->link->stop) {
        report->outcome = OUTCOME_STOPPED;
        return true;
    }
    spot_check *check = spot_check_open(e, clock_now_ns() - load_start_ns);
    guard_launches(e);
    engine_seal(e);
    batch_resume_watch(&e->batch);
    uint64_t start_ns = clock_now_ns();
    bool ok = begin(e, check, resumed, err) && run_steps(e, check, &report->outcome, err)
              && (report->outcome != OUTCOME_DONE || conclude(e, err));
    if (!ok && e->guard != NULL && e->guard->has_met) {
        ok = end_for_variant(e, check == NULL, report, err);
    }
    report->loop_ns = clock_now_ns() - start_ns;
    report->gpu_grown_bytes = capped_sub(holdings_gpu_bytes(&e->holdings), e->first_gpu_bytes);
    report->grown_bytes = capped_sub(holdings_bytes(&e->holdings), e->pace.first_bytes);
    report->launches = device_launch_count(e->device);
    report->transfers = e->ring->transfers;
    report->disk_wait_ns = e->ring->disk_wait_ns;
    profile_report(e, report);
    return ok;
}

/* Says whether the device is still sound. */
static bool keep_failed_state(engine *e, error *cause) {
    error err;
    if (e->store == NULL || !e->order->plan->keeps_failed_state) {
        return true;
    }
    if (!checkpoint_save_failed(e, &err)) {
        log_warning(e->what->log, "the state at which `require` failed is not kept: %s",
                    err.message);
        return err.kind != ERROR_DEVICE && batch_drain(&e->batch, &err);
    }
    error_append(cause, "\n  `clrunner export` with --failed gives the state at that moment.");
    return true;
}

/* After a failure that is not the device's: lets it come to rest, and keeps the frames and the
 * state of a failed `require`, which are what its user will want to see. */
static bool settle(engine *e, error *cause) {
    error ignored;
    return cause->kind != ERROR_DEVICE && (e->device == NULL || batch_drain(&e->batch, &ignored))
           && (cause->kind != ERROR_JOB
               || (ring_flush(e->ring, &ignored) && keep_failed_state(e, cause)));
}

bool engine_run(const engine_job *what, const engine_order *order, engine_report *report,
                error *err) {
    engine e;
    *report = (engine_report){0};
    bool ok = engine_build(&e, what, order, err) && run(&e, report, err);
    report->step = e.step;
    report->batches = e.batch.done;
    report->checkpoint_ns = e.checkpoint_ns;
    engine_close(&e, ok || settle(&e, err));
    /* A driver may keep a program-scope variable for as long as the process lives. */
    report->is_clean = ok && what->binding->variable == NULL && report->outcome == OUTCOME_DONE
                       && order->on != NULL && !is_worn(&e);
    return ok;
}
