#include "service/job_report.h"

#include "base/json.h"
#include "host/host_name.h"
#include "job/job_json.h"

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

static void add_making(json_t *report, const prepared *p) {
    json_object_set_new(report, "version", json_string(CLRUNNER_VERSION));
    json_object_set_new(report, "host", json_safe_string(host_name().text));
    json_object_set_new(report, "device", json_safe_string(p->device.name));
    json_object_set_new(report, "platform", json_safe_string(p->device.platform));
    json_object_set_new(report, "driver", json_safe_string(p->device.driver));
    json_object_set_new(report, "source_hash",
                        json_string(digest_hex(p->source->source.meaning).text));
    json_object_set_new(report, "identity",
                        json_string(digest_hex(identity_digest(&p->identity)).text));
    json_object_set_new(report, "planned_bytes", json_size(p->plan.total_bytes));
}

/* `earlier` may be NULL, or anything that was found in the file. */
static void add_totals(json_t *report, json_t *earlier, const job_status *status, uint64_t run_ns) {
    json_t *started = json_object_get(earlier, "started");
    json_int_t peak_bytes = json_integer_value(json_object_get(earlier, "peak_memory_bytes"));
    double seconds = json_number_value(json_object_get(earlier, "run_seconds"));
    json_object_set_new(
        report, "peak_memory_bytes",
        json_size(max_u64(peak_bytes > 0 ? (uint64_t)peak_bytes : 0, status->peak_memory_bytes)));
    json_object_set_new(report, "replacements", json_size(status->replacements));
    json_object_set_new(report, "started",
                        json_is_string(started) ? json_incref(started) : time_now());
    json_object_set_new(report, "finished", status->state == STATE_DONE ? time_now() : json_null());
    json_object_set_new(report, "run_seconds",
                        json_real(seconds + (double)run_ns / (double)SECOND_NS));
}

bool report_write(const prepared *p, const job_status *status, uint64_t run_ns, error *err) {
    path_text path = folder_report_path(p->folder);
    bool begins = status->state == STATE_RUNNING && p->stored.stage == STORED_NOTHING;
    json_t *earlier = begins ? NULL : json_from_file(path.text, REPORT_BYTES);
    json_t *report = json_object();
    json_object_set_new(report, "name", json_safe_string(p->job->name));
    json_object_set_new(report, "state", json_string(job_state_name(status->state)));
    json_object_set_new(report, "step", json_size(status->step));
    json_object_set_new(report, "steps", json_size(status->steps));
    add_making(report, p);
    add_totals(report, earlier, status, run_ns);
    json_object_set_new(report, "job", job_to_json(p->job));
    json_object_set_new(report, "identity_parts", identity_to_json(&p->identity));
    json_decref(earlier);
    return json_to_file(path.text, report, JSON_INDENT(2), begins ? FILE_QUICK : FILE_DURABLE, err);
}
