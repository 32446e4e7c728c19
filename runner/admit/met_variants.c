#include "admit/met_variants.h"

#define COMPILE_NS (250 * MILLISECOND_NS)
/* A fresh worker and the builder's passes cost about as much as these. */
#define LEAST_GUESSES 4
#define MOST_GUESSES 1024

static digest key_of(const prepared *p) {
    return digest_add_string(
        digest_add_string(digest_add_string(p->holds_for, p->device.name), p->device.driver),
        "met variants");
}

void met_variants_recall(prepared *p) {
    uint64_t size_bytes = 0;
    p->what.met = cache_find(&p->supervisor->cache, key_of(p), &p->arena, &size_bytes);
    p->what.met_count = p->what.met != NULL ? (uint32_t)(size_bytes / sizeof *p->what.met) : 0;
}

bool met_variants_add(prepared *p, const stage_launch *met, uint64_t lost_ns, error *err) {
    uint32_t guesses = (uint32_t)min_u64(LEAST_GUESSES + lost_ns / COMPILE_NS, MOST_GUESSES);
    uint32_t count = p->what.met_count;
    stage_launch *all = ARENA_ARRAY(&p->arena, stage_launch, (uint64_t)count + 1 + guesses);
    for (uint32_t i = 0; i < count; i++) {
        all[i] = p->what.met[i];
    }
    all[count++] = *met;
    count += engine_guess_launches(&p->what, met, &all[count], guesses);
    cache_keep(&p->supervisor->cache, key_of(p), all, count * sizeof *all);
    met_variants_recall(p);
    return p->what.met_count == count
           || fail(err, ERROR_SYSTEM,
                   "its kernels must be compiled again, and the cache in %s cannot be written",
                   p->supervisor->cache.folder);
}
