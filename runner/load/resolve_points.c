/* An output's `points`: a list of elements, each by its indices. */
#include "load/output_parts.h"

#include "base/checked.h"
#include "base/units.h"
#include "job/view.h"

static bool check_point(resolver *r, const node *point, const job_buffer *b, uint32_t wanted) {
    uint32_t given = node_item_count(point);
    if (!node_expect(point, NODE_TEXT | NODE_LIST, "a point, such as [3, 4]", r->err)) {
        return false;
    }
    if (given == wanted) {
        return true;
    }
    error_set_at(
        r->err, point->place,
        "\"%s\" is %s, so each point here needs %" PRIu32 " ind%s, and this one has %" PRIu32,
        b->name, array_name(b->type, &b->shape).text, wanted, wanted == 1 ? "ex" : "ices", given);
    if (point->kind == NODE_TEXT) {
        error_append(r->err, "; each has brackets of its own, as in points: [[3, 4]]");
    }
    return false;
}

static bool read_point(resolver *r, const node *point, const view *whole, uint64_t *indices) {
    for (uint32_t axis = 0; axis < node_item_count(point); axis++) {
        const node *item = node_item(point, axis);
        int64_t index = 0;
        if (!read_integer(r, item, &index)) {
            return false;
        }
        if (!checked_index(index, whole->shape.extent[axis], &indices[axis])) {
            return fail_at(r->err, item->place,
                           "the index %" PRId64 " is outside axis %" PRIu32 ", of length %" PRIu64,
                           index, axis, whole->shape.extent[axis]);
        }
    }
    return true;
}

/* An axis of points, and then the axes that they leave. */
static view frame_of(const view *whole, uint32_t count, uint32_t rank) {
    shape s = {1, {count}};
    for (uint32_t axis = rank; axis < whole->shape.rank; axis++) {
        s.extent[s.rank++] = whole->shape.extent[axis];
    }
    view frame = view_packed(&s);
    for (uint32_t axis = 1; axis < s.rank; axis++) {
        frame.source[axis] = whole->source[rank + axis - 1];
    }
    return frame;
}

static const uint64_t *list_scalars(const view *whole, const job_output *out, arena *a) {
    const view *frame = &out->how.kept;
    uint64_t count = shape_count(&frame->shape);
    uint64_t *scalars = ARENA_ARRAY(a, uint64_t, count);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t *point = out->points + i / (uint64_t)frame->stride[0] * out->point_rank;
        scalars[i] = (uint64_t)whole->offset;
        for (uint32_t axis = 0; axis < whole->shape.rank; axis++) {
            uint32_t own = axis + 1 - out->point_rank;
            uint64_t index = axis < out->point_rank
                                 ? point[axis]
                                 : i / (uint64_t)frame->stride[own] % frame->shape.extent[own];
            scalars[i] += index * (uint64_t)whole->stride[axis];
        }
    }
    return scalars;
}

/* The first point decides whether all go on into the element, to name a lane. */
bool resolve_points(resolver *r, const fields *f, job_output *out) {
    const node *list = f->at[KEY_POINTS];
    const node *cut = f->at[KEY_SLICE] != NULL ? f->at[KEY_SLICE] : f->at[KEY_REDUCE];
    if (list == NULL) {
        return true;
    }
    if (cut != NULL) {
        return fail_at(r->err, cut->place,
                       "an output with \"points\" has those elements, so it cannot be cut or "
                       "reduced too");
    }
    if (list->count == 0) {
        return fail_at(r->err, list->place, "\"points\" needs a point or more");
    }
    const job_buffer *b = &r->buffers[out->buffer];
    const view whole = out->how.kept;
    uint32_t rank = (uint32_t)clamp_u64(node_item_count(list->items[0]), b->shape.rank,
                                        whole.shape.rank - (out->spec.fields != NULL));
    uint64_t *indices = ARENA_ARRAY(r->arena, uint64_t, (size_t)list->count * rank);
    for (uint32_t i = 0; i < list->count; i++) {
        if (!check_point(r, list->items[i], b, rank)
            || !read_point(r, list->items[i], &whole, indices + (size_t)i * rank)) {
            return false;
        }
    }
    out->points = indices;
    out->point_rank = rank;
    out->how.kept = frame_of(&whole, list->count, rank);
    uint64_t count = shape_count(&out->how.kept.shape);
    if (count > LIMIT_POINTS) {
        return fail_at(r->err, list->place,
                       "these points hold %s numbers, more than the limit of %s",
                       format_count(count).text, format_count(LIMIT_POINTS).text);
    }
    out->how.points = list_scalars(&whole, out, r->arena);
    return true;
}
