/* Questions about data files. An answer is cached for as long as the file keeps its inode, size
 * and times, and a large file is read by a child, so that the supervisor stays attentive. */
#pragma once

#include "input/input.h"
#include "supervisor/supervisor.h"

MUST_USE bool inputs_probe(supervisor *s, const job_input *input, probed_data *out, error *err);
MUST_USE bool inputs_check(supervisor *s, const data_request *request, data_findings *out,
                           error *err);

/* True the first time that it is asked about this subject. */
bool inputs_first_warning(supervisor *s, const char *subject);

/* A further check of a file's bytes, made after they have been hashed. `key` stands for it. */
typedef struct {
    bool (*check)(const void *context, error *err);
    const void *context;
    digest key;
} input_warrant;

/* Hashes the file. `warrant` may be NULL. */
MUST_USE bool inputs_prove(supervisor *s, const char *path, const input_warrant *warrant,
                           data_proof *out, error *err);
