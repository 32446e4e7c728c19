#include "base/name_table.h"

#include "base/hash.h"

#include <string.h>

static uint32_t hash_of(const char *name) {
    return (uint32_t)digest_of(name, strlen(name)).low;
}

/* The name's bucket, or the free one where it belongs. */
static name_bucket *bucket_for(const name_table *t, const char *name, uint32_t hash) {
    for (uint32_t at = hash;; at++) {
        name_bucket *bucket = &t->buckets[at & (t->capacity - 1)];
        if (bucket->name == NULL || (bucket->hash == hash && strcmp(bucket->name, name) == 0)) {
            return bucket;
        }
    }
}

void name_table_reserve(name_table *t, uint32_t count) {
    name_table old = *t;
    while (t->capacity < 2 * (uint64_t)count) {
        t->capacity = t->capacity == 0 ? 8 : 2 * t->capacity;
    }
    if (t->capacity == old.capacity) {
        return;
    }
    t->buckets = ARENA_ARRAY(t->arena, name_bucket, t->capacity);
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.buckets[i].name != NULL) {
            *bucket_for(t, old.buckets[i].name, old.buckets[i].hash) = old.buckets[i];
        }
    }
}

uint32_t name_table_add(name_table *t, const char *name, uint32_t index) {
    name_table_reserve(t, t->count + 1);
    uint32_t hash = hash_of(name);
    name_bucket *bucket = bucket_for(t, name, hash);
    if (bucket->name != NULL) {
        return bucket->index;
    }
    *bucket = (name_bucket){name, index, hash};
    t->count++;
    return NO_INDEX;
}

uint32_t name_table_find(const name_table *t, const char *name) {
    if (t->count == 0) {
        return NO_INDEX;
    }
    const name_bucket *bucket = bucket_for(t, name, hash_of(name));
    return bucket->name != NULL ? bucket->index : NO_INDEX;
}

void name_table_offer(const name_table *t, suggestion *s) {
    for (uint32_t i = 0; i < t->capacity; i++) {
        if (t->buckets[i].name != NULL) {
            suggestion_offer(s, t->buckets[i].name);
        }
    }
}
