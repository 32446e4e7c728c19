#include "engine/contents.h"

#include "engine/philox.h"

#include <math.h>
#include <string.h>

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

static bool make_from_formulas(const job_buffer *buffer, uint64_t first_element, uint64_t count,
                               uint8_t *out, error *err) {
    element_type type = buffer->type;
    size_t lane_bytes = scalar_bytes(type.scalar);
    size_t stride_bytes = element_bytes(type);
    int64_t indices[SHAPE_MAX_AXES] = {0};
    expr_scope scope = {.indices = indices};
    indices_of(&buffer->shape, first_element, indices);
    for (; count > 0; count--, out += stride_bytes) {
        for (uint32_t lane = 0; lane < type.lanes; lane++) {
            if (!expr_eval_scalar(buffer->formulas[lane], &scope, type.scalar,
                                  out + lane * lane_bytes, err)) {
                return fail_at_element(buffer, indices, err);
            }
        }
        step_indices(&buffer->shape, indices);
    }
    return true;
}

/* Random numbers ----------------------------------------------------------------------------- */

/* A scalar is held in the low bytes of a uint64_t. */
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

static bool draw(const distribution *d, philox_block block, uint64_t *bits) {
    if (d->normal) {
        double value = d->offset + d->scale * philox_normal(block);
        return scalar_store(d->type, real_number(value), bits);
    }
    if (d->real) {
        double value = d->offset + d->scale * philox_uniform(block);
        return scalar_store(d->type, real_number(value < d->greatest ? value : d->greatest), bits);
    }
    *bits = d->low + philox_integer(block, d->last);
    return true;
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
    size_t lane_bytes = scalar_bytes(d.type);
    size_t stride_bytes = element_bytes(buffer->type);
    uint64_t index = first_element * buffer->type.lanes;
    for (; count > 0; count--, out += stride_bytes) {
        for (uint32_t lane = 0; lane < buffer->type.lanes; lane++, index++) {
            philox_block counter = {{(uint32_t)index, (uint32_t)(index >> 32)}};
            uint64_t bits = 0;
            if (!draw(&d, philox(counter, buffer->random.seed), &bits)) {
                return fail_to_fit(buffer, err);
            }
            memcpy(out + lane * lane_bytes, &bits, lane_bytes);
        }
    }
    return true;
}

bool contents_make(const job_buffer *buffer, uint64_t first_element, uint64_t count, void *out,
                   error *err) {
    uint64_t stride_bytes = element_bytes(buffer->type);
    if (count == 0) {
        return true;
    }
    if (buffer->start == START_VALUES) {
        memcpy(out, (const uint8_t *)buffer->data + first_element * stride_bytes,
               count * stride_bytes);
        return true;
    }
    if (element_stored_lanes(buffer->type) != buffer->type.lanes) {
        memset(out, 0, count * stride_bytes);
    }
    return buffer->start == START_INIT ? make_from_formulas(buffer, first_element, count, out, err)
                                       : make_random(buffer, first_element, count, out, err);
}
