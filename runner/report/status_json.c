#include "report/status_json.h"

#include "base/checked.h"

#include <math.h>
#include <string.h>

typedef enum { AS_TEXT, AS_COUNT, AS_COUNT_IF_KNOWN } member_kind;

static const struct {
    const char *key;
    member_kind kind;
    size_t offset;
} MEMBERS[] = {
    {"step", AS_COUNT, offsetof(job_status, step)},
    {"steps", AS_COUNT, offsetof(job_status, steps)},
    {"activity", AS_TEXT, offsetof(job_status, activity)},
    {"memory_bytes", AS_COUNT_IF_KNOWN, offsetof(job_status, memory_bytes)},
    {"peak_memory_bytes", AS_COUNT_IF_KNOWN, offsetof(job_status, peak_memory_bytes)},
    {"gpu_memory_bytes", AS_COUNT_IF_KNOWN, offsetof(job_status, gpu_memory_bytes)},
    {"peak_gpu_memory_bytes", AS_COUNT_IF_KNOWN, offsetof(job_status, peak_gpu_memory_bytes)},
    {"budget_bytes", AS_COUNT_IF_KNOWN, offsetof(job_status, budget_bytes)},
    {"checkpoint_step", AS_COUNT, offsetof(job_status, checkpoint_step)},
    {"checkpoint_time", AS_COUNT_IF_KNOWN, offsetof(job_status, checkpoint_unix_s)},
    {"replacements", AS_COUNT, offsetof(job_status, replacements)},
    {"device", AS_TEXT, offsetof(job_status, device)},
    {"host", AS_TEXT, offsetof(job_status, host)},
    {"pid", AS_COUNT_IF_KNOWN, offsetof(job_status, pid)},
    {"updated_time", AS_COUNT_IF_KNOWN, offsetof(job_status, updated_unix_s)},
    {"reason", AS_TEXT, offsetof(job_status, reason)},
};

static json_t *member_to_json(member_kind kind, const void *member) {
    if (kind == AS_TEXT) {
        return json_safe_string(*(const char *const *)member);
    }
    uint64_t count = *(const uint64_t *)member;
    return kind == AS_COUNT || (count != 0 && count != UINT64_MAX) ? json_size(count) : json_null();
}

json_t *status_to_json(const job_status *status) {
    json_t *object = json_pack("{so,ss}", "name", json_safe_string(status->name), "state",
                               job_state_name(status->state));
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++) {
        const void *member = (const char *)status + MEMBERS[i].offset;
        json_object_set_new(object, MEMBERS[i].key, member_to_json(MEMBERS[i].kind, member));
    }
    if (status->checkpoint_unix_s == 0 && status->checkpoint_step == 0) {
        json_object_set_new(object, "checkpoint_step", json_null());
    }
    double rate = status->steps_per_second;
    bool has_rate = rate > 0 && isfinite(rate);
    json_object_set_new(object, "steps_per_second", has_rate ? json_real(rate) : json_null());
    json_object_set_new(object, "seconds_left",
                        has_rate ? json_size(divide_up(status->left_ns, SECOND_NS)) : json_null());
    json_object_set_new(object, "may_stop_early",
                        has_rate ? json_boolean(status->may_stop_early) : json_null());
    return object;
}

static const char *text_at(const json_t *object, const char *key, arena *a) {
    const char *string = json_string_value(json_object_get(object, key));
    return string == NULL ? NULL : arena_string(a, string);
}

static uint64_t count_at(const json_t *object, const char *key) {
    json_int_t count = json_integer_value(json_object_get(object, key));
    return count > 0 ? (uint64_t)count : 0;
}

job_status status_from_json(const json_t *object, arena *a) {
    job_status status = {
        .name = text_at(object, "name", a),
        .steps_per_second = json_number_value(json_object_get(object, "steps_per_second")),
        .left_ns = capped_mul(count_at(object, "seconds_left"), SECOND_NS),
        .may_stop_early = json_is_true(json_object_get(object, "may_stop_early")),
    };
    const char *state = text_at(object, "state", a);
    for (job_state known = 0; state != NULL && known < STATE_COUNT; known++) {
        status.state = strcmp(state, job_state_name(known)) == 0 ? known : status.state;
    }
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++) {
        void *member = (char *)&status + MEMBERS[i].offset;
        if (MEMBERS[i].kind == AS_TEXT) {
            *(const char **)member = text_at(object, MEMBERS[i].key, a);
        } else {
            *(uint64_t *)member = count_at(object, MEMBERS[i].key);
        }
    }
    return status;
}
