#include "service/job_report.h"

#include "admit/kept_source.h"
#include "base/json.h"
#include "host/host_name.h"
#include "job/job_json.h"
#include "job/meaning_json.h"
#include "store/file_names.h"
#include "store/form_difference.h"
#include "store/history/source_folder.h"
#include "store/view/view_file.h"
#include "store/zarr/zarr_files.h"

#include <time.h>

static json_t *time_now(void) {
    char written[32] = "";
    time_t now = time(NULL);
    struct tm parts;
    strftime(written, sizeof written, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    return json_string(written);
}

static json_t *identity_to_json(const identity *id) {
    json_t *parts = json_object();
    for (uint32_t i = 0; i < id->count; i++) {
        json_object_set_new(parts, id->parts[i].name, json_safe_string(id->parts[i].value));
    }
    return parts;
}

static json_t *difference_to_json(const file *folder, const job_status *status) {
    uint64_t step = 0;
    return form_difference_read(folder, &step) ? json_pack(
               "{so}", "unproven_up_to_step", json_size(step == INT64_MAX ? status->step : step))
                                               : json_null();
}

/* False if the disk's budget has no room for it. */
static json_t *view_to_json(const file *folder, bool is_omitted) {
    return is_omitted                              ? json_false()
           : view_file_state(folder) == VIEW_SOUND ? json_string(LAYOUT_VIEW)
                                                   : json_null();
}

/* Their files stay, and only this tells what is in them. */
static json_t *removed_outputs_to_json(const json_t *earlier, const job *j) {
    const json_t *sources[] = {json_object_get(earlier, "removed_outputs"),
                               json_object_get(json_object_get(earlier, "job"), "outputs"),
                               json_object_get(json_object_get(earlier, "meaning"), "outputs")};
    json_t *removed = json_object();
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        json_t *copy = json_deep_copy(sources[i]);
        json_object_update_recursive(removed, copy);
        json_decref(copy);
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        json_object_del(removed, j->outputs[i].spec.name);
    }
    return removed;
}

static view_subject view_of(const job *j, bool is_omitted, arena *a) {
    return is_omitted ? (view_subject){0} : (view_subject){job_output_specs(j, a), j->time};
}

bool report_update_view(const prepared *p, const folder_lock *lock, file_durability durability,
                        error *err) {
    arena a = {0};
    view_subject subject = view_of(p->job, p->plan.omits_view, &a);
    bool ok = lock_check(lock, err) && view_file_update(&lock->folder, &subject, durability, err);
    arena_free(&a);
    return ok;
}

bool report_write(const prepared *p, const folder_lock *lock, const job_status *status,
                  uint64_t run_ns, error *err) {
    if (!lock_check(lock, err)) {
        return false;
    }
    const file *folder = &lock->folder;
    bool begins = status->state == STATE_RUNNING && p->stored.stage == STORED_NOTHING;
    json_t *earlier =
        begins ? NULL
               : json_from_file(folder, LAYOUT_REPORT, LAYOUT_REPORT_BYTES); /* may be anything */
    json_t *started = json_object_get(earlier, "started");
    json_int_t peak_bytes = json_integer_value(json_object_get(earlier, "peak_memory_bytes"));
    double seconds = json_number_value(json_object_get(earlier, "run_seconds"));
    /* clang-format off */
    json_t *report = json_pack("{so ss so so ss so so so so ss ss so so so so so sf so so so so so so}",
        "name", json_safe_string(p->job->name),
        "state", job_state_name(status->state),
        "step", json_size(status->step),
        "steps", json_size(status->steps),
        "version", CLRUNNER_VERSION,
        "host", json_safe_string(host_name().text),
        "device", json_safe_string(p->device.name),
        "platform", json_safe_string(p->device.platform),
        "driver", json_safe_string(p->device.driver),
        "source_hash", digest_hex(p->source->source.meaning).text,
        "identity", digest_hex(p->kept_identity).text,
        "planned_bytes", json_size(p->plan.total_bytes),
        "peak_memory_bytes",
            json_size(max_u64(peak_bytes > 0 ? (uint64_t)peak_bytes : 0, status->peak_memory_bytes)),
        "replacements", json_size(status->replacements),
        "started", json_is_string(started) ? json_incref(started) : time_now(),
        "finished", status->state == STATE_DONE ? time_now() : json_null(),
        "run_seconds", seconds + (double)run_ns / (double)SECOND_NS,
        "form_differed", difference_to_json(folder, status),
        "job", job_to_json(p->job),
        "meaning", job_meaning_to_json(p->job),
        "removed_outputs", removed_outputs_to_json(earlier, p->job),
        "view", view_to_json(folder, p->plan.omits_view),
        "identity_parts", identity_to_json(&p->identity));
    /* clang-format on */
    json_decref(earlier);
    return json_to_file(folder, LAYOUT_REPORT, report, JSON_INDENT(2),
                        begins ? FILE_QUICK : FILE_DURABLE, err);
}

static bool relabel(const prepared *p, const folder_lock *lock, const view_subject *subject,
                    json_t *report, json_t *meaning, error *err) {
    const file *folder = &lock->folder;
    bool is_new = !json_equal(json_object_get(report, "meaning"), meaning);
    if (!view_file_update(folder, subject, FILE_DURABLE, err)
        || (is_new && source_folder_exists(folder) && !kept_source_write(p, lock, err))) {
        return false;
    }
    return json_object_set_new(report, "removed_outputs", removed_outputs_to_json(report, p->job))
               != 0
           || json_object_set(report, "meaning", meaning) != 0
           || json_object_set_new(
                  report, "view",
                  view_to_json(folder, json_is_false(json_object_get(report, "view"))))
                  != 0
           || json_to_file(folder, LAYOUT_REPORT, json_incref(report), JSON_INDENT(2), FILE_DURABLE,
                           err);
}

/* What is left to say of a finished job whose report was lost. */
static json_t *short_report(const prepared *p) {
    return json_pack("{so ss so so}", "name", json_safe_string(p->job->name), "state",
                     job_state_name(STATE_DONE), "step", json_size(p->stored.step), "job",
                     job_to_json(p->job));
}

void report_mend(const prepared *p) {
    const file *folder = FOLDER_AT(p->folder);
    arena a = {0};
    json_t *report = json_from_file(folder, LAYOUT_REPORT, LAYOUT_REPORT_BYTES);
    if (report == NULL && !file_exists_in(folder, LAYOUT_REPORT)) {
        report = short_report(p);
    }
    json_t *meaning = job_meaning_to_json(p->job);
    view_subject subject = view_of(p->job, json_is_false(json_object_get(report, "view")), &a);
    output_list outputs = job_output_specs(p->job, &a);
    bool is_current =
        (!json_is_object(report) || json_equal(json_object_get(report, "meaning"), meaning))
        && view_file_is_current(folder, &subject)
        && zarr_is_labelled(folder, outputs, p->stored.progress);
    folder_lock lock = {0};
    folder_state now;
    error err;
    bool ok = !p->identified || is_current
              || (lock_take(p->folder, &lock, &(lock_holder){0}, &err)
                  && folder_inspect_in(&lock.folder, &a, &now, &err)
                  && (!digest_equal(now.identity, p->stored.identity) || now.step != p->stored.step
                      || now.stage != STORED_DONE
                      || (zarr_relabel(&lock.folder, outputs, now.progress, &err)
                          && relabel(p, &lock, &subject, report, meaning, &err))));
    if (!ok) {
        log_detail(p->supervisor->log, "%s: %s", p->subject, err.message);
    }
    lock_release(&lock);
    json_decref(meaning);
    json_decref(report);
    arena_free(&a);
}
