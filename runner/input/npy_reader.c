/* NumPy's .npy files, versions 1 to 3. */
#include "base/checked.h"
#include "base/units.h"
#include "input/struct_reader.h"

#include <stdlib.h>
#include <string.h>

#define NPY_MAGIC "\x93NUMPY"

/* NumPy itself reads no header of over 10,000 bytes, unless it is told to. */
enum {
    HEADER_TEXT_BYTES = 16384,
    WORD_BYTES = 256,
    MOST_STRUCT_DEPTH = 8,
    MAGIC_BYTES = sizeof NPY_MAGIC - 1
};

/* The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */
typedef struct {
    const char *at;
    const char *path;
    char descr[WORD_BYTES];
    bool has_fields, has_order, has_shape;
    const data_request *request;
    stored_struct fields;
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

/* Fields ------------------------------------------------------------------------------------- */

static bool fail_on_type(const header_parser *p, char kind);

/* The type of a field or of the array: "<f4". False if it is no number of OpenCL's. */
static bool find_number_type(const char *descr, stored_field *out) {
    static const struct {
        const char *code;
        scalar_type scalar;
    } types[] = {
        {"b1", SCALAR_UCHAR},  {"?", SCALAR_UCHAR},   {"i1", SCALAR_CHAR},    {"u1", SCALAR_UCHAR},
        {"i2", SCALAR_SHORT},  {"u2", SCALAR_USHORT}, {"i4", SCALAR_INT},     {"u4", SCALAR_UINT},
        {"i8", SCALAR_LONG},   {"u8", SCALAR_ULONG},  {"f2", SCALAR_HALF},    {"f4", SCALAR_FLOAT},
        {"f8", SCALAR_DOUBLE}, {"c8", SCALAR_FLOAT},  {"c16", SCALAR_DOUBLE},
    };
    const char *code = descr + (strspn(descr, "<>|=") > 0);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(code, types[i].code) == 0) {
            *out = (stored_field){.big_endian = descr[0] == '>',
                                  .scalar = types[i].scalar,
                                  .count = code[0] == 'c' ? 2 : 1};
            return true;
        }
    }
    return false;
}

static bool parse_fields(header_parser *p, uint32_t depth, stored_field *all, uint64_t *size_bytes);

/* Padding, text and dates have only a size. */
static bool parse_field_type(header_parser *p, uint32_t depth, stored_field *out,
                             uint64_t *size_bytes) {
    if (depth < MOST_STRUCT_DEPTH && take(p, "[")) {
        return parse_fields(p, depth + 1, out, size_bytes);
    }
    if (!take_string(p, p->descr) || p->descr[0] == '\0') {
        return fail_as_damaged(p, "a field's type is not a string");
    }
    const char *code = p->descr + (strspn(p->descr, "<>|=") > 0);
    if (code[0] == 'O' || code[0] == '\0') {
        return fail_on_type(p, code[0]);
    }
    *size_bytes = find_number_type(p->descr, out)
                      ? out->count * scalar_bytes(out->scalar)
                      : capped_mul(strtoull(code + 1, NULL, 10), code[0] == 'U' ? 4 : 1);
    return true;
}

/* Behind the parenthesis: 'pos', '<f4', (3,)). The name may be ('title', 'name'). */
static bool parse_field(header_parser *p, uint32_t depth, char name[WORD_BYTES], stored_field *out,
                        uint64_t *size_bytes) {
    bool has_title = take(p, "(");
    if (!take_string(p, name)
        || (has_title && !(take(p, ",") && take_string(p, name) && take(p, ")")))
        || !take(p, ",")) {
        return fail_as_damaged(p, "a field has no name");
    }
    if (!parse_field_type(p, depth, out, size_bytes)) {
        return false;
    }
    for (bool is_open = take(p, ",") && take(p, "("); is_open && !take(p, ")"); take(p, ",")) {
        char *end = NULL;
        uint64_t extent = strtoull(p->at, &end, 10);
        if (end == p->at) {
            return fail_as_damaged(p, "a field's shape is not a tuple of counts");
        }
        p->at = end + (*end == 'L');
        out->count = capped_mul(out->count, extent);
        *size_bytes = capped_mul(*size_bytes, extent);
    }
    return take(p, ")") || fail_as_damaged(p, "a field does not end with )");
}

/* Behind the bracket. `all` takes the fields as one, which is how PyOpenCL spells a vector. */
static bool parse_fields(header_parser *p, uint32_t depth, stored_field *all,
                         uint64_t *size_bytes) {
    for (; !take(p, "]"); take(p, ",")) {
        char name[WORD_BYTES];
        stored_field field = {0};
        uint64_t field_bytes = 0;
        if (!(take(p, "(") ? parse_field(p, depth, name, &field, &field_bytes)
                           : fail_as_damaged(p, "its fields do not end with ]"))) {
            return false;
        }
        bool continues = all->count > 0 && field.count > 0 && field.scalar == all->scalar
                         && field.big_endian == all->big_endian;
        all->count = continues ? capped_add(all->count, field.count) : 0;
        *all = *size_bytes == 0 ? field : *all;
        field.offset_bytes = *size_bytes;
        *size_bytes = capped_add(*size_bytes, field_bytes);
        if (depth == 0) {
            stored_struct_add(&p->fields, p->request, name, field);
        }
    }
    return true;
}

/* The header --------------------------------------------------------------------------------- */

static bool parse_descr(header_parser *p) {
    p->has_fields = take(p, "[");
    if (p->has_fields) {
        p->fields = (stored_struct){0};
        return parse_fields(p, 0, &(stored_field){0}, &p->fields.bytes);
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
    stored_field type;
    if (!find_number_type(p->descr, &type)) {
        return fail_on_type(p, p->descr[strspn(p->descr, "<>|=") > 0]);
    }
    p->layout->scalar = type.scalar;
    p->layout->big_endian = type.big_endian;
    p->layout->is_complex = type.count == 2;
    return !p->layout->is_complex || add_axis(p, 2);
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
static bool check_size(const data_file *input, const header_parser *p, error *err) {
    const array_layout *layout = p->layout;
    uint64_t count = shape_count(&layout->shape);
    uint64_t needed_bytes =
        capped_mul(count, p->has_fields ? p->fields.bytes : scalar_bytes(layout->scalar));
    uint64_t held_bytes = input->size_bytes - layout->start_bytes;
    if (needed_bytes > held_bytes) {
        return fail_in_file(
            err, input->path,
            "the file is cut short: its header promises %s%s, but only %s bytes of "
            "values follow. Copy or save it again",
            p->has_fields
                ? format_count(count).text
                : array_name((element_type){layout->scalar, .lanes = 1}, &layout->shape).text,
            p->has_fields ? " structs" : "", format_count(held_bytes).text);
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
    header_parser p = {
        .at = text, .path = input->path, .request = request, .layout = &layout, .err = err};
    if (!read_header(input, &p, text) || !parse_dict(&p) || !(p.has_fields || read_type(&p))
        || !check_size(input, &p, err)) {
        return false;
    }
    if (p.has_fields) {
        return structs_open(input, &layout, &p.fields, request, a, found, state, err);
    }
    *state = array_open(input, &layout, request->type.scalar, a, found);
    return true;
}

const input_format NPY_INPUT = {
    .name = "npy",
    .suffixes = {".npy"},
    .contents = "an array from NumPy",
    .signature = NPY_MAGIC,
    .open = open_npy,
    .read = array_read,
    .check = array_check,
};
