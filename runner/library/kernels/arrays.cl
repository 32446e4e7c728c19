/* What the kernels of scan, sort and histogram share. The host puts these macros first:
 *   ITEMS       work-items in a group; with 1, an item walks through memory, as suits a CPU
 *   HAS_DOUBLE  0 or 1
 * It repeats a kernel's text for each variant, with:
 *   NAMED(x)                  a name of the variant's own
 *   SOURCE, RESULT            the scalar types that are read and written
 *   LANES, STRIDE             the scalars of an element, and those that it takes in memory
 *   BITS                      the unsigned type of SOURCE's size
 *   SIGN_BIT, INFINITY_BITS   of SOURCE, or 0 where it has none
 *   READS_HALF, WRITES_HALF   0 or 1
 * A work-group does one task. With an order of zeros, no kernel touches global memory. */

#if HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define GROUPED __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
#define INLINE static inline __attribute__((always_inline))
#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)

#if ITEMS > 1
#define MEET() barrier(CLK_LOCAL_MEM_FENCE)
#define ITEM ((uint)get_local_id(0))
#define COUNT_ONE(p) atomic_inc(p)
#else
#define MEET()
#define ITEM 0U
#define COUNT_ONE(p) (++*(p))
#endif

/* A scalar's *rank* is an unsigned integer of its size that is ordered as NumPy orders values. Both
 * zeros have one rank, and every NaN has the highest. */
#define MAGNITUDE(bits) ((BITS)((bits) & (SIGN_BIT - 1)))
#define NEGATIVE(bits) ((BITS)(0 - ((bits) >> (8 * sizeof(BITS) - 1))))
#define RANK(bits)                                                                                 \
    (INFINITY_BITS == 0                ? (BITS)((bits) ^ SIGN_BIT)                                 \
     : MAGNITUDE(bits) > INFINITY_BITS ? (BITS)-1                                                  \
                                       : (BITS)(SIGN_BIT + (MAGNITUDE(bits) ^ NEGATIVE(bits))      \
                                                - NEGATIVE(bits)))

/* These are laid out as in the files of library/arrays/. */

typedef struct {
    ulong length, chunk_length, task_chunks;
    ulong write_from, write_end; /* the chunks whose running sums are written */
    ulong total_from, total_end; /* those that are only added up */
    ulong is_exclusive, bypasses_cache;
} scan_order;

typedef struct {
    ulong length, tasks, task_length;
    ulong shift;
    ulong counts, moves; /* which halves of the pass */
    ulong has_values;
    ulong numbers; /* the values are the keys' positions, and are not read */
} sort_order;

typedef struct {
    ulong words, row_words, task_words;
} permute_order;

typedef struct {
    ulong length, task_length;
    ulong bins, tables, table_slots;
    ulong lane_mask; /* 3 for three-vectors, whose lane 3 is padding; or else 0 */
    ulong edges_at, top_slot;
    ulong origin, low, scale; /* for a guess: a rank, and the bits of two reals */
} histogram_order;

#define ROW_TERMS 8
#define RUN_ROWS 16
#define TILE_RUNS 16
#define RUN_TERMS (RUN_ROWS * ROW_TERMS)

#define DIGITS 256
#define LOCAL_SLOTS 4096
