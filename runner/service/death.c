#include "service/death.h"

#include "base/units.h"

/* A wild write may have reached the link too. */
static const job_stage *known_stage(const slot *s) {
    uint32_t stage = s->worker.link->stage;
    const job *j = s->job->job;
    return stage > 0 && stage <= j->stage_count ? j->stages[stage - 1] : NULL;
}

static void append_where(const slot *s, error *err) {
    const engine_link *link = s->worker.link;
    const job_stage *stage = known_stage(s);
    uint64_t first = link->step + 1;
    uint64_t last = link->enqueued_step;
    if (stage != NULL) {
        error_append(err, " in %s", stage->label);
    }
    if (link->phase == PHASE_STARTING) {
        error_append(err, " while it was starting");
    } else if (link->phase == PHASE_CHECKPOINT && stage == NULL) {
        error_append(err, " during the checkpoint at step %s", format_count(last).text);
    } else if (link->phase == PHASE_SETUP || link->phase == PHASE_FINISH) {
        error_append(err, "%s",
                     stage != NULL                ? ""
                     : link->phase == PHASE_SETUP ? " in setup"
                                                  : " in finish");
    } else if (stage != NULL || last <= first) {
        error_append(err, " during step %s", format_count(stage != NULL ? last : first).text);
    } else {
        error_append(err, " during steps %s to %s", format_count(first).text,
                     format_count(last).text);
    }
}

void death_describe(slot *s, error *out) {
    child *worker = &s->worker;
    if (worker->state == CHILD_FAILED) {
        error_set(out, ERROR_DEVICE, "the device failed");
    } else if (s->killed == KILLED_FOR_MEMORY) {
        error_set(out, ERROR_DEVICE,
                  "the worker held %s where the budget leaves it %s, and was killed",
                  format_bytes(s->worker_bytes).text, format_bytes(s->allowed_bytes).text);
    } else if (s->killed == KILLED_FOR_STALL) {
        error_set(out, ERROR_DEVICE, "the device stalled: it finished no batch in %s",
                  format_duration(s->job->job->stall_timeout_ns).text);
    } else {
        error_set(out, ERROR_DEVICE, "the worker %s", child_describe_death(worker));
    }
    append_where(s, out);
    if (worker->state == CHILD_FAILED) {
        error_append(out, ": %s", worker->failure.message);
    }
}

static void append_advice(const slot *s, error *err) {
    const char *path = s->job->workload->file->path;
    if (s->killed == KILLED_FOR_MEMORY) {
        error_append(err, "\n  Raise the budget%s.",
                     s->job->job->checkpoint == CHECKPOINT_OFF
                         ? ", or turn checkpoints on, so that a leaking worker can be replaced"
                         : ": the driver grows too fast for a worker to reach a checkpoint");
    } else if (s->killed == KILLED_FOR_STALL) {
        error_append(err, "\n  Look for a loop that never ends or, if one launch needs that long, "
                          "raise stall_timeout.");
    } else if (s->worker.signal != SIGKILL) {
        error_append(err, "\n  `clrunner check %s` looks for accesses outside a buffer.", path);
    }
    error_append(err, "\n  It stays failed until it changes or --retry is given.");
}

void death_make_final(const slot *s, error *err) {
    error_append(err, "; that is %d times without progress", DEATHS_THAT_FAIL);
    if (s->worker.state == CHILD_FAILED && s->worker.link->phase == PHASE_STARTING) {
        return;
    }
    err->kind = ERROR_JOB;
    append_advice(s, err);
    const job_stage *stage = known_stage(s);
    if (stage != NULL) {
        error_add_place(err, stage->place);
    }
}
