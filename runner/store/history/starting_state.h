/* The part of an identity that names the stored state from which a job started. */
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
