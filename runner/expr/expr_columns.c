/* The machine of expr_code.c, with a column in place of each number. Where the elements part ways
 * at a jump, each way is run for its own elements alone, so none meets a problem that it would have
 * skipped. */
#include "expr/expr_columns.h"

#include "expr/expr_code.h"

#include <string.h>

#define MOST_COLUMNS 20

typedef struct {
    const shape *shape;
    uint64_t first_element;
    uint32_t count;
    column stack[MOST_COLUMNS];
} machine;

typedef struct {
    const instruction *first, *end;
} stretch;

static void make_indices(const machine *m, uint32_t axis, column *out) {
    uint64_t stride = 1, extent = m->shape->extent[axis], count = m->count;
    for (uint32_t inner = axis + 1; inner < m->shape->rank; inner++) {
        stride *= m->shape->extent[inner];
    }
    uint64_t index = m->first_element / stride % extent, left = stride - m->first_element % stride;
    if (left >= count) {
        column_set_same(out, integer_number((int64_t)index));
        return;
    }
    out->kind = COLUMN_INTEGERS;
    if (stride == 1 && index + count <= extent) {
        for (uint64_t i = 0; i < count; i++) {
            out->integers[i] = (int64_t)(index + i);
        }
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        out->integers[i] = (int64_t)index;
        if (--left == 0) {
            left = stride;
            index = index + 1 == extent ? 0 : index + 1;
        }
    }
}

/* Replaces the columns of indices with the buffer's values there. */
static bool look_up(const expr_buffer *buffer, column *indices, uint32_t count) {
    int64_t found[COLUMN_LENGTH];
    error met_again;
    for (uint32_t i = 0; i < count; i++) {
        number at[SHAPE_MAX_AXES];
        for (uint32_t axis = 0; axis < buffer->shape.rank; axis++) {
            at[axis] = column_get(&indices[axis], i);
        }
        uint64_t position = 0;
        if (!expr_buffer_locate(buffer, at, &position, &met_again)) {
            return false;
        }
        number value = expr_buffer_value(buffer, position);
        if (value.is_large) {
            return false;
        }
        found[i] = value.integer;
    }
    indices->kind = scalar_is_real(buffer->scalar) ? COLUMN_REALS : COLUMN_INTEGERS;
    memcpy(indices->integers, found, count * sizeof *found);
    return true;
}

static bool run(machine *m, stretch code, const column_part *elements, column *top);

typedef enum {
    WAY_FIRST,    /* of two, so no other element has its value yet */
    WAY_LAST,     /* the others keep their values */
    WAY_OF_CHAIN, /* likewise, and its code finds a comparison's right side above the result */
} way;

/* Runs the code for a part of the elements, and puts what it gives into that part of `result`. */
static bool run_part(machine *m, stretch code, const column_part *elements, const column_part *part,
                     column *result, way kind) {
    column_part own = {.count = part->count};
    for (uint32_t i = 0; i < part->count; i++) {
        own.at[i] = elements->count == m->count ? part->at[i] : elements->at[part->at[i]];
    }
    if (!run(m, code, &own, result + 1 + (kind == WAY_OF_CHAIN))) {
        return false;
    }
    if (kind == WAY_FIRST) {
        column_set_same(result, column_get(result + 1, 0));
    }
    column_scatter(result, elements->count, result + 1, part);
    return true;
}

/* For a jump that some elements take and others do not. `tested` is what decides, and is replaced
 * by the value of the whole choice, whose code ends at `*at` afterwards. */
static bool run_both_ways(machine *m, const instruction **at, const column_part *elements,
                          const column_part parts[2], column *tested) {
    const instruction *jump = *at;
    stretch skipped = {jump + 1, jump + 1 + jump->argument};
    *at = skipped.end - 1;
    if (jump->opcode == COMPARE_OR_JUMP) {
        column_gather(tested + 1, tested + 1, &parts[true]);
        return run_part(m, skipped, elements, &parts[true], tested, WAY_OF_CHAIN);
    }
    if (jump->opcode != POP_AND_JUMP_IF_FALSE) {
        return run_part(m, skipped, elements, &parts[jump->opcode == JUMP_IF_FALSE_ELSE_POP],
                        tested, WAY_LAST);
    }
    stretch otherwise = {skipped.end, skipped.end + (*at)->argument};
    *at = otherwise.end - 1;
    return run_part(m, skipped, elements, &parts[true], tested, WAY_FIRST)
           && run_part(m, otherwise, elements, &parts[false], tested, WAY_LAST);
}

static bool branch(machine *m, const instruction **at, const column_part *elements, column **top) {
    opcode kind = (*at)->opcode;
    column *tested = *top - 1 - (kind == COMPARE_OR_JUMP);
    column_part parts[2];
    *top = tested + 1;
    if (kind == COMPARE_OR_JUMP && !column_apply((*at)->operation, tested, elements->count)) {
        return false;
    }
    column_split(tested, elements->count, parts);
    if (parts[false].count > 0 && parts[true].count > 0) {
        return run_both_ways(m, at, elements, parts, tested);
    }
    bool jumps = parts[kind == JUMP_IF_TRUE_ELSE_POP].count > 0;
    *at += jumps ? (*at)->argument : 0;
    if (kind != COMPARE_OR_JUMP) {
        *top -= !jumps || kind == POP_AND_JUMP_IF_FALSE;
    } else if (!jumps) {
        tested[0] = tested[1];
    }
    return true;
}

/* `top` is the first free column. The positions of `elements` are listed unless they are all. */
static bool run(machine *m, stretch code, const column_part *elements, column *top) {
    bool ok = true;
    for (const instruction *at = code.first; ok && at < code.end; at++) {
        if (top == m->stack + MOST_COLUMNS) {
            return false;
        }
        switch (at->opcode) {
        case PUSH_CONSTANT: column_set_same(top++, at->constant); break;
        case PUSH_INDEX:
            make_indices(m, at->argument, top);
            if (elements->count < m->count) {
                column_gather(top, top, elements);
            }
            top++;
            break;
        case READ_ELEMENT:
            top -= at->buffer->shape.rank;
            ok = look_up(at->buffer, top++, elements->count);
            break;
        case APPLY:
            top -= at->operation->arity;
            ok = column_apply(at->operation, top++, elements->count);
            break;
        case JUMP: at += at->argument; break;
        case COMPARE_OR_JUMP:
        case POP_AND_JUMP_IF_FALSE:
        case JUMP_IF_FALSE_ELSE_POP:
        case JUMP_IF_TRUE_ELSE_POP: ok = branch(m, &at, elements, &top); break;
        default: return false;
        }
    }
    return ok;
}

bool expr_eval_elements(const expr *e, const shape *s, uint64_t first_element, uint32_t count,
                        scalar_type type, void *out, size_t stride_bytes) {
    machine m; /* too large to clear each time */
    m.shape = s;
    m.first_element = first_element;
    m.count = count;
    return run(&m, (stretch){e->code, e->code + e->length}, &(column_part){.count = count}, m.stack)
           && column_store(m.stack, count, type, out, stride_bytes);
}
