/* Packs the scalars of a view. The host repeats this text for each variant, with:
 *   NAMED(x)  a name of the variant's own
 *   SOURCE    an integer type of the scalars' size */

kernel GROUPED void NAMED(extract)(global const SOURCE *from, global SOURCE *to, order o) {
    ulong run = 0;
#if ITEMS > 1
    for (ulong i = get_global_id(0); i < o.count; i += get_global_size(0)) {
        to[o.to_index + i] = from[locate(&o.kept, o.first + i, &run)];
    }
#else
    for (ulong task = get_global_id(0); task < o.tasks; task += get_global_size(0)) {
        ulong end = min((task + 1) * o.tile, o.count);
        for (ulong next = task * o.tile; next < end; next += run) {
            long at = locate(&o.kept, o.first + next, &run);
            run = min(run, end - next);
            for (ulong i = 0; i < run; i++) {
                to[o.to_index + next + i] = from[at + (long)i * o.kept.stride[0]];
            }
        }
    }
#endif
}
