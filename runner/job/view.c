#include "job/view.h"

#include "job/words.h"

bool view_is_contiguous(const view *v) {
    uint64_t expected = 1;
    bool follows = true;
    for (uint32_t axis = v->shape.rank; axis-- > 0;) {
        follows = follows && (v->shape.extent[axis] == 1 || v->stride[axis] == (int64_t)expected);
        expected *= v->shape.extent[axis];
    }
    return follows || expected == 0;
}

view view_of_buffer(const job_buffer *b, bool with_padding) {
    view whole = {.shape = b->shape};
    uint64_t stride = element_stored_lanes(b->type);
    if (b->type.lanes > 1) {
        whole.stride[whole.shape.rank] = 1;
        whole.shape.extent[whole.shape.rank++] = with_padding ? stride : b->type.lanes;
    }
    for (uint32_t axis = b->shape.rank; axis-- > 0;) {
        whole.stride[axis] = (int64_t)stride;
        stride *= max_u64(b->shape.extent[axis], 1);
    }
    for (uint32_t axis = 0; axis < whole.shape.rank; axis++) {
        whole.source[axis] = (axis_source){axis, 0, 1};
    }
    return whole;
}

view view_packed(const shape *s) {
    return view_of_buffer(&(job_buffer){.type.lanes = 1, .shape = *s}, false);
}

static void add_axis(view *v, uint64_t extent, int64_t stride) {
    v->stride[v->shape.rank] = stride;
    v->shape.extent[v->shape.rank++] = extent;
}

static void add_inner_axis(view *v, uint64_t extent, int64_t stride, uint32_t source) {
    v->source[v->shape.rank] = (axis_source){.axis = source, .step = 1};
    add_axis(v, extent, stride);
}

view view_of_field(const job_buffer *b, const struct_field *field) {
    int64_t word_bytes = scalar_bytes(b->type.scalar), own_bytes = scalar_bytes(field->type.scalar);
    view v = view_of_buffer(b, false);
    v.offset = field->offset_bytes / own_bytes;
    for (uint32_t axis = 0; axis < v.shape.rank; axis++) {
        v.stride[axis] *= word_bytes / own_bytes;
    }
    if (field->length > 0) {
        add_inner_axis(&v, field->length, field->type.lanes, v.shape.rank);
    }
    if (field->type.lanes > 1) {
        add_inner_axis(&v, field->type.lanes, 1, v.shape.rank);
    }
    return v;
}

view view_with_words(view structs, const job_buffer *b) {
    add_inner_axis(&structs, element_stored_lanes(b->type), 1, b->shape.rank);
    return structs;
}

/* An axis that only continues the one before it is merged into that. */
static void add_merged_axis(view *v, uint64_t extent, int64_t stride) {
    uint32_t rank = v->shape.rank;
    int64_t span = 0;
    if (rank > 0 && !__builtin_mul_overflow(stride, extent, &span) && v->stride[rank - 1] == span) {
        v->shape.extent[rank - 1] *= extent;
        v->stride[rank - 1] = stride;
    } else {
        add_axis(v, extent, stride);
    }
}

bool extract_reduction(const view *of, uint32_t axes, reduce_op op, scalar_type source,
                       scalar_type result, extract *out, error *err) {
    *out = (extract){op, source, result, .kept = {.offset = of->offset}};
    for (uint32_t axis = 0; axis < of->shape.rank; axis++) {
        if ((axes >> axis & 1) == 0) {
            out->kept.source[out->kept.shape.rank] = of->source[axis];
            add_axis(&out->kept, of->shape.extent[axis], of->stride[axis]);
        } else if (of->shape.extent[axis] != 1) {
            add_merged_axis(&out->along, of->shape.extent[axis], of->stride[axis]);
        }
    }
    if (out->along.shape.rank == 0) {
        add_axis(&out->along, 1, 1);
    }
    bool is_total = op == REDUCE_SUM || op == REDUCE_NORM2 || op == REDUCE_DOT;
    return is_total || shape_count(&out->along.shape) > 0
           || fail(err, ERROR_INPUT, "there are no elements to take the %s of", reduce_op_word(op));
}
