/* The envelope of every small stored record, and the little-endian fields inside one. The envelope
 * is the same in every format, so that a newer record is told from a damaged one. */
#pragma once

#include "base/file.h"
#include "model/output_spec.h"

#define RECORD_FORMAT 1
#define RECORD_VERSION_BYTES 16

typedef struct {
    arena *arena;         /* NULL while it is written */
    unsigned char *bytes; /* NULL while it is only measured */
    uint64_t at_bytes;
    uint64_t size_bytes; /* with the envelope */
    const char *path;
    char version[RECORD_VERSION_BYTES + 1];
    bool is_spoilt;
    bool is_newer;
} record;

typedef struct {
    const char *letters; /* four */
    /* Passes each field of the subject through the calls below, to write it and to read it. */
    void (*fields)(record *r, void *subject);
} record_kind;

/* Each writes the value and returns it, or returns what it reads. Reading past the end, or a field
 * that makes no sense, gives zeros and spoils the record. Of an output, the name, format and shape
 * are kept, and a name that is read is fit to be a file's inside the folder. */
uint64_t record_number(record *r, uint64_t value, uint64_t most);
const char *record_text(record *r, const char *value);
output_spec record_output(record *r, output_spec output);

/* Returns the record's size, which no number in it changes. With `bytes` NULL, only that. */
uint64_t record_encode(const record_kind *kind, void *subject, void *bytes);

/* Reads the record with which a file begins. A newer format is ERROR_INPUT too. */
MUST_USE bool record_read(const file *folder, const char *name, const record_kind *kind,
                          void *subject, arena *a, record *out, error *err);
MUST_USE bool record_read_from(const file *f, const record_kind *kind, void *subject, arena *a,
                               record *out, error *err);

/* After a failure: whether to go on without this record, rather than give up. */
static inline bool record_is_damaged(const record *r, const error *err) {
    return err->kind == ERROR_INPUT && !r->is_newer;
}
