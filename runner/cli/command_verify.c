/* `clrunner verify`. */
#include "cli/stored_jobs.h"

#include "base/json.h"
#include "base/units.h"
#include "store/folder.h"

typedef struct {
    const invocation *call;
    exit_status status;
} verifier;

static void describe(const char *name, const verify_report *report, text *out) {
    text_printf(out, "%s: ", name);
    if (report->damaged_files > 0) {
        text_printf(out, "%s file%s damaged", format_count(report->damaged_files).text,
                    report->damaged_files == 1 ? " is" : "s are");
    } else if (report->files == 0) {
        text_add(out, "nothing is stored");
    } else {
        text_printf(out, "sound (%s file%s, %s)", format_count(report->files).text,
                    plural(report->files), format_bytes(report->bytes).text);
    }
    if (report->unrecorded_bytes > 0) {
        text_printf(out, "; %s written since the last checkpoint has no checksum yet",
                    format_bytes(report->unrecorded_bytes).text);
    }
    text_add(out, "\n");
}

static json_t *report_to_json(const char *name, bool checked, const verify_report *report) {
    /* clang-format off */
    return json_pack("{so,sb,so,so,so,so}",
        "name", json_safe_string(name),
        "sound", checked && report->damaged_files == 0,
        "files", json_size(report->files),
        "bytes", json_size(report->bytes),
        "damaged_files", json_size(report->damaged_files),
        "unrecorded_bytes", json_size(report->unrecorded_bytes));
    /* clang-format on */
}

static void verify(verifier *v, const stored_job *one) {
    verify_report report = {0};
    error err;
    arena scratch = {0};
    bool checked = folder_verify(one->folder, stored_job_outputs(one, &scratch),
                                 v->call->service.log, &report, &err);
    if (!checked) {
        error_add_context(&err, "job \"%s\"", one->name);
        v->status = exit_status_combine(v->status, command_failure(v->call, &err));
    } else if (report.damaged_files > 0) {
        v->status = exit_status_combine(v->status, EXIT_BAD_INPUT);
    }
    if (v->call->line->json) {
        console_print_item(v->call->console, report_to_json(one->name, checked, &report));
    } else if (checked) {
        text line = {.arena = &scratch};
        describe(one->name, &report, &line);
        console_print(v->call->console, text_string(&line));
    }
    arena_free(&scratch);
}

exit_status command_verify(const invocation *call) {
    verifier v = {.call = call};
    stored_jobs jobs;
    exit_status status = stored_jobs_find(call, &jobs);
    for (uint32_t i = 0; i < jobs.count; i++) {
        verify(&v, &jobs.items[i]);
    }
    return exit_status_combine(status, v.status);
}
