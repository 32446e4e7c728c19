#include "input/packed_array.h"

#include "input/convert.h"

#include <string.h>

#define WINDOW_BYTES (64 * KIB)
#define TILE_BYTES (384 * KIB)
/* Reading across a gap of this size costs about as much as another call. */
#define GAP_BYTES (8 * KIB)
enum { BATCH_SCALARS = 512 };

/* Scalars [first, first + count), held in memory. */
typedef struct {
    uint8_t *bytes;
    uint64_t first, count;
} held_range;

typedef struct {
    const data_file *input;
    array_layout layout;
    scalar_type to;
    uint32_t from_bytes, to_bytes;
    uint64_t total;
    uint64_t file_stride[SHAPE_MAX_AXES];
    uint64_t c_stride[SHAPE_MAX_AXES];
    uint32_t file_axes[SHAPE_MAX_AXES]; /* the file's fastest first */
    bool transposed;
    held_range window; /* as in the file */
    held_range tile;   /* in C order and converted; it serves short reads of a transposed file */
} array_reader;

static void find_strides(array_reader *r) {
    const shape *s = &r->layout.shape;
    uint32_t parts = r->layout.is_complex;
    uint64_t file_stride = 1;
    uint64_t c_stride = 1;
    for (uint32_t i = 0; i < s->rank; i++) {
        uint32_t c_axis = s->rank - 1 - i;
        uint32_t file_axis = r->layout.fortran_order && i >= parts ? i - parts : c_axis;
        r->file_axes[i] = file_axis;
        r->file_stride[file_axis] = file_stride;
        r->c_stride[c_axis] = c_stride;
        file_stride *= s->extent[file_axis];
        c_stride *= s->extent[c_axis];
    }
    for (uint32_t axis = 0; axis < s->rank; axis++) {
        r->transposed |= s->extent[axis] > 1 && r->file_stride[axis] != r->c_stride[axis];
    }
}

void *array_open(const data_file *input, const array_layout *layout, scalar_type to, arena *a,
                 data_description *found) {
    *found = (data_description){.known = true,
                                .is_complex = layout->is_complex,
                                .scalar = layout->scalar,
                                .shape = layout->shape};
    array_reader *r = ARENA_NEW(a, array_reader);
    *r = (array_reader){.input = input,
                        .layout = *layout,
                        .to = to,
                        .from_bytes = scalar_bytes(layout->scalar),
                        .to_bytes = scalar_bytes(to),
                        .total = shape_count(&layout->shape)};
    find_strides(r);
    r->window.bytes = arena_alloc(a, WINDOW_BYTES, 1);
    r->tile.bytes = r->transposed ? arena_alloc(a, TILE_BYTES, 1) : NULL;
    return r;
}

static bool holds(const held_range *held, uint64_t scalar) {
    return scalar - held->first < held->count;
}

static bool load(const array_reader *r, uint64_t position, uint64_t count, void *out, error *err) {
    uint64_t offset = r->layout.start_bytes + position * r->from_bytes;
    uint64_t size_bytes = count * r->from_bytes;
    if (!(r->transposed ? data_file_read : data_file_stream)(r->input, offset, out, size_bytes,
                                                             err)) {
        return false;
    }
    if (r->layout.big_endian) {
        convert_byte_order(r->layout.scalar, out, count);
    }
    return true;
}

static bool load_window(array_reader *r, uint64_t position, uint64_t wanted, error *err) {
    uint64_t count = min_u64(min_u64(wanted, WINDOW_BYTES / r->from_bytes), r->total - position);
    r->window.count = 0;
    if (!load(r, position, count, r->window.bytes, err)) {
        return false;
    }
    r->window.first = position;
    r->window.count = count;
    return true;
}

static bool fail_to_fit(const array_reader *r, uint64_t position, const void *value, error *err) {
    const shape *s = &r->layout.shape;
    error_set_at(err, (source_place){.file = r->input->path}, "the value");
    for (uint32_t axis = 0; axis < s->rank; axis++) {
        error_append(err, "%s%" PRIu64 "%s", axis == 0 ? " at [" : ", ",
                     position / r->file_stride[axis] % s->extent[axis],
                     axis + 1 == s->rank ? "]" : "");
    }
    convert_append_misfit(scalar_load(r->layout.scalar, value), r->to, err);
    return false;
}

/* In the file's order. With no `out`, only checks. */
static bool convert_range(array_reader *r, uint64_t position, uint64_t count, uint8_t *out,
                          error *err) {
    uint64_t unused[BATCH_SCALARS];
    for (uint64_t done = 0; done < count;) {
        uint64_t at = position + done;
        if (!holds(&r->window, at) && !load_window(r, at, UINT64_MAX, err)) {
            return false;
        }
        uint64_t skipped = at - r->window.first;
        uint64_t length = min_u64(min_u64(count - done, r->window.count - skipped), BATCH_SCALARS);
        const uint8_t *in = r->window.bytes + skipped * r->from_bytes;
        void *to = out != NULL ? (void *)(out + done * r->to_bytes) : unused;
        uint64_t fitted = convert_scalars(r->layout.scalar, in, r->to, to, length);
        if (fitted < length) {
            return fail_to_fit(r, at + fitted, in + fitted * r->from_bytes, err);
        }
        done += length;
    }
    return true;
}

/* Fortran order ------------------------------------------------------------------------------ */

/* A box of indices, walked in the file's order. */
typedef struct {
    uint32_t rank; /* of the axes along which the box is longer than 1, the fastest first */
    struct {
        uint64_t index, count, file_stride, c_stride;
    } axes[SHAPE_MAX_AXES];
    uint64_t position; /* in the file */
    uint64_t target;   /* in C order, from the box's first scalar */
    uint64_t count;
} box_walk;

/* The largest box whose scalars are [first, first + something) in C order. */
static box_walk largest_box(const array_reader *r, uint64_t first, uint64_t at_most) {
    const shape *s = &r->layout.shape;
    uint32_t cut = 0;
    while (first % r->c_stride[cut] != 0 || r->c_stride[cut] > at_most) {
        cut++;
    }
    box_walk box = {.count = 1};
    for (uint32_t i = 0; i < s->rank; i++) {
        uint32_t axis = r->file_axes[i];
        uint64_t start = first / r->c_stride[axis] % s->extent[axis];
        uint64_t count =
            axis < cut ? 1 : min_u64(s->extent[axis] - start, at_most / r->c_stride[axis]);
        box.position += start * r->file_stride[axis];
        box.count *= count;
        if (count > 1) {
            box.axes[box.rank].count = count;
            box.axes[box.rank].file_stride = r->file_stride[axis];
            box.axes[box.rank++].c_stride = r->c_stride[axis];
        }
    }
    return box;
}

/* How many scalars are worth reading at once: those up to the box's first wide gap. */
static uint64_t dense_span(const array_reader *r, const box_walk *box) {
    uint64_t span = 1;
    for (uint32_t i = 0;
         i < box->rank && (box->axes[i].file_stride - span) * r->from_bytes <= GAP_BYTES; i++) {
        span += (box->axes[i].count - 1) * box->axes[i].file_stride;
    }
    return span;
}

static void walk_on(box_walk *box) {
    for (uint32_t i = 0; i < box->rank; i++) {
        box->position += box->axes[i].file_stride;
        box->target += box->axes[i].c_stride;
        if (++box->axes[i].index < box->axes[i].count) {
            return;
        }
        box->position -= box->axes[i].count * box->axes[i].file_stride;
        box->target -= box->axes[i].count * box->axes[i].c_stride;
        box->axes[i].index = 0;
    }
}

/* Copies of a constant size compile to one move. */
static inline void copy_scalar(uint8_t *to, const uint8_t *from, uint32_t size_bytes) {
    switch (size_bytes) {
    case 1: *to = *from; break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8); break;
    }
}

static bool gather_batch(array_reader *r, box_walk *box, uint64_t count, uint8_t *out, error *err) {
    uint8_t stored[BATCH_SCALARS * sizeof(uint64_t)];
    uint8_t converted[BATCH_SCALARS * sizeof(uint64_t)];
    uint64_t positions[BATCH_SCALARS];
    uint64_t targets[BATCH_SCALARS];
    for (uint64_t i = 0; i < count; i++, walk_on(box)) {
        if (!holds(&r->window, box->position)
            && !load_window(r, box->position, dense_span(r, box), err)) {
            return false;
        }
        copy_scalar(stored + i * r->from_bytes,
                    r->window.bytes + (box->position - r->window.first) * r->from_bytes,
                    r->from_bytes);
        positions[i] = box->position;
        targets[i] = box->target;
    }
    uint64_t fitted = convert_scalars(r->layout.scalar, stored, r->to, converted, count);
    if (fitted < count) {
        return fail_to_fit(r, positions[fitted], stored + fitted * r->from_bytes, err);
    }
    for (uint64_t i = 0; i < count; i++) {
        copy_scalar(out + targets[i] * r->to_bytes, converted + i * r->to_bytes, r->to_bytes);
    }
    return true;
}

/* The more is asked for at once, the longer the runs that are read from the file. */
static bool gather(array_reader *r, uint64_t first, uint64_t count, uint8_t *out, error *err) {
    for (uint64_t done = 0; done < count;) {
        box_walk box = largest_box(r, first + done, count - done);
        for (uint64_t i = 0; i < box.count; i += BATCH_SCALARS) {
            if (!gather_batch(r, &box, min_u64(box.count - i, BATCH_SCALARS),
                              out + done * r->to_bytes, err)) {
                return false;
            }
        }
        done += box.count;
    }
    return true;
}

static bool gather_through_tile(array_reader *r, uint64_t first, uint64_t count, uint8_t *out,
                                error *err) {
    held_range *tile = &r->tile;
    for (uint64_t done = 0; done < count;) {
        uint64_t at = first + done;
        if (!holds(tile, at)) {
            uint64_t length = min_u64(TILE_BYTES / r->to_bytes, r->total - at);
            tile->count = 0;
            if (!gather(r, at, length, tile->bytes, err)) {
                return false;
            }
            *tile = (held_range){tile->bytes, at, length};
        }
        uint64_t length = min_u64(count - done, tile->first + tile->count - at);
        memcpy(out + done * r->to_bytes, tile->bytes + (at - tile->first) * r->to_bytes,
               length * r->to_bytes);
        done += length;
    }
    return true;
}

bool array_read(void *state, uint64_t first, uint64_t count, void *out, error *err) {
    array_reader *r = state;
    uint64_t size_bytes = count * r->to_bytes;
    if (r->transposed) {
        return size_bytes < TILE_BYTES ? gather_through_tile(r, first, count, out, err)
                                       : gather(r, first, count, out, err);
    }
    if (r->layout.scalar == r->to && size_bytes >= GAP_BYTES) {
        return load(r, first, count, out, err);
    }
    return convert_range(r, first, count, out, err);
}

bool array_check(void *state, uint64_t first, uint64_t count, error *err) {
    array_reader *r = state;
    if (convert_always_fits(r->layout.scalar, r->to)) {
        return true;
    }
    /* A transposed file's range lies all over it. */
    return r->transposed ? convert_range(r, 0, r->total, NULL, err)
                         : convert_range(r, first, count, NULL, err);
}
