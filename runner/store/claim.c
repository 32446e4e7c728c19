#include "store/claim.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>

#define MOST_CHANGES_NAMED 12
#define SMALLEST_PART_BYTES 16
#define LONGEST_VALUE_SHOWN 120

static void fields(record *r, void *subject) {
    claim *c = subject;
    identity *id = &c->identity;
    id->count = (uint32_t)record_number(r, id->count, r->size_bytes / SMALLEST_PART_BYTES);
    id->parts = r->arena != NULL ? ARENA_ARRAY(r->arena, identity_part, id->count) : id->parts;
    for (identity_part *part = id->parts; part < id->parts + id->count; part++) {
        part->name = record_text(r, part->name);
        part->value = record_text(r, part->value);
    }
    c->output_count = (uint32_t)record_number(r, c->output_count, LIMIT_OUTPUTS);
    c->outputs =
        r->arena != NULL ? ARENA_ARRAY(r->arena, output_spec, c->output_count) : c->outputs;
    for (uint32_t i = 0; i < c->output_count; i++) {
        c->outputs[i] = record_output(r, c->outputs[i]);
    }
}

const record_kind CLAIM_RECORD = {"owns", fields};

bool claim_read(const file *folder, const char *name, arena *a, claim *out, error *err) {
    *out = (claim){0};
    return record_read(folder, name, &CLAIM_RECORD, out, a, &out->source, err);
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
        bool is_named = differs && ++changes <= MOST_CHANGES_NAMED;
        if (is_named && order != 0) {
            error_append(err, "\n  %s is %s", (order > 0 ? now : before)->name,
                         order > 0 ? "new" : "gone");
        } else if (is_named) {
            error_append(err, "\n  %s changed", now->name);
            append_values(before->value, now->value, err);
        }
        before += order <= 0;
        now += order >= 0;
    }
    if (changes > MOST_CHANGES_NAMED) {
        error_append(err, "\n  and %" PRIu64 " more", changes - MOST_CHANGES_NAMED);
    }
}
