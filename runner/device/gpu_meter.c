#include "device/gpu_meter.h"

#include "base/checked.h"
#include "device/drm_usage.h"
#include "device/nvml.h"

#include <string.h>
#include <unistd.h>

/* The kernel gives the machine's own PID namespace this fixed number. */
#define OUTERMOST_PID_NAMESPACE "pid:[4026531836]"

/* A driver rounds a buffer up, or serves a part of it from what it holds already. */
#define PROBE_SLACK_BYTES (2 * MIB)
#define PROBE_BYTES (8 * MIB)

struct gpu_meter {
    const char *pci_address;
    nvml_card *nvml; /* NULL where DRM tells */
    uint32_t pid;    /* this process, as NVML knows it */
    nvml_processes listed;
};

static bool allocate_probe(device *d, uint64_t size_bytes, error *err) {
    device_memory *probe = NULL;
    return size_bytes == 0
           || (device_allocate(d, size_bytes, false, &probe, err)
               && device_fill(d, probe, NULL, 0, size_bytes, err) && device_drain(d, err));
}

/* A compute driver may allocate by another way than the descriptors that fdinfo describes. */
static bool try_drm(gpu_meter *meter, device *d, bool *tells, error *err) {
    gpu_memory before;
    gpu_memory after;
    if (!drm_usage_read(meter->pci_address, &before)) {
        return true;
    }
    if (!allocate_probe(d, PROBE_BYTES, err)) {
        return false;
    }
    bool counts_ram = device_facts_of(d)->shares_host_memory;
    *tells = drm_usage_read(meter->pci_address, &after)
             && capped_sub(after.card_bytes, before.card_bytes)
                        + (counts_ram ? capped_sub(after.system_bytes, before.system_bytes) : 0)
                    >= PROBE_BYTES / 2;
    return true;
}

static bool is_in_container(void) {
    char name[32] = "";
    return readlink("/proc/self/ns/pid", name, sizeof name - 1) < 0
           || strcmp(name, OUTERMOST_PID_NAMESPACE) != 0;
}

/* Keeps the suspects that have grown by about `size_bytes`, with their new figures. */
static void keep_grown(nvml_processes *suspects, const nvml_processes *now, uint64_t size_bytes) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < suspects->count; i++) {
        const nvml_process *later = nvml_find(now, suspects->items[i].pid);
        uint64_t expected_bytes = capped_add(suspects->items[i].used_bytes, size_bytes);
        if (later != NULL && later->used_bytes >= capped_sub(expected_bytes, PROBE_SLACK_BYTES)
            && later->used_bytes <= capped_add(expected_bytes, PROBE_SLACK_BYTES)) {
            suspects->items[kept++] = *later;
        }
    }
    suspects->count = kept;
}

/* In a container NVML may list the machine's process ids, and ours may be a stranger's there. We
 * are the one process whose memory follows a pattern of allocations. */
static bool recognise_self(gpu_meter *meter, device *d, error *err) {
    static const uint64_t pattern_bytes[] = {PROBE_BYTES, 0, 14 * MIB};
    nvml_processes suspects;
    if (!allocate_probe(d, MIB, err)) { /* the first command has costs of its own */
        return false;
    }
    nvml_list(meter->nvml, &suspects);
    for (size_t i = 0; i < COUNT_OF(pattern_bytes) && suspects.count > 0; i++) {
        if (!allocate_probe(d, pattern_bytes[i], err)) {
            return false;
        }
        nvml_list(meter->nvml, &meter->listed);
        keep_grown(&suspects, &meter->listed, pattern_bytes[i]);
    }
    meter->pid = suspects.count == 1 ? suspects.items[0].pid : 0;
    return true;
}

static bool try_nvml(gpu_meter *meter, device *d, arena *a, bool *tells, error *err) {
    meter->nvml = nvml_open(meter->pci_address, a);
    if (meter->nvml == NULL) {
        return true;
    }
    meter->pid = (uint32_t)getpid();
    if (!(is_in_container() ? recognise_self(meter, d, err) : allocate_probe(d, MIB, err))) {
        return false;
    }
    nvml_list(meter->nvml, &meter->listed);
    *tells = meter->pid != 0 && nvml_find(&meter->listed, meter->pid) != NULL;
    return true;
}

bool gpu_meter_open(device *d, arena *a, gpu_meter **out, error *err) {
    const device_facts *facts = device_facts_of(d);
    *out = NULL;
    if (facts->kind == DEVICE_KIND_CPU) {
        return true;
    }
    gpu_meter *meter = ARENA_NEW(a, gpu_meter);
    meter->pci_address = facts->pci_address;
    bool tells = false;
    if (!try_drm(meter, d, &tells, err) || (!tells && !try_nvml(meter, d, a, &tells, err))) {
        return fail_within(err, "measuring the GPU's memory");
    }
    device_release_memory(d);
    *out = tells ? meter : NULL;
    return true;
}

void gpu_meter_read(gpu_meter *meter, gpu_memory *out) {
    if (meter->nvml == NULL) {
        gpu_memory now;
        *out = drm_usage_read(meter->pci_address, &now) ? now : *out;
        return;
    }
    nvml_list(meter->nvml, &meter->listed);
    const nvml_process *own = nvml_find(&meter->listed, meter->pid);
    out->card_bytes = own != NULL ? own->used_bytes : out->card_bytes;
}
