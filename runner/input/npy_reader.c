/* NumPy's .npy files, versions 1 to 3. */
#include "base/checked.h"
#include "base/units.h"
#include "input/packed_array.h"

#include <stdlib.h>
#include <string.h>

#define NPY_MAGIC "\x93NUMPY"

/* An array of numbers is described in far less; the rest of a header is padding. */
enum { HEADER_TEXT_BYTES = 4096, WORD_BYTES = 32, MAGIC_BYTES = sizeof NPY_MAGIC - 1 };

/* The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */
typedef struct {
    const char *at;
    const char *path;
    char descr[WORD_BYTES];
    bool has_order, has_shape;
    array_layout *layout;
    error *err;
} header_parser;

static bool fail_as_damaged(const header_parser *p, const char *what) {
    return fail_in_file(p->err, p->path, "the .npy header is damaged: %s. Save the array again",
                        what);
}

static bool take(header_parser *p, const char *word) {
    p->at += strspn(p->at, " \t\r\n");
    size_t length = strlen(word);
    if (strncmp(p->at, word, length) != 0) {
        return false;
    }
    p->at += length;
    return true;
}

static bool take_string(header_parser *p, char out[WORD_BYTES]) {
    if (!take(p, "'") && !take(p, "\"")) {
        return false;
    }
    const char *end = strchr(p->at, p->at[-1]);
    if (end == NULL || end - p->at >= WORD_BYTES) {
        return false;
    }
    *(char *)mempcpy(out, p->at, (size_t)(end - p->at)) = '\0';
    p->at = end + 1;
    return true;
}

static bool parse_descr(header_parser *p) {
    if (take(p, "[")) {
        return fail_in_file(p->err, p->path,
                            "this is a structured array, with named fields. Save each field to a "
                            "file of its own: np.save(\"x.npy\", a[\"x\"])");
    }
    return take_string(p, p->descr) || fail_as_damaged(p, "its type is not a string");
}

static bool parse_order(header_parser *p) {
    p->has_order = true;
    p->layout->fortran_order = take(p, "True");
    return p->layout->fortran_order || take(p, "False")
           || fail_as_damaged(p, "its order is neither True nor False");
}

static bool add_axis(const header_parser *p, uint64_t extent) {
    shape *s = &p->layout->shape;
    if (s->rank == SHAPE_MAX_AXES) {
        return fail_in_file(p->err, p->path,
                            "the array has too many axes: a buffer has at most %d, and one more "
                            "for a vector's lanes. Join some with reshape",
                            LIMIT_AXES);
    }
    s->extent[s->rank++] = extent;
    return true;
}

static bool parse_shape(header_parser *p) {
    p->has_shape = true;
    p->layout->shape = (shape){0};
    if (!take(p, "(")) {
        return fail_as_damaged(p, "its shape is not a tuple");
    }
    for (bool may_go_on = true; !take(p, ")"); may_go_on = take(p, ",")) {
        if (!may_go_on || *p->at < '0' || *p->at > '9') {
            return fail_as_damaged(p, "its shape is not a tuple of counts");
        }
        char *end = NULL;
        if (!add_axis(p, strtoull(p->at, &end, 10))) {
            return false;
        }
        p->at = end + (*end == 'L'); /* Python 2's long */
    }
    return true;
}

static bool parse_entry(header_parser *p) {
    char key[WORD_BYTES];
    if (!take_string(p, key) || !take(p, ":")) {
        return fail_as_damaged(p, "a key is missing");
    }
    if (strcmp(key, "descr") == 0) {
        return parse_descr(p);
    }
    if (strcmp(key, "fortran_order") == 0) {
        return parse_order(p);
    }
    return strcmp(key, "shape") == 0 ? parse_shape(p) : fail_as_damaged(p, "a key is unknown");
}

static bool parse_dict(header_parser *p) {
    if (!take(p, "{")) {
        return fail_as_damaged(p, "it does not begin with {");
    }
    for (bool may_go_on = true; !take(p, "}"); may_go_on = take(p, ",")) {
        if (!(may_go_on ? parse_entry(p) : fail_as_damaged(p, "it does not end with }"))) {
            return false;
        }
    }
    return (p->descr[0] != '\0' && p->has_order && p->has_shape)
           || fail_as_damaged(p, "it lacks the type, the order or the shape");
}

static bool fail_on_type(const header_parser *p, char kind) {
    static const struct {
        const char *kinds, *holds, *remedy;
    } advice[] = {
        {"O", "is an object array, which holds pickled Python objects",
         "Make an array of numbers with rows of one length: np.array(a.tolist(), dtype=float)"},
        {"SUa", "holds strings", "Save numbers: a.astype(float)"},
        {"Mm", "holds dates or durations", "Save numbers: a.astype(np.int64)"},
        {"f", "holds long doubles, which OpenCL lacks", "Save a.astype(np.float64)"},
        {"c", "holds complex long doubles, which OpenCL lacks", "Save a.astype(np.complex128)"},
    };
    for (size_t i = 0; i < COUNT_OF(advice) && kind != '\0'; i++) {
        if (strchr(advice[i].kinds, kind) != NULL) {
            return fail_in_file(p->err, p->path, "this %s ('%s'). %s", advice[i].holds, p->descr,
                                advice[i].remedy);
        }
    }
    return fail_in_file(p->err, p->path,
                        "'%s' is not a type of number that OpenCL has. Save a.astype(np.float32)",
                        p->descr);
}

static bool read_type(const header_parser *p) {
    static const struct {
        const char *code;
        scalar_type scalar;
    } types[] = {
        {"b1", SCALAR_UCHAR},  {"?", SCALAR_UCHAR},   {"i1", SCALAR_CHAR},    {"u1", SCALAR_UCHAR},
        {"i2", SCALAR_SHORT},  {"u2", SCALAR_USHORT}, {"i4", SCALAR_INT},     {"u4", SCALAR_UINT},
        {"i8", SCALAR_LONG},   {"u8", SCALAR_ULONG},  {"f2", SCALAR_HALF},    {"f4", SCALAR_FLOAT},
        {"f8", SCALAR_DOUBLE}, {"c8", SCALAR_FLOAT},  {"c16", SCALAR_DOUBLE},
    };
    const char *code = p->descr + (strspn(p->descr, "<>|=") > 0);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(code, types[i].code) == 0) {
            p->layout->scalar = types[i].scalar;
            p->layout->big_endian = p->descr[0] == '>';
            p->layout->is_complex = code[0] == 'c';
            return !p->layout->is_complex || add_axis(p, 2);
        }
    }
    return fail_on_type(p, code[0]);
}

static bool read_header(const data_file *input, header_parser *p, char text[HEADER_TEXT_BYTES]) {
    uint8_t lead[MAGIC_BYTES + 6] = {0};
    if (!data_file_read(input, 0, lead, min_u64(sizeof lead, input->size_bytes), p->err)) {
        return false;
    }
    if (memcmp(lead, NPY_MAGIC, MAGIC_BYTES) != 0) {
        return fail_in_file(p->err, p->path,
                            "this is not a .npy file: %s. Write it with np.save; bytes from "
                            "tofile go in a file whose name ends with .bin",
                            input->size_bytes == 0 ? "it is empty" : "it lacks NumPy's header");
    }
    unsigned version = lead[MAGIC_BYTES];
    if (version > 3) {
        return fail_in_file(p->err, p->path,
                            "this is version %u of .npy, and clrunner reads versions 1 to 3",
                            version);
    }
    size_t length_bytes = version == 1 ? 2 : 4;
    uint32_t text_bytes = 0;
    memcpy(&text_bytes, lead + MAGIC_BYTES + 2, length_bytes);
    uint64_t text_start = MAGIC_BYTES + 2 + length_bytes;
    p->layout->start_bytes = text_start + text_bytes;
    if (version == 0 || p->layout->start_bytes > input->size_bytes) {
        return fail_as_damaged(p, "it is cut short");
    }
    return data_file_read(input, text_start, text, min_u64(text_bytes, HEADER_TEXT_BYTES - 1),
                          p->err);
}

/* NumPy ignores what follows an array, and so do we, unless that is another array. */
static bool check_size(const data_file *input, const array_layout *layout, error *err) {
    uint64_t needed_bytes = capped_mul(shape_count(&layout->shape), scalar_bytes(layout->scalar));
    uint64_t held_bytes = input->size_bytes - layout->start_bytes;
    if (needed_bytes > held_bytes) {
        return fail_in_file(err, input->path,
                            "the file is cut short: its header promises %s, but only %s bytes of "
                            "values follow. Copy or save it again",
                            array_name((element_type){layout->scalar, 1}, &layout->shape).text,
                            format_count(held_bytes).text);
    }
    char next[MAGIC_BYTES] = {0};
    if (!data_file_read(input, layout->start_bytes + needed_bytes, next,
                        min_u64(sizeof next, held_bytes - needed_bytes), err)) {
        return false;
    }
    return memcmp(next, NPY_MAGIC, MAGIC_BYTES) != 0
           || fail_in_file(err, input->path,
                           "several arrays were saved into this file, one after another. Save "
                           "them as one: np.save(path, np.stack(arrays))");
}

static bool open_npy(const data_file *input, const data_request *request, arena *a,
                     data_description *found, void **state, error *err) {
    char text[HEADER_TEXT_BYTES] = {0};
    array_layout layout = {0};
    header_parser p = {.at = text, .path = input->path, .layout = &layout, .err = err};
    if (!read_header(input, &p, text) || !parse_dict(&p) || !read_type(&p)
        || !check_size(input, &layout, err)) {
        return false;
    }
    *state = array_open(input, &layout, request->type.scalar, a, found);
    return true;
}

const input_format NPY_INPUT = {
    .suffixes = {".npy"},
    .contents = "an array from NumPy",
    .signature = NPY_MAGIC,
    .open = open_npy,
    .read = array_read,
    .check = array_check,
};
