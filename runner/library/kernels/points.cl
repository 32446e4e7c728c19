/* Packs the scalars at listed places. The host repeats this text for each variant, with:
 *   NAMED(x)  a name of the variant's own
 *   SOURCE    an integer type of the scalars' size */

kernel GROUPED void NAMED(extract)(global const SOURCE *from, global SOURCE *to, order o,
                                   global const ulong *points) {
    for (ulong task = get_group_id(0); task < o.tasks; task += get_num_groups(0)) {
        ulong end = min((task + 1) * o.tile, o.count);
        for (ulong i = task * o.tile + get_local_id(0); i < end; i += ITEMS) {
            to[o.to_index + i] = from[points[o.first + i]];
        }
    }
}
