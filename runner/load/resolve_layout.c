/* A buffer's type and shape: as written, or as its file or its values have them. */
#include "load/resolver.h"

#include "base/checked.h"
#include "load/settings.h"
#include "model/type_name.h"

static bool read_shape(resolver *r, const node *written, shape *out) {
    out->rank = node_item_count(written);
    for (uint32_t axis = 0; axis < out->rank; axis++) {
        if (!read_count(r, node_item(written, axis), 0, &out->extent[axis])) {
            return false;
        }
    }
    return true;
}

/* The last axis of what was found is a vector's lanes. */
static bool take_shape(resolver *r, shape found, source_place place, job_buffer *b) {
    if (b->type.lanes > 1) {
        if (found.rank == 0 || found.extent[found.rank - 1] != b->type.lanes) {
            return fail_at(r->err, place,
                           "this has the shape of a %s, and for a %s its last axis must be %" PRIu32
                           "; change \"type\", or give \"shape\"",
                           array_name((element_type){b->type.scalar, .lanes = 1}, &found).text,
                           element_name(b->type).text, b->type.lanes);
        }
        found.extent[--found.rank] = 0;
    }
    b->shape = found;
    return found.rank <= LIMIT_AXES
           || fail_at(r->err, place, "this has more axes than the limit of %d", LIMIT_AXES);
}

/* A file's last axis of 3 or 4 is an image's colours, unless `type` or `shape` says otherwise. */
static bool has_colours(const fields *f, element_type type, const shape *found) {
    bool is_image = f->at[KEY_IMAGE] != NULL;
    if (is_image) {
        word_as_flag(f->at[KEY_IMAGE]->text, &is_image);
    }
    return is_image && type.fields == NULL && found->rank >= 3
           && (found->extent[found->rank - 1] == 3 || found->extent[found->rank - 1] == 4);
}

static bool layout_from_file(resolver *r, const fields *f, job_buffer *b) {
    if (!resolve_input(r, f->at[KEY_FILE], &b->input)) {
        return false;
    }
    if (f->at[KEY_TYPE] != NULL && f->at[KEY_SHAPE] != NULL) {
        return true;
    }
    element_type type = b->type;
    shape found;
    if (!describe_input(r, &b->input, &type, &found)) {
        return false;
    }
    if (f->at[KEY_TYPE] == NULL) {
        b->type = type;
        if (has_colours(f, type, &found)) {
            b->type.lanes = (uint32_t)found.extent[found.rank - 1];
        }
        /* A shape that has the lanes' axis too asks for scalars. */
        if (f->at[KEY_SHAPE] != NULL && shape_equal(&b->shape, &found)) {
            b->type.lanes = 1;
        }
    }
    return f->at[KEY_SHAPE] != NULL || take_shape(r, found, b->input.place, b);
}

/* Nested lists give the axes. One flat list gives a vector one value for all its lanes. */
static bool layout_from_values(resolver *r, const node *values, job_buffer *b) {
    shape found = {1, {values->count}};
    const node *list = values;
    while (list->count > 0 && list->items[0]->kind == NODE_LIST && found.rank < SHAPE_MAX_AXES) {
        list = list->items[0];
        found.extent[found.rank++] = list->count;
    }
    if (found.rank == 1 && b->type.lanes > 1) {
        return fail_at(r->err, values->place,
                       "a flat list does not tell how many vectors it holds; give \"shape\", or a "
                       "list for each vector");
    }
    return take_shape(r, found, values->place, b);
}

/* An axis of 0 must not hide that the others overflow, since strides are made of them. */
static bool measure(resolver *r, source_place place, job_buffer *b) {
    uint64_t span_bytes = element_bytes(b->type);
    for (uint32_t axis = 0; axis < b->shape.rank; axis++) {
        span_bytes = capped_mul(span_bytes, max_u64(b->shape.extent[axis], 1));
    }
    if (span_bytes > INT64_MAX) {
        return fail_at(r->err, place, "the size of %s overflows 64 bits",
                       array_name(b->type, &b->shape).text);
    }
    b->count = shape_count(&b->shape);
    b->bytes = b->count * element_bytes(b->type);
    return true;
}

static bool read_layout(resolver *r, const node *map, job_buffer *b) {
    fields f;
    if (!node_expect(map, NODE_MAP, "a map such as {type: float, shape: [64, 64]}", r->err)
        || !fields_read(map, GROUP_BUFFER, &f, r->err)) {
        return false;
    }
    const node *type = f.at[KEY_TYPE];
    const node *written_shape = f.at[KEY_SHAPE];
    if (type != NULL && type->kind == NODE_MAP) {
        if (!resolve_struct_type(r, type, &b->type)) {
            return false;
        }
    } else if (type != NULL && !type_from_name(type->text, &b->type, r->err)) {
        return fail_near(r->err, type->place);
    }
    bool ok = read_shape(r, written_shape, &b->shape);
    if (f.alternative == KEY_FILE) {
        ok = ok && layout_from_file(r, &f, b);
    } else if (type == NULL || (written_shape == NULL && f.alternative != KEY_VALUES)) {
        return fail_at(r->err, b->place, "it needs \"%s\", as in {type: float, shape: [64, 64]}",
                       type == NULL ? "type" : "shape");
    } else if (written_shape == NULL) {
        ok = layout_from_values(r, f.at[KEY_VALUES], b);
    }
    return ok && measure(r, written_shape != NULL ? written_shape->place : b->place, b);
}

bool resolve_layout(resolver *r, uint32_t buffer) {
    buffer_state *state = &r->buffer_states[buffer];
    job_buffer *b = &r->buffers[buffer];
    if (state->layout == LAYOUT_KNOWN) {
        return true;
    }
    if (state->layout == LAYOUT_UNDER_WAY) {
        return fail(r->err, ERROR_INPUT, "the shape of \"%s\" depends on itself", b->name);
    }
    if (r->layout_depth > LIMIT_SHAPE_CHAIN) {
        return fail(r->err, ERROR_INPUT,
                    "shapes wait on buffers further down more deeply than the limit of %d; write "
                    "\"%s\" further up",
                    LIMIT_SHAPE_CHAIN, b->name);
    }
    uint32_t reader = r->reader;
    bool saw_swept = r->saw_swept;
    state->layout = LAYOUT_UNDER_WAY;
    r->reader = READER_JOB;
    r->saw_swept = false;
    r->layout_depth++;
    if (!read_layout(r, node_value(r->written.at[KEY_BUFFERS], buffer), b)) {
        return fail_within(r->err, "buffer \"%s\"", b->name);
    }
    r->layout_depth--;
    bool from_point = b->input.job != NULL && r->jobs->entries[b->input.entry].sweep != NULL;
    *state = (buffer_state){.layout = LAYOUT_KNOWN, .is_swept = r->saw_swept || from_point};
    r->reader = reader;
    r->saw_swept = saw_swept;
    return true;
}
