#include "service/share.h"

#include "base/checked.h"

/* Enough that a leak costs few replacements, and little enough that it never eats the machine. */
#define MOST_GROWTH_BYTES (256 * MIB)

/* What is set aside for one job is not there for a larger one that comes later. */
#define MOST_SHARED_GROWTH_BYTES (64 * MIB)

footprint footprint_of(const plan *p, uint64_t supervisor_bytes) {
    return (footprint){.host_bytes = capped_sub(p->host_bytes, supervisor_bytes),
                       .device_bytes = p->device_bytes,
                       .shared_bytes = capped_sub(p->ram_bytes, p->host_bytes),
                       .disk_bytes = p->disk_bytes};
}

footprint footprint_add(footprint a, footprint b) {
    return (footprint){.host_bytes = capped_add(a.host_bytes, b.host_bytes),
                       .device_bytes = capped_add(a.device_bytes, b.device_bytes),
                       .shared_bytes = capped_add(a.shared_bytes, b.shared_bytes),
                       .disk_bytes = capped_add(a.disk_bytes, b.disk_bytes)};
}

uint64_t footprint_ram_bytes(footprint f) {
    return capped_add(f.host_bytes, f.shared_bytes);
}

static uint64_t taken_of(footprint f, limit_scope scope) {
    switch (scope) {
    case SCOPE_TOTAL: return capped_add(f.host_bytes, f.device_bytes);
    case SCOPE_DEVICE: return f.device_bytes;
    case SCOPE_HOST: return f.host_bytes;
    case SCOPE_RAM: return footprint_ram_bytes(f);
    case SCOPE_DISK: return f.disk_bytes;
    case SCOPE_BUILD:
    case SCOPE_BUFFER: break;
    }
    return 0;
}

bool share_fits(const machine_limits *limits, footprint all, uint64_t *spare_bytes) {
    *spare_bytes = UINT64_MAX;
    for (uint32_t i = 0; i < limits->count; i++) {
        const plan_limit *limit = &limits->limits[i];
        uint64_t taken_bytes = taken_of(all, limit->scope);
        if (taken_bytes > limit->bytes) {
            *spare_bytes = 0;
            return false;
        }
        if (limit->scope == SCOPE_TOTAL || limit->scope == SCOPE_HOST
            || limit->scope == SCOPE_RAM) {
            *spare_bytes = min_u64(*spare_bytes, limit->bytes - taken_bytes);
        }
    }
    return true;
}

uint64_t share_growth_bytes(uint64_t spare_bytes, footprint own, uint32_t other_free_places) {
    uint64_t own_bytes = max_u64(1, footprint_ram_bytes(own));
    uint64_t more = min_u64(other_free_places, spare_bytes / own_bytes);
    return min_u64((spare_bytes - more * own_bytes) / (more + 1),
                   other_free_places > 0 ? MOST_SHARED_GROWTH_BYTES : MOST_GROWTH_BYTES);
}
