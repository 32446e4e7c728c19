#include "service/guard.h"

#include "base/checked.h"
#include "base/resident.h"

uint64_t guard_counted_bytes(const slot *s, uint64_t worker_bytes) {
    footprint f = s->reserved;
    return resident_memory_of(0).now_bytes + worker_bytes + (f.device_bytes - f.shared_bytes);
}

uint64_t guard_excess_bytes(const slot *s) {
    return capped_sub(s->worker_bytes, footprint_ram_bytes(s->reserved));
}

/* A timeout that suits short launches may be too little to load a driver. */
uint64_t guard_patience_ns(const slot *s) {
    bool is_starting = s->worker.link->phase == PHASE_STARTING;
    return max_u64(s->job->job->stall_timeout_ns, is_starting ? DRIVER_START_NS : 0);
}

void guard_kill(slot *s, kill_reason reason) {
    if (s->killed == KILLED_NOT && s->worker.state == CHILD_RUNNING) {
        s->killed = reason;
        child_signal(&s->worker, SIGKILL);
    }
}

void guard_kill_for_memory(slot *s, uint64_t spare_bytes) {
    if (s->killed == KILLED_NOT) {
        s->allowed_bytes = footprint_ram_bytes(s->reserved) + spare_bytes;
        guard_kill(s, KILLED_FOR_MEMORY);
    }
}

static void sample_memory(slot *s) {
    s->worker_bytes =
        resident_memory_of(s->worker.pid).now_bytes + child_programs_bytes(&s->worker);
    s->status.memory_bytes = guard_counted_bytes(s, s->worker_bytes);
    s->status.peak_memory_bytes = max_u64(s->status.peak_memory_bytes, s->status.memory_bytes);
}

/* The patience is read first: a worker that leaves its start renews the time before the phase. */
static bool has_stalled(const slot *s, uint64_t now_ns) {
    uint64_t patience_ns = guard_patience_ns(s);
    uint64_t busy_since_ns = s->worker.link->busy_since_ns;
    uint64_t since_ns = max_u64(busy_since_ns, s->job->supervisor->loop.awake_ns);
    return busy_since_ns != 0 && capped_sub(now_ns, since_ns) > patience_ns;
}

void guard_inspect(slot *s, uint64_t now_ns) {
    sample_memory(s);
    uint64_t spare_bytes = capped_sub(s->job->plan.spare_ram_bytes, s->order.growth_bytes);
    if (guard_excess_bytes(s) > spare_bytes) {
        guard_kill_for_memory(s, spare_bytes);
    }
    if (has_stalled(s, now_ns)) {
        guard_kill(s, KILLED_FOR_STALL);
    }
}
