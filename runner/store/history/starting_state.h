/* The stored state from which a job started: the part of its identity that names it, and a record
 * of its bytes, which another device or a race may change under the same name. */
#pragma once

#include "base/file.h"
#include "model/identity.h"

typedef struct {
    uint64_t step;
    digest_text origin; /* of the results that held it: see `claim_origin` */
} starting_state;

identity_part starting_state_part(const starting_state *state, arena *a);

/* From the folder's claim. False if that is unreadable, or has no such part. */
bool starting_state_read(const file *folder, starting_state *out);

/* The `origin` of the results in a folder. False if it has no readable claim. */
bool starting_state_origin(const file *folder, digest_text *origin);

typedef struct {
    uint64_t checksum, values; /* as a `stored_state` has them */
} starting_bytes;

/* Durably, before the job's first checkpoint. */
MUST_USE bool starting_bytes_write(const file *folder, starting_bytes bytes, error *err);

/* False if there is no sound record. */
bool starting_bytes_read(const file *folder, starting_bytes *out);
