#include "store/claim.h"

#include "store/layout.h"

#include <stdlib.h>
#include <string.h>

#define MOST_CHANGES_NAMED 12
#define SMALLEST_PART_BYTES 16
#define SHORTEST_DIGEST 16

static uint64_t encode(const folder_request *request, void *bytes) {
    record_writer w = record_begin(bytes, RECORD_CLAIM);
    record_put_u64(&w, request->identity->count);
    for (uint32_t i = 0; i < request->identity->count; i++) {
        record_put_string(&w, request->identity->parts[i].name);
        record_put_string(&w, request->identity->parts[i].value);
    }
    record_put_u64(&w, request->output_count);
    for (uint32_t i = 0; i < request->output_count; i++) {
        record_put_output(&w, &request->outputs[i]);
    }
    record_end(&w);
    return w.size_bytes;
}

bool claim_write(const folder_request *request, arena *a, error *err) {
    void *bytes = arena_alloc(a, encode(request, NULL), 1);
    return file_replace(layout_hidden(request->folder, LAYOUT_CLAIM).text, bytes,
                        encode(request, bytes), FILE_DURABLE, err);
}

bool claim_read(const char *folder, const char *name, arena *a, claim *out, error *err) {
    *out = (claim){0};
    record *r = &out->source;
    if (!record_read(layout_hidden(folder, name).text, RECORD_CLAIM, a, r, err)) {
        return false;
    }
    identity *id = &out->identity;
    id->count = (uint32_t)record_get_at_most(r, r->left_bytes / SMALLEST_PART_BYTES);
    id->parts = ARENA_ARRAY(a, identity_part, id->count);
    for (uint32_t i = 0; i < id->count; i++) {
        id->parts[i].name = record_get_string(r);
        id->parts[i].value = record_get_string(r);
    }
    uint32_t count = (uint32_t)record_get_at_most(r, LIMIT_OUTPUTS);
    output_spec *outputs = ARENA_ARRAY(a, output_spec, count);
    for (uint32_t i = 0; i < count; i++) {
        outputs[i] = record_get_output(r);
    }
    if (!record_check_end(r, err)) {
        return false;
    }
    out->outputs = outputs;
    out->output_count = count;
    return true;
}

static int by_name(const void *a, const void *b) {
    return strverscmp(((const identity_part *)a)->name, ((const identity_part *)b)->name);
}

static const identity_part *sorted(const identity *id, arena *a) {
    identity_part *parts = ARENA_ARRAY(a, identity_part, id->count);
    for (uint32_t i = 0; i < id->count; i++) {
        parts[i] = id->parts[i];
    }
    qsort(parts, id->count, sizeof *parts, by_name);
    return parts;
}

/* A digest tells the reader nothing. */
static bool is_opaque(const char *value) {
    size_t length = strlen(value);
    return length >= SHORTEST_DIGEST && strspn(value, "0123456789abcdef") == length
           && strspn(value, "0123456789") < length;
}

/* `order` is above 0 for a part that only `now` has, and below 0 for one that only `before` has. */
static void append_change(const identity_part *before, const identity_part *now, int order,
                          error *err) {
    if (order > 0) {
        error_append(err, "\n  %s is new", now->name);
    } else if (order < 0) {
        error_append(err, "\n  %s is gone", before->name);
    } else if (is_opaque(before->value) || is_opaque(now->value)) {
        error_append(err, "\n  %s changed", now->name);
    } else {
        error_append(err, "\n  %s changed from %.150s to %.150s", now->name,
                     before->value[0] != '\0' ? before->value : "nothing",
                     now->value[0] != '\0' ? now->value : "nothing");
    }
}

void claim_append_changes(const claim *stored, const identity *wanted, arena *a, error *err) {
    const identity_part *before = sorted(&stored->identity, a);
    const identity_part *now = sorted(wanted, a);
    const identity_part *before_end = before + stored->identity.count;
    const identity_part *now_end = now + wanted->count;
    uint64_t changes = 0;
    while (before < before_end || now < now_end) {
        int order = before < before_end && now < now_end ? by_name(before, now)
                                                         : (now < now_end) - (before < before_end);
        bool differs = order != 0 || strcmp(before->value, now->value) != 0;
        if (differs && ++changes <= MOST_CHANGES_NAMED) {
            append_change(before, now, order, err);
        }
        before += order <= 0;
        now += order >= 0;
    }
    if (changes > MOST_CHANGES_NAMED) {
        error_append(err, "\n  and %" PRIu64 " more", changes - MOST_CHANGES_NAMED);
    }
}
