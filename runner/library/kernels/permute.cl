/* Gathers the rows of a buffer in the order that a sort has found. */

#if LANES == 1
#define WORD SOURCE
#else
#define WORD JOIN(SOURCE, LANES)
#endif

kernel GROUPED void NAMED(permute)(permute_order o, global const WORD *from, global WORD *to,
                                   global const uint *origins) {
    ulong begin = get_group_id(0) * o.task_words, end = min(begin + o.task_words, o.words);
#if ITEMS > 1
    for (ulong i = begin + ITEM; i < end; i += ITEMS) {
        ulong row = i / o.row_words;
        to[i] = from[origins[row] * o.row_words + (i - row * o.row_words)];
    }
#else
    ulong row = begin / max(o.row_words, 1UL), column = begin - row * o.row_words;
    for (ulong i = begin; i < end; i++) {
        to[i] = from[origins[row] * o.row_words + column];
        column = column + 1 < o.row_words ? column + 1 : 0;
        row += column == 0;
    }
#endif
}

#undef WORD
