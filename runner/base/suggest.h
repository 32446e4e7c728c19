/* "Did you mean …?": the candidate nearest to a misspelt word.
 * `suggestion s = {.word = "golbal"}`, offer each candidate, then `suggestion_append`. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *word;
    const char *best; /* NULL while no candidate is near */
    size_t distance;
} suggestion;

void suggestion_offer(suggestion *s, const char *candidate);

/* Appends `; did you mean "best"?` to the error, if a candidate was near. Says whether it did. */
bool suggestion_append(const suggestion *s, error *err);

/* Ends a failure with that question, or else with `otherwise`. Returns false. */
static inline bool fail_suggesting(const suggestion *s, const char *otherwise, error *err) {
    if (!suggestion_append(s, err)) {
        error_append(err, "%s", otherwise);
    }
    return false;
}
