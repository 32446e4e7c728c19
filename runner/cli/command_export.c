/* `clrunner export`. */
#include "cli/stored_jobs.h"

#include "base/units.h"
#include "store/states/state_export.h"

static bool has_failed_state(const stored_job *one) {
    return file_exists_in(FOLDER_AT(one->folder), LAYOUT_FAILED);
}

static void explain_absence(const stored_job *one, uint64_t step, error *err) {
    arena a = {0};
    folder_state stored;
    error ignored;
    if (step != STATE_OF_FAILURE && has_failed_state(one)) {
        error_append(err, "\n  --failed gives the state at which its `require` failed.");
    } else if (step == STATE_NEWEST && stored_job_inspect(one, &a, &stored, &ignored)
               && stored.stage == STORED_DONE && !stored.extendable && !stored.ended) {
        error_append(err, "\n  It ran with \"checkpoint: off\", or they have been deleted.");
    }
    arena_free(&a);
}

static const char *remark_on(const stored_job *one, const stored_state *s, arena *a) {
    if (s->head.generation == GENERATION_FAILED) {
        return ", where `require` failed";
    }
    stored_progress done;
    error ignored;
    bool is_last = progress_read(FOLDER_AT(one->folder), GENERATION_DONE, a, &done, &ignored)
                       ? s->head.mark.step == done.mark.step
                       : s->head.mark.step == one->steps || s->head.mark.ended;
    return is_last ? ", before `finish`" : "";
}

static exit_status export_job(const invocation *call, const stored_job *one, uint64_t step,
                              const char *to) {
    arena a = {0};
    const file *folder = FOLDER_AT(one->folder);
    stored_state s;
    error err;
    bool ok = stored_state_open(folder, step, &a, &s, &err);
    if (!ok) {
        explain_absence(one, step, &err);
    }
    ok = ok && state_export(&s, one->name, to, &err);
    if (ok) {
        uint32_t count = s.contents.buffer_count;
        log_info(call->service.log,
                 "job \"%s\": wrote %s buffer%s and state.json to %s, as of step %s%s", one->name,
                 format_count(count).text, plural(count), to, format_count(s.head.mark.step).text,
                 remark_on(one, &s, &a));
    } else {
        error_add_context(&err, "job \"%s\"", one->name);
    }
    stored_state_close(&s);
    arena_free(&a);
    return ok ? EXIT_DONE : command_failure(call, &err);
}

/* Of several jobs, each gets a folder of its own, and --failed means those that have failed. */
exit_status command_export(const invocation *call) {
    const export_options *options = &call->line->export;
    stored_jobs jobs;
    exit_status status = stored_jobs_require(call, &jobs);
    if (status != EXIT_DONE) {
        return status;
    }
    uint64_t step = options->failed           ? STATE_OF_FAILURE
                    : options->step_after > 0 ? options->step_after - 1
                                              : STATE_NEWEST;
    if (jobs.count == 1) {
        return export_job(call, jobs.items, step, options->to);
    }
    bool has_tried = false;
    for (const stored_job *one = jobs.items; one < jobs.items + jobs.count; one++) {
        if (!options->failed || has_failed_state(one)) {
            path_text to = path_format("%s/%s", options->to, one->part);
            status = exit_status_combine(status, export_job(call, one, step, to.text));
            has_tried = true;
        }
    }
    error err;
    error_set(&err, ERROR_INPUT, "no job of %s holds a state at which a `require` failed",
              call->service.path);
    return has_tried ? status : command_failure(call, &err);
}
