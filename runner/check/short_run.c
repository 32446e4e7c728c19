#include "check/short_run.h"

#include "base/units.h"
#include "bind/signature_query.h"
#include "bind/struct_layout.h"

/* Enough for buffers to be swapped and swapped back. */
#define SHORT_RUN_STEPS 3

static bool bind(short_run *run, arena *a, error *err) {
    const engine_job *what = &run->what;
    device *d = NULL;
    program_signatures *signatures = ARENA_NEW(a, program_signatures);
    bool bound = device_open(what->device, a, &d, err);
    what->link->compiling = bound;
    bound =
        bound && program_signatures_learn(what->job, what->source, d, what->log, a, signatures, err)
        && (!job_has_structs(what->job)
            || struct_pointees_learn(&(prober){what->source, d, what->log, a}, signatures, err))
        && program_bind(what->job, what->source, signatures, what->device, a, &run->binding, err);
    what->link->compiling = false;
    device_close(d);
    return bound;
}

bool short_run_prepare(const short_run_order *order, const child_scope *scope, short_run *out,
                       error *err) {
    const job *j = order->what.job;
    out->what = order->what;
    out->what.log = scope->log;
    out->what.link = scope->link;
    out->what.binding = &out->binding;
    out->order = (engine_order){
        .plan = &out->plan,
        .steps = order->is_whole
                     ? j->steps
                     : min_u64(j->steps, order->what.first_state.step + SHORT_RUN_STEPS),
        .growth_bytes = order->room_bytes,
        .careful_until = UINT64_MAX};
    if (!bind(out, scope->arena, err)) {
        return false;
    }
    plan_request request = {.job = j,
                            .device = out->what.device,
                            .driver = &(driver_share){0},
                            .loop = out->binding.loop,
                            .decoder_bytes = out->what.decoder_bytes,
                            .for_checking = true};
    engine_plan(&request, scope->arena, &out->plan);
    return (out->plan.verdict == VERDICT_ADMITTED && out->plan.total_bytes <= order->room_bytes)
           || fail(err, ERROR_REFUSED,
                   "its %s of buffers are too much for %s here; check a smaller size, with --set",
                   format_bytes(out->plan.device_bytes).text, out->what.device->name);
}
