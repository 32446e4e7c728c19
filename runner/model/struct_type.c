#include "model/struct_type.h"

#include "base/checked.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

type_text struct_field_type_name(const struct_field *field) {
    return array_name(field->type, &(shape){field->length > 0, {field->length}});
}

static void list_scalars(struct_type *type, arena *a) {
    element_scalar *scalars = NULL;
    unsigned char *mask = arena_alloc(a, type->bytes, 1);
    for (const struct_field *f = type->fields; f < type->fields + type->field_count; f++) {
        uint32_t each_bytes = scalar_bytes(f->type.scalar);
        for (uint32_t i = 0; i < struct_field_scalars(f); i++) {
            *ARENA_PUSH(a, scalars, type->scalar_count) =
                (element_scalar){f->type.scalar, f->offset_bytes + i * each_bytes};
        }
        memset(mask + f->offset_bytes, 0xFF, (size_t)struct_field_scalars(f) * each_bytes);
    }
    type->scalars = scalars;
    type->mask = memchr(mask, 0, type->bytes) != NULL ? mask : NULL;
}

bool struct_type_make(const struct_field *fields, uint32_t count, arena *a, element_type *out) {
    struct_field *placed = ARENA_ARRAY(a, struct_field, count);
    text name = {.arena = a};
    uint64_t end_bytes = 0, alignment_bytes = 1;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t each_bytes = element_bytes(fields[i].type);
        placed[i] = fields[i];
        placed[i].name = arena_string(a, fields[i].name);
        placed[i].offset_bytes = (uint32_t)round_up(end_bytes, each_bytes);
        end_bytes = placed[i].offset_bytes + each_bytes * max_u64(fields[i].length, 1);
        alignment_bytes = max_u64(alignment_bytes, each_bytes);
        if (end_bytes > LIMIT_STRUCT_BYTES || strlen(fields[i].name) > LIMIT_FIELD_NAME_BYTES) {
            return false;
        }
        text_printf(&name, "%s%s: %s%s", i == 0 ? "{" : ", ", fields[i].name,
                    struct_field_type_name(&fields[i]).text, i + 1 == count ? "}" : "");
    }
    struct_type *type = ARENA_NEW(a, struct_type);
    *type = (struct_type){text_string(&name), placed, count,
                          .bytes = (uint32_t)round_up(end_bytes, alignment_bytes)};
    list_scalars(type, a);
    static const scalar_type words[] = {
        [1] = SCALAR_UCHAR, [2] = SCALAR_USHORT, [4] = SCALAR_UINT, [8] = SCALAR_ULONG};
    *out = (element_type){words[min_u64(alignment_bytes, sizeof(uint64_t))], 1, type};
    return count > 0 && count <= LIMIT_STRUCT_FIELDS;
}

/* Gives what follows "name: float[9]", or NULL. */
static const char *read_field(const char *at, arena *a, struct_field *out) {
    size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    *out = (struct_field){.name = arena_copy(a, at, length)};
    if (length == 0 || strncmp(at + length, ": ", 2) != 0) {
        return NULL;
    }
    at += length + 2;
    length = strcspn(at, "[,}");
    if (!element_from_name(arena_copy(a, at, length), &out->type)) {
        return NULL;
    }
    if (at[length] != '[') {
        return at + length;
    }
    char *end = NULL;
    out->length = (uint32_t)min_u64(strtoull(at + length + 1, &end, 10), UINT32_MAX);
    return *end == ']' ? end + 1 : NULL;
}

const char *struct_type_read(const char *at, arena *a, element_type *out) {
    struct_field fields[LIMIT_STRUCT_FIELDS];
    uint32_t count = 0;
    for (const char *before = "{";
         at != NULL && count < LIMIT_STRUCT_FIELDS && strncmp(at, before, strlen(before)) == 0;
         before = ", ") {
        at = read_field(at + strlen(before), a, &fields[count++]);
    }
    return at != NULL && *at == '}' && struct_type_make(fields, count, a, out) ? at + 1 : NULL;
}

const struct_field *struct_find_field(const struct_type *type, const char *name) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (strcmp(type->fields[i].name, name) == 0) {
            return &type->fields[i];
        }
    }
    return NULL;
}

void struct_clear_padding(const struct_type *type, uint64_t offset_bytes, void *bytes,
                          uint64_t size_bytes) {
    if (type == NULL || type->mask == NULL) {
        return;
    }
    unsigned char *at = bytes;
    for (uint64_t first = offset_bytes % type->bytes; size_bytes > 0; first = 0) {
        uint64_t length = min_u64(type->bytes - first, size_bytes), i = 0;
        const unsigned char *mask = type->mask + first;
        for (uint64_t word, kept; i + sizeof word <= length; i += sizeof word) {
            memcpy(&word, at + i, sizeof word);
            memcpy(&kept, mask + i, sizeof kept);
            word &= kept;
            memcpy(at + i, &word, sizeof word);
        }
        for (; i < length; i++) {
            at[i] &= mask[i];
        }
        at += length;
        size_bytes -= length;
    }
}

const char *array_full_name(element_type type, const shape *s, arena *a) {
    return arena_printf(a, "%s%s", ELEMENT_FULL_NAME(type),
                        array_name(type, s).text + strlen(element_name(type).text));
}
