/* The errors and warnings in a compiler's log. Compilers write "FILE:LINE:COLUMN: error: WORDS";
 * PoCL writes "error: FILE:LINE:COLUMN: WORDS". Lines of any other shape are passed over. */
#pragma once

#include "model/device_facts.h"
#include "source/lexer.h"

typedef struct {
    bool is_error;
    const char *mark; /* the file, as the compiler names it */
    uint32_t line, column_bytes;
    const char *words;
} diagnostic;

/* Finds the log's next error, or its next warning, and moves `at` past it. */
MUST_USE bool diagnostic_next(const char **at, bool is_error, arena *a, diagnostic *d);

/* For a compiler that counts the lines of the whole text: the place that its #line marks give. */
diagnostic diagnostic_obey_line_marks(const char *whole_text, diagnostic d, arena *a);

/* "double" or "half" if the error is for want of that type on the device, else NULL. `culprit` is
 * the token that it points at. Only the compiler knows which code is live, so a source that builds
 * is never questioned. */
const char *diagnostic_missing_type(const char *words, token culprit, const device_facts *facts);
