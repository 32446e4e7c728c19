#include "input/opened_file.h"

#include "input/shape_fit.h"
#include "input/struct_reader.h"
#include "output/output_format.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

/* A file has the first format whose signature or suffix it bears. */
static const input_format *const FORMATS[] = {&NPY_INPUT, &RAW_INPUT, &TABLE_INPUT, &PNG_INPUT,
                                              &TIFF_INPUT};

enum { SIGNATURE_BYTES = 8 };

static bool has_suffix(const char *path, const char *suffix) {
    size_t length = strlen(path);
    return length >= strlen(suffix) && strcasecmp(path + length - strlen(suffix), suffix) == 0;
}

static bool begins_with(const char *bytes, const char *signature) {
    return strncmp(bytes, signature, strlen(signature)) == 0;
}

static bool refuse_foreign_format(const char *path, const char *first_bytes, error *err) {
    static const struct {
        const char *signature, *suffix, *message;
    } formats[] = {
        {"PK\3\4", ".xlsx", "a workbook. Save the sheet as CSV"},
        {"PK\3\4", ".ods", "a workbook. Save the sheet as CSV"},
        {"\xD0\xCF\x11\xE0", "", "a workbook. Save the sheet as CSV"},
        {"PK\3\4", "",
         "a .npz or zip archive, which holds several files. Unzip it and name one of them, or save "
         "the array with np.save"},
        {"\x1F\x8B", "", "compressed with gzip. Unpack it with gunzip"},
        {"\x89HDF", "", "an HDF5 file. Save the data set with np.save"},
        {"\xFF\xD8\xFF", "", "a JPEG picture. Convert it to PNG or TIFF"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (begins_with(first_bytes, formats[i].signature) && has_suffix(path, formats[i].suffix)) {
            return fail_in_file(err, path, "this is %s", formats[i].message);
        }
    }
    return true;
}

static bool refuse_name(const char *path, error *err) {
    error_set_at(err, (source_place){.file = path}, "the name does not say what the file holds");
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        const input_format *format = FORMATS[i];
        for (size_t k = 0; k < COUNT_OF(format->suffixes) && format->suffixes[k] != NULL; k++) {
            const char *before = i == 0 ? ". End it with " : "; with ";
            error_append(err, "%s%s", k == 0 ? before : " or ", format->suffixes[k]);
        }
        error_append(err, " for %s", format->contents);
    }
    error_append(err, ". Or give the format, as in {path: …, format: raw}");
    return false;
}

static bool is_of_format(const input_format *format, const char *path, const char *first_bytes) {
    bool is_it = format->signature != NULL && begins_with(first_bytes, format->signature);
    for (size_t k = 0; k < COUNT_OF(format->suffixes) && format->suffixes[k] != NULL; k++) {
        is_it = is_it || has_suffix(path, format->suffixes[k]);
    }
    return is_it;
}

/* `named` is what the job, or the job that wrote the file, says; it may be NULL. */
static bool find_format(opened_file *f, const char *named, error *err) {
    const char *path = f->input.path;
    char first[SIGNATURE_BYTES + 1] = {0};
    if (!data_file_read(&f->input, 0, first, min_u64(SIGNATURE_BYTES, f->input.size_bytes), err)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        const input_format *format = f->format = FORMATS[i];
        if (named != NULL ? strcmp(named, format->name) != 0 : !is_of_format(format, path, first)) {
            continue;
        }
        if (format == &TABLE_INPUT && begins_with(first, PNG_INPUT.signature)) {
            return fail_in_file(err, path, "this is a picture. Give {path: …, format: png}");
        }
        return format->bare_lanes != NULL || refuse_foreign_format(path, first, err);
    }
    return refuse_foreign_format(path, first, err) && refuse_name(path, err);
}

bool opened_file_open(opened_file *f, const data_request *request, arena *a, error *err) {
    const data_options *options = &request->options;
    const output_spec *spec = request->written_as;
    *f = (opened_file){0};
    if (!data_file_open(request->path, &f->input, err)) {
        if (errno == EISDIR && !request->is_part) {
            error_append(err, "; name its files with a pattern, such as \"%s/*.png\"",
                         request->path);
        }
        return false;
    }
    if (!data_file_hold_to(&f->input, request->proof, err)
        || !data_file_pass_over(&f->input, options->offset_bytes, err)
        || !find_format(f, spec != NULL ? spec->format->name : options->format, err)) {
        return false;
    }
    if (options->column_count > 0) {
        if (f->format != &TABLE_INPUT) {
            return fail_in_file(err, request->path,
                                "`columns` is for tables of text, and this is read as %s",
                                f->format->name);
        }
        f->format = &COLUMNS_INPUT;
    }
    bool may_hold_structs = f->format == &NPY_INPUT || f->format == &RAW_INPUT;
    if (!may_hold_structs && !data_fit_kind(request, false, err)) {
        return false;
    }
    f->format_name = f->format->name;
    f->is_bare = f->format->bare_lanes != NULL;
    if (f->is_bare && request->is_probe) {
        f->found = (data_description){.scalar = SCALAR_UCHAR, .shape = {1, {f->input.size_bytes}}};
    } else if (!f->format->open(&f->input, request, a, &f->found, &f->state, err)) {
        return false;
    }
    f->found.lanes = f->is_bare ? f->format->bare_lanes(request) : request->type.lanes;
    f->format = f->found.has_fields ? &STRUCTS_INPUT : f->format;
    return true;
}

void opened_file_ready(opened_file *f) {
    if (f->format->ready != NULL) {
        f->format->ready(f->state);
    }
}

void opened_file_close(opened_file *f) {
    if (f->state != NULL && f->format->close != NULL) {
        f->format->close(f->state);
    }
    f->state = NULL;
    data_file_close(&f->input);
}
