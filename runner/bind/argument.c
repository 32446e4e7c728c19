#include "bind/argument.h"

#include "base/checked.h"
#include "base/units.h"
#include "bind/struct_match.h"

#include <stdio.h>

/* Words -------------------------------------------------------------------------------------- */

type_text argument_declaration(const declared_argument *declared) {
    static const char *const spaces[] = {"", "global ", "constant ", "local "};
    bool is_pointer = declared->kind == DECLARED_POINTER || declared->kind == DECLARED_LOCAL;
    bool says_const = is_pointer && declared->is_const && declared->space != SPACE_CONSTANT;
    type_text out;
    snprintf(out.text, sizeof out.text, "%s%s%s %s%s", is_pointer ? spaces[declared->space] : "",
             says_const ? "const " : "", declared->type_name, is_pointer ? "*" : "",
             declared->name);
    return out;
}

typedef struct {
    const job *job;
    const declared_argument *declared;
    const job_argument *given;
    arena *arena;
} pairing;

static const char *given_words(const pairing *p) {
    const job_argument *given = p->given;
    switch (given->kind) {
    case GIVEN_BUFFER:
        return arena_printf(p->arena, "the %s \"%s\"",
                            p->job->buffers[given->buffer].image != IMAGE_NONE ? "image" : "buffer",
                            p->job->buffers[given->buffer].name);
    case GIVEN_SAMPLER: return "a sampler";
    case GIVEN_SCALAR:
        return arena_printf(p->arena, "the number \"%s\"", expr_text(given->scalars[0].value));
    case GIVEN_LIST: return arena_printf(p->arena, "a list of %" PRIu32, given->scalar_count);
    case GIVEN_STRUCT: return "a struct";
    case GIVEN_LOCAL: break;
    }
    return "local memory";
}

static bool fail_kind(const pairing *p, const char *wanted, error *err) {
    error_set_at(err, p->given->place, "it takes %s, but is given %s", wanted, given_words(p));
    if (p->given->kind == GIVEN_BUFFER && p->declared->kind == DECLARED_VALUE) {
        error_append(err, "; declare a global pointer, or pass one element, \"%s[0]\"",
                     p->job->buffers[p->given->buffer].name);
    }
    return false;
}

/* Binding ------------------------------------------------------------------------------------ */

static bool bind_pointer(const pairing *p, const device_facts *facts, bound_argument *out,
                         error *err) {
    if (p->given->kind != GIVEN_BUFFER) {
        return fail_kind(p, "a buffer", err);
    }
    const job_buffer *buffer = &p->job->buffers[p->given->buffer];
    if (buffer->image != IMAGE_NONE) {
        return fail_at(err, p->given->place,
                       "it is a pointer, but \"%s\" is an image; declare an image%" PRIu32
                       "d_t, or `copy` the image to a plain buffer and pass that",
                       buffer->name, buffer->shape.rank);
    }
    scalar_type wanted = p->declared->type.scalar;
    bool holds_structs = buffer->type.fields != NULL;
    if (holds_structs && !p->given->reinterpret && !struct_match(p->declared, buffer, err)) {
        return fail_near(err, p->given->place);
    }
    if (!p->declared->is_struct && !p->given->reinterpret
        && (holds_structs || buffer->type.scalar != wanted)) {
        return fail_at(err, p->given->place,
                       "it points to %s, but the buffer \"%s\" holds %s; change one of the two, "
                       "or pass {reinterpret: %s} to read its bytes as they are",
                       element_name(p->declared->type).text, buffer->name,
                       element_name(buffer->type).text, buffer->name);
    }
    if (p->declared->space == SPACE_CONSTANT && buffer->bytes > facts->constant_buffer_bytes) {
        error_set(err, ERROR_REFUSED,
                  "the buffer \"%s\" takes %s, and the device allows %s of constant memory; "
                  "declare it \"global const\"",
                  buffer->name, format_bytes(buffer->bytes).text,
                  format_bytes(facts->constant_buffer_bytes).text);
        return fail_near(err, p->given->place);
    }
    out->buffer = p->given->buffer;
    return true;
}

static bool bind_image(const pairing *p, bound_argument *out, error *err) {
    if (p->given->kind != GIVEN_BUFFER) {
        return fail_kind(p, "an image", err);
    }
    const job_buffer *b = &p->job->buffers[p->given->buffer];
    if (b->image == IMAGE_NONE) {
        return fail_at(err, p->given->place,
                       "it takes an image, but \"%s\" is a plain buffer; give that image: true",
                       b->name);
    }
    if (b->shape.rank != p->declared->image_rank) {
        error_set_at(err, p->given->place,
                     "it takes an image of %" PRIu32 " axes, but \"%s\" is %s",
                     p->declared->image_rank, b->name, array_name(b->type, &b->shape).text);
        uint64_t last = b->shape.extent[2];
        if (b->shape.rank == 3 && b->type.lanes == 1 && last > 1 && last <= 4) {
            error_append(
                err, "; if its last axis holds the colours, give it the type %s",
                element_name((element_type){.scalar = b->type.scalar, .lanes = (uint32_t)last})
                    .text);
        }
        return false;
    }
    out->buffer = p->given->buffer;
    return true;
}

/* Lays the given scalars out as in C: each of its cast's type, or else all of `type`. */
static void lay_out(const pairing *p, bool by_casts, scalar_type type, bound_argument *out) {
    bound_field *fields = ARENA_ARRAY(p->arena, bound_field, p->given->scalar_count);
    uint64_t end_bytes = 0;
    uint64_t alignment_bytes = 1;
    for (uint32_t i = 0; i < p->given->scalar_count; i++) {
        job_scalar scalar = p->given->scalars[i];
        scalar_type stored = by_casts ? scalar.cast : type;
        uint64_t offset_bytes = round_up(end_bytes, scalar_bytes(stored));
        fields[i] = (bound_field){scalar, stored, (uint32_t)offset_bytes};
        end_bytes = offset_bytes + scalar_bytes(stored);
        alignment_bytes = max_u64(alignment_bytes, scalar_bytes(stored));
        out->uses |= expr_uses(scalar.value);
    }
    out->fields = fields;
    out->field_count = p->given->scalar_count;
    out->size_bytes = round_up(end_bytes, alignment_bytes);
}

static bool bind_local(const pairing *p, bound_argument *out, error *err) {
    if (p->given->kind != GIVEN_LOCAL) {
        return fail_kind(p, "a size, as in {local_bytes: 256 * 4}", err);
    }
    lay_out(p, false, SCALAR_ULONG, out);
    return true;
}

static bool bind_struct(const pairing *p, bound_argument *out, error *err) {
    uint64_t declared_bytes = p->declared->size_bytes;
    bool is_unknown_scalar =
        declared_bytes == 0 && p->given->kind == GIVEN_SCALAR && p->given->scalars[0].has_cast;
    if (p->given->kind != GIVEN_STRUCT && !is_unknown_scalar) {
        return fail_kind(p,
                         declared_bytes == 0
                             ? "a cast, as in float(x), or a {struct: [...]}"
                             : "a struct, as in {struct: [\"int(n)\", \"float(x)\"]}",
                         err);
    }
    lay_out(p, true, SCALAR_CHAR, out);
    if (declared_bytes != 0 && out->size_bytes != declared_bytes) {
        return fail_at(err, p->given->place,
                       "its struct takes %" PRIu64 " bytes, but the fields given take %" PRIu64
                       "; give every field in order, and for a vector, each lane and the padding "
                       "that aligns it",
                       declared_bytes, out->size_bytes);
    }
    return out->size_bytes <= LIMIT_ARGUMENT_BYTES
           || fail_at(err, p->given->place,
                      "its struct is larger than the limit of %s; pass it in a buffer",
                      format_bytes(LIMIT_ARGUMENT_BYTES).text);
}

static bool bind_element(const pairing *p, bound_argument *out, error *err) {
    element_type type = p->declared->type;
    if (type.lanes == 1 && p->given->kind != GIVEN_SCALAR) {
        return fail_kind(p, "a number", err);
    }
    if (type.lanes > 1 && (p->given->kind != GIVEN_LIST || p->given->scalar_count != type.lanes)) {
        return fail_kind(p, arena_printf(p->arena, "a list of %" PRIu32 " numbers", type.lanes),
                         err);
    }
    lay_out(p, false, type.scalar, out);
    out->size_bytes = element_bytes(type);
    return true;
}

bool argument_bind(const job *j, const declared_argument *declared, const job_argument *given,
                   const device_facts *facts, arena *a, bound_argument *out, error *err) {
    const pairing p = {j, declared, given, a};
    *out = (bound_argument){.declared = declared, .buffer = NO_INDEX};
    switch (declared->kind) {
    case DECLARED_POINTER: return bind_pointer(&p, facts, out, err);
    case DECLARED_LOCAL: return bind_local(&p, out, err);
    case DECLARED_IMAGE: return bind_image(&p, out, err);
    case DECLARED_SAMPLER:
        out->sampler = given->sampler;
        return given->kind == GIVEN_SAMPLER
               || fail_kind(&p, "a sampler, as in {sampler: {filter: linear}}", err);
    case DECLARED_VALUE:
    case DECLARED_UNSUPPORTED: break; /* its kernel has been refused */
    }
    return (declared->is_struct ? bind_struct(&p, out, err) : bind_element(&p, out, err))
           && bound_argument_try_constants(out, false, err);
}
