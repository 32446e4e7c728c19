/* Counts scalars in slots: one for what lies below the range, one for each bin, and one for the
 * rest. `edges` has the least rank of each, so arithmetic on reals is only a guess. */

INLINE bool NAMED(holds)(global const ulong *edges, uint slot, ulong rank) {
    return rank - edges[slot] < edges[slot + 1] - edges[slot];
}

static uint NAMED(search)(global const ulong *edges, uint top, uint guess, ulong rank) {
    if (guess > 0 && NAMED(holds)(edges, guess - 1, rank)) {
        return guess - 1;
    }
    uint low = 0;
    while (low < top) {
        uint middle = top - (top - low) / 2;
        bool is_above = edges[middle] <= rank;
        low = is_above ? middle : low;
        top = is_above ? top : middle - 1;
    }
    return low;
}

INLINE uint NAMED(guess)(global const BITS *from, ulong i, const histogram_order *o) {
#if INFINITY_BITS > 0xFFFFFFFF && HAS_DOUBLE
    float x = (float)((as_double(from[i]) - as_double(o->low)) * as_double(o->scale));
#else
#if READS_HALF
    float value = vload_half(i, (global const half *)from);
#elif INFINITY_BITS == 0x7F800000
    float value = as_float(from[i]);
#else
    float value = (float)(long)(RANK(from[i]) - o->origin);
#endif
    float x = (value - as_float((uint)o->low)) * as_float((uint)o->scale);
#endif
    x = x < 0x1p30f ? x + 1.0f : 0x1p30f;
    return min((uint)(int)(x > 0.0f ? x : 0.0f), (uint)o->top_slot);
}

INLINE uint NAMED(slot)(global const ulong *edges, uint guess, ulong rank,
                        const histogram_order *o) {
    return NAMED(holds)(edges, guess, rank) ? guess
                                            : NAMED(search)(edges, (uint)o->top_slot, guess, rank);
}

/* With a constant mask the compiler makes two-bit integers, which Oclgrind gets wrong. */
#define IS_PADDING(i) (((i) & o.lane_mask) == 3)

kernel GROUPED void NAMED(histogram)(histogram_order o, global const BITS *from,
                                     global const ulong *all_edges, global uint *tables) {
    global const ulong *edges = all_edges + o.edges_at;
    ulong begin = get_group_id(0) * o.task_length, end = min(begin + o.task_length, o.length);
    global uint *table = tables + get_group_id(0) % max(o.tables, 1UL) * o.table_slots;
#if ITEMS > 1
    /* The lowest slots are counted in local memory first. */
    local uint near[LOCAL_SLOTS];
    uint near_count = (uint)min(o.table_slots, (ulong)LOCAL_SLOTS);
    for (uint slot = ITEM; slot < near_count; slot += ITEMS) {
        near[slot] = 0;
    }
    MEET();
    for (ulong i = begin + ITEM; i < end; i += ITEMS) {
        uint slot = NAMED(slot)(edges, NAMED(guess)(from, i, &o), RANK(from[i]), &o);
        if (IS_PADDING(i) || slot == 0 || slot > (uint)o.bins) {
            continue;
        }
        if (slot < near_count) {
            atomic_inc(&near[slot]);
        } else {
            atomic_inc(&table[slot]);
        }
    }
    MEET();
    for (uint slot = ITEM; slot < near_count; slot += ITEMS) {
        if (near[slot] > 0) {
            atomic_add(&table[slot], near[slot]);
        }
    }
#else
    /* The task has a table of its own. The first loop over a block vectorises. */
#define BLOCK 256
    for (ulong block = begin; block < end; block += BLOCK) {
        uint guesses[BLOCK];
        BITS ranks[BLOCK];
        ulong count = min(end - block, (ulong)BLOCK);
        for (ulong i = 0; i < count; i++) {
            guesses[i] = NAMED(guess)(from, block + i, &o);
            ranks[i] = RANK(from[block + i]);
        }
        for (ulong i = 0; i < count; i++) {
            table[NAMED(slot)(edges, guesses[i], ranks[i], &o)] += !IS_PADDING(block + i);
        }
    }
#undef BLOCK
#endif
}

#undef IS_PADDING
