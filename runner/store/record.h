/* The envelope of every small stored record, and the little-endian fields inside one. The envelope
 * is the same in every format, so that a newer record is told from a damaged one. */
#pragma once

#include "base/file.h"
#include "model/output_spec.h"

#define RECORD_FORMAT 1
#define RECORD_VERSION_BYTES 16

/* Four letters each. */
#define RECORD_CLAIM "owns"
#define RECORD_CHECKPOINT "ckpt"
#define RECORD_DONE "done"
#define RECORD_NEWEST "last"

/* With no `bytes` it only counts, which gives the room that a second pass needs. */
typedef struct {
    unsigned char *bytes;
    uint64_t size_bytes;
} record_writer;

record_writer record_begin(void *bytes, const char *kind);
void record_put_u64(record_writer *w, uint64_t value);
void record_put_string(record_writer *w, const char *string);
void record_put_output(record_writer *w, const output_spec *output); /* name, format and shape */
void record_end(record_writer *w);

/* Reading past the end, or a field that makes no sense, gives zeros and spoils the record. */
typedef struct {
    const char *path;
    arena *arena;
    const unsigned char *next;
    uint64_t left_bytes;
    uint64_t size_bytes; /* with the envelope */
    char version[RECORD_VERSION_BYTES + 1];
    bool is_spoilt;
    bool is_newer;
} record;

/* Reads the record with which a file begins. A newer format is ERROR_INPUT too. */
MUST_USE bool record_read(const char *path, const char *kind, arena *a, record *out, error *err);

/* After a failure: whether to go on without this record, rather than give up. */
static inline bool record_is_damaged(const record *r, const error *err) {
    return err->kind == ERROR_INPUT && !r->is_newer;
}

uint64_t record_get_u64(record *r);
uint64_t record_get_at_most(record *r, uint64_t most);
const char *record_get_string(record *r);

/* The name is fit to be a file's inside the folder. */
output_spec record_get_output(record *r);

/* Fails unless every field made sense and none is left. */
MUST_USE bool record_check_end(const record *r, error *err);
