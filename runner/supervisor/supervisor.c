#include "supervisor/supervisor.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/file.h"
#include "host/resident.h"
#include "supervisor/cache_folder.h"

#include <string.h>

/* What the supervisor touches after it has started: libraries' pages, and buffers for files. Its
 * share is rounded coarsely, so that it is the same from one invocation to the next. */
#define LATER_BYTES (2 * MIB)
#define BASE_UNIT_BYTES (8 * MIB)

#define MEMORY_FRESH_NS SECOND_NS

static bool open_cache(supervisor *s, error *err) {
    const char *folder = NULL;
    if (!cache_folder_choose(&s->config, s->log, &s->arena, &folder, err)) {
        return false;
    }
    cache_use_folder(&s->cache, path_join(&s->arena, folder, "findings"));
    s->driver_cache = cache_folder_for_driver(folder, s->log, &s->arena);
    bool has_driver = strcmp(s->driver_cache, path_join(&s->arena, folder, DRIVER_FOLDER)) == 0;
    *s->cache_guard =
        (cache_guard){&s->cache, folder, has_driver ? s->driver_cache : NULL, .log = s->log};
    return true;
}

bool supervisor_open(supervisor *s, const service_options *options, bool has_children, error *err) {
    *s = (supervisor){.options = options,
                      .log = options->log,
                      .config = options->config,
                      .has_children = has_children};
    s->cache_guard = ARENA_NEW(&s->arena, cache_guard);
    s->base_bytes = round_up(resident_memory_of(0).now_bytes + LATER_BYTES, BASE_UNIT_BYTES);
    return !has_children
           || (events_open(&s->loop, s->log, options->watch, err) && open_cache(s, err));
}

void supervisor_leave_cache(supervisor *s, const cache_need *needs, uint32_t count) {
    uint64_t bytes = s->config.cache_bytes > 0 ? s->config.cache_bytes : CONFIG_DEFAULT_CACHE_BYTES;
    cache_guard_leave(s->cache_guard, needs, count, s->loop.stopping ? UINT64_MAX : bytes);
}

void supervisor_close(supervisor *s, bool unblock_signals) {
    if (s->has_children) {
        supervisor_leave_cache(s, NULL, 0);
        cache_guard_close(s->cache_guard);
        events_close(&s->loop, unblock_signals);
    }
    cache_close(&s->cache);
    cache_close(&s->warned);
    arena_free(&s->memory_arena);
    arena_free(&s->arena);
}

static void read_memory(supervisor *s) {
    uint64_t now_ns = clock_now_ns();
    if (s->memory_read_ns == 0 || now_ns - s->memory_read_ns >= MEMORY_FRESH_NS) {
        arena_free(&s->memory_arena);
        s->memory = machine_memory_read("", &s->memory_arena);
        s->memory_held_bytes = resident_memory_of(0).now_bytes + s->workers_bytes;
        s->memory_read_ns = now_ns;
    }
}

machine_limits supervisor_limits(supervisor *s, const budget *own, const device_facts *facts,
                                 const char *results, uint64_t stored_bytes, arena *a) {
    machine_request request = {
        .own = own, .cap = &s->config.budget, .memory = MACHINE_WITHOUT_LIMITS};
    if (s->options->allowance == NULL) {
        read_memory(s);
        request.device = facts;
        request.memory = s->memory;
        request.held_bytes = s->memory_held_bytes;
        request.results = results;
        request.stored_bytes = stored_bytes;
    }
    machine_limits limits = machine_limits_for(&request);
    for (uint32_t i = 0; i < limits.count; i++) {
        const char *origin = limits.limits[i].origin;
        limits.limits[i].origin = origin != NULL ? arena_string(a, origin) : NULL;
    }
    return limits;
}

exit_status supervisor_report(supervisor *s, const error *err) {
    if (err->kind == ERROR_STOPPED) {
        return EXIT_STOPPED;
    }
    digest said = digest_add_string(digest_add_string((digest){0}, err->place), err->message);
    if (!digest_equal(said, s->last_failure)) {
        log_failure(s->log, err);
    }
    s->last_failure = said;
    return error_exit_status(err);
}
