#include "supervisor/device_list.h"

#include "device/device.h"
#include "host/host_name.h"
#include "host/system_file.h"
#include "process/subtask.h"

#include <string.h>
#include <unistd.h>

/* The cache's one entry for this machine. */
typedef struct {
    digest circumstances;
    uint32_t is_steady; /* the list before it, in the same circumstances, was no other */
    uint32_t count;
    device_facts devices[];
} last_list;

static digest entry_key(void) {
    return digest_add_string(digest_add_string((digest){0}, "devices"), host_name().text);
}

/* Any variable might steer a driver, but for those that a shell keeps changing. */
static digest circumstances(arena *a) {
    static const char *const idle[] = {"_=", "PWD=", "OLDPWD=", "SHLVL="};
    const char *boot = system_file_read("/proc/sys/kernel/random/boot_id", a);
    digest all = digest_add_u64(digest_add_string((digest){0}, boot), getuid());
    for (char **variable = environ; *variable != NULL; variable++) {
        bool counts = true;
        for (size_t i = 0; i < COUNT_OF(idle); i++) {
            counts &= strncmp(*variable, idle[i], strlen(idle[i])) != 0;
        }
        all = counts ? digest_add_string(all, *variable) : all;
    }
    return all;
}

static digest digest_of_devices(const supervisor *s) {
    return digest_of(s->devices, s->device_count * sizeof *s->devices);
}

static void take_devices(supervisor *s, const void *bytes, uint64_t size_bytes) {
    if (s->devices == NULL) {
        s->devices = ARENA_ARRAY(&s->arena, device_facts, LIMIT_DEVICES);
    }
    s->device_count = (uint32_t)min_u64(LIMIT_DEVICES, size_bytes / sizeof *s->devices);
    memcpy(s->devices, bytes, s->device_count * sizeof *s->devices);
}

static const last_list *find_last(supervisor *s, arena *a) {
    uint64_t size_bytes = 0;
    const last_list *last = cache_find(&s->cache, entry_key(), a, &size_bytes);
    return last != NULL && digest_equal(last->circumstances, circumstances(a)) ? last : NULL;
}

static void remember(supervisor *s, arena *a) {
    const last_list *last = find_last(s, a);
    uint64_t size_bytes = s->device_count * sizeof *s->devices;
    bool is_same = last != NULL && last->count == s->device_count
                   && memcmp(last->devices, s->devices, size_bytes) == 0;
    if (!is_same || !last->is_steady) {
        last_list *now = arena_alloc(a, sizeof *now + size_bytes, 1);
        *now = (last_list){circumstances(a), last == NULL || is_same, s->device_count};
        memcpy(now->devices, s->devices, size_bytes);
        cache_keep(&s->cache, entry_key(), now, sizeof *now + size_bytes);
    }
}

void device_list_assume(supervisor *s) {
    arena scratch = {0};
    const last_list *last = find_last(s, &scratch);
    if (last != NULL && last->is_steady) {
        take_devices(s, last->devices, last->count * sizeof *s->devices);
        s->has_listed = s->list_is_assumed = true;
    }
    arena_free(&scratch);
}

static bool list_in_child(const void *order, const child_scope *scope, error *err) {
    (void)order;
    device_facts facts[LIMIT_DEVICES];
    uint32_t count = 0;
    if (!device_list(facts, &count, err)) {
        return false;
    }
    child_reply(scope, facts, count * sizeof *facts);
    return true;
}

bool device_list_list(supervisor *s, error *err) {
    if (!s->has_listed) {
        s->has_listed = true;
        subtask listing = {
            .doing = "listing the devices", .work = list_in_child, .timeout_ns = DRIVER_START_NS};
        arena scratch = {0};
        subtask_result result;
        s->listing_failed =
            !subtask_run(&s->loop, &listing, &scratch, &result, &s->listing_failure);
        if (!s->listing_failed) {
            take_devices(s, result.reply, result.reply_bytes);
            remember(s, &scratch);
        }
        arena_free(&scratch);
    }
    if (s->listing_failed) {
        *err = s->listing_failure;
    }
    return !s->listing_failed;
}

void device_list_forget(supervisor *s) {
    s->has_listed = s->list_is_assumed = false;
    s->named_devices = 0;
}

bool device_list_was_wrong(supervisor *s) {
    if (!s->list_is_assumed) {
        return false;
    }
    digest assumed = digest_of_devices(s);
    s->has_listed = s->list_is_assumed = false;
    error remembered;
    bool was_wrong =
        !device_list_list(s, &remembered) || !digest_equal(assumed, digest_of_devices(s));
    s->named_devices = was_wrong ? 0 : s->named_devices;
    return was_wrong;
}

digest device_list_assumption(const supervisor *s) {
    return s->list_is_assumed ? digest_of_devices(s) : (digest){0};
}

bool device_list_holds(digest assumption) {
    device_facts facts[LIMIT_DEVICES];
    uint32_t count = 0;
    error none;
    return digest_equal(assumption, (digest){0})
           || (device_list(facts, &count, &none)
               && digest_equal(digest_of(facts, count * sizeof *facts), assumption));
}
