/* A claim outlasts a change in its job's list of outputs. Its first parts stay, and with them the
 * identity that checkpoints and later jobs know. Each new output gets a part `added output "NAME"`,
 * and nothing is ever taken out, so a name keeps its meaning and its files stay the job's. */
#pragma once

#include "store/claim.h"

/* What checkpoints record. */
digest claim_identity(const claim *c);

/* Of all that decides the job's state: the identity without outputs. */
digest claim_origin(const claim *c);

/* The parts of two identities that must agree if one is to go on with the other's results. */
typedef struct {
    claim before;
    identity now;
    identity late; /* the outputs that the results did not have at first */
} claim_comparison;

claim_comparison claim_compare(const claim *stored, const identity *wanted, arena *a);

/* Whether they agree; with `but_for_outputs`, in all else. */
bool claim_agrees(const claim_comparison *compared, bool but_for_outputs);

/* NULL if the claim has no such output. */
const output_spec *claim_find_output(const claim *c, const char *name);

/* Adds to `c` what `wanted` has of new outputs and files, and says whether there is any. */
bool claim_amend(claim *c, const claim *wanted, arena *a);
