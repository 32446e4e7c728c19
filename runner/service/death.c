#include "service/death.h"

#include "base/checked.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
#include "process/driver_crash.h"
#include "service/guard.h"
#include "store/file_names.h"
#include "store/history/source_folder.h"

/* A wild write may have reached the link too. */
static const job_stage *known_stage(const running_job *s) {
    uint32_t stage = s->worker->process.link->stage;
    const job *j = s->job->job;
    return stage > 0 && stage <= j->stage_count ? j->stages[stage - 1] : NULL;
}

/* Steps go by the value that `step` has during them. */
static void append_steps(const engine_link *link, bool knows_stage, error *err) {
    uint64_t first = link->step;
    uint64_t last = max_u64(first, capped_sub(link->enqueued_step, 1));
    if (knows_stage || last == first) {
        error_append(err, " at step %s", format_count(last).text);
    } else {
        error_append(err, " between steps %s and %s", format_count(first).text,
                     format_count(last).text);
    }
}

static void append_where(const running_job *s, error *err) {
    const engine_link *link = s->worker->process.link;
    const job_stage *stage = known_stage(s);
    uint32_t phase = link->phase;
    if (stage != NULL) {
        error_append(err, " in %s", stage->label);
    } else if (phase == PHASE_SETUP || phase == PHASE_FINISH) {
        error_append(err, " in %s", phase == PHASE_SETUP ? "setup" : "finish");
    }
    if (phase == PHASE_STARTING) {
        error_append(err, " while %s was starting",
                     s->killed == KILLED_FOR_STALL ? "the worker" : "it");
    } else if (phase != PHASE_SETUP && phase != PHASE_FINISH) {
        append_steps(link, stage != NULL, err);
    }
}

/* A wild write may have set the link's flag, but none comes before the worker has started. */
static bool is_compilers_crash(const running_job *s) {
    return s->worker->process.link->phase == PHASE_STARTING
           && driver_crashed_compiling(&s->worker->process);
}

static bool was_killed_for_growth(const running_job *s) {
    return s->killed == KILLED_FOR_MEMORY || s->killed == KILLED_FOR_CARD;
}

void death_describe(running_job *s, error *out) {
    child *process = &s->worker->process;
    if (process->state == CHILD_FAILED) {
        error_set(out, ERROR_DEVICE, "device error: %s", process->failure.message); /* says where */
        return;
    }
    if (s->killed == KILLED_FOR_MEMORY) {
        error_set(out, ERROR_DEVICE,
                  "the worker held %s where the budget leaves it %s, and was killed",
                  format_bytes(s->worker_bytes).text, format_bytes(s->allowed_bytes).text);
    } else if (s->killed == KILLED_FOR_CARD) {
        error_set(out, ERROR_DEVICE,
                  "the worker held %s on the GPU where it may have %s, and was killed",
                  format_bytes(s->card_bytes).text, format_bytes(s->allowed_bytes).text);
    } else if (s->killed == KILLED_FOR_STALL && process->link->phase == PHASE_STARTING) {
        error_set(out, ERROR_DEVICE, "the OpenCL driver did not answer in %s",
                  format_duration(guard_patience_ns(s)).text);
    } else if (s->killed == KILLED_FOR_STALL) {
        error_set(out, ERROR_DEVICE, "the device stalled: it finished no batch in %s",
                  format_duration(guard_patience_ns(s)).text);
    } else {
        error_set(out, ERROR_DEVICE, "%sthe worker %s",
                  is_compilers_crash(s) ? DRIVER_CRASH_WORDS : "", child_describe_death(process));
    }
    append_where(s, out);
}

bool death_may_be_the_kernels(const running_job *s) {
    return !was_killed_for_growth(s) && s->worker->process.link->phase != PHASE_STARTING
           && (s->worker->process.signal != SIGKILL || s->killed == KILLED_FOR_STALL);
}

/* The command that checks this very job. Setting `steps` would make it run all of them. */
static const char *check_command(const prepared *p, arena *a) {
    const service_options *options = p->supervisor->options;
    const job_entry *entry = &p->workload->file->entries[p->entry];
    if (options->overrides.text != NULL) {
        const char *kept = path_join(a, p->folder, LAYOUT_SOURCE "/" SOURCE_JOB_FILE);
        return arena_printf(a, "clrunner check %s", shell_quote(kept, a));
    }
    text command = {.arena = a};
    text_printf(&command, "clrunner check %s", shell_quote(p->workload->file->path, a));
    if (entry->sweep != NULL) {
        text_printf(&command, " --only %s", shell_quote(entry->name, a));
    }
    for (uint32_t i = 0; i < options->overrides.set_count; i++) {
        if (strcmp(p->workload->file->settings[i].name, "steps") != 0) {
            text_printf(&command, " --set %s", shell_quote(options->overrides.sets[i], a));
        }
    }
    if (entry->needs.count > 0 && (options->out != NULL || p->workload->label != NULL)) {
        text_printf(&command, " --out %s", shell_quote(p->workload->results, a));
    }
    return text_string(&command);
}

const char *death_hint(running_job *s) {
    arena *a = &s->worker->process.arena;
    return !death_may_be_the_kernels(s)
               ? ""
               : arena_printf(a, "\n  `%s` looks for accesses outside a buffer.",
                              check_command(s->job, a));
}

static void append_advice(running_job *s, error *err) {
    if (was_killed_for_growth(s)) {
        bool is_card_full =
            s->killed == KILLED_FOR_CARD && s->allowed_bytes >= s->job->device.memory_bytes;
        error_append(err, "\n  %s%s.",
                     is_card_full ? "Leave more of the GPU free" : "Raise the budget",
                     s->job->job->checkpoint == CHECKPOINT_OFF
                         ? ", or turn checkpoints on, so that a leaking worker can be replaced"
                         : ": the driver grows too fast for a worker to reach a checkpoint");
    } else if (s->killed == KILLED_FOR_STALL) {
        error_append(err, "\n  Look for a loop that never ends or, if one launch needs that long, "
                          "raise stall_timeout.");
    }
    error_append(err, "%s", death_hint(s));
    error_append(err, "\n  It stays failed until it changes or --retry is given.");
}

void death_make_final(running_job *s, error *err) {
    error_append(err, "; that is %d times without progress", DEATHS_THAT_FAIL);
    bool is_drivers_doing = s->killed == KILLED_FOR_STALL || s->worker->process.signal != SIGKILL;
    if (is_drivers_doing && s->worker->process.link->phase == PHASE_STARTING) {
        if (s->killed == KILLED_FOR_STALL) {
            error_append(err, "\n  Check the driver or, if it does need that long to load the "
                              "kernels, raise stall_timeout.");
        } else if (is_compilers_crash(s)) {
            driver_crash_advise(&s->job->device, err);
        }
        return;
    }
    err->kind = ERROR_JOB;
    append_advice(s, err);
    const job_stage *stage = known_stage(s);
    if (stage != NULL) {
        error_add_place(err, stage->place);
    }
}
