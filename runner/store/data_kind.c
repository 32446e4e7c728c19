#include "store/data_kind.h"

#include "store/data_npy.h"

#include <string.h>
#include <strings.h>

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
        {"\x89PNG", "", "a picture. Save its pixels with np.save"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (begins_with(first_bytes, formats[i].signature) && has_suffix(path, formats[i].suffix)) {
            return fail_in_file(err, path, "this is %s", formats[i].message);
        }
    }
    return true;
}

bool data_find_kind(const data_file *input, data_kind *kind, error *err) {
    const char *path = input->path;
    char first[SIGNATURE_BYTES + 1] = {0};
    if (!data_file_read(input, 0, first, min_u64(SIGNATURE_BYTES, input->size_bytes), err)) {
        return false;
    }
    if (begins_with(first, NPY_MAGIC)) {
        *kind = KIND_NPY;
        return true;
    }
    if (has_suffix(path, ".bin") || has_suffix(path, ".raw")) {
        *kind = KIND_RAW;
        return true;
    }
    *kind = KIND_TABLE;
    if (!refuse_foreign_format(path, first, err)) {
        return false;
    }
    if (has_suffix(path, ".npy")) {
        return fail_in_file(err, path,
                            "this is not a .npy file: %s. Write it with np.save; bytes from "
                            "tofile go in a file whose name ends with .bin",
                            input->size_bytes == 0 ? "it is empty" : "it lacks NumPy's header");
    }
    return has_suffix(path, ".csv") || has_suffix(path, ".tsv") || has_suffix(path, ".txt")
           || has_suffix(path, ".dat")
           || fail_in_file(err, path,
                           "the name does not say what the file holds. End it with .npy; with "
                           ".csv, .tsv, .txt or .dat for text; or with .bin or .raw for bytes");
}
