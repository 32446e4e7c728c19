/* The record of whose folder this is: the identity's parts, so that a change can be named, and the
 * outputs, so that --restart knows which files are the job's. */
#pragma once

#include "model/identity.h"
#include "store/record.h"

typedef struct {
    identity identity;
    output_spec *outputs;
    uint32_t output_count;
    record source;
} claim;

/* Its subject is a `claim`. */
extern const record_kind CLAIM_RECORD;

MUST_USE bool claim_read(const file *folder, const char *name, arena *a, claim *out, error *err);

/* Appends a line to the message for each part that differs, up to a dozen. */
void claim_append_changes(const claim *stored, const identity *wanted, arena *a, error *err);
