#include "bind/struct_match.h"

#include "bind/struct_layout.h"
#include "model/struct_type.h"

#include <string.h>

/* The position of the word among words that are each followed by a space; NO_INDEX if it is not
 * there. With NULL, their count. */
static uint32_t position_of(const char *words, const char *word) {
    uint32_t index = 0;
    for (; *words != '\0'; index++) {
        size_t length = strcspn(words, " ");
        if (word != NULL && strncmp(words, word, length) == 0 && word[length] == '\0') {
            return index;
        }
        words += length + 1;
    }
    return word != NULL ? NO_INDEX : index;
}

/* Two fields of one type that have changed places leave the layout as it was. */
static bool check_order(const declared_argument *declared, const job_buffer *buffer, error *err) {
    const struct_type *own = buffer->type.fields;
    bool are_as_many = position_of(declared->members, NULL) == own->field_count;
    uint32_t least = 0;
    for (uint32_t i = 0; i < own->field_count; i++) {
        uint32_t position = position_of(declared->members, own->fields[i].name);
        if (position != NO_INDEX && (are_as_many ? position != i : position < least)) {
            return fail(
                err, ERROR_INPUT,
                "\"%s\" is field %" PRIu32 " of the buffer \"%s\", but member %" PRIu32 " of %s",
                own->fields[i].name, i + 1, buffer->name, position + 1, declared->type_name);
        }
        least = position != NO_INDEX ? position : least;
    }
    return true;
}

static bool check_field(const declared_argument *declared, const job_buffer *buffer,
                        const struct_field *field, error *err) {
    for (uint32_t i = 0; i < struct_field_scalars(field); i++) {
        uint32_t at = field->offset_bytes + i * scalar_bytes(field->type.scalar), start = at;
        scalar_type its = SCALAR_CHAR;
        bool is_inside = at < declared->pointee_bytes;
        if (is_inside && !struct_layout_tells(declared->layout, at)) {
            continue;
        }
        bool is_scalar = is_inside && struct_layout_find(declared->layout, at, &its, &start);
        if (is_scalar ? its != field->type.scalar || start != at
                      : !is_inside || !declared->may_hold_union) {
            return fail(err, ERROR_INPUT,
                        "field \"%s\" of the buffer \"%s\" is a %s at byte %" PRIu32
                        ", but at byte %" PRIu32 " %s has %s%s",
                        field->name, buffer->name, struct_field_type_name(field).text,
                        field->offset_bytes, at, declared->type_name,
                        !is_inside    ? "ended"
                        : !is_scalar  ? "padding"
                        : start != at ? "the middle of a "
                                      : "the type ",
                        is_scalar ? scalar_name(its) : "");
        }
    }
    return true;
}

/* What the buffer takes for padding is lost at a checkpoint. */
static bool check_scalars(const declared_argument *declared, const job_buffer *buffer, error *err) {
    const struct_type *own = buffer->type.fields;
    for (uint32_t i = 0; i < own->field_count; i++) {
        if (!check_field(declared, buffer, &own->fields[i], err)) {
            return false;
        }
    }
    for (uint32_t at = 0, start = 0; at < declared->pointee_bytes; at++) {
        scalar_type its = SCALAR_CHAR;
        bool is_kept = at < own->bytes && (own->mask == NULL || own->mask[at] != 0);
        if (!is_kept && struct_layout_tells(declared->layout, at)
            && struct_layout_find(declared->layout, at, &its, &start)) {
            return fail(err, ERROR_INPUT,
                        "%s has the type %s at byte %" PRIu32
                        ", where the buffer \"%s\" has no field",
                        declared->type_name, scalar_name(its), start, buffer->name);
        }
        if (!is_kept && declared->may_hold_union) {
            return fail(err, ERROR_INPUT,
                        "%s may hold a union, which could use byte %" PRIu32
                        ", so the buffer \"%s\" needs a field there too",
                        declared->type_name, at, buffer->name);
        }
    }
    return true;
}

static bool check_size(const declared_argument *declared, const job_buffer *buffer, error *err) {
    return declared->pointee_bytes == buffer->type.fields->bytes
           || fail(err, ERROR_INPUT,
                   "%s takes %" PRIu64 " bytes, but an element of the buffer \"%s\" takes %" PRIu32,
                   declared->type_name, declared->pointee_bytes, buffer->name,
                   buffer->type.fields->bytes);
}

bool struct_match(const declared_argument *declared, const job_buffer *buffer, error *err) {
    bool matches = declared->pointee_bytes == 0
                   || (check_order(declared, buffer, err)
                       && (declared->layout[0] == '\0' || check_scalars(declared, buffer, err))
                       && check_size(declared, buffer, err));
    if (!matches) {
        error_append(err, "; list every member of the struct under \"fields\", in its order and "
                          "with its type");
    }
    return matches;
}
