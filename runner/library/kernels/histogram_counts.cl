/* Adds up the tables of histogram.cl, `task_length` bins in a task. A count saturates. */

kernel GROUPED void NAMED(histogram_counts)(histogram_order o, global const uint *tables,
                                            global RESULT *to) {
    ulong begin = get_group_id(0) * o.task_length, end = min(begin + o.task_length, o.bins);
    for (ulong bin = begin + ITEM; bin < end; bin += ITEMS) {
        ulong count = 0;
        for (ulong table = 0; table < o.tables; table++) {
            count += tables[table * o.table_slots + bin + 1];
        }
#if WRITES_HALF
        vstore_half_rte((float)count, bin, to);
#elif INFINITY_BITS > 0
        to[bin] = (RESULT)count;
#else
        to[bin] = JOIN(convert_, JOIN(RESULT, _sat))(count);
#endif
    }
}
