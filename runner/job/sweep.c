#include "job/sweep.h"

#include "base/checked.h"
#include "base/text.h"
#include "job/expr_compile.h"
#include "job/fields.h"
#include "job/settings.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* digits × 10^exponent */
typedef struct {
    __int128_t digits;
    int exponent;
} decimal;

/* A range's numbers stay below this when they are brought to one exponent. */
#define MOST_DIGITS ((__int128_t)1 << 120)

/* A range whose end falls short of a point by less than this share of a step still has it, so that
 * 0 to 2 * pi by pi / 4 does not lose its last point to rounding. */
#define RANGE_SLACK INT64_C(1000000000)

struct sweep_axis {
    uint64_t count;
    const node *list; /* NULL for a range */
    decimal from, step;
    bool is_real;
};

uint32_t sweep_find_param(const job_sweep *s, const char *name) {
    for (uint32_t i = 0; s != NULL && i < s->param_count; i++) {
        if (strcmp(s->params[i], name) == 0) {
            return i;
        }
    }
    return NO_INDEX;
}

static bool read_value(const node *n, number *out, error *err) {
    if (!node_expect(n, NODE_TEXT, "a number", err)) {
        return false;
    }
    written_text text = node_written(n);
    if (expr_compute(&text, out, err)) {
        return true;
    }
    if (strstr(err->message, "unknown name") != NULL) {
        error_append(err, "; a sweep's values are numbers, and params are derived from them");
    }
    return false;
}

/* Ranges ------------------------------------------------------------------------------------- */

/* The shortest decimal that reads back as the number, which is the one that was written. */
static decimal as_decimal(number value) {
    number_text text = number_format(value);
    decimal result = {0};
    bool after_point = false;
    const char *at = text.text + (text.text[0] == '-');
    for (; *at != '\0' && *at != 'e'; at++) {
        if (*at == '.') {
            after_point = true;
        } else {
            result.digits = 10 * result.digits + (*at - '0');
            result.exponent -= after_point;
        }
    }
    result.exponent += *at == 'e' ? (int)strtol(at + 1, NULL, 10) : 0;
    result.digits = text.text[0] == '-' ? -result.digits : result.digits;
    return result;
}

static bool lower_exponent(decimal *d, int exponent) {
    for (; d->exponent > exponent && d->digits != 0; d->exponent--) {
        if (d->digits > MOST_DIGITS || d->digits < -MOST_DIGITS) {
            return false;
        }
        d->digits *= 10;
    }
    d->exponent = exponent;
    return true;
}

static bool share_exponent(decimal three[3]) {
    int lowest = three[2].exponent;
    for (int i = 0; i < 2; i++) {
        lowest = three[i].digits != 0 && three[i].exponent < lowest ? three[i].exponent : lowest;
    }
    return lower_exponent(&three[0], lowest) && lower_exponent(&three[1], lowest)
           && lower_exponent(&three[2], lowest);
}

static number range_value(const sweep_axis *axis, uint64_t index) {
    __int128_t digits = axis->from.digits + axis->step.digits * index;
    if (!axis->is_real) {
        return digits < 0 ? integer_number((int64_t)digits) : unsigned_number((uint64_t)digits);
    }
    const uint64_t half = UINT64_C(10000000000000000000);
    __uint128_t size = (__uint128_t)(digits < 0 ? -digits : digits);
    char text[64];
    snprintf(text, sizeof text, "%s%" PRIu64 "%019" PRIu64 "e%d", digits < 0 ? "-" : "",
             (uint64_t)(size / half), (uint64_t)(size % half), axis->from.exponent);
    return real_number(strtod(text, NULL));
}

static bool count_range(const node *map, decimal to, sweep_axis *axis, error *err) {
    __int128_t direction = axis->step.digits < 0 ? -1 : 1;
    __int128_t span = (to.digits - axis->from.digits) * direction;
    __int128_t step = axis->step.digits * direction;
    if (step == 0 || span < 0) {
        return fail_at(err, map->place, "this range never gets from \"from\" to \"to\"; %s",
                       step == 0 ? "its step is 0" : "change the sign of its step");
    }
    __int128_t steps = (span + (axis->is_real ? step / RANGE_SLACK : 0)) / step;
    axis->count = steps < UINT64_MAX ? (uint64_t)steps + 1 : UINT64_MAX;
    return true;
}

static bool read_range(const node *map, sweep_axis *axis, error *err) {
    fields f;
    if (!fields_read(map, GROUP_RANGE, &f, err)) {
        return false;
    }
    decimal three[3];
    for (int i = 0; i < 3; i++) {
        const node *given = f.at[KEY_RANGE_FROM + i];
        number value = integer_number(1);
        if (given != NULL && !read_value(given, &value, err)) {
            return false;
        }
        if (!isfinite(number_as_real(value))) {
            return fail_at(err, map->place, "a range needs finite numbers");
        }
        axis->is_real = axis->is_real || value.is_real;
        three[i] = as_decimal(value);
    }
    if (!share_exponent(three)) {
        return fail_at(err, map->place, "this range's numbers differ by too many powers of ten");
    }
    axis->from = three[0];
    axis->step = three[2];
    return count_range(map, three[1], axis, err);
}

/* Reading ------------------------------------------------------------------------------------ */

static bool add_param(sweep *s, const char **params, const node *key, error *err) {
    if (sweep_find_param(&s->shown, key->text) != NO_INDEX) {
        return true;
    }
    if (s->shown.param_count == LIMIT_SWEEP_PARAMS) {
        return fail_at(err, key->place, "the sweep has more params than the limit of %d",
                       LIMIT_SWEEP_PARAMS);
    }
    s->keys[s->shown.param_count] = key;
    params[s->shown.param_count++] = key->text;
    return check_value_name(key, err);
}

static bool add_params(sweep *s, const char **params, const node *map, error *err) {
    if (!node_expect(map, NODE_MAP, "a map of params to values", err)) {
        return false;
    }
    for (uint32_t i = 0; i < map->count; i++) {
        if (!add_param(s, params, node_key(map, i), err)) {
            return false;
        }
    }
    return map->count > 0 || fail_at(err, map->place, "a sweep needs a param to sweep");
}

static bool read_axis(const node *values, sweep_axis *axis, error *err) {
    if (values->kind == NODE_MAP) {
        return read_range(values, axis, err);
    }
    axis->list = values;
    axis->count = node_count(values);
    return node_expect(values, NODE_LIST, "a list of values, or {from, to, step}", err);
}

bool sweep_read(const char *name, const node *written, arena *a, sweep **out, error *err) {
    sweep *s = *out = ARENA_NEW(a, sweep);
    const char **params = ARENA_ARRAY(a, const char *, LIMIT_SWEEP_PARAMS);
    *s = (sweep){.shown = {.name = name, .params = params}, .written = written};
    s->point_count = node_item_count(written);
    for (uint32_t i = 0; i < s->point_count; i++) {
        if (!add_params(s, params, node_item(written, i), err)) {
            return false;
        }
    }
    if (written->kind == NODE_MAP) {
        s->axes = ARENA_ARRAY(a, sweep_axis, written->count);
        for (uint32_t i = 0; i < written->count; i++) {
            if (!read_axis(node_value(written, i), &s->axes[i], err)) {
                return false;
            }
            s->point_count = capped_mul(s->point_count, s->axes[i].count);
        }
    }
    return s->point_count > 0
           || fail_at(err, written->place, "the sweep has no points, since a list in it is empty");
}

/* Points ------------------------------------------------------------------------------------- */

static bool value_text(const node *n, arena *a, const char **out, error *err) {
    number value;
    if (!read_value(n, &value, err)) {
        return false;
    }
    *out = arena_string(a, number_format(value).text);
    return true;
}

/* `map` has the params in the order in which the name gives them. */
static bool name_point(const sweep *s, const node *map, arena *a, job_entry *point, error *err) {
    char own[LIMIT_NAME_BYTES + 1];
    size_t used = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        const char *param = node_key(map, i)->text;
        const char *value = point->values[s->axes != NULL ? i : sweep_find_param(&s->shown, param)];
        used += (size_t)snprintf(own + used, sizeof own - used, "%s%s=%s", i > 0 ? "," : "", param,
                                 value);
        if (used >= sizeof own) {
            return fail_at(err, map->place,
                           "a point's name, \"%.60s…\", is longer than the limit of %d bytes; "
                           "shorten the params' names, or derive some from others",
                           own, LIMIT_NAME_BYTES);
        }
    }
    point->name = arena_printf(a, "%s/%s", s->shown.name, own);
    point->sweep = &s->shown;
    return true;
}

const char *sweep_ordered_name(const job_sweep *s, const job_entry *entry, arena *a) {
    text name = {.arena = a};
    text_add(&name, s->name);
    for (uint32_t i = 0, given = 0; i < s->param_count; i++) {
        uint32_t own = sweep_find_param(entry->sweep, s->params[i]);
        if (own != NO_INDEX && entry->values[own] != NULL) {
            text_printf(&name, "%c%s=%s", given++ == 0 ? '/' : ',', s->params[i],
                        entry->values[own]);
        }
    }
    return text_string(&name);
}

/* Each value holds for `run` points in a row, and the whole axis then comes round again. */
static bool spread_axis(const sweep *s, uint32_t param, uint64_t run, const char **values, arena *a,
                        error *err) {
    const sweep_axis *axis = &s->axes[param];
    for (uint64_t index = 0; index < axis->count; index++) {
        const char *text = NULL;
        if (axis->list == NULL) {
            text = arena_string(a, number_format(range_value(axis, index)).text);
        } else if (!value_text(axis->list->items[index], a, &text, err)) {
            return false;
        }
        for (uint64_t first = index * run; first < s->point_count; first += run * axis->count) {
            for (uint64_t point = first; point < first + run; point++) {
                values[point * s->shown.param_count + param] = text;
            }
        }
    }
    return true;
}

static bool read_point(const sweep *s, const node *map, const char **values, arena *a, error *err) {
    for (uint32_t i = 0; i < map->count; i++) {
        uint32_t param = sweep_find_param(&s->shown, node_key(map, i)->text);
        if (!value_text(node_value(map, i), a, &values[param], err)) {
            return false;
        }
    }
    return true;
}

bool sweep_make_points(const sweep *s, arena *a, job_entry *entries, error *err) {
    uint32_t params = s->shown.param_count;
    const char **values = ARENA_ARRAY(a, const char *, s->point_count *params);
    uint64_t run = s->point_count;
    for (uint32_t param = 0; s->axes != NULL && param < params; param++) {
        run /= s->axes[param].count;
        if (!spread_axis(s, param, run, values, a, err)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < s->point_count; i++, values += params) {
        const node *map = node_item(s->written, i);
        entries[i].values = values;
        if ((s->axes == NULL && !read_point(s, map, values, a, err))
            || !name_point(s, map, a, &entries[i], err)) {
            return false;
        }
    }
    return true;
}
