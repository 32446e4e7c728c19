#include "load/reduction.h"

#include "base/checked.h"
#include "job/words.h"

#include <strings.h>

reduce_op reduce_op_at(const fields *f, key_id key) {
    reduce_op op = REDUCE_SUM;
    while (strcasecmp(reduce_op_word(op), f->at[key]->text) != 0) {
        op++;
    }
    return op;
}

bool read_reduced_axes(resolver *r, const node *list, uint32_t rank, const char *among,
                       uint32_t *axes) {
    *axes = list == NULL ? UINT32_MAX : 0;
    for (uint32_t i = 0; i < node_item_count(list); i++) {
        const node *item = node_item(list, i);
        int64_t axis = 0;
        uint64_t position = 0;
        if (!read_integer(r, item, &axis)) {
            return false;
        }
        if (!checked_index(axis, rank, &position)) {
            return fail_at(r->err, item->place,
                           "there is no axis %" PRId64 ": %s there %s %" PRIu32 ", counted from 0",
                           axis, among, rank == 1 ? "is" : "are", rank);
        }
        *axes |= 1U << position;
    }
    return true;
}

scalar_type reduction_result_type(reduce_op op, scalar_type source) {
    bool is_integer = !scalar_is_real(source);
    switch (op) {
    case REDUCE_SUM: return is_integer ? SCALAR_LONG : SCALAR_DOUBLE;
    case REDUCE_MEAN:
    case REDUCE_STD:
    case REDUCE_DOT:
    case REDUCE_NORM2: return SCALAR_DOUBLE;
    case REDUCE_ARGMIN:
    case REDUCE_ARGMAX: return SCALAR_LONG;
    /* Each signed type has its unsigned one behind it. */
    case REDUCE_ABSMAX: return is_integer && scalar_is_signed(source) ? source + 1 : source;
    case REDUCE_NONE:
    case REDUCE_MIN:
    case REDUCE_MAX: break;
    }
    return source;
}
