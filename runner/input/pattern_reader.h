/* The files that a pattern matches, as one array with an axis for them. They must be alike in
 * format, type and shape. Several are read at once, each by a thread in memory that is its own. */
#pragma once

#include "input/input_format.h"

/* Its `open` takes no `input`, and looks at the first file alone. Its `check` looks at all, and
 * leaves their warnings and the `room` that they need in the description. */
extern const input_format PATTERN_INPUT;

/* All that a reader holds, for files that each need `room`, whose list takes `list_bytes`. */
uint64_t pattern_reader_bytes(data_room room, uint64_t files, uint64_t list_bytes);

/* Of the files' bytes and their order, not of their names. */
MUST_USE bool pattern_digest(const char *pattern, digest *out, error *err);
