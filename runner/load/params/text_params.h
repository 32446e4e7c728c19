/* Params that are text, and the paths that name them in braces. */
#pragma once

#include "load/entries.h"

/* The entry's value of a text param: its point's, that of --set, or the written one. NULL if the
 * name is no such param's. */
const char *text_param_value(const job_file *jobs, uint32_t entry, const char *name);

/* The path with each such param's value in place of "{name}", or the node itself if it has none.
 * A value is not searched for further braces. Takes NULL. */
const node *text_params_fill(const job_file *jobs, uint32_t entry, const node *path, arena *a);
