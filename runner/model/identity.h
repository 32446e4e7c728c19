/* What decides a job's results, as named parts, so that a change can be named. */
#pragma once

#include "base/hash.h"

typedef struct {
    const char *name;  /* unique: `param "alpha"`, `loop stage 2`, `kernel source` */
    const char *value; /* canonical and short: "0.2", or a digest in hex */
} identity_part;

/* The order of the parts means nothing. It grows through ARENA_PUSH. */
typedef struct {
    identity_part *parts;
    uint32_t count;
} identity;

/* Checkpoints hold it, so it is part of the stored format. */
digest identity_digest(const identity *id);
