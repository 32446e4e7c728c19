/* Takes a sample into an output's window or, with `is_frame`, makes the frame from it. The host
 * repeats this text for each variant, with:
 *   NAMED(x)                a name of the variant's own
 *   SOURCE, KEPT            the types that `from`, and `window` and `to`, point to
 *   SAMPLE(at, i, size, n)  takes the scalar at `at` into accumulator i, as the nth sample
 *   FRAME(i, size, n)       the result of accumulator i */

kernel GROUPED void NAMED(extract)(global const SOURCE *from, global KEPT *to, order o,
                                   global KEPT *window, ulong size, ulong samples, int is_frame) {
    ulong run = 0;
#if ITEMS > 1
    for (ulong i = get_global_id(0); i < o.count; i += get_global_size(0)) {
        if (is_frame) {
            to[o.to_index + i] = FRAME(o.first + i, size, samples);
        } else {
            long at = locate(&o.kept, i, &run);
            SAMPLE(at, i, size, samples);
        }
    }
#else
    for (ulong task = get_global_id(0); task < o.tasks; task += get_global_size(0)) {
        ulong end = min((task + 1) * o.tile, o.count);
        for (ulong i = task * o.tile; is_frame && i < end; i++) {
            to[o.to_index + i] = FRAME(o.first + i, size, samples);
        }
        for (ulong next = task * o.tile; !is_frame && next < end; next += run) {
            long at = locate(&o.kept, next, &run);
            long stride = o.kept.stride[0];
            run = min(run, end - next);
            if (stride == 1) {
                for (ulong i = 0; i < run; i++) {
                    SAMPLE(at + (long)i, next + i, size, samples);
                }
            } else {
                for (ulong i = 0; i < run; i++) {
                    SAMPLE(at + (long)i * stride, next + i, size, samples);
                }
            }
        }
    }
#endif
}
