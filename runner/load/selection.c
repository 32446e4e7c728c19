/* --only and --set: which entries they select, and whether the file knows their names. */
#include "load/entries.h"

#include "expr/expr_compile.h"

#include <string.h>

const setting *setting_find(const job_file *jobs, const char *name) {
    for (uint32_t i = jobs->setting_count; i-- > 0;) {
        if (strcmp(jobs->settings[i].name, name) == 0) {
            return &jobs->settings[i];
        }
    }
    return NULL;
}

/* --only ------------------------------------------------------------------------------------- */

static void select_range(job_file *jobs, uint32_t first, uint32_t count) {
    for (uint32_t i = first; i < first + count; i++) {
        jobs->entries[i].selected = true;
    }
}

static bool refuse_only(const job_file *jobs, const char *name, error *err) {
    suggestion s = {.word = name};
    name_table_offer(strchr(name, '/') != NULL ? &jobs->entry_names : &jobs->job_names, &s);
    error_set(err, ERROR_INPUT, "--only %.500s: %s has no job of that name", name, jobs->path);
    if (!suggestion_append(&s, err)) {
        for (uint32_t i = 0; i < jobs->job_count && i <= 10; i++) {
            error_append(err, "%s%s", i == 0 ? "; it has " : ", ",
                         i < 10 ? jobs->written[i].name : "…");
        }
    }
    return false;
}

static bool select_name(job_file *jobs, const char *written, error *err) {
    size_t length = strlen(written);
    length -= length > 0 && written[length - 1] == '/'; /* as a shell completes a folder */
    const char *name = arena_copy(&jobs->arena, written, length);
    uint32_t whole = name_table_find(&jobs->job_names, name);
    uint32_t point = job_file_find(jobs, name);
    if (whole != NO_INDEX) {
        select_range(jobs, jobs->written[whole].first_entry, jobs->written[whole].entry_count);
    } else if (point != NO_INDEX) {
        select_range(jobs, point, 1);
    }
    return whole != NO_INDEX || point != NO_INDEX || refuse_only(jobs, name, err);
}

/* --set -------------------------------------------------------------------------------------- */

static bool read_setting(const char *option, arena *a, setting *out, error *err) {
    written_text whole = {
        option, strlen(option), {.file = arena_printf(a, "--set %s", option)}, false};
    size_t equals = strcspn(option, "=");
    written_text name = written_part(&whole, 0, equals);
    written_text value = written_part(&whole, min_u64(equals + 1, whole.length), whole.length);
    if (name.length == 0 || value.length == 0) {
        return fail_at(err, whole.place, "write NAME=VALUE, as in --set n=2048");
    }
    out->name = arena_copy(a, name.bytes, name.length);
    out->value = (node){.place = whole.place,
                        .text = arena_copy(a, value.bytes, value.length),
                        .count = (uint32_t)value.length,
                        .kind = NODE_TEXT};
    return true;
}

bool setting_is_steps(const char *written) {
    size_t length = strcspn(written, " =");
    return length == strlen("steps") && strncmp(written, "steps", length) == 0;
}

static bool refuse_setting(const job_file *jobs, const setting *set, error *err) {
    suggestion s = {.word = set->name};
    suggestion_offer(&s, "steps");
    error_set_at(err, set->value.place, "no job in %s has a param \"%.200s\"", jobs->path,
                 set->name);
    for (uint32_t i = 0; i < jobs->job_count; i++) {
        const written_job *written = &jobs->written[i];
        if (node_find(node_find(written->map, "vars"), set->name) != NULL
            || node_find(node_find(written->map, "defines"), set->name) != NULL) {
            error_append(err, "; to set a var or a define, give it a param's value");
            return false;
        }
        node_offer_keys(node_find(written->map, "params"), &s);
        node_offer_keys(node_find(written->map, "sweep"), &s);
    }
    return fail_suggesting(&s, "", err);
}

static bool has_value(const char *text, number wanted) {
    return text != NULL && number_compare(number_from_format(text), wanted) == 0;
}

/* Keeps the sweep's points that have the value. */
static bool narrow(job_file *jobs, const job_sweep *s, const setting *set, error *err) {
    uint32_t param = sweep_find_param(s, set->name);
    written_text text = node_written(&set->value);
    number wanted;
    if (!expr_compute(&text, &(expr_symbols){.warnings = jobs->warnings}, &wanted, err)) {
        return false;
    }
    const job_entry *dropped = NULL;
    bool kept_any = false;
    for (uint32_t i = s->first_entry; i < s->first_entry + s->entry_count; i++) {
        job_entry *point = &jobs->entries[i];
        if (point->selected && !has_value(point->values[param], wanted)) {
            point->selected = false;
            dropped = dropped != NULL ? dropped : point;
        }
        kept_any = kept_any || point->selected;
    }
    return kept_any || dropped == NULL
           || fail_at(
               err, set->value.place,
               "\"%s\" is swept, so this chooses among the points of \"%s\", such as \"%s\", "
               "and none has that value; add it to the sweep",
               set->name, s->name, dropped->name);
}

static bool apply_setting(job_file *jobs, const setting *set, error *err) {
    bool is_known = strcmp(set->name, "steps") == 0;
    for (uint32_t i = 0; i < jobs->job_count; i++) {
        const written_job *written = &jobs->written[i];
        bool is_swept = sweep_find_param(written->sweep, set->name) != NO_INDEX;
        if (is_swept && !narrow(jobs, written->sweep, set, err)) {
            return false;
        }
        is_known =
            is_known || is_swept || node_find(node_find(written->map, "params"), set->name) != NULL;
    }
    return is_known || refuse_setting(jobs, set, err);
}

bool selection_apply(job_file *jobs, const job_overrides *overrides, error *err) {
    select_range(jobs, 0, overrides->only_count == 0 ? jobs->entry_count : 0);
    bool ok = true;
    for (uint32_t i = 0; ok && i < overrides->only_count; i++) {
        ok = select_name(jobs, overrides->only[i], err);
    }
    jobs->settings = ARENA_ARRAY(&jobs->arena, setting, overrides->set_count);
    jobs->setting_count = overrides->set_count;
    for (uint32_t i = 0; ok && i < jobs->setting_count; i++) {
        ok = read_setting(overrides->sets[i], &jobs->arena, &jobs->settings[i], err);
    }
    for (uint32_t i = 0; ok && i < jobs->setting_count; i++) {
        const setting *set = &jobs->settings[i];
        ok = setting_find(jobs, set->name) != set || apply_setting(jobs, set, err);
    }
    return ok;
}
