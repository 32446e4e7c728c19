/* One pass of a radix sort: a stable move of keys and their values by a byte of the keys' ranks.
 * Its first half counts each task's digits. Its second finds from all tasks' counts where its own
 * keys go, and moves them. A task that is alone does both in one launch. */

INLINE uint NAMED(digit)(BITS key, const sort_order *o) {
    return (uint)(RANK(key) >> (uint)o->shift) % DIGITS;
}

kernel GROUPED void NAMED(sort)(sort_order o, global const BITS *keys, global BITS *moved_keys,
                                global const uint *values, global uint *moved_values,
                                global uint *counts) {
    local uint next[DIGITS], totals[DIGITS];
    uint task = (uint)get_group_id(0);
    ulong begin = task * o.task_length, end = min(begin + o.task_length, o.length);
    for (uint digit = ITEM; digit < DIGITS; digit += ITEMS) {
        next[digit] = totals[digit] = 0;
    }
    MEET();
    for (ulong i = begin + ITEM; i < (o.counts ? end : 0); i += ITEMS) {
        COUNT_ONE(&totals[NAMED(digit)(keys[i], &o)]);
    }
    MEET();
    for (uint digit = ITEM; digit < (o.counts && !o.moves ? DIGITS : 0); digit += ITEMS) {
        counts[task * DIGITS + digit] = totals[digit];
    }
    for (uint other = 0; other < (o.counts ? 0 : o.tasks); other++) {
        for (uint digit = ITEM; digit < DIGITS; digit += ITEMS) {
            uint count = counts[other * DIGITS + digit];
            totals[digit] += count;
            next[digit] += other < task ? count : 0;
        }
    }
    MEET();
    for (uint digit = 0, lower = 0; digit < (ITEM == 0 && o.moves ? DIGITS : 0); digit++) {
        next[digit] += lower;
        lower += totals[digit];
    }
    end = o.moves ? end : 0;

#if ITEMS > 1
    /* Each item sets its own bit in its digit's mask. The bits below it are the equal digits that
     * go first, in whatever order the items ran. */
#define MASK_WORDS ((ITEMS + 31) / 32)
    local uint masks[MASK_WORDS * DIGITS];
    uint own_word = ITEM / 32, own_bit = 1U << ITEM % 32;
    for (uint i = ITEM; i < MASK_WORDS * DIGITS; i += ITEMS) {
        masks[i] = 0;
    }
    MEET();
    for (ulong tile = begin; tile < end; tile += ITEMS) {
        ulong i = tile + ITEM;
        BITS key = i < end ? keys[i] : 0;
        uint digit = NAMED(digit)(key, &o), before = 0, equal = 0;
        if (i < end) {
            atomic_or(&masks[own_word * DIGITS + digit], own_bit);
        }
        MEET();
        for (uint word = 0; word < MASK_WORDS; word++) {
            uint mask = masks[word * DIGITS + digit];
            equal += popcount(mask);
            before += popcount(mask & (word < own_word ? ~0U : word == own_word ? own_bit - 1 : 0));
        }
        uint place = next[digit] + before;
        MEET();
        if (i < end) {
            moved_keys[place] = key;
            if (o.has_values) {
                moved_values[place] = o.numbers ? (uint)i : values[i];
            }
            if (before + 1 == equal) {
                next[digit] = place + 1;
                for (uint word = 0; word < MASK_WORDS; word++) {
                    masks[word * DIGITS + digit] = 0;
                }
            }
        }
        MEET();
    }
#undef MASK_WORDS
#else
    for (ulong i = begin; i < end; i++) {
        BITS key = keys[i];
        uint place = next[NAMED(digit)(key, &o)]++;
        moved_keys[place] = key;
        if (o.has_values) {
            moved_values[place] = o.numbers ? (uint)i : values[i];
        }
    }
#endif
}
