#include "store/states/state_contents.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>

const char *identity_part_subject(const identity_part *part, const char *kind, arena *a) {
    size_t length = strlen(kind);
    if (strncmp(part->name, kind, length) != 0 || strncmp(part->name + length, " \"", 2) != 0) {
        return NULL;
    }
    const char *name = part->name + length + 2;
    return arena_copy(a, name, strcspn(name, "\""));
}

/* Reads "float4[64, 64]". Gives what follows it, or NULL. */
static const char *read_array_name(const char *at, arena *a, state_buffer *b) {
    size_t length = strcspn(at, "[ ");
    at = element_from_name(arena_copy(a, at, length), &b->type) ? at + length
                                                                : struct_type_read(at, a, &b->type);
    if (at == NULL) {
        return NULL;
    }
    while (*at == (b->shape.rank == 0 ? '[' : ',') && b->shape.rank < LIMIT_AXES) {
        char *end = NULL;
        b->shape.extent[b->shape.rank++] = strtoull(at + 1, &end, 10);
        at = end;
    }
    b->bytes = capped_mul(shape_count(&b->shape), element_bytes(b->type));
    return b->shape.rank == 0 ? at : *at == ']' ? at + 1 : NULL;
}

/* A buffer's name becomes a file's. */
static bool add_buffer(const char *name, const char *value, arena *a, state_contents *out) {
    state_buffer b = {.name = name};
    const char *rest = read_array_name(value, a, &b);
    if (rest == NULL || name[0] == '\0' || name[0] == '.' || strchr(name, '/') != NULL
        || strlen(name) > LIMIT_NAME_BYTES) {
        return false;
    }
    if (strcmp(rest, " scratch") != 0) {
        *ARENA_PUSH(a, out->buffers, out->buffer_count) = b;
    }
    return true;
}

static bool add_part(const identity_part *part, arena *a, state_contents *out) {
    static const char before_stage[] = "(stage ";
    const char *name = identity_part_subject(part, "var", a);
    if (name != NULL) {
        *ARENA_PUSH(a, out->vars, out->var_count) =
            (state_var){name, number_from_format(part->value)};
    }
    name = identity_part_subject(part, "file read into", a);
    const char *stage = strstr(part->name, before_stage);
    if (name != NULL && stage != NULL) {
        uint32_t id = (uint32_t)strtoul(stage + strlen(before_stage), NULL, 10) - 1;
        *ARENA_PUSH(a, out->reads, out->read_count) = (state_read){name, id, 0};
    }
    name = identity_part_subject(part, "complex buffer", a);
    for (uint32_t i = 0; name != NULL && i < out->buffer_count; i++) {
        out->buffers[i].is_complex |=
            out->buffers[i].type.lanes == 2 && strcmp(out->buffers[i].name, name) == 0;
    }
    name = identity_part_subject(part, "buffer", a);
    return name == NULL || add_buffer(name, part->value, a, out);
}

/* For items that begin with their name. */
static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int by_stage(const void *a, const void *b) {
    uint32_t x = ((const state_read *)a)->stage, y = ((const state_read *)b)->stage;
    return (x > y) - (x < y);
}

static void sort(void *items, uint32_t count, size_t item_bytes, comparison_fn_t order) {
    if (count > 0) {
        qsort(items, count, item_bytes, order);
    }
}

bool state_contents_of(const claim *c, arena *a, state_contents *out, error *err) {
    *out = (state_contents){0};
    for (uint32_t i = 0; i < c->identity.count; i++) {
        const identity_part *part = &c->identity.parts[i];
        if (!add_part(part, a, out)) {
            return fail(err, ERROR_INPUT,
                        "%s describes %s in a way that clrunner " CLRUNNER_VERSION
                        " does not know; it was written by clrunner %s",
                        c->source.path, part->name, c->source.version);
        }
    }
    sort(out->vars, out->var_count, sizeof *out->vars, by_name);
    sort(out->reads, out->read_count, sizeof *out->reads, by_stage);
    sort(out->buffers, out->buffer_count, sizeof *out->buffers, by_name);
    for (uint32_t i = 0; i < out->buffer_count; i++) {
        out->buffers[i].offset_bytes = out->buffer_bytes;
        out->buffer_bytes = capped_add(out->buffer_bytes, out->buffers[i].bytes);
    }
    return true;
}

static const void *find(const void *items, uint32_t count, size_t item_bytes, const char *name) {
    return count > 0 ? bsearch((const void *)&name, items, count, item_bytes, by_name) : NULL;
}

const state_buffer *state_find_buffer(const state_contents *contents, const char *name) {
    return find(contents->buffers, contents->buffer_count, sizeof *contents->buffers, name);
}

const state_var *state_find_var(const state_contents *contents, const char *name) {
    return find(contents->vars, contents->var_count, sizeof *contents->vars, name);
}
