#include "host/machine.h"

#include "base/checked.h"
#include "base/file.h"
#include "host/cgroup.h"
#include "host/system_file.h"

machine_memory machine_memory_read(const char *root, arena *a) {
    arena scratch = {0};
    const char *figures =
        system_file_read(arena_printf(&scratch, "%s/proc/meminfo", root), &scratch);
    cgroup_memory group = cgroup_memory_read(root, &scratch);
    machine_memory memory = {
        .ram_bytes = capped_mul(system_file_figure(figures, "MemTotal:"), KIB),
        .available_bytes = capped_mul(system_file_figure(figures, "MemAvailable:"), KIB),
        .cgroup_bytes = group.limit_bytes,
        .cgroup_file = group.limit_file ? arena_string(a, group.limit_file) : NULL,
        .cgroup_free_bytes = group.free_bytes,
        .cgroup_free_folder = group.free_folder ? arena_string(a, group.free_folder) : NULL,
    };
    arena_free(&scratch);
    return memory;
}

uint64_t machine_free_disk_bytes(const char *folder) {
    uint64_t free_bytes = 0;
    error ignored;
    return file_free_disk(folder, &free_bytes, &ignored) ? free_bytes : UINT64_MAX;
}
