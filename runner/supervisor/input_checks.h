/* Questions about data files. An answer is cached for as long as the file keeps its inode, size
 * and times, and a large file is read by a child, so that the supervisor stays attentive. */
#pragma once

#include "input/input.h"
#include "supervisor/supervisor.h"

data_prober inputs_prober(supervisor *s);
MUST_USE bool inputs_check(supervisor *s, const data_request *request, uint64_t *elements,
                           error *err);

/* True the first time that it is asked about this subject. */
bool inputs_first_warning(supervisor *s, const char *subject);
MUST_USE bool inputs_digest(supervisor *s, const char *path, digest *out, error *err);
