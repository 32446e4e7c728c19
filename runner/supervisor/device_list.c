#include "supervisor/device_list.h"

#include "device/device.h"
#include "host/host_name.h"
#include "host/system_file.h"
#include "process/subtask.h"

#include <string.h>
#include <unistd.h>

/* The cache's one entry for this machine; the devices follow it. */
typedef struct {
    digest circumstances;
    digest devices;
    uint64_t is_steady; /* the list before it, in the same circumstances, was no other */
} entry_head;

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

/* Gives the devices behind the head, or NULL. */
static const char *find_entry(supervisor *s, arena *a, entry_head *head, uint64_t *size_bytes) {
    const char *entry = cache_find(&s->cache, entry_key(), a, size_bytes);
    if (entry == NULL || *size_bytes <= sizeof *head) {
        return NULL;
    }
    memcpy(head, entry, sizeof *head);
    *size_bytes -= sizeof *head;
    return digest_equal(head->circumstances, circumstances(a)) ? entry + sizeof *head : NULL;
}

static void remember(supervisor *s, arena *a) {
    entry_head last = {0};
    uint64_t size_bytes = 0;
    entry_head head = {circumstances(a), digest_of_devices(s), true};
    if (find_entry(s, a, &last, &size_bytes) != NULL) {
        head.is_steady = digest_equal(last.devices, head.devices);
    }
    if (memcmp(&last, &head, sizeof head) != 0) {
        text entry = {.arena = a};
        text_add_bytes(&entry, &head, sizeof head);
        text_add_bytes(&entry, s->devices, s->device_count * sizeof *s->devices);
        cache_keep(&s->cache, entry_key(), entry.bytes, entry.length);
    }
}

void device_list_assume(supervisor *s) {
    arena scratch = {0};
    entry_head head;
    uint64_t size_bytes = 0;
    const char *devices = find_entry(s, &scratch, &head, &size_bytes);
    if (devices != NULL && head.is_steady) {
        take_devices(s, devices, size_bytes);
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
