#include "store/record.h"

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

enum { FLAG_FRAMED = 1, FLAG_LISTS_STEPS = 2, FLAG_COMPLEX = 4, FLAG_DIGITS = 8, FLAG_WINDOW = 16 };

/* Where the next bytes lie; NULL if they lie nowhere. */
static unsigned char *advance(record *r, uint64_t size_bytes) {
    r->is_spoilt |= r->arena != NULL && size_bytes > r->size_bytes - sizeof(uint64_t) - r->at_bytes;
    if (r->is_spoilt) {
        return NULL;
    }
    r->at_bytes += size_bytes;
    return r->bytes != NULL ? r->bytes + r->at_bytes - size_bytes : NULL;
}

uint64_t record_number(record *r, uint64_t value, uint64_t most) {
    uint64_t stored = htole64(value);
    void *bytes = advance(r, sizeof stored);
    if (bytes != NULL) {
        memcpy(r->arena != NULL ? &stored : bytes, r->arena != NULL ? bytes : &stored,
               sizeof stored);
    }
    r->is_spoilt |= r->arena != NULL && le64toh(stored) > most;
    return r->is_spoilt ? 0 : le64toh(stored);
}

const char *record_text(record *r, const char *value) {
    uint64_t length = record_number(r, r->arena == NULL ? strlen(value) : 0, UINT64_MAX);
    unsigned char *bytes = advance(r, length);
    if (r->arena == NULL) {
        if (bytes != NULL) {
            memcpy(bytes, value, length); // NOLINT(bugprone-not-null-terminated-result)
        }
        return value;
    }
    r->is_spoilt |= bytes == NULL || memchr(bytes, '\0', length) != NULL;
    return r->is_spoilt ? "" : arena_copy(r->arena, bytes, length);
}

output_spec record_output(record *r, output_spec output) {
    const char *name = output.name = record_text(r, output.name);
    r->is_spoilt |= r->arena != NULL
                    && (name[0] == '\0' || name[0] == '.' || strchr(name, '/') != NULL
                        || strlen(name) > LIMIT_NAME_BYTES);
    output.format =
        output_format_find(record_text(r, output.format != NULL ? output.format->name : ""));
    element_type type = output_element(&output);
    const char *type_name =
        record_text(r, output.fields != NULL ? output.fields->name : scalar_name(output.scalar));
    bool is_known = r->arena == NULL || element_from_name(type_name, &type)
                    || struct_type_read(type_name, r->arena, &type) != NULL;
    r->is_spoilt |= !is_known || type.lanes != 1 || output.format == NULL;
    output.scalar = type.scalar;
    output.fields = type.fields;
    uint64_t flags = record_number(
        r,
        (output.framed ? FLAG_FRAMED : 0U) | (output.lists_steps ? FLAG_LISTS_STEPS : 0U)
            | (output.is_complex ? FLAG_COMPLEX : 0U) | (output.digits > 0 ? FLAG_DIGITS : 0U)
            | (output.window_bytes > 0 ? FLAG_WINDOW : 0U),
        FLAG_FRAMED | FLAG_LISTS_STEPS | FLAG_COMPLEX | FLAG_DIGITS | FLAG_WINDOW);
    output.is_complex = flags & FLAG_COMPLEX;
    output.framed = flags & FLAG_FRAMED;
    output.lists_steps = flags & FLAG_LISTS_STEPS;
    output.shape.rank = (uint32_t)record_number(r, output.shape.rank, SHAPE_MAX_AXES);
    for (uint32_t axis = 0; axis < output.shape.rank; axis++) {
        output.shape.extent[axis] = record_number(r, output.shape.extent[axis], INT64_MAX);
    }
    if (flags & FLAG_DIGITS) {
        output.digits = (uint32_t)record_number(r, output.digits, LIMIT_STEP_DIGITS);
    }
    if (output.format == &apng_format) { /* its header tells grey from colour */
        output.colormap = (output_colormap)record_number(r, output.colormap, COLORMAP_GREY);
    }
    if (flags & FLAG_WINDOW) {
        output.window_bytes = record_number(r, output.window_bytes, INT64_MAX);
    }
    r->is_spoilt |= output.is_complex && output.shape.rank == 0;
    output.is_complex &= output.shape.rank > 0;
    return output;
}

uint64_t record_encode(const record_kind *kind, void *subject, void *bytes) {
    record r = {.bytes = bytes, .at_bytes = sizeof(envelope)};
    kind->fields(&r, subject);
    if (bytes != NULL) {
        envelope head = {MAGIC, htole32(RECORD_FORMAT), "", htole64(r.at_bytes - sizeof head),
                         CLRUNNER_VERSION};
        memcpy(head.kind, kind->letters, sizeof head.kind);
        memcpy(bytes, &head, sizeof head);
    }
    record_number(&r, bytes != NULL ? XXH3_64bits(bytes, r.at_bytes) : 0, UINT64_MAX);
    return r.at_bytes;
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
    uint64_t payload_bytes = le64toh(head->payload_bytes);
    if (memcmp(head->magic, MAGIC, sizeof head->magic) != 0
        || payload_bytes > LARGEST_PAYLOAD_BYTES) {
        return damaged(r, "it does not begin as clrunner's records do", err);
    }
    r->size_bytes = sizeof *head + payload_bytes + sizeof(uint64_t);
    return r->size_bytes <= file_bytes || damaged(r, "it is cut short", err);
}

static bool read_payload(const file *f, record *r, error *err) {
    unsigned char *bytes = r->bytes = arena_alloc(r->arena, r->size_bytes, 1);
    if (!file_read_at(f, bytes, r->size_bytes, 0, err)) {
        return false;
    }
    uint64_t sum = 0;
    memcpy(&sum, bytes + r->size_bytes - sizeof sum, sizeof sum);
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

bool record_read_from(const file *f, const record_kind *kind, void *subject, arena *a, record *out,
                      error *err) {
    *out = (record){a, .at_bytes = sizeof(envelope), .path = arena_string(a, file_path(f).text)};
    uint64_t file_bytes = 0;
    envelope head;
    if (!file_size(f, &file_bytes, err) || !read_envelope(f, file_bytes, out, &head, err)
        || !read_payload(f, out, err) || !check_format(out, &head, kind->letters, err)) {
        return false;
    }
    kind->fields(out, subject);
    return (!out->is_spoilt && out->at_bytes + sizeof(uint64_t) == out->size_bytes)
           || damaged(out, "its fields make no sense", err);
}

bool record_read(const file *folder, const char *name, const record_kind *kind, void *subject,
                 arena *a, record *out, error *err) {
    *out = (record){0};
    file f = {0};
    bool ok = stored_open(&f, folder, name, 0, NULL, err)
              && record_read_from(&f, kind, subject, a, out, err);
    file_close(&f);
    return ok;
}
