/* The OpenCL C of scan, sort and histogram, and what the host must know of it. */
#pragma once

#include "base/text.h"
#include "model/device_facts.h"
#include "model/element.h"

/* Each is a file in kernels/. It takes an order by value, and then memories. */
typedef enum {
    ARRAY_SCAN,
    ARRAY_SORT,
    ARRAY_PERMUTE,
    ARRAY_HISTOGRAM,
    ARRAY_HISTOGRAM_COUNTS,
} array_kernel;

typedef struct {
    const char *name;
    const char *text;
    uint32_t order_words; /* of 64 bits */
    uint32_t memories;
} array_kernel_spec;

#define ARRAY_MOST_ORDER_WORDS 11
#define ARRAY_MOST_MEMORIES 5

const array_kernel_spec *array_kernel_spec_of(array_kernel kernel);

typedef struct {
    array_kernel kernel;
    scalar_type source, result; /* equal, in a kernel that has one type */
    uint32_t lanes;
} array_variant;

/* The kernel of variant i is named clrunner_NAME_i. */
const char *array_text(const array_variant *variants, uint32_t count, const device_facts *facts,
                       arena *a);

/* The bits from which a scalar's rank is made, as in kernels/arrays.cl; 0 where it has none. */
uint64_t rank_sign_bit(scalar_type type);
uint64_t rank_infinity_bits(scalar_type type);
