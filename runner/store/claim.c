#include "store/claim.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>

#define MOST_CHANGES_NAMED 12
#define SMALLEST_PART_BYTES 16
#define LONGEST_VALUE_SHOWN 120

static uint64_t encode(const claim *c, void *bytes) {
    record_writer w = record_begin(bytes, RECORD_CLAIM);
    record_put_u64(&w, c->identity.count);
    for (uint32_t i = 0; i < c->identity.count; i++) {
        record_put_string(&w, c->identity.parts[i].name);
        record_put_string(&w, c->identity.parts[i].value);
    }
    record_put_u64(&w, c->output_count);
    for (uint32_t i = 0; i < c->output_count; i++) {
        record_put_output(&w, &c->outputs[i]);
    }
    record_end(&w);
    return w.size_bytes;
}

bool claim_write(const char *path, const claim *c, arena *a, error *err) {
    void *bytes = arena_alloc(a, encode(c, NULL), 1);
    return file_replace(path, bytes, encode(c, bytes), FILE_DURABLE, err);
}

bool claim_read(const char *path, arena *a, claim *out, error *err) {
    *out = (claim){0};
    record *r = &out->source;
    if (!record_read(path, RECORD_CLAIM, a, r, err)) {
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

/* How much of a value is for people: a digest at its end tells them nothing. */
static int readable_length(const char *value) {
    size_t length = strlen(value);
    size_t digits = sizeof(digest_text) - 1;
    if (length >= digits && strspn(value + length - digits, "0123456789abcdef") == digits) {
        length = capped_sub(length, digits + 1);
    }
    return (int)min_u64(length, LONGEST_VALUE_SHOWN);
}

static void append_values(const char *before, const char *now, error *err) {
    int before_length = readable_length(before);
    int now_length = readable_length(now);
    bool look_alike = before_length == now_length && memcmp(before, now, (size_t)now_length) == 0;
    if (before_length > 0 && now_length > 0 && !look_alike) {
        error_append(err, " from %.*s to %.*s", before_length, before, now_length, now);
    }
}

/* `order` is above 0 for a part that only `now` has, and below 0 for one that only `before` has. */
static void append_change(const identity_part *before, const identity_part *now, int order,
                          error *err) {
    if (order > 0) {
        error_append(err, "\n  %s is new", now->name);
    } else if (order < 0) {
        error_append(err, "\n  %s is gone", before->name);
    } else {
        error_append(err, "\n  %s changed", now->name);
        append_values(before->value, now->value, err);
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
