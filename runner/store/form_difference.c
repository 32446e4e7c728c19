#include "store/form_difference.h"

#include "store/file_names.h"
#include "store/record.h"

#define NAME LAYOUT_HIDDEN "/differed"

static void fields(record *r, void *subject) {
    uint64_t *step = subject;
    *step = record_number(r, *step, INT64_MAX);
}

static const record_kind DIFFERENCE_RECORD = {"diff", fields};

bool form_difference_write(const file *folder, uint64_t step, error *err) {
    unsigned char bytes[64];
    uint64_t size_bytes = record_encode(&DIFFERENCE_RECORD, &step, bytes);
    return file_replace_in(folder, NAME, bytes, size_bytes, FILE_DURABLE, err);
}

bool form_difference_read(const file *folder, uint64_t *step) {
    if (!file_exists_in(folder, NAME)) {
        return false;
    }
    arena a = {0};
    record r;
    error ignored;
    if (!record_read(folder, NAME, &DIFFERENCE_RECORD, step, &a, &r, &ignored)) {
        *step = INT64_MAX;
    }
    arena_free(&a);
    return true;
}
