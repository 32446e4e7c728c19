/* --only and --set: which entries they select, and whether the file knows their names. */
#include "load/entries.h"

#include "expr/expr_compile.h"
#include "expr/expr_lexer.h"

#include <string.h>

static uint64_t breadth(const setting *set) {
    return set->scope != NULL ? set->entries.count : UINT64_MAX;
}

const setting *setting_find(const job_file *jobs, uint32_t entry, const char *name) {
    const setting *found = NULL;
    for (uint32_t i = 0; i < jobs->setting_count; i++) {
        const setting *set = &jobs->settings[i];
        if (entry - set->entries.first < set->entries.count && strcmp(set->name, name) == 0
            && (found == NULL || breadth(set) <= breadth(found))) {
            found = set;
        }
    }
    return found;
}

/* Of a job, a sweep or a point; none if nothing has that name. */
static entry_range entries_named(const job_file *jobs, const char *name) {
    uint32_t whole = name_table_find(&jobs->job_names, name);
    if (whole != NO_INDEX) {
        return (entry_range){jobs->written[whole].first_entry, jobs->written[whole].entry_count};
    }
    uint32_t point = job_file_find(jobs, name);
    return (entry_range){point, point != NO_INDEX};
}

/* Follows a message that says so. */
static bool offer_job(const job_file *jobs, const char *name, error *err) {
    suggestion s = {.word = name};
    name_table_offer(strchr(name, '/') != NULL ? &jobs->entry_names : &jobs->job_names, &s);
    if (!suggestion_append(&s, err)) {
        for (uint32_t i = 0; i < jobs->job_count && i <= 10; i++) {
            error_append(err, "%s%s", i == 0 ? "; it has " : ", ",
                         i < 10 ? jobs->written[i].name : "…");
        }
    }
    return false;
}

/* --only ------------------------------------------------------------------------------------- */

static void select_range(job_file *jobs, entry_range range) {
    for (uint32_t i = range.first; i < range.first + range.count; i++) {
        jobs->entries[i].selected = true;
    }
}

static bool select_name(job_file *jobs, const char *written, error *err) {
    size_t length = strlen(written);
    length -= length > 0 && written[length - 1] == '/'; /* as a shell completes a folder */
    const char *name = arena_copy(&jobs->arena, written, length);
    entry_range named = entries_named(jobs, name);
    if (named.count == 0) {
        error_set(err, ERROR_INPUT, "--only %.500s: %s has no job of that name", name, jobs->path);
        return offer_job(jobs, name, err);
    }
    select_range(jobs, named);
    return true;
}

/* --set -------------------------------------------------------------------------------------- */

static const char *copy_part(const written_text *whole, size_t start, size_t end, arena *a) {
    written_text part = written_part(whole, start, end);
    return arena_copy(a, part.bytes, part.length);
}

/* Reads the option as if its value came after this "=". A param's name has no dot. */
static setting split_setting(job_file *jobs, const written_text *whole, size_t equals) {
    arena *a = &jobs->arena;
    const char *dot = memrchr(whole->bytes, '.', equals);
    size_t name_start = dot != NULL ? (size_t)(dot - whole->bytes) + 1 : 0;
    const char *value = copy_part(whole, min_u64(equals + 1, whole->length), whole->length, a);
    const char *scope = dot != NULL ? arena_copy(a, whole->bytes, name_start - 1) : NULL;
    return (setting){
        scope,
        scope != NULL ? entries_named(jobs, scope) : (entry_range){0, jobs->entry_count},
        copy_part(whole, name_start, equals, a),
        {.place = whole->place, .text = value, .count = (uint32_t)strlen(value), .kind = NODE_TEXT},
    };
}

/* A job's name may hold "=" too, which a value does only in a comparison. */
static bool read_setting(job_file *jobs, const char *option, setting *out, error *err) {
    written_text whole = {
        option, strlen(option), {.file = arena_printf(&jobs->arena, "--set %s", option)}, false};
    *out = split_setting(jobs, &whole, strcspn(option, "="));
    const char *last = strrchr(option, '=');
    if (last != strchr(option, '=')) {
        setting other = split_setting(jobs, &whole, (size_t)(last - option));
        *out = other.entries.count > 0 && is_identifier(other.name) ? other : *out;
    }
    if (out->name[0] == '\0' || out->value.count == 0) {
        return fail_at(err, whole.place,
                       "write NAME=VALUE, as in --set n=2048, or JOB.NAME=VALUE for one job");
    }
    if (out->scope != NULL && out->entries.count == 0) {
        error_set_at(err, whole.place, "%s has no job \"%.400s\"", jobs->path, out->scope);
        return offer_job(jobs, out->scope, err);
    }
    return true;
}

static bool is_for(const job_file *jobs, const setting *set, uint32_t job_index) {
    return set->scope == NULL || jobs->entries[set->entries.first].written == job_index;
}

static bool refuse_setting(const job_file *jobs, const setting *set, error *err) {
    suggestion s = {.word = set->name};
    suggestion_offer(&s, "steps");
    if (set->scope != NULL) {
        error_set_at(err, set->value.place, "job \"%s\" has no param \"%.200s\"", set->scope,
                     set->name);
    } else {
        error_set_at(err, set->value.place, "no job in %s has a param \"%.200s\"", jobs->path,
                     set->name);
    }
    for (uint32_t i = 0; i < jobs->job_count; i++) {
        const node *map = is_for(jobs, set, i) ? jobs->written[i].map : NULL;
        if (node_find(node_find(map, "vars"), set->name) != NULL
            || node_find(node_find(map, "defines"), set->name) != NULL) {
            error_append(err, "; to set a var or a define, give it a param's value");
            return false;
        }
        node_offer_keys(node_find(map, "params"), &s);
        node_offer_keys(node_find(map, "sweep"), &s);
    }
    return fail_suggesting(&s, "", err);
}

/* `words` is NULL unless the param is text. */
static bool has_value(const char *text, const char *words, number wanted) {
    return text != NULL
           && (words != NULL ? strcmp(text, words)
                             : number_compare(number_from_format(text), wanted))
                  == 0;
}

/* Keeps the sweep's points that have the value. */
static bool narrow(job_file *jobs, const job_sweep *s, const setting *set, error *err) {
    uint32_t param = sweep_find_param(s, set->name);
    written_text text = node_written(&set->value);
    const char *words = s->is_text[param] ? set->value.text : NULL;
    number wanted = {0};
    if (words == NULL
        && !expr_compute(&text, &(expr_symbols){.warnings = jobs->warnings}, &wanted, err)) {
        return false;
    }
    const job_entry *dropped = NULL;
    bool kept_any = false;
    for (uint32_t i = s->first_entry; i < s->first_entry + s->entry_count; i++) {
        job_entry *point = &jobs->entries[i];
        if (point->selected && !has_value(point->values[param], words, wanted)) {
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
        if (!is_for(jobs, set, i)) {
            continue;
        }
        if (is_swept && set->scope != NULL && strchr(set->scope, '/') != NULL) {
            return fail_at(err, set->value.place,
                           "\"%s\" is swept, so a point's value of it cannot be set", set->name);
        }
        if (is_swept && setting_find(jobs, written->first_entry, set->name) == set
            && !narrow(jobs, written->sweep, set, err)) {
            return false;
        }
        is_known =
            is_known || is_swept || node_find(node_find(written->map, "params"), set->name) != NULL;
    }
    return is_known || refuse_setting(jobs, set, err);
}

bool selection_apply(job_file *jobs, const job_overrides *overrides, error *err) {
    select_range(jobs, (entry_range){0, overrides->only_count == 0 ? jobs->entry_count : 0});
    bool ok = true;
    for (uint32_t i = 0; ok && i < overrides->only_count; i++) {
        ok = select_name(jobs, overrides->only[i], err);
    }
    jobs->settings = ARENA_ARRAY(&jobs->arena, setting, overrides->set_count);
    jobs->setting_count = overrides->set_count;
    for (uint32_t i = 0; ok && i < jobs->setting_count; i++) {
        ok = read_setting(jobs, overrides->sets[i], &jobs->settings[i], err);
    }
    for (uint32_t i = 0; ok && i < jobs->setting_count; i++) {
        ok = apply_setting(jobs, &jobs->settings[i], err);
    }
    return ok;
}
