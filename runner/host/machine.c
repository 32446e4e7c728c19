#include "host/machine.h"

#include "base/checked.h"
#include "host/system_file.h"

#include <string.h>

/* Version 1 writes "no limit" as the largest multiple of the page size. */
#define UNLIMITED_FROM_BYTES (UINT64_C(1) << 62)

typedef struct {
    const char *file_system;
    const char *controller; /* as /proc/self/cgroup and the mount's options name it */
    /* Past memory.high nothing is killed, but a job whose memory cannot be reclaimed crawls. */
    const char *limits[2];
    const char *usage;
    const char *reclaimable[3]; /* keys of memory.stat */
} version;

static const version VERSIONS[] = {
    {"cgroup2",
     "",
     {"memory.max", "memory.high"},
     "memory.current",
     {"active_file ", "inactive_file ", "slab_reclaimable "}},
    {"cgroup",
     "memory",
     {"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static bool in_list(char *list, const char *word) {
    for (const char *item = NULL; (item = strsep(&list, ",")) != NULL;) {
        if (strcmp(item, word) == 0) {
            return true;
        }
    }
    return false;
}

/* Lines are "id:controllers:path". */
static const char *own_group(const char *root, const version *v, arena *a) {
    char *lines = system_file_read(arena_printf(a, "%s/proc/self/cgroup", root), a);
    for (char *line = NULL; (line = strsep(&lines, "\n")) != NULL;) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line != NULL && in_list(controllers, v->controller)) {
            return line;
        }
    }
    return NULL;
}

/* The mount table writes a space as \040. */
static char *unescape(char *field) {
    char *to = field;
    for (const char *from = field; *from != '\0'; to++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return field;
}

/* "id parent device root point options … - type source options" */
static bool is_mount_of(char *line, const version *v, const char **shown, const char **point) {
    char *tail = strstr(line, " - ");
    if (tail == NULL) {
        return false;
    }
    *tail = '\0';
    tail += 3;
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    char *fields[5];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        fields[i] = strsep(&line, " ");
    }
    if (fields[4] == NULL || strcmp(type, v->file_system) != 0
        || (v->controller[0] != '\0' && !in_list(tail, v->controller))) {
        return false;
    }
    *shown = unescape(fields[3]);
    *point = unescape(fields[4]);
    return true;
}

static char *read_in(const char *root, const char *folder, const char *name, arena *a) {
    return system_file_read(arena_printf(a, "%s%s/%s", root, folder, name), a);
}

static void take_limit(const char *root, const version *v, const char *folder, const char *limit,
                       arena *a, machine_memory *out) {
    uint64_t limit_bytes = system_file_figure(read_in(root, folder, limit, a), "");
    if (limit_bytes >= UNLIMITED_FROM_BYTES) {
        return;
    }
    if (limit_bytes < out->cgroup_bytes) {
        out->cgroup_bytes = limit_bytes;
        out->cgroup_file = arena_printf(a, "%s/%s", folder, limit);
    }
    uint64_t used_bytes = system_file_figure(read_in(root, folder, v->usage, a), "");
    used_bytes = used_bytes == UINT64_MAX ? 0 : used_bytes;
    const char *figures = read_in(root, folder, "memory.stat", a);
    for (size_t i = 0; i < COUNT_OF(v->reclaimable) && v->reclaimable[i] != NULL; i++) {
        uint64_t bytes = system_file_figure(figures, v->reclaimable[i]);
        used_bytes = capped_sub(used_bytes, bytes == UINT64_MAX ? 0 : bytes);
    }
    if (capped_sub(limit_bytes, used_bytes) < out->cgroup_free_bytes) {
        out->cgroup_free_bytes = capped_sub(limit_bytes, used_bytes);
        out->cgroup_free_folder = arena_string(a, folder);
    }
}

/* A container may be shown only a part of the tree. What lies below that part, or NULL. */
static const char *below(const char *group, const char *shown) {
    size_t length = strcmp(shown, "/") == 0 ? 0 : strlen(shown);
    if (strncmp(group, shown, length) != 0 || (group[length] != '/' && group[length] != '\0')) {
        return NULL;
    }
    return strcmp(group + length, "/") == 0 ? "" : group + length;
}

static void take_version(const char *root, const version *v, arena *a, machine_memory *out) {
    const char *group = own_group(root, v, a);
    if (group == NULL) {
        return;
    }
    char *lines = system_file_read(arena_printf(a, "%s/proc/self/mountinfo", root), a);
    for (char *line = NULL; (line = strsep(&lines, "\n")) != NULL;) {
        const char *shown = NULL;
        const char *point = NULL;
        if (!is_mount_of(line, v, &shown, &point) || below(group, shown) == NULL) {
            continue;
        }
        char *folder = arena_printf(a, "%s%s", point, below(group, shown));
        for (char *end = strchr(folder, '\0'); end != NULL;
             end = strrchr(folder + strlen(point), '/')) {
            *end = '\0';
            for (size_t i = 0; i < COUNT_OF(v->limits) && v->limits[i] != NULL; i++) {
                take_limit(root, v, folder, v->limits[i], a, out);
            }
        }
    }
}

machine_memory machine_memory_read(const char *root, arena *a) {
    arena scratch = {0};
    const char *figures = read_in(root, "/proc", "meminfo", &scratch);
    machine_memory memory = MACHINE_WITHOUT_LIMITS;
    memory.ram_bytes = capped_mul(system_file_figure(figures, "MemTotal:"), KIB);
    memory.available_bytes = capped_mul(system_file_figure(figures, "MemAvailable:"), KIB);
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        take_version(root, &VERSIONS[i], &scratch, &memory);
    }
    memory.cgroup_file = memory.cgroup_file ? arena_string(a, memory.cgroup_file) : NULL;
    memory.cgroup_free_folder =
        memory.cgroup_free_folder ? arena_string(a, memory.cgroup_free_folder) : NULL;
    arena_free(&scratch);
    return memory;
}
