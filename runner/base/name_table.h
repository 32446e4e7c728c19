/* Finds an index by its name, in constant time: `name_table t = {.arena = a}`. */
#pragma once

#include "base/arena.h"
#include "base/suggest.h"

typedef struct {
    const char *name;
    uint32_t index;
    uint32_t hash;
} name_bucket;

typedef struct {
    arena *arena;
    name_bucket *buckets;
    uint32_t capacity;
    uint32_t count;
} name_table;

/* Makes room for `count` names in all, so that adding them copies nothing. */
void name_table_reserve(name_table *t, uint32_t count);

/* Borrows the name. If it is there already, changes nothing and gives its index; else NO_INDEX. */
uint32_t name_table_add(name_table *t, const char *name, uint32_t index);

/* NO_INDEX for an unknown name. */
uint32_t name_table_find(const name_table *t, const char *name);

void name_table_offer(const name_table *t, suggestion *s);
