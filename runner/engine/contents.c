#include "engine/contents.h"

#include "base/checked.h"
#include "engine/philox.h"
#include "expr/expr_columns.h"
#include "host/together.h"

#include <math.h>
#include <string.h>

_Static_assert(COLUMN_LENGTH <= PHILOX_LONGEST_RUN, "a run fills a column");

#define SHARE_ELEMENTS 16384
/* A column ends with its row, so that the outer indices are the same all through it, unless rows
 * are shorter than this. */
#define LEAST_ROW_ELEMENTS 48

/* Formulas ----------------------------------------------------------------------------------- */

static void indices_of(const shape *s, uint64_t element, int64_t indices[SHAPE_MAX_AXES]) {
    for (uint32_t axis = s->rank; axis-- > 0;) {
        indices[axis] = (int64_t)(element % s->extent[axis]);
        element /= s->extent[axis];
    }
}

static void step_indices(const shape *s, int64_t indices[SHAPE_MAX_AXES]) {
    for (uint32_t axis = s->rank; axis-- > 0 && (uint64_t)++indices[axis] == s->extent[axis];) {
        indices[axis] = 0;
    }
}

static bool fail_at_element(const job_buffer *buffer, const int64_t *indices, error *err) {
    for (uint32_t axis = 0; axis < buffer->shape.rank; axis++) {
        error_append(err, "%s i%" PRIu32 " = %" PRId64, axis == 0 ? ", at" : ",", axis,
                     indices[axis]);
    }
    return fail_within(err, "buffer \"%s\"", buffer->name);
}

static bool make_one_by_one(const job_buffer *buffer, uint64_t first_element, uint64_t count,
                            uint8_t *out, error *err) {
    element_type type = buffer->type;
    size_t stride_bytes = element_bytes(type);
    int64_t indices[SHAPE_MAX_AXES] = {0};
    expr_scope scope = {.indices = indices};
    indices_of(&buffer->shape, first_element, indices);
    for (; count > 0; count--, out += stride_bytes) {
        for (uint32_t lane = 0; lane < element_scalar_count(type); lane++) {
            element_scalar own = element_scalar_at(type, lane);
            if (!expr_eval_scalar(buffer->formulas[lane], &scope, own.type, out + own.offset_bytes,
                                  err)) {
                return fail_at_element(buffer, indices, err);
            }
        }
        step_indices(&buffer->shape, indices);
    }
    return true;
}

static bool make_from_formulas(const job_buffer *buffer, uint64_t first_element, uint64_t count,
                               uint8_t *out, error *err) {
    const shape *s = &buffer->shape;
    element_type type = buffer->type;
    size_t stride_bytes = element_bytes(type);
    uint64_t row = s->rank > 0 ? s->extent[s->rank - 1] : 1, end = first_element + count;
    for (uint64_t at = first_element, length; at < end;
         at += length, out += length * stride_bytes) {
        length = min_u64(end - at, COLUMN_LENGTH);
        length = row < LEAST_ROW_ELEMENTS ? length : min_u64(length, row - at % row);
        bool is_made = true;
        for (uint32_t lane = 0; is_made && lane < element_scalar_count(type); lane++) {
            element_scalar own = element_scalar_at(type, lane);
            is_made = expr_eval_elements(buffer->formulas[lane], s, at, (uint32_t)length, own.type,
                                         out + own.offset_bytes, stride_bytes);
        }
        if (!is_made && !make_one_by_one(buffer, at, length, out, err)) {
            return false;
        }
    }
    return true;
}

/* Random numbers ----------------------------------------------------------------------------- */

typedef struct {
    scalar_type type;
    bool normal, real;
    double offset, scale; /* of a real deviate */
    double greatest;      /* of a real uniform: the type's last value below `high` */
    uint64_t low, last;   /* an integer uniform is low + [0, last] */
} distribution;

static bool round_to(scalar_type type, double value, double *rounded) {
    uint64_t bits = 0;
    if (!scalar_store(type, real_number(value), &bits)) {
        return false;
    }
    *rounded = number_as_real(scalar_load(type, &bits));
    return true;
}

/* The value before one that the real type holds exactly. */
static double value_before(scalar_type type, double value) {
    uint64_t bits = 0;
    if (!scalar_store(type, real_number(value == 0 ? -0.0 : value), &bits)) {
        return value;
    }
    bits = value > 0 ? bits - 1 : bits + 1;
    return number_as_real(scalar_load(type, &bits));
}

static bool prepare_real_uniform(const job_random *random, distribution *d) {
    double high = number_as_real(random->b);
    d->scale = high - d->offset;
    if (!isfinite(d->scale) || !round_to(d->type, high, &high)) {
        return false;
    }
    d->greatest = fmax(value_before(d->type, high), d->offset);
    return true;
}

static bool prepare(const job_buffer *buffer, distribution *d) {
    const job_random *random = &buffer->random;
    *d = (distribution){.type = buffer->type.scalar,
                        .normal = random->normal,
                        .real = scalar_is_real(buffer->type.scalar),
                        .offset = number_as_real(random->a),
                        .scale = number_as_real(random->b)};
    if (!d->real) {
        d->low = (uint64_t)random->a.integer;
        d->last = (uint64_t)random->b.integer - d->low - 1;
    }
    return d->normal || !d->real || prepare_real_uniform(random, d);
}

/* Writes `run.count` scalars side by side. */
static bool draw(const distribution *d, philox_run run, uint8_t *out) {
    size_t size_bytes = scalar_bytes(d->type);
    column drawn;
    if (!d->real && !d->normal) {
        uint64_t *bits = (uint64_t *)drawn.integers;
        philox_integers(run, d->last, bits);
        for (uint32_t i = 0; i < run.count; i++) {
            bits[i] += d->low;
        }
        column_store_bits(drawn.integers, run.count, size_bytes, out, size_bytes);
        return true;
    }
    (d->normal ? philox_normals : philox_uniforms)(run, drawn.reals);
    drawn.kind = COLUMN_REALS;
    for (uint32_t i = 0; i < run.count; i++) {
        double value = d->offset + d->scale * drawn.reals[i];
        drawn.reals[i] = d->normal || value < d->greatest ? value : d->greatest;
    }
    return column_store(&drawn, run.count, d->type, out, size_bytes);
}

static bool fail_to_fit(const job_buffer *buffer, error *err) {
    return fail_at(err, buffer->place,
                   "buffer \"%s\": random values from %s: [%s, %s] do not fit a %s; "
                   "change the range or the type",
                   buffer->name, buffer->random.normal ? "normal" : "uniform",
                   number_format(buffer->random.a).text, number_format(buffer->random.b).text,
                   scalar_name(buffer->type.scalar));
}

static bool make_random(const job_buffer *buffer, uint64_t first_element, uint64_t count,
                        uint8_t *out, error *err) {
    distribution d;
    if (!prepare(buffer, &d)) {
        return fail_to_fit(buffer, err);
    }
    uint32_t lanes = buffer->type.lanes;
    size_t used_bytes = (size_t)lanes * scalar_bytes(d.type),
           stride_bytes = element_bytes(buffer->type);
    for (uint64_t done = 0, length; done < count; done += length, out += length * stride_bytes) {
        length = min_u64(count - done, COLUMN_LENGTH / lanes);
        philox_run run = {buffer->random.seed, (first_element + done) * lanes,
                          (uint32_t)length * lanes};
        uint8_t unpadded[COLUMN_LENGTH * sizeof(double)];
        if (!draw(&d, run, used_bytes == stride_bytes ? out : unpadded)) {
            return fail_to_fit(buffer, err);
        }
        for (uint64_t i = 0; used_bytes < stride_bytes && i < length; i++) {
            memcpy(out + i * stride_bytes, unpadded + i * used_bytes, used_bytes);
        }
    }
    return true;
}

/* Sharing the work --------------------------------------------------------------------------- */

typedef struct {
    const job_buffer *buffer;
    uint64_t first_element, count;
    uint8_t *out;
} order;

static bool make(const job_buffer *buffer, uint64_t first_element, uint64_t count, uint8_t *out,
                 error *err) {
    if (buffer->type.fields != NULL || buffer->type.lanes == 3) {
        memset(out, 0, count * element_bytes(buffer->type));
    }
    return buffer->start == START_INIT ? make_from_formulas(buffer, first_element, count, out, err)
                                       : make_random(buffer, first_element, count, out, err);
}

static bool make_share(const void *context, uint64_t share) {
    const order *all = context;
    uint64_t before = share * SHARE_ELEMENTS;
    error met_again;
    return make(all->buffer, all->first_element + before,
                min_u64(SHARE_ELEMENTS, all->count - before),
                all->out + before * element_bytes(all->buffer->type), &met_again);
}

bool contents_make(const job_buffer *buffer, uint64_t first_element, uint64_t count,
                   uint32_t threads, void *out, error *err) {
    uint64_t stride_bytes = element_bytes(buffer->type);
    if (count == 0) {
        return true;
    }
    if (buffer->start == START_VALUES) {
        memcpy(out, (const uint8_t *)buffer->data + first_element * stride_bytes,
               count * stride_bytes);
        return true;
    }
    /* Only one thread, going in order, can tell which element is the first to fail. */
    order all = {buffer, first_element, count, out};
    return together_run(threads, divide_up(count, SHARE_ELEMENTS), make_share, &all)
           || make(buffer, first_element, count, out, err);
}
