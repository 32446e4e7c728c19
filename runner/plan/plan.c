#include "plan/plan.h"

#include "base/units.h"
#include "job/columns.h"
#include "plan/advice.h"
#include "plan/items.h"
#include "plan/scratch.h"
#include "plan/staging.h"
#include "plan/verdict.h"

static void remark(plan *p, arena *a, const char *line) {
    *ARENA_PUSH(a, p->remarks, p->remark_count) = line;
}

static void remark_on_waits(plan *p, const loop_stage *loop, arena *a) {
    const job *j = p->job;
    static const char why[] =
        "reads a buffer, so with plain launches the host waits for the device there";
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (stage->section == SECTION_LOOP && (loop[id].uses & EXPR_USES_BUFFER)) {
            remark(p, a,
                   arena_printf(a, "%s %s%s", stage->label, why,
                                stage->every == 1 ? "; `every` would make that rarer" : ""));
        }
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        if (output->when != NULL && (expr_uses(output->when) & EXPR_USES_BUFFER)) {
            remark(p, a, arena_printf(a, "the `when` of output %s %s", output->spec.name, why));
        }
        if (output->columns != NULL && output->columns->waits) {
            remark(p, a,
                   arena_printf(a,
                                "an index in the columns of output %s reads a buffer, so the host "
                                "waits for the device at each row",
                                output->spec.name));
        }
    }
}

static void remark_on_changing_ranges(plan *p, arena *a) {
    const job *j = p->job;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (stage->kind == STAGE_KERNEL && stage->kernel.local[0] == NULL
            && expr_uses(stage->kernel.global[0]) != 0) {
            remark(p, a,
                   arena_printf(a,
                                "%s has a `global` that changes; on a CPU it is fast only "
                                "at multiples of 64, which round_up(n, 64) gives",
                                stage->label));
        }
    }
}

static void add_remarks(const plan_request *request, arena *a, plan *p) {
    if (p->scratch_saved_bytes > 0 && request->driver != NULL) {
        remark(p, a,
               arena_printf(a, "scratch buffers share memory, which saves %s",
                            format_bytes(p->scratch_saved_bytes).text));
    }
    remark_on_waits(p, request->loop, a);
    if (request->device->kind == DEVICE_KIND_CPU) {
        remark_on_changing_ranges(p, a);
    }
    const driver_share *driver = request->driver;
    if (request->device->kind != DEVICE_KIND_CPU && driver != NULL && !driver->estimated
        && driver->gpu_bytes == 0) {
        remark(p, a,
               "neither DRM nor NVML tells what this GPU holds, so a leak there would "
               "not be seen");
    }
    if (request->device->has_watchdog) {
        remark(p, a,
               "this GPU drives a display, whose watchdog ends any one launch that takes "
               "more than a few seconds");
    }
}

/* The least shrink at which memory fits. Attempts are made in an arena of their own. */
static uint32_t choose_shrink(const plan_request *request, const plan *fixed) {
    uint32_t shrink = request->for_checking ? STAGING_MOST_SHRINK : 0;
    for (; shrink < STAGING_MOST_SHRINK; shrink++) {
        arena scratch = {0};
        plan attempt = *fixed;
        staging_size(request, shrink, &scratch, &attempt.layout);
        items_list(request, shrink, &scratch, &attempt);
        bool fits = !verdict_wants_shrink(request, &attempt);
        arena_free(&scratch);
        if (fits) {
            break;
        }
    }
    return shrink;
}

void plan_make(const plan_request *request, arena *a, plan *out) {
    *out = (plan){.job = request->job, .supervisor_bytes = request->supervisor_bytes};
    if (request->driver != NULL) {
        out->layout.driver_bytes = request->driver->driver_bytes;
        out->build_bytes = request->driver->build_bytes;
    }
    out->layout.workspace_bytes = request->needs.workspace_bytes;
    out->layout.steering_bytes = request->needs.steering_bytes;
    scratch_place(request, a, &out->layout);
    uint32_t shrink = choose_shrink(request, out);
    staging_size(request, shrink, a, &out->layout);
    items_list(request, shrink, a, out);
    verdict_decide(request, out);
    if (out->verdict != VERDICT_ADMITTED) {
        out->advice = advice_on_verdict(request, out, a);
    }
    add_remarks(request, a, out);
}
