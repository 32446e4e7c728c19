#include "bind/image_binding.h"

#include "base/units.h"
#include "job/images.h"
#include "source/image_calls.h"

static bool refuse_image(const job_buffer *b, error *err) {
    err->kind = ERROR_REFUSED;
    return fail_within(err, "the image \"%s\"", b->name);
}

bool images_check_limits(const job *j, const device_facts *facts, error *err) {
    static const char *const sides[] = {"wide", "high", "deep"};
    for (const job_buffer *b = j->buffers; b < j->buffers + j->buffer_count; b++) {
        for (uint32_t axis = 0; b->image != IMAGE_NONE && axis < min_u64(b->shape.rank, 3);
             axis++) {
            uint64_t extent = b->shape.extent[b->shape.rank - 1 - axis];
            uint64_t most = facts->max_image_extent[b->shape.rank - 2][axis];
            if (!facts->has_images) {
                error_set_at(err, b->place,
                             "%s has no images; use a plain buffer, or another device",
                             facts->name);
                return refuse_image(b, err);
            }
            if (extent > most) {
                error_set_at(err, b->place,
                             "it is %s pixels %s, and %s allows %s in an image of %" PRIu32
                             " axes; shrink it, or use a plain buffer",
                             format_count(extent).text, sides[axis], facts->name,
                             format_count(most).text, b->shape.rank);
                return refuse_image(b, err);
            }
        }
    }
    return true;
}

/* Normalized or not -------------------------------------------------------------------------- */

typedef enum { KNOWN_NOT, KNOWN_BY_GUESS, KNOWN_BOTH_WAYS, KNOWN } certainty;

/* Of the images that swaps may give each other's memory, which need one format. */
typedef struct {
    uint32_t parent;
    certainty certainty;
    bool is_normalized;
    const char *reason;
} family;

typedef struct {
    const job *job;
    const program_source *source;
    family *families; /* by buffer */
    arena *arena;
} chooser;

static family *family_of(const chooser *c, uint32_t buffer) {
    while (c->families[buffer].parent != buffer) {
        buffer = c->families[buffer].parent;
    }
    return &c->families[buffer];
}

static void find_families(chooser *c) {
    const job *j = c->job;
    c->families = ARENA_ARRAY(c->arena, family, j->buffer_count);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        c->families[i].parent = i;
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        for (uint32_t i = 1; stage->kind == STAGE_SWAP && i < stage->swap.count; i++) {
            family_of(c, stage->swap.items[i])->parent = family_of(c, stage->swap.items[0])->parent;
        }
    }
}

static bool learn(const chooser *c, uint32_t buffer, family found, source_place place, error *err) {
    family *known = family_of(c, buffer);
    bool differ = found.is_normalized != known->is_normalized;
    if (differ && found.certainty == KNOWN && known->certainty == KNOWN) {
        return fail_at(err, place,
                       "%s, but %s; an image and those that it is swapped with have normalized "
                       "pixels or integers, so `copy` it to a second image for the other use",
                       found.reason, known->reason);
    }
    if (differ && found.certainty == KNOWN_BY_GUESS && known->certainty == KNOWN_BY_GUESS) {
        known->certainty = KNOWN_BOTH_WAYS;
    } else if (found.certainty > known->certainty) {
        found.parent = known->parent;
        *known = found;
    }
    return true;
}

static bool learn_from_calls(const chooser *c, const job_stage *stage, uint32_t index,
                             const bound_argument *argument, error *err) {
    const job_buffer *b = &c->job->buffers[argument->buffer];
    const job_kernel *kernel = &stage->kernel;
    image_calls calls = image_calls_find(program_source_of(c->source, kernel->program),
                                         kernel->name, index, argument->declared->name, c->arena);
    scalar_type scalar = b->type.scalar;
    bool is_signed = scalar_is_signed(scalar), has_choice = scalar_can_be_normalized(scalar);
    const char *real = scalar_is_real(scalar) || has_choice ? calls.names[PIXELS_REAL] : NULL;
    const char *whole =
        scalar_is_real(scalar) ? NULL : calls.names[is_signed ? PIXELS_SIGNED : PIXELS_UNSIGNED];
    const char *call = real != NULL ? real : whole;
    for (pixel_kind kind = 0; call == NULL && !calls.is_guess && kind < PIXEL_KIND_COUNT; kind++) {
        if (calls.names[kind] != NULL) {
            return fail_at(err, kernel->name_place,
                           "kernel \"%s\" passes \"%s\" to %s, which is undefined for pixels of "
                           "%s; change the type, or call %.*s%s",
                           kernel->name, b->name, calls.names[kind], element_name(b->type).text,
                           calls.names[kind][0] == 'r' ? 10 : 11, calls.names[kind],
                           scalar_is_real(scalar) ? "f"
                           : is_signed            ? "i"
                                                  : "ui");
        }
    }
    if (!has_choice || call == NULL) {
        return true;
    }
    family found = {.certainty = real != NULL && whole != NULL ? KNOWN_BOTH_WAYS
                                 : calls.is_guess              ? KNOWN_BY_GUESS
                                                               : KNOWN,
                    .is_normalized = real != NULL,
                    .reason = arena_printf(c->arena, "kernel \"%s\" passes \"%s\" to %s",
                                           kernel->name, b->name, call)};
    return learn(c, argument->buffer, found, kernel->name_place, err);
}

static bool learn_all(chooser *c, const bound_kernel *kernels, error *err) {
    const job *j = c->job;
    bool ok = true;
    find_families(c);
    for (uint32_t i = 0; ok && i < j->buffer_count; i++) {
        const job_buffer *b = &j->buffers[i];
        bool is_normalized = b->image == IMAGE_NORMALIZED;
        if (is_normalized || b->image == IMAGE_INTEGER) {
            const char *reason = arena_printf(c->arena, "\"%s\" has image: %s", b->name,
                                              is_normalized ? "normalized" : "integer");
            ok = learn(c, i, (family){0, KNOWN, is_normalized, reason}, b->place, err);
        }
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const kernel_signature *signature = kernels[id].signature;
        for (uint32_t i = 0; ok && signature != NULL && i < signature->facts.argument_count; i++) {
            ok = signature->arguments[i].kind != DECLARED_IMAGE
                 || learn_from_calls(c, j->stages[id], i, &kernels[id].arguments[i], err);
        }
    }
    return ok;
}

static bool choose(const chooser *c, uint32_t buffer, const image_formats *formats,
                   const device_facts *facts, image_spec *out, error *err) {
    const job_buffer *b = &c->job->buffers[buffer];
    const family *known = family_of(c, buffer);
    if (known->certainty == KNOWN_BOTH_WAYS) {
        return fail_at(err, b->place,
                       "the source does not show whether kernels take the pixels of \"%s\" as "
                       "reals or as integers; write image: normalized for read_imagef and "
                       "write_imagef, or else image: integer",
                       b->name);
    }
    *out = (image_spec){b->type, b->shape.rank, {1, 1, 1}, known->is_normalized};
    for (uint32_t axis = 0; axis < out->rank; axis++) {
        out->extent[axis] = b->shape.extent[out->rank - 1 - axis];
    }
    if (image_formats_have(formats, out)) {
        return true;
    }
    image_spec wider = *out;
    wider.type.lanes = 4;
    error_set_at(err, b->place, "%s has no image%" PRIu32 "d_t of %s%s; use %s%sa plain buffer",
                 facts->name, out->rank, out->is_normalized ? "normalized " : "",
                 element_name(b->type).text,
                 image_formats_have(formats, &wider) ? element_name(wider.type).text : "",
                 image_formats_have(formats, &wider) ? ", or " : "");
    return refuse_image(b, err);
}

/* One launch --------------------------------------------------------------------------------- */

/* OpenCL leaves undefined what a kernel reads of an image that it also writes through another
 * argument, and what a linear filter makes of integers. */
static bool check_launch(const job *j, const job_stage *stage, const bound_kernel *kernel,
                         const image_spec *images, error *err) {
    const job_buffer *integers = NULL;
    bool filters = false, has_nearest = false, reads_reals = false;
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *one = &kernel->arguments[i];
        if (one->declared->kind == DECLARED_SAMPLER) {
            *(one->sampler.is_linear ? &filters : &has_nearest) = true;
        }
        if (one->declared->kind != DECLARED_IMAGE) {
            continue;
        }
        const job_buffer *b = &j->buffers[one->buffer];
        bool is_real = images[one->buffer].is_normalized || scalar_is_real(b->type.scalar);
        reads_reals |= one->declared->is_const && is_real;
        integers = one->declared->is_const && !is_real ? b : integers;
        for (const bound_argument *other = kernel->arguments; other < one; other++) {
            if (other->buffer == one->buffer
                && !(one->declared->is_const && other->declared->is_const)) {
                return fail_at(err, stage->kernel.arguments_place,
                               "kernel \"%s\" is given the image \"%s\" twice, and writes it; "
                               "write to a second image, and swap the two",
                               stage->kernel.name, b->name);
            }
        }
    }
    return !filters || has_nearest || reads_reals || integers == NULL
           || fail_at(err, stage->kernel.arguments_place,
                      "kernel \"%s\" reads \"%s\" as integers, for which a linear filter is "
                      "undefined; use filter: nearest, or read_imagef on reals or on integers of 8 "
                      "or 16 bits",
                      stage->kernel.name, integers->name);
}

static bool check_counts(const job_stage *stage, const kernel_signature *kernel,
                         const device_facts *facts, error *err) {
    static const char *const words[] = {"images to read", "images to write", "samplers"};
    uint64_t most[] = {facts->max_read_images, facts->max_written_images, facts->max_samplers};
    uint64_t counts[COUNT_OF(words)] = {0};
    for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
        counts[!kernel->arguments[i].is_const] += kernel->arguments[i].kind == DECLARED_IMAGE;
        counts[2] += kernel->arguments[i].kind == DECLARED_SAMPLER;
    }
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (counts[i] > most[i]) {
            error_set(err, ERROR_REFUSED,
                      "kernel \"%s\" takes %" PRIu64 " %s, but %s allows at most %" PRIu64,
                      kernel->name, counts[i], words[i], facts->name, most[i]);
            return fail_near(err, stage->kernel.name_place);
        }
    }
    return true;
}

bool images_bind(const job *j, const program_source *source, const bound_kernel *kernels,
                 const image_formats *formats, const device_facts *facts, arena *a,
                 const image_spec **out, error *err) {
    *out = NULL;
    if (!job_has_images(j)) {
        return true;
    }
    image_spec *images = ARENA_ARRAY(a, image_spec, j->buffer_count);
    chooser c = {j, source, .arena = a};
    bool ok = images_check_limits(j, facts, err) && learn_all(&c, kernels, err);
    for (uint32_t i = 0; ok && i < j->buffer_count; i++) {
        ok = j->buffers[i].image == IMAGE_NONE || choose(&c, i, formats, facts, &images[i], err);
    }
    for (uint32_t id = 0; ok && id < j->stage_count; id++) {
        ok = kernels[id].signature == NULL
             || (check_counts(j->stages[id], kernels[id].signature, facts, err)
                 && check_launch(j, j->stages[id], &kernels[id], images, err));
    }
    *out = images;
    return ok;
}
