#include "store/history/starting_state.h"

#include "store/file_names.h"
#include "store/history/amendment.h"

#include <stdlib.h>
#include <string.h>

#define PART_NAME "starting state"
#define BEFORE_STEP "step "
#define BYTES_NAME LAYOUT_HIDDEN "/parent"

identity_part starting_state_part(const starting_state *state, arena *a) {
    return (identity_part){
        PART_NAME, arena_printf(a, BEFORE_STEP "%" PRIu64 " %s", state->step, state->origin.text)};
}

static bool parse(const identity_part *part, starting_state *out) {
    if (strcmp(part->name, PART_NAME) != 0
        || strncmp(part->value, BEFORE_STEP, strlen(BEFORE_STEP)) != 0) {
        return false;
    }
    char *rest = NULL;
    out->step = strtoull(part->value + strlen(BEFORE_STEP), &rest, 10);
    if (out->step > INT64_MAX || strlen(rest) != sizeof out->origin.text) {
        return false;
    }
    memcpy(out->origin.text, rest + 1, sizeof out->origin.text);
    return true;
}

bool starting_state_read(const file *folder, starting_state *out) {
    arena a = {0};
    claim stored;
    error ignored;
    bool is_read = claim_read(folder, LAYOUT_CLAIM, &a, &stored, &ignored);
    bool is_found = false;
    for (uint32_t i = 0; is_read && !is_found && i < stored.identity.count; i++) {
        is_found = parse(&stored.identity.parts[i], out);
    }
    arena_free(&a);
    return is_found;
}

bool starting_state_origin(const file *folder, digest_text *origin) {
    arena a = {0};
    claim stored;
    error ignored;
    bool is_read = claim_read(folder, LAYOUT_CLAIM, &a, &stored, &ignored);
    if (is_read) {
        *origin = digest_hex(claim_origin(&stored));
    }
    arena_free(&a);
    return is_read;
}

static void bytes_fields(record *r, void *subject) {
    starting_bytes *bytes = subject;
    bytes->checksum = record_number(r, bytes->checksum, UINT64_MAX);
    bytes->values = record_number(r, bytes->values, UINT64_MAX);
}

static const record_kind BYTES_RECORD = {"from", bytes_fields};

bool starting_bytes_write(const file *folder, starting_bytes bytes, error *err) {
    starting_bytes old;
    if (starting_bytes_read(folder, &old) && memcmp(&old, &bytes, sizeof old) == 0) {
        return true;
    }
    unsigned char encoded[128];
    uint64_t size_bytes = record_encode(&BYTES_RECORD, &bytes, encoded);
    return file_replace_in(folder, BYTES_NAME, encoded, size_bytes, FILE_DURABLE, err);
}

bool starting_bytes_read(const file *folder, starting_bytes *out) {
    arena a = {0};
    record source;
    error ignored;
    *out = (starting_bytes){0};
    bool is_read = record_read(folder, BYTES_NAME, &BYTES_RECORD, out, &a, &source, &ignored);
    arena_free(&a);
    return is_read;
}
