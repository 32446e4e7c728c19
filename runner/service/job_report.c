#include "service/job_report.h"

#include "base/json.h"
#include "host/host_name.h"
#include "job/job_json.h"
#include "job/meaning_json.h"
#include "store/file_names.h"
#include "store/form_difference.h"

#include <time.h>

#define REPORT_BYTES (256 * MIB)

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

bool report_write(const prepared *p, const folder_lock *lock, const job_status *status,
                  uint64_t run_ns, error *err) {
    if (!lock_check(lock, err)) {
        return false;
    }
    const file *folder = &lock->folder;
    bool begins = status->state == STATE_RUNNING && p->stored.stage == STORED_NOTHING;
    json_t *earlier =
        begins ? NULL : json_from_file(folder, LAYOUT_REPORT, REPORT_BYTES); /* may be anything */
    json_t *started = json_object_get(earlier, "started");
    json_int_t peak_bytes = json_integer_value(json_object_get(earlier, "peak_memory_bytes"));
    double seconds = json_number_value(json_object_get(earlier, "run_seconds"));
    /* clang-format off */
    json_t *report = json_pack("{so ss so so ss so so so so ss ss so so so so so sf so so so so}",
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
        "identity_parts", identity_to_json(&p->identity));
    /* clang-format on */
    json_decref(earlier);
    return json_to_file(folder, LAYOUT_REPORT, report, JSON_INDENT(2),
                        begins ? FILE_QUICK : FILE_DURABLE, err);
}
