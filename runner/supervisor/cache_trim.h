/* Deletes what the cache has gone longest without using. Nobody may be adding to the driver's
 * part meanwhile; cache_guard.h sees to that. */
#pragma once

#include "base/common.h"

/* What a running job needs of the driver's cache, which does not say whose its entries are: those
 * that were there when the job began, and have been used since its worker started. In seconds since
 * 1970. */
typedef struct {
    int64_t used_since_s;
    int64_t made_by_s;
} cache_need;

typedef struct {
    const char *findings;
    const char *driver; /* NULL if the driver's cache is not clrunner's to keep */
    uint64_t most_bytes;
    cache_need *needs;
    uint32_t need_count;
} trim_request;

/* Gives the bytes that are left. They exceed the most only by what is needed or cannot be removed.
 */
uint64_t cache_trim(const trim_request *request);
