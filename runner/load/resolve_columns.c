/* An output's `columns`: a table with an expression for each. */
#include "load/output_parts.h"

#include "job/columns.h"
#include "output/output_format.h"

#include <string.h>

static bool check_keys(resolver *r, const fields *f, const output_spec *spec) {
    static const key_id of_buffers[] = {KEY_FIELD, KEY_SLICE, KEY_POINTS, KEY_REDUCE, KEY_OVER};
    for (size_t i = 0; i < COUNT_OF(of_buffers); i++) {
        if (f->at[of_buffers[i]] != NULL) {
            return fail_at(r->err, f->at[of_buffers[i]]->place,
                           "\"%s\" goes with a buffer, and not with \"columns\"; give it an output "
                           "of its own",
                           key_spec_of(of_buffers[i])->name);
        }
    }
    return f->at[KEY_FORMAT] == NULL || spec->format == &csv_format
           || fail_at(r->err, f->at[KEY_FORMAT]->place,
                      "\"columns\" makes a CSV file; leave out \"format\"");
}

static bool check_name(resolver *r, const node *key) {
    size_t length = strlen(key->text);
    if (length == 0 || length > LIMIT_NAME_BYTES) {
        return fail_at(r->err, key->place, "a column's name has from 1 to %d bytes",
                       LIMIT_NAME_BYTES);
    }
    return strcmp(key->text, "step") != 0
           || fail_at(r->err, key->place,
                      "the table begins with a column \"step\" anyway; leave this one out, or "
                      "rename it");
}

bool resolve_columns(resolver *r, const fields *f, job_output *out) {
    const node *map = f->at[KEY_OUTPUT_COLUMNS];
    uint32_t count = node_count(map);
    if (!check_keys(r, f, &out->spec)) {
        return false;
    }
    if (count == 0) {
        return fail_at(r->err, map->place, "\"columns\" needs a column or more");
    }
    const char **names = ARENA_ARRAY(r->arena, const char *, count);
    const expr **written = ARENA_ARRAY(r->arena, const expr *, count);
    for (uint32_t i = 0; i < count; i++) {
        names[i] = node_key(map, i)->text;
        if (!check_name(r, node_key(map, i))) {
            return false;
        }
        number constant = {0};
        if (!output_read_expression(r, node_value(map, i), &written[i])
            || (expr_uses(written[i]) == 0 && !expr_eval(written[i], NULL, &constant, r->err))) {
            return fail_within(r->err, "column \"%s\"", names[i]);
        }
    }
    if (!columns_make(r->job, names, written, count, r->arena, &out->columns, r->err)) {
        return false;
    }
    out->spec.format = &csv_format;
    out->spec.columns = &out->columns->shown;
    out->spec.scalar = SCALAR_DOUBLE;
    out->spec.shape = (shape){1, {count}};
    out->spec.frame_bytes = out->columns->slot_count * SLOT_BYTES;
    return true;
}
