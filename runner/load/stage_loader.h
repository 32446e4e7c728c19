/* What a kind of stage gives the loader of job files, and what it is given to read its keys with.
 * Each kind lies in stages/. */
#pragma once

#include "load/resolver.h"

/* One stage, while it is being read. */
typedef struct {
    resolver *r;
    const fields *fields;
    key_id key; /* the one that gives its kind */
    job_stage *stage;
    stage_term *terms;
} stage_draft;

typedef struct {
    /* Checks the kind's keys, fills its member of the stage, and leaves a term for each key. Terms
     * are part of a job's stored identity, so a released kind never changes them or their order. */
    bool (*load)(stage_draft *d);
    bool names_subject; /* a label shows the value of the kind's key: "(copy u)" */
} stage_loader;

#define STAGE_LOADER_DECLARATION(constant, key) extern const stage_loader stage_loader_##key;
STAGE_KINDS(STAGE_LOADER_DECLARATION)

/* The key's value, or NULL where it is not given. */
static inline const node *stage_node(const stage_draft *d, key_id key) {
    return d->fields->at[key];
}

void stage_add_term(stage_draft *d, key_id key, stage_term term);

/* Each of these reads a key and leaves its term. `use` is BUFFER_* bits. A term points at `out`,
 * which must therefore lie in the stage. */
MUST_USE bool stage_read_buffer(stage_draft *d, key_id key, uint32_t use, uint32_t *out);
MUST_USE bool stage_read_buffers(stage_draft *d, key_id key, uint32_t use, index_list *out);
MUST_USE bool stage_read_expression(stage_draft *d, key_id key, const expr **out);
MUST_USE bool stage_read_flag(stage_draft *d, key_id key, bool *out);

/* Fails with the types and shapes of both buffers, and the rule that they break. */
bool stage_refuse_pair(const stage_draft *d, const node *where, uint32_t first, uint32_t second,
                       const char *rule);
bool stage_refuse_twice(const stage_draft *d, const node *name);
