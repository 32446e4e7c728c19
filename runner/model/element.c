#include "model/element.h"

#include "base/checked.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored bytes are little-endian");

static const struct {
    const char *name;
    uint32_t bytes;
    bool is_real;
    bool is_signed;
} SCALARS[SCALAR_TYPE_COUNT] = {
    [SCALAR_CHAR] = {"char", 1, false, true},    [SCALAR_UCHAR] = {"uchar", 1, false, false},
    [SCALAR_SHORT] = {"short", 2, false, true},  [SCALAR_USHORT] = {"ushort", 2, false, false},
    [SCALAR_INT] = {"int", 4, false, true},      [SCALAR_UINT] = {"uint", 4, false, false},
    [SCALAR_LONG] = {"long", 8, false, true},    [SCALAR_ULONG] = {"ulong", 8, false, false},
    [SCALAR_HALF] = {"half", 2, true, true},     [SCALAR_FLOAT] = {"float", 4, true, true},
    [SCALAR_DOUBLE] = {"double", 8, true, true},
};

const char *scalar_name(scalar_type type) {
    return SCALARS[type].name;
}

uint32_t scalar_bytes(scalar_type type) {
    return SCALARS[type].bytes;
}

bool scalar_is_real(scalar_type type) {
    return SCALARS[type].is_real;
}

bool scalar_is_signed(scalar_type type) {
    return SCALARS[type].is_signed;
}

uint32_t element_stored_lanes(element_type type) {
    if (type.fields != NULL) {
        return type.fields->bytes / scalar_bytes(type.scalar);
    }
    return type.lanes == 3 ? 4 : type.lanes;
}

uint32_t element_bytes(element_type type) {
    return scalar_bytes(type.scalar) * element_stored_lanes(type);
}

type_text element_name(element_type type) {
    type_text name;
    if (type.fields != NULL) {
        enum { SHOWN_BYTES = 100 };
        snprintf(name.text, sizeof name.text, "%.*s%s", SHOWN_BYTES, type.fields->name,
                 strlen(type.fields->name) > SHOWN_BYTES ? "...}" : "");
    } else if (type.lanes == 1) {
        snprintf(name.text, sizeof name.text, "%s", scalar_name(type.scalar));
    } else {
        snprintf(name.text, sizeof name.text, "%s%" PRIu32, scalar_name(type.scalar), type.lanes);
    }
    return name;
}

bool element_equal(element_type a, element_type b) {
    return strcmp(a.fields != NULL ? a.fields->name : "", b.fields != NULL ? b.fields->name : "")
               == 0
           && a.scalar == b.scalar && a.lanes == b.lanes;
}

uint32_t element_scalar_count(element_type type) {
    return type.fields != NULL ? type.fields->scalar_count : type.lanes;
}

element_scalar element_scalar_at(element_type type, uint32_t index) {
    return type.fields != NULL ? type.fields->scalars[index]
                               : (element_scalar){type.scalar, index * scalar_bytes(type.scalar)};
}

bool element_from_name(const char *name, element_type *type) {
    static const struct {
        const char *suffix;
        uint32_t lanes;
    } widths[] = {{"", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"8", 8}, {"16", 16}};
    for (scalar_type scalar = 0; scalar < SCALAR_TYPE_COUNT; scalar++) {
        size_t length = strlen(SCALARS[scalar].name);
        if (strncmp(name, SCALARS[scalar].name, length) != 0) {
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(widths); i++) {
            if (strcmp(name + length, widths[i].suffix) == 0) {
                *type = (element_type){scalar, .lanes = widths[i].lanes};
                return true;
            }
        }
    }
    return false;
}

uint64_t shape_count(const shape *s) {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < s->rank; axis++) {
        count = capped_mul(count, s->extent[axis]);
    }
    return count;
}

bool shape_equal(const shape *a, const shape *b) {
    return a->rank == b->rank && memcmp(a->extent, b->extent, a->rank * sizeof a->extent[0]) == 0;
}

type_text array_name(element_type type, const shape *s) {
    type_text name = element_name(type);
    for (uint32_t axis = 0; axis < s->rank; axis++) {
        size_t used = strlen(name.text);
        snprintf(name.text + used, sizeof name.text - used, "%s%" PRIu64 "%s",
                 axis == 0 ? "[" : ", ", s->extent[axis], axis + 1 == s->rank ? "]" : "");
    }
    return name;
}

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7C00,
    HALF_NAN = 0x7E00,
    HALF_FRACTION_BITS = 10,
    HALF_LEAST_EXPONENT = -14,
};

/* Rounds once, from the double: going through a float would round twice. */
static bool half_from_real(double value, uint16_t *bits) {
    double size = fabs(value);
    uint32_t magnitude = isnan(value) ? HALF_NAN : HALF_INFINITY;
    if (isfinite(value)) {
        int exponent = size < 0x1p-14 ? HALF_LEAST_EXPONENT : ilogb(size);
        /* The leading one, and a carry out of the fraction, add to the exponent's field. */
        magnitude = (uint32_t)nearbyint(ldexp(size, HALF_FRACTION_BITS - exponent))
                    + ((uint32_t)(exponent - HALF_LEAST_EXPONENT) << HALF_FRACTION_BITS);
        if (magnitude >= HALF_INFINITY) {
            return false;
        }
    }
    *bits = (uint16_t)(magnitude | (signbit(value) ? HALF_SIGN : 0));
    return true;
}

static double real_from_half(uint16_t bits) {
    int field = (bits & HALF_INFINITY) >> HALF_FRACTION_BITS;
    int fraction = bits & ((1 << HALF_FRACTION_BITS) - 1);
    double size = fraction == 0 ? INFINITY : NAN;
    if (field == 0) {
        size = fraction * 0x1p-24;
    } else if ((bits & HALF_INFINITY) != HALF_INFINITY) {
        size = (fraction + (1 << HALF_FRACTION_BITS)) * 0x1p-25 * (double)(UINT32_C(1) << field);
    }
    return bits & HALF_SIGN ? -size : size;
}

/* Rounds once, as `half_from_real` does. */
static float float_from_number(number n) {
    if (n.is_real) {
        return (float)n.real;
    }
    return n.is_large ? (float)(uint64_t)n.integer : (float)n.integer;
}

static bool store_real(scalar_type type, number n, void *out) {
    double value = number_as_real(n);
    if (type == SCALAR_DOUBLE) {
        memcpy(out, &value, sizeof value);
        return true;
    }
    if (type == SCALAR_FLOAT) {
        float single = float_from_number(n);
        memcpy(out, &single, sizeof single);
        return isfinite(single) || !isfinite(value);
    }
    uint16_t half = 0;
    bool fits = half_from_real(value, &half);
    memcpy(out, &half, sizeof half);
    return fits;
}

static bool store_integer(scalar_type type, number n, void *out) {
    wide_integer value = 0;
    if (!number_as_wide(n, &value)) {
        return false;
    }
    uint32_t value_bits = 8 * scalar_bytes(type) - scalar_is_signed(type);
    wide_integer high = UINT64_MAX >> (64 - value_bits);
    wide_integer low = scalar_is_signed(type) ? -high - 1 : 0;
    memcpy(out, &value, scalar_bytes(type));
    return value >= low && value <= high;
}

bool scalar_store(scalar_type type, number n, void *out) {
    return scalar_is_real(type) ? store_real(type, n, out) : store_integer(type, n, out);
}

#define LOAD_AS(c_type, make)                                                                      \
    do {                                                                                           \
        c_type value;                                                                              \
        memcpy(&value, in, sizeof value);                                                          \
        return make;                                                                               \
    } while (0)

number scalar_load(scalar_type type, const void *in) {
    switch (type) {
    case SCALAR_CHAR: LOAD_AS(int8_t, integer_number(value));
    case SCALAR_UCHAR: LOAD_AS(uint8_t, integer_number(value));
    case SCALAR_SHORT: LOAD_AS(int16_t, integer_number(value));
    case SCALAR_USHORT: LOAD_AS(uint16_t, integer_number(value));
    case SCALAR_INT: LOAD_AS(int32_t, integer_number(value));
    case SCALAR_UINT: LOAD_AS(uint32_t, integer_number(value));
    case SCALAR_LONG: LOAD_AS(int64_t, integer_number(value));
    case SCALAR_ULONG: LOAD_AS(uint64_t, unsigned_number(value));
    case SCALAR_HALF: LOAD_AS(uint16_t, real_number(real_from_half(value)));
    case SCALAR_FLOAT: LOAD_AS(float, real_number(value));
    default: LOAD_AS(double, real_number(value));
    }
}
