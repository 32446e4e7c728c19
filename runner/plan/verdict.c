#include "plan/verdict.h"

#include "base/checked.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

/* Advice that is given before the build leaves this much for the driver and the compiler. */
#define UNMEASURED_DRIVER_BYTES (256 * MIB)
#define MOST_NAMED_BUFFERS 3

static uint64_t verdict_need(const plan *p, const plan_limit *limit) {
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
    return (plan_limit){SCOPE_DEVICE, request->device->memory_bytes, "the device's memory",
                        request->device->name, false};
}

bool verdict_wants_squeeze(const plan_request *request, const plan *p) {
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

static uint64_t spare_ram_bytes(const plan_request *request, const plan *p) {
    uint64_t spare_bytes = UINT64_MAX;
    for (uint32_t i = 0; i < request->limit_count; i++) {
        const plan_limit *limit = &request->limits[i];
        if (limit->scope == SCOPE_TOTAL || limit->scope == SCOPE_HOST
            || limit->scope == SCOPE_RAM) {
            uint64_t taken = limit->scope == SCOPE_RAM ? p->ram_bytes : verdict_need(p, limit);
            spare_bytes = min_u64(spare_bytes, capped_sub(limit->bytes, taken));
        }
    }
    return spare_bytes;
}

static const job_buffer *largest_buffer(const job *j) {
    const job_buffer *largest = NULL;
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        if (largest == NULL || j->buffers[i].bytes > largest->bytes) {
            largest = &j->buffers[i];
        }
    }
    return largest;
}

/* "shrink u and u_next by 21%", or NULL where no shrinking of the large buffers would do. */
static const char *shrink_advice(const plan *p, uint64_t excess_bytes, arena *a) {
    const job_buffer *largest = largest_buffer(p->job);
    const char *names[MOST_NAMED_BUFFERS] = {0};
    uint32_t count = 0;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < p->job->buffer_count; i++) {
        const job_buffer *buffer = &p->job->buffers[i];
        if (buffer->bytes >= largest->bytes / 4) {
            names[count++ % MOST_NAMED_BUFFERS] = buffer->name;
            bytes = capped_add(bytes, buffer->bytes);
        }
    }
    bytes = capped_sub(bytes, p->scratch_saved_bytes);
    if (excess_bytes >= bytes) {
        return NULL;
    }
    text advice = {.arena = a};
    text_add(&advice, "shrink ");
    if (count > MOST_NAMED_BUFFERS) {
        text_printf(&advice, "the %" PRIu32 " largest buffers", count);
    }
    for (uint32_t i = 0; count <= MOST_NAMED_BUFFERS && i < count; i++) {
        text_printf(&advice, "%s%s", i == 0 ? "" : (i + 1 == count ? " and " : ", "), names[i]);
    }
    double percent = ceil(100 * (double)excess_bytes / (double)bytes);
    if (percent < 96) {
        text_printf(&advice, " by %.0f%%", percent);
    } else {
        text_printf(&advice, " to 1/%.0f of the size",
                    ceil((double)bytes / (double)(bytes - excess_bytes)));
    }
    return text_string(&advice);
}

/* What the deciding limit would have to be for the job to be admitted. */
static uint64_t sufficient_bytes(const plan_request *request, const plan *p) {
    limit_scope scope = p->deciding.scope;
    uint64_t bytes = p->needed_bytes;
    if (request->driver == NULL && scope != SCOPE_DEVICE && scope != SCOPE_DISK) {
        bytes = capped_add(bytes, UNMEASURED_DRIVER_BYTES);
    }
    /* Unless it is given, the build's cap follows the total. */
    for (uint32_t i = 0; scope == SCOPE_TOTAL && i < request->limit_count; i++) {
        if (request->limits[i].scope == SCOPE_BUILD && request->limits[i].bytes < p->build_bytes) {
            bytes = max_u64(bytes, p->build_bytes);
        }
    }
    return bytes;
}

static const char *article_for(const plan_limit *limit) {
    return strncmp(limit->name, "the ", 4) == 0 ? "" : "the ";
}

static const char *first_way_out(const plan_request *request, const plan *p, arena *a) {
    const plan_limit *limit = &p->deciding;
    unit_text enough = format_bytes_up(sufficient_bytes(request, p));
    unit_text missing = format_bytes_up(sufficient_bytes(request, p) - limit->bytes);
    if (limit->passing) {
        return arena_printf(a, "Free %s of %s and try again", missing.text,
                            limit->scope == SCOPE_DISK ? "disk" : "RAM");
    }
    if (limit->scope == SCOPE_BUILD) {
        return arena_printf(a,
                            "Raise the budget to %s, or the compiler's alone with "
                            "`budget: {total: ..., build: %s}`",
                            enough.text, enough.text);
    }
    if (limit->scope != SCOPE_DISK && p->device_bytes > request->device->memory_bytes) {
        return arena_printf(a, "Choose a device with at least %s (this one has %s)",
                            format_bytes_up(p->device_bytes).text,
                            format_bytes(request->device->memory_bytes).text);
    }
    bool is_measured = request->driver != NULL || sufficient_bytes(request, p) == p->needed_bytes;
    return arena_printf(a, "Raise %s%s to %s%s", article_for(limit), limit->name,
                        is_measured ? "" : "about ", enough.text);
}

/* So that nobody raises one limit only to meet the next. */
static const char *other_limits_passed(const plan_request *request, const plan *p, arena *a) {
    text lines = {.arena = a};
    for (uint32_t i = 0; i < request->limit_count; i++) {
        const plan_limit *limit = &request->limits[i];
        if (limit->name != p->deciding.name && !limit->passing && limit->scope != SCOPE_BUILD
            && verdict_need(p, limit) > limit->bytes) {
            text_printf(&lines, "\n  It is also over %s%s, %s", article_for(limit), limit->name,
                        format_bytes(limit->bytes).text);
            if (limit->origin != NULL) {
                text_printf(&lines, " (%s)", limit->origin);
            }
            text_add(&lines, ".");
        }
    }
    return text_string(&lines);
}

static const char *advise(const plan_request *request, const plan *p, arena *a) {
    const plan_limit *limit = &p->deciding;
    const char *second = NULL;
    if (limit->scope == SCOPE_DISK) {
        second = "write less: a larger `every`, a `slice` or a `reduce`";
    } else if (limit->scope != SCOPE_BUILD && limit->scope != SCOPE_HOST) {
        second = shrink_advice(p, sufficient_bytes(request, p) - limit->bytes, a);
    }
    return arena_printf(a, "%s%s%s.%s", first_way_out(request, p, a), second ? ", or " : "",
                        second ? second : "", other_limits_passed(request, p, a));
}

static void check_largest_buffer(const plan_request *request, arena *a, plan *p) {
    const job_buffer *largest = largest_buffer(p->job);
    uint64_t limit_bytes = request->device->largest_buffer_bytes;
    if (largest == NULL || largest->bytes <= limit_bytes) {
        return;
    }
    const char *split = arena_printf(a,
                                     "Split %s into buffers of at most %s, the largest that "
                                     "this device takes.",
                                     largest->name, format_bytes(limit_bytes).text);
    if (p->verdict == VERDICT_REFUSED) {
        p->advice = arena_printf(a, "%s\n  %s", p->advice, split);
        return;
    }
    p->verdict = VERDICT_REFUSED;
    p->deciding = (plan_limit){SCOPE_BUFFER, limit_bytes, "the device's largest buffer",
                               request->device->name, false};
    p->needed_bytes = largest->bytes;
    p->advice = split;
}

void verdict_decide(const plan_request *request, arena *a, plan *p) {
    p->verdict = VERDICT_ADMITTED;
    for (uint32_t i = 0; i <= request->limit_count; i++) {
        plan_limit limit = limit_at(request, i);
        if (outranks(p, &limit)) {
            p->deciding = limit;
            p->needed_bytes = verdict_need(p, &limit);
            if (p->needed_bytes > limit.bytes) {
                p->verdict = limit.passing ? VERDICT_NOT_NOW : VERDICT_REFUSED;
            }
        }
    }
    p->spare_ram_bytes = spare_ram_bytes(request, p);
    if (p->verdict != VERDICT_ADMITTED) {
        p->advice = advise(request, p, a);
    }
    check_largest_buffer(request, a, p);
}
