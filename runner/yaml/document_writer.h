/* Makes nodes, and writes them as YAML that reads back as the same values. */
#pragma once

#include "yaml/node.h"

/* These borrow what they are given. A map's items are key, value, key, value. */
const node *node_of_text(const char *string, arena *a);
const node *node_of_list(const node *const *items, uint32_t count, arena *a);
const node *node_of_map(const node *const *items, uint32_t pairs, arena *a);

/* A copy of the map, which may be NULL, in which the key has this value. It keeps its place, or
 * comes last. A NULL value takes the key out. */
const node *node_with(const node *map, const char *key, const node *value, arena *a);

/* Fails with ERROR_INPUT on a text that is not UTF-8. */
MUST_USE bool document_write(const node *root, arena *a, const char **out, error *err);
