/* Works out on the host what each output of a job must hold. It knows buffers' first contents,
 * `scan`, `sort`, `histogram` and `reduce` stages, and outputs that are written once, as raw bytes.
 * Other stages must leave the buffers as they found them. */
#include "selftest/checks.h"

#include "base/file.h"
#include "base/units.h"
#include "engine/contents.h"
#include "selftest/array_stages.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A device without doubles adds in pairs of floats, which keep about 44 bits. */
#define SUM_TOLERANCE 1e-10

typedef struct {
    arena arena;
    uint8_t **buffers;
    uint64_t values;
    uint32_t outputs, wrong_outputs;
    text wrong; /* the first wrong value, and the names of the other outputs that have one */
    bool ok;
    error *err;
} comparison;

static int64_t locate(const view *v, uint64_t position) {
    int64_t at = v->offset;
    for (uint32_t axis = v->shape.rank; axis-- > 0; position /= v->shape.extent[axis]) {
        at += (int64_t)(position % v->shape.extent[axis]) * v->stride[axis];
    }
    return at;
}

static number scalar_at(scalar_type type, const uint8_t *bytes, int64_t at) {
    return scalar_load(type, bytes + at * scalar_bytes(type));
}

/* The jobs' integer totals stay within 64 bits. */
static number reduce_integers(const extract *how, const uint8_t *from, int64_t base) {
    wide_integer total = 0;
    for (uint64_t i = 0, count = shape_count(&how->along.shape); i < count; i++) {
        wide_integer x =
            number_integer(scalar_at(how->source, from, base + locate(&how->along, i)));
        x = how->op == REDUCE_ABSMAX && x < 0 ? -x : x;
        bool wins = i == 0 || (how->op == REDUCE_MIN ? x < total : x > total);
        total = how->op == REDUCE_SUM ? total + x : wins ? x : total;
    }
    return total < 0 ? integer_number((int64_t)total) : unsigned_number((uint64_t)total);
}

static number reduce_reals(const extract *how, const uint8_t *from, const uint8_t *other,
                           int64_t base) {
    uint64_t count = shape_count(&how->along.shape);
    long double total = 0;
    for (uint64_t i = 0; i < count; i++) {
        int64_t at = base + locate(&how->along, i);
        long double x = number_as_real(scalar_at(how->source, from, at));
        switch (how->op) {
        case REDUCE_MIN: total = i == 0 ? x : fminl(total, x); break;
        case REDUCE_MAX: total = i == 0 ? x : fmaxl(total, x); break;
        case REDUCE_ABSMAX: total = fmaxl(total, fabsl(x)); break;
        case REDUCE_NORM2:
        case REDUCE_DOT: total += x * number_as_real(scalar_at(how->source, other, at)); break;
        case REDUCE_STD: /* these three are in none of its jobs */
        case REDUCE_ARGMIN:
        case REDUCE_ARGMAX:
        case REDUCE_NONE:
        case REDUCE_SUM:
        case REDUCE_MEAN: total += x;
        }
    }
    total = how->op == REDUCE_MEAN ? total / (long double)count : total;
    return real_number((double)(how->op == REDUCE_NORM2 ? sqrtl(total) : total));
}

/* `other` is `from` but for a dot product. */
static number expected(const extract *how, const uint8_t *from, const uint8_t *other, uint64_t i) {
    int64_t base = locate(&how->kept, i);
    if (how->op == REDUCE_NONE) {
        return scalar_at(how->source, from, base);
    }
    return scalar_is_real(how->result) ? reduce_reals(how, from, other, base)
                                       : reduce_integers(how, from, base);
}

static bool make_buffers(comparison *r, const job *j) {
    r->buffers = ARENA_ARRAY(&r->arena, uint8_t *, j->buffer_count);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        const job_buffer *b = &j->buffers[i];
        uint8_t *bytes = r->buffers[i] = arena_alloc(&r->arena, b->bytes, 1);
        for (uint64_t k = 0; b->start == START_FILL && k < b->count; k++) {
            memcpy(bytes + k * element_bytes(b->type), b->data, element_bytes(b->type));
        }
        if (b->start != START_FILL && b->start != START_ZEROS
            && !contents_make(b, 0, b->count, 1, bytes, r->err)) {
            return false;
        }
    }
    run_array_stages(j, r->buffers, &r->arena);
    return true;
}

/* The `reduce` stage that writes a buffer, or NULL. */
static const job_stage *stage_behind(const job *j, uint32_t buffer) {
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_REDUCE && j->stages[id]->reduce.to == buffer) {
            return j->stages[id];
        }
    }
    return NULL;
}

static bool agree(const extract *how, number found, number host) {
    bool adds = how->op == REDUCE_SUM || how->op == REDUCE_MEAN || how->op == REDUCE_NORM2
                || how->op == REDUCE_DOT;
    if (!adds || !host.is_real) {
        return found.integer == host.integer; /* of reals too, bit for bit */
    }
    double tolerance = how->result == SCALAR_FLOAT ? FLT_EPSILON : SUM_TOLERANCE;
    return fabs(found.real - host.real) <= tolerance * fabs(host.real);
}

static bool compare_output(comparison *r, const service_job *one, const job_output *output) {
    const job_stage *stage = stage_behind(one->job, output->buffer);
    const extract *how = stage != NULL ? &stage->reduce.how : &output->how;
    const uint8_t *from = r->buffers[stage != NULL ? stage->reduce.from : output->buffer];
    const uint8_t *other = stage && how->op == REDUCE_DOT ? r->buffers[stage->reduce.other] : from;
    uint8_t *stored = arena_alloc(&r->arena, output->spec.frame_bytes, 1);
    path_text path = folder_output_path(one->folder, &output->spec);
    file f = {0};
    bool is_read = file_open_input(&f, path.text, NULL, r->err)
                   && file_read_at(&f, stored, output->spec.frame_bytes, 0, r->err);
    file_close(&f);
    for (uint64_t i = 0, count = shape_count(&how->kept.shape); is_read && i < count; i++) {
        number found = scalar_at(how->result, stored, (int64_t)i);
        number host = expected(how, from, other, i);
        r->values++;
        if (agree(how, found, host)) {
            continue;
        }
        if (++r->wrong_outputs == 1) {
            text_printf(&r->wrong, "%s[%" PRIu64 "] is %s, and %s on the host", output->spec.name,
                        i, number_format(found).text, number_format(host).text);
        } else {
            text_printf(&r->wrong, "%s %s",
                        r->wrong_outputs > 2 ? "," : "; also wrong:", output->spec.name);
        }
        break;
    }
    return is_read;
}

static void compare_job(void *context, const service_job *one) {
    comparison *r = context;
    r->ok = make_buffers(r, one->job);
    for (; r->ok && r->outputs < one->job->output_count; r->outputs++) {
        r->ok = compare_output(r, one, &one->job->outputs[r->outputs]);
    }
}

bool check_values(session *s, const check *c, selftest_row *row, error *err) {
    comparison r = {.wrong.arena = s->arena, .err = err};
    bool ok = session_run(s, &c->order, err)
              && session_visit(s, &c->order, &(service_visitor){compare_job, &r}, err) && r.ok
              && (r.wrong.length == 0 || fail(err, ERROR_JOB, "%s", text_string(&r.wrong)));
    arena_free(&r.arena);
    row->detail = arena_printf(s->arena, "%s values in %" PRIu32 " output%s agree with the host",
                               format_count(r.values).text, r.outputs, plural(r.outputs));
    return ok;
}
