#include "model/type_name.h"

#include "base/suggest.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *numpy;
    const char *opencl;
    const char *as_vector; /* where OpenCL reads NumPy's name as a vector: its plain spelling */
} NUMPY_NAMES[] = {
    {"int8", "char", "int32x8"},     {"uint8", "uchar", "uint32x8"},
    {"int16", "short", "int32x16"},  {"uint16", "ushort", "uint32x16"},
    {"int32", "int", NULL},          {"uint32", "uint", NULL},
    {"int64", "long", NULL},         {"uint64", "ulong", NULL},
    {"float32", "float", NULL},      {"float16", "half", "float32x16"},
    {"float64", "double", NULL},     {"complex64", "float2", NULL},
    {"complex128", "double2", NULL},
};

/* Of the first `length` bytes; the table's size if they are none of its names. */
static size_t find_numpy_name(const char *name, size_t length) {
    size_t i = 0;
    while (i < COUNT_OF(NUMPY_NAMES)
           && (strlen(NUMPY_NAMES[i].numpy) != length
               || memcmp(NUMPY_NAMES[i].numpy, name, length) != 0)) {
        i++;
    }
    return i;
}

bool type_name_is_ambiguous(const char *name) {
    size_t i = find_numpy_name(name, strlen(name));
    return i < COUNT_OF(NUMPY_NAMES) && NUMPY_NAMES[i].as_vector != NULL;
}

/* "float32x4". */
static bool read_numpy_vector(const char *name, element_type *out) {
    const char *times = strrchr(name, 'x');
    size_t i = find_numpy_name(name, times != NULL ? (size_t)(times - name) : 0);
    if (times == NULL || i == COUNT_OF(NUMPY_NAMES) || times[1] == '\0' || strlen(times) > 3) {
        return false;
    }
    char opencl[32];
    snprintf(opencl, sizeof opencl, "%s%s", NUMPY_NAMES[i].opencl, times + 1);
    return element_from_name(opencl, out);
}

static bool refuse_type(const char *name, error *err) {
    suggestion s = {.word = name};
    for (size_t i = 0; i < COUNT_OF(NUMPY_NAMES); i++) {
        suggestion_offer(&s, NUMPY_NAMES[i].opencl);
        if (NUMPY_NAMES[i].as_vector == NULL) {
            suggestion_offer(&s, NUMPY_NAMES[i].numpy);
        }
    }
    error_set(err, ERROR_INPUT, "unknown type \"%.200s\"", name);
    if (strcmp(name, "bool") == 0 || strcmp(name, "byte") == 0) {
        error_append(err, "; write uchar for one byte");
    } else if (!suggestion_append(&s, err)) {
        error_append(err, "; types are char, uchar, short, ushort, int, uint, long, ulong, half, "
                          "float and double, and their vectors of 2, 3, 4, 8 or 16, as in float4");
    }
    return false;
}

bool type_from_name(const char *name, element_type *out, error *err) {
    size_t i = find_numpy_name(name, strlen(name));
    if (type_name_is_ambiguous(name)) {
        return fail(err, ERROR_INPUT,
                    "\"%s\" is one number in NumPy and a vector in OpenCL; write %s for the "
                    "number, or %s for the vector",
                    name, NUMPY_NAMES[i].opencl, NUMPY_NAMES[i].as_vector);
    }
    return element_from_name(i < COUNT_OF(NUMPY_NAMES) ? NUMPY_NAMES[i].opencl : name, out)
           || read_numpy_vector(name, out) || refuse_type(name, err);
}
