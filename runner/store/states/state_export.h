/* Writes a stored state for other programs: NAME.npy for each buffer, and state.json.
 *
 * 1. No file shows until the whole state has matched its checksum, and every file is durable.
 * 2. A state.json stands beside all the files that it lists, and beside none of another export.
 * 3. Only what an earlier export wrote, and nobody has changed since, is replaced. */
#pragma once

#include "base/json.h"
#include "store/states/stored_state.h"

/* Reads the state to its end, in fixed memory. Makes the folder where it is missing. Ctrl-C and its
 * like take effect once the drafts have been removed. */
MUST_USE bool state_export(stored_state *s, const char *job_name, const char *to, error *err);

/* New references: {"t": 0.5}, and {"u": {"type": "float4", "shape": [64, 64]}}. */
json_t *state_vars_to_json(const state_contents *contents);
json_t *state_buffers_to_json(const state_contents *contents);

/* A number that JSON cannot hold, such as nan, is a string. */
json_t *state_number_to_json(number value);
json_t *state_shape_to_json(const shape *s);
