/* The hot loop: steps, cut into batches. */
#include "engine/state.h"

#include "base/checked.h"
#include "base/clock.h"

void steps_stand_at(engine *e, uint64_t step) {
    e->step = step;
    e->scope.step = (int64_t)step;
    e->batch.enqueued_step = step;
}

void steps_begin_at(engine *e, uint64_t step) {
    steps_stand_at(e, step);
    e->link->first_step = e->link->step = e->link->enqueued_step = e->batch.marked_step = step;
}

static uint64_t unpaced_work(const engine *e) {
    return device_command_count(e->device) + e->idle_work - e->paced_work;
}

/* On a GPU, growth counts from the end of the first step. */
static uint64_t measure_memory(engine *e) {
    uint64_t held_bytes = holdings_bytes(&e->holdings);
    if (e->is_settling) {
        e->pace.first_bytes = e->pace.last_bytes = held_bytes;
        e->first_gpu_bytes = e->link->gpu_bytes;
        e->is_settling = e->link->step <= e->link->first_step;
    }
    return held_bytes;
}

static bool take_pace(engine *e, error *err) {
    uint64_t work = unpaced_work(e);
    e->pace.cautious |= batch_is_drained(&e->batch); /* so a marker would mark nothing */
    if (!(e->pace.cautious ? batch_drain(&e->batch, err) : batch_end(&e->batch, err))) {
        return false;
    }
    uint64_t now_ns = clock_now_ns();
    batch_resume_watch(&e->batch);
    pace_observe(&e->pace, work, now_ns, measure_memory(e));
    e->paced_work += work;
    e->checkpoint_due = now_ns >= e->checkpoint_due_ns;
    return ring_tend(e->ring, now_ns, err);
}

bool steps_keep_pace(engine *e, error *err) {
    uint64_t commands = device_command_count(e->device) - e->batch.marked_commands;
    return (unpaced_work(e) < e->pace.work && commands < e->layout->batch_commands)
           || take_pace(e, err);
}

static bool run_section(engine *e, job_section section, error *err) {
    e->careful = e->step >= e->order->careful_from && e->step < e->order->careful_until;
    return stages_run(e, section, err);
}

bool steps_run_setup(engine *e, error *err) {
    e->link->phase = PHASE_SETUP;
    frames_schedule_first(e);
    return e->job->start.is_given || run_section(e, SECTION_SETUP, err);
}

bool steps_set_up(engine *e, error *err) {
    return steps_run_setup(e, err) && frames_take_due(e, err);
}

static bool run_step(engine *e, error *err) {
    atomic_store_explicit(&e->link->enqueued_step, e->step + 1, memory_order_relaxed);
    if (!run_section(e, SECTION_LOOP, err)) {
        return false;
    }
    steps_stand_at(e, e->step + 1);
    return true;
}

static bool run_some_steps(engine *e, uint64_t until, error *err) {
    uint64_t reach = fused_reach(e, until, max_u64(1, capped_sub(e->pace.work, unpaced_work(e))));
    if (!(reach > e->step ? fused_launch(e, reach, err) : run_step(e, err))) {
        return false;
    }
    /* A slow step is waited for, so that a stop does not have to sit through the next as well. */
    return frames_take_due(e, err)
           && (e->pace.cautious && unpaced_work(e) > 0 ? take_pace(e, err)
                                                       : steps_keep_pace(e, err));
}

bool steps_are_interrupted(const engine *e) {
    return e->ended || e->checkpoint_due || e->pace.outgrown
           || atomic_load_explicit(&e->link->stop, memory_order_relaxed);
}

bool steps_advance(engine *e, uint64_t until, error *err) {
    e->link->phase = PHASE_LOOP;
    do {
        if (!run_some_steps(e, until, err)) {
            return false;
        }
    } while (e->step < until && !steps_are_interrupted(e));
    return true;
}

bool steps_finish(engine *e, error *err) {
    if (!batch_drain(&e->batch, err)) {
        return false;
    }
    e->link->phase = PHASE_FINISH;
    return frames_take_last(e, err) && run_section(e, SECTION_FINISH, err)
           && frames_take_arrays(e, err) && ring_flush(e->ring, err) && batch_drain(&e->batch, err);
}
