/* Reduces in the order that builtin_order.h lays down. The host repeats this text for each
 * variant, with:
 *   NAMED(x)          a name of the variant's own
 *   SOURCE, RESULT    the types that are pointed to
 *   TOTAL, NOTHING    the type of a partial result, and the result of no terms
 *   TERM(at, base, n) the TOTAL for the scalar at `at`: term n of a result whose first is at `base`
 *   COMBINE(a, b)     of two TOTALs
 *   FINISH(x, count)  the TOTAL that is stored, from that of all `count` terms
 *   STORE(x, at)      writes it to `to` */

TOTAL NAMED(combine)(TOTAL a, TOTAL b) {
    return COMBINE(a, b);
}

/* Both forms leave the total of lane l of the tile's result t in totals[l * tile + t]. */

#if ITEMS > 1

/* An item adds up a lane. Neighbours read neighbouring scalars. */
void NAMED(fill_lanes)(global const SOURCE *from, global const SOURCE *other,
                       global const TOTAL *partials, local TOTAL *totals, const order *o,
                       ulong result, uint tile, ulong begin, ulong end) {
    uint lanes = (uint)o->lanes;
    ulong run = 0;
    for (uint slot = (uint)get_local_id(0); slot < lanes * tile; slot += ITEMS) {
        uint lane = o->across ? slot / tile : slot % lanes;
        uint t = o->across ? slot % tile : slot / lanes;
        long base = locate(&o->kept, o->first + result + t, &run);
        TOTAL total = NOTHING;
        for (ulong next = begin + lane; next < end; next += lanes) {
            long at = base + locate(&o->along, next, &run);
            total = NAMED(combine)(total, o->from_partials ? partials[at] : TERM(at, base, next));
        }
        totals[lane * tile + t] = total;
    }
}

#else

/* The one item reads memory in order, and adds to all lanes in turn. */
void NAMED(fill_lanes)(global const SOURCE *restrict from, global const SOURCE *restrict other,
                       global const TOTAL *restrict partials, local TOTAL *restrict totals,
                       const order *o, ulong result, uint tile, ulong begin, ulong end) {
    ulong run = 0;
    long bases[MAX_TILE];
    bool are_neighbours = tile > 1 && !o->from_partials;
    for (uint t = 0; t < tile; t++) {
        bases[t] = locate(&o->kept, o->first + result + t, &run);
        are_neighbours &= bases[t] == bases[0] + t;
    }
    for (ulong slot = 0; slot < o->lanes * tile; slot++) {
        totals[slot] = NOTHING;
    }
    long stride = o->along.stride[0];
    for (ulong next = begin; next < end; next += run) {
        long start = locate(&o->along, next, &run);
        ulong lane = next & (o->lanes - 1);
        run = min(run, min(end - next, o->lanes - lane));
        local TOTAL *total = totals + lane * tile;
        if (tile == 1 && stride == 1 && !o->from_partials) {
            for (long i = 0; i < (long)run; i++) {
                total[i] = NAMED(combine)(total[i], TERM(bases[0] + start + i, bases[0], next + i));
            }
        } else if (are_neighbours) {
            for (long i = 0; i < (long)run; i++, total += tile) {
                for (long t = 0; t < tile; t++) {
                    long base = bases[0] + t;
                    total[t] =
                        NAMED(combine)(total[t], TERM(base + start + i * stride, base, next + i));
                }
            }
        } else {
            for (long i = 0; i < (long)run; i++) {
                for (uint t = 0; t < tile; t++, total++) {
                    long at = bases[t] + start + i * stride;
                    *total = NAMED(combine)(*total, o->from_partials ? partials[at]
                                                                     : TERM(at, bases[t], next + i));
                }
            }
        }
    }
}

#endif

/* Leaves the total of the tile's result t in totals[t]. */
void NAMED(fold_lanes)(local TOTAL *totals, uint lanes, uint tile) {
    for (uint width = lanes / 2; width > 0; width /= 2) {
        for (uint slot = (uint)get_local_id(0); slot < width * tile; slot += ITEMS) {
            totals[slot] = NAMED(combine)(totals[slot], totals[slot + width * tile]);
        }
        meet();
    }
}

/* A task is one chunk of one tile of results. With several chunks, their totals go to `partials`. */
kernel GROUPED void NAMED(extract)(global const SOURCE *from, global RESULT *to, order o,
                                   global const SOURCE *other, global TOTAL *partials,
                                   local TOTAL *totals) {
    for (ulong task = get_group_id(0); task < o.tasks; task += get_num_groups(0)) {
        ulong tile_index = task / o.chunks;
        ulong chunk = task - tile_index * o.chunks;
        ulong result = tile_index * o.tile;
        uint tile = (uint)min(o.tile, o.count - result);
        ulong begin = chunk * o.chunk_length;
        ulong end = min(begin + o.chunk_length, o.from_partials ? o.chunk_length : o.length);
        NAMED(fill_lanes)(from, other, partials, totals, &o, result, tile, begin, end);
        meet();
        NAMED(fold_lanes)(totals, (uint)o.lanes, tile);
        for (uint t = (uint)get_local_id(0); t < tile; t += ITEMS) {
            if (o.chunks > 1) {
                partials[(result + t) * o.chunks + chunk] = totals[t];
            } else {
                TOTAL value = FINISH(totals[t], o.length);
                STORE(value, o.to_index + result + t);
            }
        }
        meet();
    }
}
