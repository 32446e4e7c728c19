/* Structs that lie in a file, read as a buffer's own: field by field and by name, whatever their
 * order, types and padding. To the callers of a format, each struct is one scalar. */
#pragma once

#include "input/packed_array.h"

typedef struct {
    bool is_found;
    bool big_endian;
    scalar_type scalar;
    uint64_t count; /* 0 where it holds anything but numbers of one type */
    uint64_t offset_bytes;
} stored_field;

typedef struct {
    uint64_t bytes;
    stored_field fields[LIMIT_STRUCT_FIELDS]; /* by the buffer's */
    char names[256];                          /* of all that the file has, for a message */
} stored_struct;

/* Keeps the field if the request wants it. */
void stored_struct_add(stored_struct *s, const data_request *request, const char *name,
                       stored_field field);

/* For a file that has the device's layout. */
stored_struct stored_struct_of(const struct_type *written, const data_request *request);

/* Fails unless it has each of the request's fields. */
MUST_USE bool stored_struct_check(const stored_struct *s, const data_request *request, error *err);

/* As `array_open`. Of `layout`, only the shape, the start and the order count. */
MUST_USE bool structs_open(const data_file *input, const array_layout *layout,
                           const stored_struct *stored, const data_request *request, arena *a,
                           data_description *found, void **state, error *err);

/* Reads the state of a file that `has_fields`, in place of the format that opened it. */
extern const input_format STRUCTS_INPUT;
