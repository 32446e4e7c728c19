/* The types and shapes of buffers, and numbers as the bytes of those types. */
#pragma once

#include "base/limits.h"
#include "model/number.h"

typedef enum {
    SCALAR_CHAR,
    SCALAR_UCHAR,
    SCALAR_SHORT,
    SCALAR_USHORT,
    SCALAR_INT,
    SCALAR_UINT,
    SCALAR_LONG,
    SCALAR_ULONG,
    SCALAR_HALF,
    SCALAR_FLOAT,
    SCALAR_DOUBLE,
    SCALAR_TYPE_COUNT,
} scalar_type;

typedef struct struct_type struct_type; /* model/struct_type.h makes one */

/* To whatever only moves it, a struct is one lane of an unsigned `scalar`, with further stored
 * lanes up to its size. */
typedef struct {
    scalar_type scalar;
    uint32_t lanes;            /* 1, 2, 3, 4, 8 or 16 */
    const struct_type *fields; /* NULL unless it is a struct */
} element_type;

#define ELEMENT_MAX_BYTES 128 /* of any but a struct */

/* One of an element's numbers. */
typedef struct {
    scalar_type type;
    uint32_t offset_bytes;
} element_scalar;

typedef struct {
    const char *name;
    element_type type;
    uint32_t length; /* of an array, which holds no three-vectors; 0 for none */
    uint32_t offset_bytes;
} struct_field;

struct struct_type {
    const char *name; /* "{pos: float3, f: float[9]}". It is stored, and tells all the rest */
    const struct_field *fields;
    uint32_t field_count;
    const element_scalar *scalars; /* of all fields, in order */
    uint32_t scalar_count;
    uint32_t bytes;
    const unsigned char *mask; /* 0xFF for each byte that is no padding; NULL if all are such */
};

/* NumPy's order. A vector's lanes may add an axis to a buffer's LIMIT_AXES. */
#define SHAPE_MAX_AXES (LIMIT_AXES + 1)

typedef struct {
    uint32_t rank;
    uint64_t extent[SHAPE_MAX_AXES];
} shape;

typedef struct {
    char text[256];
} type_text;

const char *scalar_name(scalar_type type); /* OpenCL's */
uint32_t scalar_bytes(scalar_type type);
bool scalar_is_real(scalar_type type);
bool scalar_is_signed(scalar_type type);

/* Lanes in the device's memory: 4 for a three-vector. */
uint32_t element_stored_lanes(element_type type);
uint32_t element_bytes(element_type type);
type_text element_name(element_type type); /* "float4" */
bool element_equal(element_type a, element_type b);

/* A vector's lanes, or the numbers of a struct's fields. */
uint32_t element_scalar_count(element_type type);
element_scalar element_scalar_at(element_type type, uint32_t index);

/* Reads one of OpenCL's own names, "uchar" or "float4". */
MUST_USE bool element_from_name(const char *name, element_type *type);

/* The product of the extents; UINT64_MAX if that overflows. */
uint64_t shape_count(const shape *s);
bool shape_equal(const shape *a, const shape *b);
type_text array_name(element_type type, const shape *s); /* "float[8192, 16384]" */

/* Writes `n` as a `type`; `out` need not be aligned. False if it does not fit: out of range, not
 * whole for an integer type, or finite and too large for a real one. Reals round to nearest. */
MUST_USE bool scalar_store(scalar_type type, number n, void *out);

/* The exact value; `in` need not be aligned. */
number scalar_load(scalar_type type, const void *in);
