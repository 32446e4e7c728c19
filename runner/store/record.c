#include "store/record.h"

#include "base/checked.h"
#include "output/output_format.h"
#include "store/stored_file.h"

#include <endian.h>
#include <string.h>
#include <xxhash.h>

#define MAGIC "clrunner"
#define LARGEST_PAYLOAD_BYTES (64 * MIB)

typedef struct {
    char magic[8];
    uint32_t format;
    char kind[4];
    uint64_t payload_bytes;
    char version[RECORD_VERSION_BYTES];
} envelope;

_Static_assert(sizeof(envelope) == 40, "the envelope is stored as it lies in memory");

enum { FLAG_FRAMED = 1, FLAG_LISTS_STEPS = 2 };

static void put_bytes(record_writer *w, const void *bytes, uint64_t size_bytes) {
    if (w->bytes != NULL) {
        memcpy(w->bytes + w->size_bytes, bytes, size_bytes);
    }
    w->size_bytes += size_bytes;
}

record_writer record_begin(void *bytes, const char *kind) {
    record_writer w = {.bytes = bytes};
    envelope head = {.magic = MAGIC, .format = htole32(RECORD_FORMAT), .version = CLRUNNER_VERSION};
    memcpy(head.kind, kind, sizeof head.kind);
    put_bytes(&w, &head, sizeof head);
    return w;
}

void record_put_u64(record_writer *w, uint64_t value) {
    uint64_t stored = htole64(value);
    put_bytes(w, &stored, sizeof stored);
}

void record_put_string(record_writer *w, const char *string) {
    record_put_u64(w, strlen(string));
    put_bytes(w, string, strlen(string));
}

void record_put_output(record_writer *w, const output_spec *output) {
    record_put_string(w, output->name);
    record_put_string(w, output->format->name);
    record_put_string(w, scalar_name(output->scalar));
    record_put_u64(w, (output->framed ? FLAG_FRAMED : 0U)
                          | (output->lists_steps ? FLAG_LISTS_STEPS : 0U));
    record_put_u64(w, output->shape.rank);
    for (uint32_t axis = 0; axis < output->shape.rank; axis++) {
        record_put_u64(w, output->shape.extent[axis]);
    }
}

void record_end(record_writer *w) {
    uint64_t sum = 0;
    if (w->bytes != NULL) {
        uint64_t payload_bytes = htole64(w->size_bytes - sizeof(envelope));
        memcpy(w->bytes + offsetof(envelope, payload_bytes), &payload_bytes, sizeof payload_bytes);
        sum = XXH3_64bits(w->bytes, w->size_bytes);
    }
    record_put_u64(w, sum);
}

static bool damaged(const record *r, const char *how, error *err) {
    return fail(err, ERROR_INPUT, "%s is damaged: %s", r->path, how);
}

static bool read_envelope(const file *f, uint64_t file_bytes, record *r, envelope *head,
                          error *err) {
    if (file_bytes < sizeof *head) {
        return damaged(r, "it is cut short", err);
    }
    if (!file_read_at(f, head, sizeof *head, 0, err)) {
        return false;
    }
    r->left_bytes = le64toh(head->payload_bytes);
    if (memcmp(head->magic, MAGIC, sizeof head->magic) != 0
        || r->left_bytes > LARGEST_PAYLOAD_BYTES) {
        return damaged(r, "it does not begin as clrunner's records do", err);
    }
    r->size_bytes = sizeof *head + r->left_bytes + sizeof(uint64_t);
    return r->size_bytes <= file_bytes || damaged(r, "it is cut short", err);
}

static bool read_payload(const file *f, record *r, error *err) {
    unsigned char *bytes = arena_alloc(r->arena, r->size_bytes, 1);
    if (!file_read_at(f, bytes, r->size_bytes, 0, err)) {
        return false;
    }
    uint64_t sum = 0;
    memcpy(&sum, bytes + r->size_bytes - sizeof sum, sizeof sum);
    r->next = bytes + sizeof(envelope);
    return le64toh(sum) == XXH3_64bits(bytes, r->size_bytes - sizeof sum)
           || damaged(r, "its header does not match its checksum", err);
}

static bool check_format(record *r, const envelope *head, const char *kind, error *err) {
    uint32_t format = le32toh(head->format);
    memcpy(r->version, head->version, sizeof head->version);
    r->is_newer = format > RECORD_FORMAT;
    if (r->is_newer) {
        return fail(
            err, ERROR_INPUT,
            "%s is in format %" PRIu32 ", from clrunner %s, and clrunner " CLRUNNER_VERSION
            " reads only format %d\n  Use the newer clrunner, or another folder with --out.",
            r->path, format, r->version, RECORD_FORMAT);
    }
    return (format == RECORD_FORMAT && memcmp(head->kind, kind, sizeof head->kind) == 0)
           || damaged(r, "it holds another kind of record", err);
}

bool record_read(const char *path, const char *kind, arena *a, record *out, error *err) {
    *out = (record){.path = arena_string(a, path), .arena = a};
    file f = {0};
    uint64_t file_bytes = 0;
    envelope head;
    bool ok = stored_open(&f, path, 0, &file_bytes, err)
              && read_envelope(&f, file_bytes, out, &head, err) && read_payload(&f, out, err)
              && check_format(out, &head, kind, err);
    file_close(&f);
    return ok;
}

static const unsigned char *take(record *r, uint64_t size_bytes) {
    if (r->is_spoilt || size_bytes > r->left_bytes) {
        r->is_spoilt = true;
        return NULL;
    }
    r->next += size_bytes;
    r->left_bytes -= size_bytes;
    return r->next - size_bytes;
}

uint64_t record_get_u64(record *r) {
    uint64_t stored = 0;
    const unsigned char *bytes = take(r, sizeof stored);
    if (bytes != NULL) {
        memcpy(&stored, bytes, sizeof stored);
    }
    return le64toh(stored);
}

uint64_t record_get_at_most(record *r, uint64_t most) {
    uint64_t value = record_get_u64(r);
    r->is_spoilt |= value > most;
    return r->is_spoilt ? 0 : value;
}

const char *record_get_string(record *r) {
    uint64_t length = record_get_u64(r);
    const unsigned char *bytes = take(r, length);
    r->is_spoilt |= bytes != NULL && memchr(bytes, '\0', length) != NULL;
    return r->is_spoilt ? "" : arena_copy(r->arena, bytes, length);
}

static const output_format *get_format(record *r) {
    const output_format *format = output_format_find(record_get_string(r));
    r->is_spoilt |= format == NULL;
    return format != NULL ? format : output_formats[0];
}

static scalar_type get_scalar(record *r) {
    element_type type = {0};
    r->is_spoilt |= !element_from_name(record_get_string(r), &type) || type.lanes != 1;
    return r->is_spoilt ? SCALAR_UCHAR : type.scalar;
}

output_spec record_get_output(record *r) {
    output_spec output = {.name = record_get_string(r)};
    r->is_spoilt |= output.name[0] == '\0' || output.name[0] == '.'
                    || strchr(output.name, '/') != NULL || strlen(output.name) > LIMIT_NAME_BYTES;
    output.format = get_format(r);
    output.scalar = get_scalar(r);
    uint64_t flags = record_get_at_most(r, FLAG_FRAMED | FLAG_LISTS_STEPS);
    output.framed = flags & FLAG_FRAMED;
    output.lists_steps = flags & FLAG_LISTS_STEPS;
    output.shape.rank = (uint32_t)record_get_at_most(r, SHAPE_MAX_AXES);
    for (uint32_t axis = 0; axis < output.shape.rank; axis++) {
        output.shape.extent[axis] = record_get_at_most(r, INT64_MAX);
    }
    output.frame_bytes = capped_mul(shape_count(&output.shape), scalar_bytes(output.scalar));
    return output;
}

bool record_check_end(const record *r, error *err) {
    return (!r->is_spoilt && r->left_bytes == 0) || damaged(r, "its fields make no sense", err);
}
