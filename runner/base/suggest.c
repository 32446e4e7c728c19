#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and exchanges of neighbours; letter case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    uint64_t rows[3][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        uint64_t *row = rows[i % 3];
        const uint64_t *above = rows[(i + 2) % 3];
        const uint64_t *two_above = rows[(i + 1) % 3];
        for (size_t k = 0; k <= b_length; k++) {
            if (i == 0 || k == 0) {
                row[k] = i + k;
                continue;
            }
            row[k] = min_u64(min_u64(above[k], row[k - 1]) + 1,
                             above[k - 1] + !same_letter(a[i - 1], b[k - 1]));
            if (i > 1 && k > 1 && same_letter(a[i - 1], b[k - 2])
                && same_letter(a[i - 2], b[k - 1])) {
                row[k] = min_u64(row[k], two_above[k - 2] + 1);
            }
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(suggestion *s, const char *candidate) {
    size_t length = strnlen(s->word, LONGEST_WORD + 1);
    size_t candidate_length = strnlen(candidate, LONGEST_WORD + 1);
    if (length > LONGEST_WORD || candidate_length > LONGEST_WORD) {
        return;
    }
    size_t distance = edit_distance(s->word, length, candidate, candidate_length);
    size_t longer = max_u64(length, candidate_length);
    bool near = distance < longer && distance <= max_u64(1, (longer + 1) / 3);
    if (near && (s->best == NULL || distance < s->distance)) {
        s->best = candidate;
        s->distance = distance;
    }
}

bool suggestion_append(const suggestion *s, error *err) {
    if (s->best != NULL) {
        error_append(err, "; did you mean \"%s\"?", s->best);
    }
    return s->best != NULL;
}
