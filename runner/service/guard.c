#include "service/guard.h"

#include "base/checked.h"
#include "base/units.h"
#include "host/resident.h"

/* With the sampling and the end of the processes, a stop then takes under two seconds. */
#define STOP_GRACE_NS (1500 * MILLISECOND_NS)

/* The growth that is reserved as RAM may take place on the card instead. */
footprint guard_excess(const running_job *s) {
    uint64_t ram_bytes = footprint_ram_bytes(s->reserved);
    uint64_t unused_bytes = min_u64(s->order.growth_bytes, capped_sub(ram_bytes, s->worker_bytes));
    return (footprint){.host_bytes = capped_sub(s->worker_bytes, ram_bytes),
                       .device_bytes =
                           capped_sub(s->card_bytes, s->reserved.device_bytes + unused_bytes)};
}

/* A timeout that suits short launches may be too little to load a driver. */
uint64_t guard_patience_ns(const running_job *s) {
    bool is_starting = s->worker->process.link->phase == PHASE_STARTING;
    return max_u64(s->job->job->stall_timeout_ns, is_starting ? DRIVER_START_NS : 0);
}

void guard_kill(running_job *s, kill_reason reason) {
    if (s->killed == KILLED_NOT && s->worker != NULL) {
        s->killed = reason;
        child_signal(&s->worker->process, SIGKILL);
    }
}

static void kill_past(running_job *s, kill_reason reason, uint64_t allowed_bytes) {
    uint64_t held_bytes = reason == KILLED_FOR_CARD ? s->card_bytes : s->worker_bytes;
    if (s->killed == KILLED_NOT && held_bytes > allowed_bytes) {
        s->allowed_bytes = allowed_bytes;
        guard_kill(s, reason);
    }
}

void guard_kill_for_excess(running_job *s) {
    kill_past(s, KILLED_FOR_MEMORY, footprint_ram_bytes(s->reserved));
    kill_past(s, KILLED_FOR_CARD, s->card_bytes - guard_excess(s).device_bytes);
}

/* The worker measures the GPU. On a CPU a kernel could write to the link, so it is not believed. */
static void take_memory(running_job *s, uint64_t resident_bytes) {
    const device_facts *facts = &s->job->device;
    const engine_link *link = s->worker->process.link;
    bool is_gpu = facts->kind != DEVICE_KIND_CPU;
    job_status *status = &s->status;
    status->gpu_memory_bytes = is_gpu ? link->gpu_bytes : 0;
    s->card_bytes = facts->shares_host_memory ? 0 : status->gpu_memory_bytes;
    s->worker_bytes = resident_bytes + (is_gpu ? link->unseen_bytes : 0);
    uint64_t planned_bytes = s->reserved.device_bytes - s->reserved.shared_bytes;
    bool awaits_reading =
        s->card_bytes == 0 && s->job->driver.gpu_bytes > 0 && link->phase == PHASE_STARTING;
    status->memory_bytes = resident_memory_of(0).now_bytes + s->worker_bytes
                           + (s->card_bytes > 0 || awaits_reading ? s->card_bytes : planned_bytes);
    status->peak_memory_bytes = max_u64(status->peak_memory_bytes, status->memory_bytes);
    status->peak_gpu_memory_bytes =
        max_u64(status->peak_gpu_memory_bytes, status->gpu_memory_bytes);
}

void guard_take_last_peak(running_job *s) {
    uint64_t worker_bytes = s->worker_bytes;
    uint64_t card_bytes = s->card_bytes;
    take_memory(s, worker_peak_bytes(s->worker));
    s->worker_bytes = worker_bytes; /* the figures that it may have been killed for */
    s->card_bytes = card_bytes;
}

static void hold_to_memory(running_job *s) {
    const plan *p = &s->job->plan;
    uint64_t planned_bytes = footprint_ram_bytes(s->reserved) - s->order.growth_bytes;
    kill_past(s, KILLED_FOR_MEMORY,
              capped_add(planned_bytes, max_u64(p->spare_ram_bytes, s->order.growth_bytes)));
    uint64_t left_bytes =
        capped_sub(p->spare_total_bytes, capped_sub(s->worker_bytes, planned_bytes));
    kill_past(s, KILLED_FOR_CARD,
              capped_add(p->device_bytes, min_u64(p->spare_device_bytes, left_bytes)));
}

/* The patience is read first: a worker that leaves its start renews the time before the phase. */
static bool has_stalled(const running_job *s, uint64_t now_ns) {
    uint64_t patience_ns = guard_patience_ns(s);
    uint64_t busy_since_ns = s->worker->process.link->busy_since_ns;
    uint64_t since_ns = max_u64(busy_since_ns, s->job->supervisor->loop.awake_ns);
    return busy_since_ns != 0 && capped_sub(now_ns, since_ns) > patience_ns;
}

/* A stop waits for one step, and for the state to be written. Beyond that the queues are short in
 * time, unless the device or the disk has suddenly slowed down. */
static bool waits_for_queue(const running_job *s, uint64_t now_ns) {
    const engine_link *link = s->worker->process.link;
    bool waits_for_disk = link->busy_since_ns == 0 && now_ns - s->moved_ns > SECOND_NS;
    return link->phase == PHASE_LOOP && (waits_for_disk || link->enqueued_step > link->step + 1);
}

static uint64_t unsaved_ns(const running_job *s) {
    uint64_t working_since_ns = max_u64(max_u64(s->began_ns, s->start_due_ns), s->loading_ns);
    uint64_t saved_ns = max_u64(working_since_ns, s->worker->process.link->checkpoint_ns);
    return s->job->job->checkpoint == CHECKPOINT_OFF ? 0 : capped_sub(s->moved_ns, saved_ns);
}

/* Nothing tells how far a queue has come, so the rest is taken to last as long as the wait so far.
 * Once that is more than the work since the last checkpoint, the work is given up. */
static void hold_to_stop(running_job *s, uint64_t now_ns) {
    const event_loop *loop = &s->job->supervisor->loop;
    const engine_link *link = s->worker->process.link;
    uint64_t busy_since_ns = link->busy_since_ns;
    if (busy_since_ns != 0 && busy_since_ns != s->busy_since_ns) {
        s->busy_since_ns = busy_since_ns;
        s->moved_ns = now_ns;
    }
    s->loading_ns = link->phase == PHASE_STARTING ? now_ns : s->loading_ns;
    if (link->stop && s->abandon_ns == 0) {
        s->abandon_ns = max_u64(now_ns + STOP_GRACE_NS, s->moved_ns + unsaved_ns(s));
    }
    if (s->abandon_ns != 0 && now_ns >= max_u64(s->abandon_ns, loop->awake_ns + STOP_GRACE_NS)
        && waits_for_queue(s, now_ns)) {
        log_warning(loop->log,
                    "%s: the %s has slowed down, and finished nothing in %s; the stop abandons "
                    "its queue, and %s of work",
                    s->job->subject, busy_since_ns != 0 ? "device" : "disk",
                    format_duration(now_ns - s->moved_ns).text,
                    format_duration(unsaved_ns(s)).text);
        guard_kill(s, KILLED_IN_HASTE);
    }
}

void guard_inspect(running_job *s, uint64_t now_ns) {
    take_memory(s, resident_memory_of(s->worker->process.pid).now_bytes
                       + child_programs_bytes(&s->worker->process));
    hold_to_memory(s);
    hold_to_stop(s, now_ns);
    if (has_stalled(s, now_ns)) {
        guard_kill(s, KILLED_FOR_STALL);
    }
}
