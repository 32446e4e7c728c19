#include "plan/advice.h"

#include "base/checked.h"
#include "base/units.h"
#include "plan/items.h"
#include "plan/verdict.h"

#include <math.h>
#include <string.h>

/* Advice that is given with no measurement leaves this much for the driver and the compiler. */
#define UNMEASURED_DRIVER_BYTES (256 * MIB)
#define MOST_NAMED_BUFFERS 3

/* "shrink u and u_next by 21%", or NULL where no shrinking of the large buffers would do. */
static const char *shrink_advice(const plan *p, uint64_t excess_bytes, arena *a) {
    const job_buffer *largest = verdict_largest_buffer(p->job);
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
    if (request->driver == NULL && (scope == SCOPE_TOTAL || scope == SCOPE_DEVICE)) {
        bytes = capped_add(bytes, items_context_allowance_bytes(request->device));
    }
    /* Unless it is given, the build's cap follows the total. */
    for (uint32_t i = 0; scope == SCOPE_TOTAL && i < request->limit_count; i++) {
        if (request->limits[i].scope == SCOPE_BUILD && request->limits[i].bytes < p->build_bytes) {
            bytes = max_u64(bytes, p->build_bytes);
        }
    }
    return bytes;
}

const char *advice_article(const plan_limit *limit) {
    return limit->passing || strncmp(limit->name, "the ", 4) == 0 ? "" : "the ";
}

/* The total budget, where the build's cap only follows that; otherwise NULL. */
static const plan_limit *total_behind(const plan_limit *build, const plan_limit *limits,
                                      uint32_t count) {
    for (uint32_t i = 0; build->scope == SCOPE_BUILD && i < count; i++) {
        if (limits[i].scope == SCOPE_TOTAL && limits[i].bytes == build->bytes) {
            return &limits[i];
        }
    }
    return NULL;
}

/* The part of a budget that takes a default's place. */
static const char *part_for_default(const plan_limit *limit, const device_facts *device) {
    if (limit->scope == SCOPE_DEVICE) {
        return "device ";
    }
    return device->shares_host_memory ? "" : "host ";
}

static const char *first_way_out(const plan_request *request, const plan *p, arena *a) {
    const plan_limit *limit = &p->deciding;
    unit_text enough = format_bytes_up(sufficient_bytes(request, p));
    unit_text missing = format_bytes_up(sufficient_bytes(request, p) - limit->bytes);
    if (limit->passing) {
        return arena_printf(a, "Free %s of %s and try again", missing.text,
                            limit->scope == SCOPE_DISK ? "disk" : "RAM");
    }
    const plan_limit *total = total_behind(limit, request->limits, request->limit_count);
    if (total != NULL) {
        return arena_printf(a,
                            "Raise %s%s to %s, or the compiler's alone with "
                            "`budget: {total: ..., build: %s}`",
                            advice_article(total), total->name, enough.text, enough.text);
    }
    if (limit->scope != SCOPE_DISK && p->device_bytes > request->device->memory_bytes) {
        return arena_printf(a, "Choose a device with at least %s (this one has %s)",
                            format_bytes_up(p->device_bytes).text,
                            format_bytes(request->device->memory_bytes).text);
    }
    bool is_measured = request->driver != NULL || sufficient_bytes(request, p) == p->needed_bytes;
    const char *about = is_measured ? "" : "about ";
    if (limit->is_default) {
        return arena_printf(a, "Set a %sbudget of %s%s", part_for_default(limit, request->device),
                            about, enough.text);
    }
    return arena_printf(a, "Raise %s%s to %s%s", advice_article(limit), limit->name, about,
                        enough.text);
}

/* So that nobody raises one limit only to meet the next. What is free at the moment is worth a line
 * only where nothing that was set, and nothing that lasts, is in the way. */
static const char *other_limits_passed(const plan_request *request, const plan *p, arena *a) {
    text lines = {.arena = a};
    for (uint32_t i = 0; i < request->limit_count; i++) {
        const plan_limit *limit = &request->limits[i];
        bool is_worth_a_line =
            !limit->passing
            || (lines.length == 0 && (p->deciding.is_default || p->deciding.passing));
        if (limit->name != p->deciding.name && is_worth_a_line && limit->scope != SCOPE_BUILD
            && verdict_need(p, limit) > limit->bytes) {
            text_printf(&lines, "\n  It is also over %s%s, %s", advice_article(limit), limit->name,
                        format_bytes(limit->bytes).text);
            if (limit->origin != NULL) {
                text_printf(&lines, " (%s)", limit->origin);
            }
            text_add(&lines, ".");
        }
    }
    return text_string(&lines);
}

/* Smaller buffers do nothing for the compiler, nor for the host beside a discrete device. */
static bool shrinking_helps(const plan_request *request, const plan *p) {
    for (uint32_t i = 0; i < request->limit_count; i++) {
        const plan_limit *limit = &request->limits[i];
        if (verdict_bounds_build(limit) && p->build_bytes > limit->bytes) {
            return false;
        }
    }
    limit_scope scope = p->deciding.scope;
    return scope == SCOPE_RAM ? request->device->shares_host_memory : scope != SCOPE_HOST;
}

static const char *ways_out(const plan_request *request, const plan *p, arena *a) {
    const plan_limit *limit = &p->deciding;
    const char *second = NULL;
    if (verdict_driver_past_limit(p) > 0) {
        return arena_printf(a, "The driver alone passes %s%s. %s.%s", advice_article(limit),
                            limit->name, first_way_out(request, p, a),
                            other_limits_passed(request, p, a));
    }
    if (limit->scope == SCOPE_DISK) {
        second = p->job->checkpoints_kept > 2
                     ? "give `keep` a smaller count, or write less"
                     : "write less: a larger `every`, a `slice` or a `reduce`";
    } else if (shrinking_helps(request, p)) {
        second = shrink_advice(p, sufficient_bytes(request, p) - limit->bytes, a);
    }
    return arena_printf(a, "%s%s%s.%s", first_way_out(request, p, a), second ? ", or " : "",
                        second ? second : "", other_limits_passed(request, p, a));
}

const char *advice_on_verdict(const plan_request *request, const plan *p, arena *a) {
    text advice = {.arena = a};
    if (p->deciding.scope != SCOPE_BUFFER) {
        text_add(&advice, ways_out(request, p, a));
    }
    const job_buffer *largest = verdict_largest_buffer(p->job);
    uint64_t limit_bytes = request->device->largest_buffer_bytes;
    if (largest != NULL && largest->bytes > limit_bytes) {
        text_printf(&advice,
                    "%sSplit %s into buffers of at most %s, the largest that this device takes.",
                    advice.length > 0 ? "\n  " : "", largest->name, format_bytes(limit_bytes).text);
    }
    return text_string(&advice);
}

const char *advice_on_outgrown_build(const plan_limit *cap, const plan_limit *limits,
                                     uint32_t limit_count, arena *a) {
    unit_text guess = format_bytes_up(capped_mul(2, max_u64(UNMEASURED_DRIVER_BYTES, cap->bytes)));
    if (cap->scope != SCOPE_BUILD) {
        return arena_printf(a, "Make room for the compiler; try %s.", guess.text);
    }
    if (total_behind(cap, limits, limit_count) == NULL) {
        return arena_printf(a, "Raise %s%s; try %s.", advice_article(cap), cap->name, guess.text);
    }
    return arena_printf(a,
                        "Try a budget of %s. The compiler's memory is given back before the run, "
                        "so `budget: {total: ..., build: %s}` raises its cap alone.",
                        guess.text, guess.text);
}
