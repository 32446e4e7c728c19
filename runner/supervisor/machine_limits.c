#include "supervisor/machine_limits.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/units.h"

enum { DEFAULT_PERCENT = 80 };

static void add(machine_limits *out, plan_limit limit) {
    if (limit.bytes != UINT64_MAX) {
        out->limits[out->count++] = limit;
    }
}

static budget_cap part_of(const budget *b, budget_part part) {
    if (b == NULL) {
        return (budget_cap){0};
    }
    bool inherits = part == BUDGET_BUILD && b->parts[part].origin == NULL;
    return b->parts[inherits ? BUDGET_TOTAL : part];
}

/* The lower of the job's budget and the machine's, part by part. */
static void add_budgets(const machine_request *request, machine_limits *out) {
    static const struct {
        limit_scope scope;
        const char *name, *cap_name;
    } parts[BUDGET_PART_COUNT] = {
        [BUDGET_TOTAL] = {SCOPE_TOTAL, "budget", "the machine's budget"},
        [BUDGET_DEVICE] = {SCOPE_DEVICE, "device budget", "the machine's device budget"},
        [BUDGET_HOST] = {SCOPE_HOST, "host budget", "the machine's host budget"},
        [BUDGET_DISK] = {SCOPE_DISK, "disk budget", "the machine's disk budget"},
        [BUDGET_BUILD] = {SCOPE_BUILD, "build budget", "the machine's build budget"},
    };
    for (budget_part part = 0; part < BUDGET_PART_COUNT; part++) {
        budget_cap own = part_of(request->own, part);
        budget_cap cap = part_of(request->cap, part);
        bool capped = cap.origin != NULL && (own.origin == NULL || cap.bytes < own.bytes);
        budget_cap lower = capped ? cap : own;
        if (lower.origin != NULL) {
            add(out, (plan_limit){.scope = parts[part].scope,
                                  .bytes = lower.bytes,
                                  .name = capped ? parts[part].cap_name : parts[part].name,
                                  .origin = lower.origin});
        }
    }
}

static uint64_t least(const machine_limits *limits, limit_scope scope) {
    uint64_t bytes = UINT64_MAX;
    for (uint32_t i = 0; i < limits->count; i++) {
        if (limits->limits[i].scope == scope) {
            bytes = min_u64(bytes, limits->limits[i].bytes);
        }
    }
    return bytes;
}

static uint64_t default_share(uint64_t bytes) {
    return bytes == UINT64_MAX ? bytes : round_down(bytes / 100 * DEFAULT_PERCENT, MIB);
}

/* Memory that no budget covers gets a share of what there is. */
static void add_defaults(const machine_request *request, machine_limits *out) {
    if (least(out, SCOPE_TOTAL) != UINT64_MAX) {
        return;
    }
    const machine_memory *memory = &request->memory;
    bool discrete = request->device != NULL && !request->device->shares_host_memory;
    bool has_host = least(out, SCOPE_HOST) != UINT64_MAX;
    bool has_device = least(out, SCOPE_DEVICE) != UINT64_MAX;
    bool is_gpu = request->device != NULL && request->device->kind != DEVICE_KIND_CPU;
    if ((discrete || is_gpu) && !has_device) { /* a GPU in the host's RAM has only a pool of it */
        add(out, (plan_limit){.scope = SCOPE_DEVICE,
                              .bytes = default_share(request->device->memory_bytes),
                              .name = "default device budget",
                              .origin = "80% of the device's memory",
                              .is_default = true});
    }
    if (has_host && (discrete || has_device)) {
        return;
    }
    bool in_cgroup = memory->cgroup_free_bytes < memory->available_bytes;
    uint64_t free_bytes = min_u64(memory->available_bytes, memory->cgroup_free_bytes);
    out->is_default = free_bytes != UINT64_MAX;
    add(out, (plan_limit){.scope = SCOPE_RAM,
                          .bytes = default_share(capped_add(free_bytes, request->held_bytes)),
                          .name = "default budget",
                          .origin = in_cgroup ? "80% of what is free under the cgroup's limit"
                                              : "80% of available RAM",
                          .is_default = true});
}

static void add_machine(const machine_request *request, machine_limits *out) {
    const machine_memory *memory = &request->memory;
    bool in_cgroup = memory->cgroup_bytes < memory->ram_bytes;
    add(out, (plan_limit){.scope = SCOPE_RAM,
                          .bytes = min_u64(memory->cgroup_bytes, memory->ram_bytes),
                          .name = in_cgroup ? "the cgroup's limit" : "the machine's RAM",
                          .origin = in_cgroup ? memory->cgroup_file : NULL});
    in_cgroup = memory->cgroup_free_bytes < memory->available_bytes;
    uint64_t free_bytes = min_u64(memory->available_bytes, memory->cgroup_free_bytes);
    add(out, (plan_limit){.scope = SCOPE_RAM,
                          .bytes = capped_add(free_bytes, request->held_bytes),
                          .name = in_cgroup ? "free RAM under the cgroup's limit" : "free RAM",
                          .origin = in_cgroup ? memory->cgroup_free_folder : NULL,
                          .passing = true});
    uint64_t disk_bytes = 0;
    error unknown;
    if (request->results != NULL && file_free_disk(request->results, &disk_bytes, &unknown)) {
        add(out, (plan_limit){.scope = SCOPE_DISK,
                              .bytes = capped_add(disk_bytes, request->stored_bytes),
                              .name = "free disk",
                              .origin = request->results,
                              .passing = true});
    }
}

/* What the budgets so far leave for device and host together. */
static uint64_t run_budget(const machine_request *request, const machine_limits *limits) {
    uint64_t device_bytes = least(limits, SCOPE_DEVICE);
    uint64_t host_bytes = least(limits, SCOPE_HOST);
    uint64_t ram_bytes = min_u64(least(limits, SCOPE_RAM), request->memory.cgroup_bytes);
    uint64_t both_bytes = request->device != NULL && !request->device->shares_host_memory
                              ? capped_add(device_bytes, min_u64(host_bytes, ram_bytes))
                              : min_u64(capped_add(device_bytes, host_bytes), ram_bytes);
    return min_u64(least(limits, SCOPE_TOTAL), both_bytes);
}

machine_limits machine_limits_for(const machine_request *request) {
    machine_limits out = {0};
    add_budgets(request, &out);
    add_defaults(request, &out);
    out.total_bytes = run_budget(request, &out);
    add_machine(request, &out);
    out.build_bytes = min_u64(least(&out, SCOPE_BUILD), least(&out, SCOPE_RAM));
    return out;
}

void machine_announce_default(const machine_limits *limits, const logger *log) {
    for (uint32_t i = 0; limits->is_default && i < limits->count; i++) {
        const plan_limit *limit = &limits->limits[i];
        if (limit->scope == SCOPE_RAM) { /* the default precedes the machine's own limits */
            log_info(log, "no budget is given, so it is %s: %s", format_bytes(limit->bytes).text,
                     limit->origin);
            return;
        }
    }
}
