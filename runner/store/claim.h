/* The record of whose folder this is: the identity's parts, so that a change can be named, and the
 * outputs, so that --restart knows which files are the job's. */
#pragma once

#include "model/identity.h"
#include "store/record.h"

typedef struct {
    identity identity;
    const output_spec *outputs;
    uint32_t output_count;
    record source;
} claim;

MUST_USE bool claim_read(const char *path, arena *a, claim *out, error *err);

MUST_USE bool claim_write(const char *path, const claim *c, arena *a, error *err);

/* Appends a line to the message for each part that differs, up to a dozen. */
void claim_append_changes(const claim *stored, const identity *wanted, arena *a, error *err);
