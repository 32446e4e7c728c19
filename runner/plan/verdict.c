#include "plan/verdict.h"

#include "base/checked.h"

uint64_t verdict_need(const plan *p, const plan_limit *limit) {
    switch (limit->scope) {
    case SCOPE_TOTAL: return p->total_bytes;
    case SCOPE_DEVICE: return p->device_bytes;
    case SCOPE_HOST: return p->host_bytes;
    case SCOPE_RAM: return max_u64(p->ram_bytes, p->build_bytes);
    case SCOPE_DISK: return limit->passing ? p->sure_disk_bytes : p->disk_bytes;
    case SCOPE_BUILD: return p->build_bytes;
    case SCOPE_BUFFER: break;
    }
    return 0;
}

/* The request's limits, then the device's memory as one more. */
static plan_limit limit_at(const plan_request *request, uint32_t index) {
    if (index < request->limit_count) {
        return request->limits[index];
    }
    return (plan_limit){.scope = SCOPE_DEVICE,
                        .bytes = request->device->memory_bytes,
                        .name = "the device's memory",
                        .origin = request->device->name};
}

bool verdict_wants_shrink(const plan_request *request, const plan *p) {
    for (uint32_t i = 0; i <= request->limit_count; i++) {
        plan_limit limit = limit_at(request, i);
        bool elastic = limit.scope != SCOPE_DISK && limit.scope != SCOPE_BUILD;
        if (elastic && verdict_need(p, &limit) > limit.bytes) {
            return true;
        }
    }
    return false;
}

/* A lasting limit that is exceeded outranks a passing one; then the one that is fullest decides.
 * The user's limits come first in the list, and the first lasting one that is exceeded stays. */
static bool outranks(const plan *p, const plan_limit *limit) {
    uint64_t need = verdict_need(p, limit);
    if (p->verdict != VERDICT_ADMITTED) {
        return p->verdict == VERDICT_NOT_NOW && need > limit->bytes && !limit->passing;
    }
    if (need > limit->bytes || p->deciding.name == NULL) {
        return true;
    }
    return limit->scope != SCOPE_BUILD
           && (double)need * (double)p->deciding.bytes
                  > (double)p->needed_bytes * (double)limit->bytes;
}

/* The least that is left under the limits of one scope. */
static uint64_t spare_under(const plan_request *request, limit_scope scope, uint64_t taken_bytes) {
    uint64_t spare_bytes = UINT64_MAX;
    for (uint32_t i = 0; i <= request->limit_count; i++) {
        plan_limit limit = limit_at(request, i);
        if (limit.scope == scope) {
            spare_bytes = min_u64(spare_bytes, capped_sub(limit.bytes, taken_bytes));
        }
    }
    return spare_bytes;
}

static void find_spare_memory(const plan_request *request, plan *p) {
    p->spare_total_bytes = spare_under(request, SCOPE_TOTAL, p->total_bytes);
    p->spare_device_bytes = spare_under(request, SCOPE_DEVICE, p->device_bytes);
    p->spare_ram_bytes =
        min_u64(p->spare_total_bytes, min_u64(spare_under(request, SCOPE_HOST, p->host_bytes),
                                              spare_under(request, SCOPE_RAM, p->ram_bytes)));
}

uint64_t verdict_driver_past_limit(const plan *p) {
    bool is_all_ram = p->ram_bytes == p->total_bytes;
    plan driver = {.device_bytes = p->context_bytes,
                   .host_bytes = p->layout.driver_bytes,
                   .total_bytes = p->context_bytes + p->layout.driver_bytes};
    driver.ram_bytes = is_all_ram ? driver.total_bytes : driver.host_bytes;
    uint64_t bytes = verdict_need(&driver, &p->deciding);
    return bytes > p->deciding.bytes ? bytes : 0;
}

const job_buffer *verdict_largest_buffer(const job *j) {
    const job_buffer *largest = NULL;
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        if (largest == NULL || j->buffers[i].bytes > largest->bytes) {
            largest = &j->buffers[i];
        }
    }
    return largest;
}

static void check_largest_buffer(const plan_request *request, plan *p) {
    const job_buffer *largest = verdict_largest_buffer(p->job);
    uint64_t limit_bytes = request->device->largest_buffer_bytes;
    if (p->verdict != VERDICT_REFUSED && largest != NULL && largest->bytes > limit_bytes) {
        p->verdict = VERDICT_REFUSED;
        p->deciding = (plan_limit){.scope = SCOPE_BUFFER,
                                   .bytes = limit_bytes,
                                   .name = "the device's largest buffer",
                                   .origin = request->device->name};
        p->needed_bytes = largest->bytes;
    }
}

static plan_verdict verdict_past(const plan_limit *limit) {
    return limit->passing ? VERDICT_NOT_NOW : VERDICT_REFUSED;
}

void verdict_decide(const plan_request *request, plan *p) {
    p->verdict = VERDICT_ADMITTED;
    for (uint32_t i = 0; i <= request->limit_count; i++) {
        plan_limit limit = limit_at(request, i);
        if (outranks(p, &limit)) {
            p->deciding = limit;
            p->needed_bytes = verdict_need(p, &limit);
            if (p->needed_bytes > limit.bytes) {
                p->verdict = verdict_past(&limit);
            }
        }
    }
    find_spare_memory(request, p);
    check_largest_buffer(request, p);
}

void verdict_on_outgrown_build(const plan_limit *limits, uint32_t limit_count, plan *p) {
    p->deciding = (plan_limit){.scope = SCOPE_RAM, .bytes = UINT64_MAX, .name = "limit"};
    for (const plan_limit *limit = limits; limit < limits + limit_count; limit++) {
        if (verdict_bounds_build(limit) && limit->bytes < p->deciding.bytes) {
            p->deciding = *limit;
        }
    }
    p->needed_bytes = p->build_bytes;
    p->verdict = verdict_past(&p->deciding);
}
