/* Gathers the rows of a buffer in the order that a sort has found. */

#if LANES == 1
#define WORD SOURCE
#else
#define WORD JOIN(SOURCE, LANES)
#endif

kernel GROUPED void NAMED(permute)(permute_order o, global const WORD *from, global WORD *to,
                                   global const uint *origins) {
    ulong begin = get_group_id(0) * o.task_rows, end = min(begin + o.task_rows, o.rows);
#if ITEMS > 1
    for (ulong i = begin * o.row_words + ITEM; i < end * o.row_words; i += ITEMS) {
        ulong row = i / o.row_words;
        to[i] = from[origins[row] * o.row_words + (i - row * o.row_words)];
    }
#else
    for (ulong row = begin; row < end && o.row_words == 1; row++) {
        to[row] = from[origins[row]];
    }
    for (ulong row = begin; row < end && o.row_words > 1; row++) {
        for (ulong i = 0; i < o.row_words; i++) {
            to[row * o.row_words + i] = from[origins[row] * o.row_words + i];
        }
    }
#endif
}

#undef WORD
