#include "report/status.h"

#include "base/checked.h"
#include "host/host_name.h"
#include "store/file_names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STATUS_FILE_BYTES (256 * KIB)

const char *job_state_name(job_state state) {
    static const char *const names[STATE_COUNT] = {"pending", "running", "stopped",
                                                   "done",    "refused", "failed"};
    return names[state];
}

void status_take_stored(job_status *status, const folder_state *stored) {
    status->step = stored->step;
    if (stored->stage == STORED_STOPPED || stored->extendable) {
        status->checkpoint_step = stored->step;
        status->checkpoint_unix_s = (uint64_t)stored->recorded_at;
    }
}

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
    return (kind == AS_COUNT || count != 0) && count != UINT64_MAX ? json_size(count) : json_null();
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

/* Takes any JSON, or NULL: what is missing or wrong is left unknown. */
static job_status status_from_json(const json_t *object, arena *a) {
    job_status status = {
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

/* No job's name begins with a dot. */
static path_text refusal_path(const char *results_folder, const char *name) {
    return path_format("%s/.refused/%s.json", results_folder,
                       digest_hex(digest_of(name, strlen(name))).text);
}

static bool store(const file *folder, const char *name, const job_status *status, error *err) {
    json_t *object = status_to_json(status);
    json_object_set_new(object, "holds_for", json_string(digest_hex(status->holds_for).text));
    return json_to_file(folder, name, object, JSON_COMPACT,
                        status->state == STATE_FAILED ? FILE_DURABLE : FILE_QUICK, err);
}

bool status_write(const char *results_folder, const folder_lock *lock, const job_status *status,
                  error *err) {
    host_text host = host_name();
    job_status stamped = *status;
    stamped.host = host.text;
    stamped.pid = (uint64_t)getpid();
    stamped.updated_unix_s = (uint64_t)time(NULL);
    path_text refusal = refusal_path(results_folder, status->name);
    bool has_its_name = lock == NULL || !lock_has_moved(lock); /* else it may be another run's */
    if (status->state == STATE_REFUSED) {
        return !has_its_name
               || (file_make_folders(path_parent(refusal.text).text, err)
                   && store(NULL, refusal.text, &stamped, err));
    }
    return lock_check(lock, err) && store(&lock->folder, LAYOUT_STATUS, &stamped, err)
           && (!has_its_name || !file_exists(refusal.text) || file_remove(refusal.text, err));
}

static job_status load(const char *path, const char *name, arena *a) {
    json_t *object = json_from_file(NULL, path, STATUS_FILE_BYTES);
    job_status status = status_from_json(object, a);
    status.name = name;
    const char *hex = json_string_value(json_object_get(object, "holds_for"));
    if (hex != NULL && strlen(hex) == 32) {
        status.holds_for = (digest){.high = strtoull(arena_copy(a, hex, 16), NULL, 16),
                                    .low = strtoull(hex + 16, NULL, 16)};
    }
    json_decref(object);
    return status;
}

job_status status_recorded(const char *results_folder, const char *name, arena *a) {
    return load(path_format("%s/%s/" LAYOUT_STATUS, results_folder, name).text, name, a);
}

/* What stays true of a job once its runner has gone. */
static job_status at_rest(const job_status *recorded, const folder_state *stored, uint64_t steps) {
    job_status status = {
        .name = recorded->name,
        .device = recorded->device,
        .steps = steps,
        .peak_memory_bytes = recorded->peak_memory_bytes,
        .peak_gpu_memory_bytes = recorded->peak_gpu_memory_bytes,
        .budget_bytes = recorded->budget_bytes,
        .replacements = recorded->replacements,
        .updated_unix_s = recorded->updated_unix_s,
    };
    if (stored->stage == STORED_DONE && (stored->ended || stored->step >= steps)) {
        status.state = STATE_DONE;
    } else if (stored->stage != STORED_NOTHING || recorded->state == STATE_STOPPED) {
        status.state = STATE_STOPPED;
        status.reason = recorded->reason;
    }
    status_take_stored(&status, stored);
    return status;
}

static void add_verdict(job_status *status, const job_status *verdict) {
    if (verdict->state == STATE_REFUSED || verdict->state == STATE_FAILED) {
        status->state = verdict->state;
        status->reason = verdict->reason;
        status->holds_for = verdict->holds_for;
    }
}

job_status status_read(const char *results_folder, const char *name, uint64_t steps,
                       const output_list *outputs, arena *a, folder_state *stored) {
    const char *folder = path_join(a, results_folder, name);
    /* The lock first: a runner writes its last status before it lets go. */
    lock_holder holder = lock_test(folder);
    job_status recorded = status_recorded(results_folder, name, a);
    *stored = (folder_state){0};
    if (holder.is_held && recorded.state == STATE_RUNNING) {
        return recorded;
    }
    error err;
    if (!folder_inspect_for(FOLDER_AT(folder), outputs, a, stored, &err)) {
        *stored = (folder_state){0};
        return (job_status){.name = name,
                            .state = STATE_STOPPED,
                            .steps = steps,
                            .reason = arena_string(a, err.message)};
    }
    job_status status = at_rest(&recorded, stored, steps);
    if (status.state != STATE_DONE) {
        job_status refusal = load(refusal_path(results_folder, name).text, name, a);
        add_verdict(&status, &recorded);
        add_verdict(&status, &refusal);
    }
    return status;
}
