/* `dims`, `spacing`, `origin`, `units` and `complex` of buffers, and what outputs keep of them. */
#include "load/resolver.h"

#include "load/settings.h"
#include "output/output_format.h"

#include <math.h>
#include <string.h>

/* Buffers ------------------------------------------------------------------------------------ */

static bool refuse_count(resolver *r, const node *list, const char *key, const job_buffer *b) {
    return fail_at(
        r->err, list->place, "\"%s\" has %" PRIu32 " item%s, and a %s has %" PRIu32 " ax%ss", key,
        node_item_count(list), plural(node_item_count(list)), array_name(b->type, &b->shape).text,
        b->shape.rank, b->shape.rank == 1 ? "i" : "e");
}

static uint32_t find_axis(const axis_meaning *axes, uint32_t count, const char *name) {
    for (uint32_t axis = 0; axis < count; axis++) {
        if (strcmp(axes[axis].name, name) == 0) {
            return axis;
        }
    }
    return NO_INDEX;
}

static bool read_dims(resolver *r, const node *list, const job_buffer *b, axis_meaning *axes) {
    uint32_t count = node_item_count(list);
    if (list != NULL && count != b->shape.rank && count != b->shape.rank + (b->type.lanes > 1)) {
        return refuse_count(r, list, "dims", b);
    }
    for (uint32_t axis = 0; axis < count; axis++) {
        const node *name = node_item(list, axis);
        if (!node_expect(name, NODE_TEXT, "an axis's name", r->err)) {
            return false;
        }
        if (name->count == 0 || name->count > LIMIT_NAME_BYTES || strcmp(name->text, "step") == 0
            || find_axis(axes, axis, name->text) != NO_INDEX) {
            return fail_at(r->err, name->place,
                           "each axis needs a short name of its own, and \"step\" is the frames'");
        }
        axes[axis].name = name->text;
    }
    return true;
}

/* One number stands for every axis. */
static bool read_lengths(resolver *r, const fields *f, key_id key, const job_buffer *b,
                         axis_meaning *axes) {
    const node *list = f->at[key];
    if (list != NULL && list->kind == NODE_LIST && list->count != b->shape.rank) {
        return refuse_count(r, list, key_spec_of(key)->name, b);
    }
    for (uint32_t axis = 0; list != NULL && axis < b->shape.rank; axis++) {
        number given;
        if (!read_number(r, node_item(list, axis), &given)) {
            return false;
        }
        double value = number_as_real(given);
        if (!(fabs(value) < 1e150) || (key == KEY_SPACING && value == 0)) {
            return fail_at(r->err, node_item(list, axis)->place, "%s cannot be %s",
                           key == KEY_SPACING ? "a spacing" : "an origin",
                           number_format(given).text);
        }
        *(key == KEY_SPACING ? &axes[axis].spacing : &axes[axis].origin) = value;
        axes[axis].has_coordinates = true;
    }
    return true;
}

static bool read_units(resolver *r, const node *units, job_buffer *b, axis_meaning *axes) {
    b->meaning.units = units != NULL && units->kind == NODE_TEXT ? units->text : NULL;
    for (uint32_t i = 0; i < node_count(units); i++) {
        const node *key = node_key(units, i), *value = node_value(units, i);
        uint32_t axis = find_axis(axes, b->shape.rank, key->text);
        if (axis == NO_INDEX && strcmp(key->text, b->name) != 0) {
            return fail_at(r->err, key->place,
                           "\"%.200s\" is neither this buffer nor one of its dims", key->text);
        }
        if (!node_expect(value, NODE_TEXT, "a unit, such as m/s", r->err)) {
            return false;
        }
        *(axis != NO_INDEX ? &axes[axis].units : &b->meaning.units) = value->text;
    }
    return true;
}

static bool read_complex(resolver *r, const node *flag, job_buffer *b) {
    bool is_pair =
        b->type.lanes == 2 && scalar_is_real(b->type.scalar) && b->type.scalar != SCALAR_HALF;
    return read_flag(flag, &b->is_complex, r->err)
           && (!b->is_complex || is_pair
               || fail_at(r->err, flag->place, "a complex buffer is float2 or double2, not %s",
                          element_name(b->type).text));
}

static bool describe_buffer(resolver *r, const node *map, job_buffer *b) {
    axis_meaning *axes = ARENA_ARRAY(r->arena, axis_meaning, b->shape.rank + 1);
    for (uint32_t axis = 0; axis <= b->shape.rank; axis++) {
        bool is_lanes = axis == b->shape.rank;
        axes[axis] =
            (axis_meaning){is_lanes ? arena_printf(r->arena, "%s_lane", b->name)
                                    : arena_printf(r->arena, "%s_i%" PRIu32, b->name, axis),
                           .is_lanes = is_lanes, .spacing = 1};
    }
    b->meaning.axes = axes;
    fields f;
    return fields_read(map, GROUP_BUFFER, &f, r->err) && read_dims(r, f.at[KEY_DIMS], b, axes)
           && read_lengths(r, &f, KEY_SPACING, b, axes) && read_lengths(r, &f, KEY_ORIGIN, b, axes)
           && read_units(r, f.at[KEY_UNITS], b, axes) && read_complex(r, f.at[KEY_COMPLEX], b);
}

bool resolve_meaning(resolver *r, uint32_t buffer) {
    uint32_t reader = r->reader;
    r->reader = READER_NONE;
    bool ok =
        describe_buffer(r, node_value(r->written.at[KEY_BUFFERS], buffer), &r->buffers[buffer]);
    r->reader = reader;
    return ok || fail_within(r->err, "buffer \"%s\"", r->buffers[buffer].name);
}

/* Outputs ------------------------------------------------------------------------------------ */

/* Fields differ in their lengths, so each names its own axes. */
static axis_meaning field_axis(resolver *r, const job_buffer *b, const struct_field *field,
                               int64_t axis) {
    bool is_lanes = field->length == 0 || axis > b->shape.rank;
    return (axis_meaning){
        arena_printf(r->arena, "%s_%s_%s", b->name, field->name, is_lanes ? "lane" : "item"),
        .is_lanes = is_lanes, .spacing = 1};
}

void describe_frame(resolver *r, job_output *out) {
    const job_buffer *b = &r->buffers[out->buffer];
    const view *kept = &out->how.kept;
    uint32_t rank = kept->shape.rank;
    axis_meaning *axes = ARENA_ARRAY(r->arena, axis_meaning, rank);
    for (uint32_t axis = 0; axis < rank; axis++) {
        axis_source from = kept->source[axis];
        bool is_within = out->field != NULL && from.axis >= b->shape.rank;
        axes[axis] =
            is_within ? field_axis(r, b, out->field, from.axis) : b->meaning.axes[from.axis];
        axes[axis].origin += (double)from.first * axes[axis].spacing;
        axes[axis].spacing *= (double)from.step;
    }
    if (out->how.points != NULL) {
        axes[0] = (axis_meaning){arena_printf(r->arena, "%s_point", out->spec.name), .spacing = 1};
    }
    reduce_op op = out->how.op;
    out->spec.meaning = (array_meaning){axes, reduce_op_finds(op) ? NULL : b->meaning.units};
    out->spec.is_complex = b->is_complex && rank > 0 && axes[rank - 1].is_lanes
                           && kept->shape.extent[rank - 1] == 2 && axes[rank - 1].spacing == 1
                           && (op == REDUCE_NONE || op == REDUCE_SUM || op == REDUCE_MEAN)
                           && output_has(&out->spec, FORMAT_HAS_COMPLEX);
}
