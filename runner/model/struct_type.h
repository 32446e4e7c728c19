/* A struct of scalars, vectors and arrays of them, laid out as in OpenCL C. */
#pragma once

#include "base/arena.h"
#include "model/element.h"

/* Copies the fields, and gives them their offsets. False if there are none, or they pass a limit.
 */
MUST_USE bool struct_type_make(const struct_field *fields, uint32_t count, arena *a,
                               element_type *out);

/* Reads a struct's name at the start of the text, and gives what follows it, or NULL. */
const char *struct_type_read(const char *at, arena *a, element_type *out);

/* NULL if there is none. */
const struct_field *struct_find_field(const struct_type *type, const char *name);

/* They lie side by side. */
static inline uint32_t struct_field_scalars(const struct_field *field) {
    return field->type.lanes * (field->length > 0 ? field->length : 1);
}

type_text struct_field_type_name(const struct_field *field); /* "float[9]" */

/* For any part of an array of structs, which begins `offset_bytes` into it. Takes NULL. */
void struct_clear_padding(const struct_type *type, uint64_t offset_bytes, void *bytes,
                          uint64_t size_bytes);

/* As `element_name` and `array_name`, which cut a long struct short. */
#define ELEMENT_FULL_NAME(type)                                                                    \
    ((type).fields != NULL ? (type).fields->name : element_name(type).text)
const char *array_full_name(element_type type, const shape *s, arena *a);
