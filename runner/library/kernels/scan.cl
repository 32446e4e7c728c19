/* Running sums, in the order that arrays/array_scan.c lays down. Beside the macros of arrays.cl:
 *   TOTAL    the type that sums are made in
 *   ONE_NAN  the TOTAL that stands for every NaN
 *   NOTHING  the TOTAL that changes no other: -0.0 among reals */

#define ROW JOIN(TOTAL, 8)

INLINE ROW NAMED(whole_row)(global const SOURCE *from, ulong at) {
#if READS_HALF
    return JOIN(convert_, ROW)(vload_half8(0, from + at));
#else
    return JOIN(convert_, ROW)(*(global const JOIN(SOURCE, 8) *)(from + at));
#endif
}

/* The running sums inside the row that begins with term `at`. */
INLINE ROW NAMED(row_sums)(global const SOURCE *from, ulong at, ulong length) {
    ROW x;
    if (STRIDE == 1 && at + ROW_TERMS <= length) {
        x = NAMED(whole_row)(from, at);
    } else {
#if READS_HALF
#define TERM(i) (at + i < length ? (TOTAL)vload_half((at + i) * STRIDE, from) : NOTHING)
#else
/* The plus makes an int of a byte, without which Rusticl 22.3 crashes on its way to a float. */
#define TERM(i) (at + i < length ? (TOTAL)+from[(at + i) * STRIDE] : NOTHING)
#endif
        x = (ROW)(TERM(0), TERM(1), TERM(2), TERM(3), TERM(4), TERM(5), TERM(6), TERM(7));
#undef TERM
    }
    x += (ROW)(NOTHING, x.s0, NOTHING, x.s2, NOTHING, x.s4, NOTHING, x.s6);
    x += (ROW)(NOTHING, NOTHING, x.s11, NOTHING, NOTHING, x.s55);
    return x + (ROW)(NOTHING, NOTHING, NOTHING, NOTHING, x.s3333);
}

/* The three totals are of what lies before the row: in its run, in its chunk, and in the buffer. */
INLINE ROW NAMED(results)(const scan_order *o, ROW sums, ROW in_run, ROW in_chunk, ROW in_buffer) {
    ROW x = o->is_exclusive ? (ROW)(NOTHING, sums.s0123, sums.s456) : sums;
    x = in_buffer + (in_chunk + (in_run + x));
    return x == x ? x : (ROW)ONE_NAN; /* which of two NaNs a sum keeps is the compiler's choice */
}

INLINE void NAMED(write_row)(global RESULT *to, ulong at, ulong length, ROW x) {
    if (STRIDE == 1 && at + ROW_TERMS <= length) {
#if WRITES_HALF
        vstore_half8_rte(x, 0, to + at);
#else
        *(global JOIN(RESULT, 8) *)(to + at) = JOIN(convert_, JOIN(RESULT, 8))(x);
#endif
        return;
    }
    for (ulong end = min(at + ROW_TERMS, length); at < end; at++, x = x.s12345670) {
#if WRITES_HALF
        vstore_half_rte(x.s0, at * STRIDE, to);
#else
        to[at * STRIDE] = (RESULT)x.s0;
#endif
    }
}

INLINE TOTAL NAMED(total_before)(global const TOTAL *totals, ulong chunk, const scan_order *o) {
    TOTAL total = o->is_exclusive ? 0 : NOTHING;
    for (ulong i = 0; i < (chunk < o->write_end ? chunk : 0); i++) {
        total += totals[i * LANES];
    }
    return total;
}

#if ITEMS > 1

/* A task is one lane of one chunk, and a launch either adds up or writes. An item takes a row. */
kernel GROUPED void NAMED(scan)(scan_order o, global const SOURCE *from, global RESULT *to,
                                global TOTAL *totals) {
    local TOTAL rows[TILE_RUNS * RUN_ROWS], runs[TILE_RUNS], in_buffer;
    uint lane = (uint)get_group_id(0) % LANES;
    ulong chunk = get_group_id(0) / LANES;
    ulong end = min((chunk + 1) * o.chunk_length, o.length);
    if (ITEM == 0) {
        in_buffer = NAMED(total_before)(totals + lane, chunk, &o);
    }
    TOTAL in_chunk = NOTHING;
    for (ulong tile = chunk * o.chunk_length; tile < end; tile += TILE_RUNS * RUN_TERMS) {
        for (uint row = ITEM; row < TILE_RUNS * RUN_ROWS; row += ITEMS) {
            rows[row] = NAMED(row_sums)(from + lane, tile + row * ROW_TERMS, o.length).s7;
        }
        MEET();
        for (uint run = ITEM; run < TILE_RUNS; run += ITEMS) {
            TOTAL in_run = NOTHING;
            for (uint row = run * RUN_ROWS; row < (run + 1) * RUN_ROWS; row++) {
                TOTAL own = rows[row];
                rows[row] = in_run;
                in_run += own;
            }
            runs[run] = in_run;
        }
        MEET();
        for (uint run = 0; run < (ITEM == 0 ? TILE_RUNS : 0); run++) {
            TOTAL own = runs[run];
            runs[run] = in_chunk;
            in_chunk += own;
        }
        MEET();
        for (uint row = ITEM; row < (o.write_end > 0 ? TILE_RUNS * RUN_ROWS : 0); row += ITEMS) {
            ulong at = tile + row * ROW_TERMS;
            ROW sums = NAMED(row_sums)(from + lane, at, o.length);
            NAMED(write_row)(to + lane, at, o.length,
                             NAMED(results)(&o, sums, rows[row], runs[row / RUN_ROWS], in_buffer));
        }
        MEET();
    }
    if (ITEM == 0 && o.total_from < o.total_end) {
        totals[chunk * LANES + lane] = in_chunk;
    }
}

#else

INLINE ROW NAMED(pair_sums)(ROW a, ROW b) {
    return (ROW)(a.s02, b.s02, a.s46, b.s46) + (ROW)(a.s13, b.s13, a.s57, b.s57);
}

/* Where it can, it makes the trees of four rows at once. */
INLINE TOTAL NAMED(run_total)(global const SOURCE *from, ulong at, ulong length) {
    TOTAL total = NOTHING;
    ulong end = min(at + RUN_TERMS, length);
    for (; STRIDE == 1 && at + 4 * ROW_TERMS <= end; at += 4 * ROW_TERMS) {
#define ROW_AT(i) NAMED(whole_row)(from, at + i * ROW_TERMS)
        ROW x = NAMED(pair_sums)(NAMED(pair_sums)(ROW_AT(0), ROW_AT(1)),
                                 NAMED(pair_sums)(ROW_AT(2), ROW_AT(3)));
#undef ROW_AT
        x.lo += x.hi;
        total = total + x.s0 + x.s1 + x.s2 + x.s3;
    }
    for (; at < end; at += ROW_TERMS) {
        total += NAMED(row_sums)(from, at, length).s7;
    }
    return total;
}

/* Gives the run's total. A store that bypasses the cache need not read its line first. */
INLINE ROW NAMED(write_run)(global const SOURCE *from, global RESULT *to, ulong at,
                            const scan_order *o, ROW in_chunk, ROW in_buffer) {
    ROW in_run = NOTHING;
    ulong end = min(at + RUN_TERMS, o->length);
#if defined(__clang__) && STRIDE == 1 && !WRITES_HALF
    for (; o->bypasses_cache && at + ROW_TERMS <= end; at += ROW_TERMS) {
        ROW sums = NAMED(row_sums)(from + at, 0, ROW_TERMS);
        ROW x = NAMED(results)(o, sums, in_run, in_chunk, in_buffer);
        __builtin_nontemporal_store(JOIN(convert_, JOIN(RESULT, 8))(x),
                                    (global JOIN(RESULT, 8) *)(to + at));
        in_run += sums.s77777777;
    }
#endif
    for (; at < end; at += ROW_TERMS) {
        ROW sums = NAMED(row_sums)(from, at, o->length);
        NAMED(write_row)(to, at, o->length, NAMED(results)(o, sums, in_run, in_chunk, in_buffer));
        in_run += sums.s77777777;
    }
    return in_run;
}

/* A task adds up some chunks, and meanwhile writes some that the last launch left in the cache. */
kernel GROUPED void NAMED(scan)(scan_order o, global const SOURCE *from, global RESULT *to,
                                global TOTAL *totals) {
    ulong first = get_group_id(0) * o.task_chunks;
    for (uint lane = 0; lane < LANES; lane++) {
        ROW in_buffer = NAMED(total_before)(totals + lane, o.write_from + first, &o);
        for (ulong i = first; i < first + o.task_chunks; i++) {
            ulong ahead = (o.total_from + i) * o.chunk_length;
            ulong at = (o.write_from + i) * o.chunk_length;
            ulong ahead_end = min(o.total_end * o.chunk_length, o.length);
            ulong end = min(o.write_end * o.chunk_length, o.length);
            TOTAL total = NOTHING;
            ROW in_chunk = NOTHING;
            for (ulong done = 0; done < o.chunk_length; done += RUN_TERMS) {
                if (ahead + done < ahead_end) {
                    total += NAMED(run_total)(from + lane, ahead + done, o.length);
                }
                if (at + done < end) {
                    in_chunk += NAMED(write_run)(from + lane, to + lane, at + done, &o, in_chunk,
                                                 in_buffer);
                }
            }
            in_buffer += in_chunk;
            if (o.total_from + i < o.total_end) {
                totals[(o.total_from + i) * LANES + lane] = total;
            }
        }
    }
}

#endif

#undef ROW
