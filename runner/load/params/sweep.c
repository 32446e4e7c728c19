#include "load/params/sweep.h"

#include "base/checked.h"
#include "base/text.h"
#include "load/fields.h"
#include "load/params/number_range.h"
#include "load/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_TEXT_BYTES = 60, ESCAPE_BYTES = sizeof "%2F" - 1 };

typedef struct {
    char text[MOST_TEXT_BYTES + 1];
} name_part;

struct sweep_axis {
    uint64_t count;
    const node *list; /* NULL for a range */
    number_range range;
};

uint32_t sweep_find_param(const job_sweep *s, const char *name) {
    for (uint32_t i = 0; s != NULL && i < s->param_count; i++) {
        if (strcmp(s->params[i], name) == 0) {
            return i;
        }
    }
    return NO_INDEX;
}

static bool read_value(const job_sweep *s, const node *n, number *out, error *err) {
    if (!node_expect(n, NODE_TEXT, "a number", err)) {
        return false;
    }
    written_text written = node_written(n);
    expr_symbols none = {.on_names =
                             "; a sweep's values are numbers, and params are derived from them",
                         .warnings = s->warnings};
    return expr_compute(&written, &none, out, err);
}

/* Reading ------------------------------------------------------------------------------------ */

/* A param is text if `params` says so or, where that lacks it, if its first value does. */
static bool add_param(job_sweep *s, const node *key, const node *values, error *err) {
    if (sweep_find_param(s, key->text) != NO_INDEX) {
        return true;
    }
    if (s->param_count == LIMIT_SWEEP_PARAMS) {
        return fail_at(err, key->place, "the sweep has more params than the limit of %d",
                       LIMIT_SWEEP_PARAMS);
    }
    const node *first = node_find(s->written_params, key->text);
    first = first != NULL || node_item_count(values) == 0 ? first : node_item(values, 0);
    s->is_text[s->param_count] = node_find(first, "text") != NULL;
    s->keys[s->param_count] = key;
    s->params[s->param_count++] = key->text;
    return check_value_name(key, err);
}

static bool add_params(job_sweep *s, const node *map, error *err) {
    if (!node_expect(map, NODE_MAP, "a map of params to values", err)) {
        return false;
    }
    for (uint32_t i = 0; i < map->count; i++) {
        if (!add_param(s, node_key(map, i), node_value(map, i), err)) {
            return false;
        }
    }
    return map->count > 0 || fail_at(err, map->place, "a sweep needs a param to sweep");
}

static bool read_range(const job_sweep *s, const node *map, sweep_axis *axis, error *err) {
    fields f;
    number from, to;
    number step = integer_number(1);
    if (!fields_read(map, GROUP_RANGE, &f, err) || !read_value(s, f.at[KEY_RANGE_FROM], &from, err)
        || !read_value(s, f.at[KEY_RANGE_TO], &to, err)
        || (f.at[KEY_RANGE_STEP] != NULL && !read_value(s, f.at[KEY_RANGE_STEP], &step, err))) {
        return false;
    }
    return number_range_make(from, to, step, &axis->range, &axis->count, err)
           || fail_near(err, map->place);
}

static bool read_axis(const job_sweep *s, const node *values, sweep_axis *axis, error *err) {
    if (values->kind == NODE_MAP) {
        return read_range(s, values, axis, err);
    }
    axis->list = values;
    axis->count = node_count(values);
    return node_expect(values, NODE_LIST, "a list of values, or {from, to, step}", err);
}

bool sweep_read(job_sweep *s, arena *a, error *err) {
    const node *written = s->written;
    s->entry_count = node_item_count(written);
    for (uint32_t i = 0; i < s->entry_count; i++) {
        if (!add_params(s, node_item(written, i), err)) {
            return false;
        }
    }
    if (written->kind == NODE_MAP) {
        s->axes = ARENA_ARRAY(a, sweep_axis, written->count);
        for (uint32_t i = 0; i < written->count; i++) {
            if (!read_axis(s, node_value(written, i), &s->axes[i], err)) {
                return false;
            }
            s->entry_count =
                (uint32_t)min_u64(capped_mul(s->entry_count, s->axes[i].count), UINT32_MAX);
        }
    }
    return s->entry_count > 0
           || fail_at(err, written->place, "the sweep has no points, since a list in it is empty");
}

/* Points ------------------------------------------------------------------------------------- */

static bool read_text(const node *n, const char **out, error *err) {
    fields f = {.at[KEY_PARAM_TEXT] = n};
    if ((n->kind == NODE_MAP && !fields_read(n, GROUP_PARAM, &f, err))
        || !node_expect(f.at[KEY_PARAM_TEXT], NODE_TEXT, "text", err)) {
        return false;
    }
    *out = node_unaltered(f.at[KEY_PARAM_TEXT]);
    return strlen(*out) < LIMIT_PATH_BYTES
           || fail_at(err, n->place, "the text is longer than a path's limit of %d bytes",
                      LIMIT_PATH_BYTES - 1);
}

static bool is_plain(char c) {
    return (unsigned char)c >= 0x80 || isalnum((unsigned char)c) || strchr("._+-", c) != NULL;
}

/* A value as part of a folder's name. Text has "%2F" for a slash, and likewise for all that a path,
 * a shell or the name itself could misread. Long text gives way to its hash and its end. */
static name_part part_of_name(const job_sweep *s, uint32_t param, const char *value) {
    name_part part = {""};
    if (!s->is_text[param]) {
        stpcpy(part.text, value);
        return part;
    }
    size_t needed_bytes = 0, used = 0;
    for (const char *at = value; *at != '\0'; at++) {
        needed_bytes += is_plain(*at) ? 1 : ESCAPE_BYTES;
    }
    if (needed_bytes > MOST_TEXT_BYTES) {
        used = (size_t)snprintf(part.text, sizeof part.text, "~%.12s~",
                                digest_hex(digest_of(value, strlen(value))).text);
        for (; used + needed_bytes > MOST_TEXT_BYTES || (*value & 0xC0) == 0x80; value++) {
            needed_bytes -= is_plain(*value) ? 1 : ESCAPE_BYTES;
        }
    }
    for (; *value != '\0'; value++) {
        used += (size_t)snprintf(part.text + used, sizeof part.text - used,
                                 is_plain(*value) ? "%c" : "%%%02X", *value);
    }
    return part;
}

static bool value_text(const job_sweep *s, uint32_t param, const node *n, arena *a,
                       const char **out, error *err) {
    if (s->is_text[param]) {
        return read_text(n, out, err);
    }
    number value;
    if (!read_value(s, n, &value, err)) {
        error_append(err, "\n  To sweep paths, declare the param as text: params: {%s: {text: …}}",
                     s->params[param]);
        return false;
    }
    *out = arena_string(a, number_format(value).text);
    return true;
}

/* `map` has the params in the order in which the name gives them. */
static bool name_point(const job_sweep *s, const node *map, arena *a, job_entry *point,
                       error *err) {
    char own[LIMIT_NAME_BYTES + 1];
    size_t used = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        const char *param = node_key(map, i)->text;
        uint32_t index = s->axes != NULL ? i : sweep_find_param(s, param);
        used += (size_t)snprintf(own + used, sizeof own - used, "%s%s=%s", i > 0 ? "," : "", param,
                                 part_of_name(s, index, point->values[index]).text);
        if (used >= sizeof own) {
            return fail_at(err, map->place,
                           "a point's name, \"%.60s…\", is longer than the limit of %d bytes; "
                           "shorten the params' names, or derive some from others",
                           own, LIMIT_NAME_BYTES);
        }
    }
    point->name = arena_printf(a, "%s/%s", s->name, own);
    point->sweep = s;
    return true;
}

const char *sweep_ordered_name(const job_sweep *s, const job_entry *entry, arena *a) {
    text name = {.arena = a};
    text_add(&name, s->name);
    for (uint32_t i = 0, given = 0; i < s->param_count; i++) {
        uint32_t own = sweep_find_param(entry->sweep, s->params[i]);
        if (own != NO_INDEX && entry->values[own] != NULL) {
            text_printf(&name, "%c%s=%s", given++ == 0 ? '/' : ',', s->params[i],
                        part_of_name(entry->sweep, own, entry->values[own]).text);
        }
    }
    return text_string(&name);
}

/* Each value holds for `run` points in a row, and the whole axis then comes round again. */
static bool spread_axis(const job_sweep *s, uint32_t param, uint64_t run, const char **values,
                        arena *a, error *err) {
    const sweep_axis *axis = &s->axes[param];
    for (uint64_t index = 0; index < axis->count; index++) {
        const char *value = NULL;
        if (axis->list == NULL) {
            value = arena_string(a, number_format(number_range_at(&axis->range, index)).text);
        } else if (!value_text(s, param, axis->list->items[index], a, &value, err)) {
            return false;
        }
        for (uint64_t first = index * run; first < s->entry_count; first += run * axis->count) {
            for (uint64_t point = first; point < first + run; point++) {
                values[point * s->param_count + param] = value;
            }
        }
    }
    return true;
}

static bool read_point(const job_sweep *s, const node *map, const char **values, arena *a,
                       error *err) {
    for (uint32_t i = 0; i < map->count; i++) {
        uint32_t param = sweep_find_param(s, node_key(map, i)->text);
        if (!value_text(s, param, node_value(map, i), a, &values[param], err)) {
            return false;
        }
    }
    return true;
}

bool sweep_make_points(const job_sweep *s, arena *a, job_entry *entries, error *err) {
    uint32_t params = s->param_count;
    const char **values = ARENA_ARRAY(a, const char *, (uint64_t)s->entry_count *params);
    uint64_t run = s->entry_count;
    for (uint32_t param = 0; s->axes != NULL && param < params; param++) {
        run /= s->axes[param].count;
        if (!spread_axis(s, param, run, values, a, err)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < s->entry_count; i++, values += params) {
        const node *map = node_item(s->written, i);
        entries[i].values = values;
        if ((s->axes == NULL && !read_point(s, map, values, a, err))
            || !name_point(s, map, a, &entries[i], err)) {
            return false;
        }
    }
    return true;
}
