/* Reads a YAML file into nodes, within the limits on depth and on what aliases expand to. */
#pragma once

#include "yaml/node.h"

/* The nodes borrow `path`. A file with nothing in it gives an empty node. */
MUST_USE bool document_parse(const char *path, const void *bytes, size_t length, arena *a,
                             const node **root, error *err);

/* With `only_key`, the top level's other keys are left out, and cost no nodes. */
MUST_USE bool document_load(const char *path, const char *only_key, arena *a, const node **root,
                            error *err);
