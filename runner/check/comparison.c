#include "check/comparison.h"

#include "base/units.h"
#include "check/oclgrind.h"
#include "check/rounding.h"
#include "process/subtask.h"
#include "supervisor/device_choice.h"

#include <string.h>

/* Of a buffer's largest value. */
#define TOLERANCE 1e-3
#define HALF_TOLERANCE 1e-2
/* A difference may be this many times the one that other rounding makes. */
#define ROUNDING_MARGIN 100
#define REAL_RUN_NS (5 * MINUTE_NS)

/* Running on the real device ------------------------------------------------------------------ */

typedef struct {
    short_run_order order;
    uint64_t wanted_bytes; /* of the trace */
    trace *values;
    /* In the child. */
    short_run run;
    device *device;
    device_memory *const *memory;
} real_run;

static bool allocated(void *context, device *d, device_memory *const *memory, error *err) {
    (void)err;
    real_run *r = context;
    r->device = d;
    r->memory = memory;
    return true;
}

static bool performed(void *context, const job_stage *stage, uint64_t step, error *err) {
    real_run *r = context;
    return trace_add(r->values, &r->run.what, r->device, r->memory, stage, step, err)
           && (r->values->used_bytes < r->wanted_bytes
               || fail(err, ERROR_JOB, "it has run far enough"));
}

static bool run_in_child(const void *order, const child_scope *scope, error *err) {
    real_run r = *(const real_run *)order;
    child_scope quiet = *scope;
    quiet.log = NULL; /* the simulation has shown the compiler's warnings */
    if (!short_run_prepare(&r.order, &quiet, &r.run, err)) {
        return false;
    }
    r.run.order.observer =
        &(engine_observer){.allocated = allocated, .performed = performed, .context = &r};
    engine_report report;
    return engine_run(&r.run.what, &r.run.order, &report, err)
           || r.values->used_bytes >= r.wanted_bytes;
}

/* Its trace may hold something after a failure too. */
static bool run_on_device(prepared *p, real_run *r, error *err) {
    subtask pass = {.doing = "running the job on its device",
                    .work = run_in_child,
                    .order = r,
                    .subject = p->subject,
                    .cap_bytes = r->order.room_bytes,
                    .timeout_ns = REAL_RUN_NS,
                    .device = r->order.what.device};
    subtask_result result;
    return trace_open(&r->values, err)
           && subtask_run(&p->supervisor->loop, &pass, &p->arena, &result, err);
}

static bool find_device(prepared *p, const device_facts **out, error *err) {
    supervisor *s = p->supervisor;
    device_matches matches;
    if (!device_list_list(s, err)
        || !devices_match(s->devices, s->device_count, p->job->device, &matches, err)) {
        return false;
    }
    for (uint32_t i = 0; i < matches.count; i++) {
        *out = &s->devices[matches.indices[i]];
        if (strstr((*out)->name, OCLGRIND_DEVICE) == NULL) {
            return true;
        }
    }
    return fail(err, ERROR_SYSTEM, "there is no device but Oclgrind");
}

/* Judging ------------------------------------------------------------------------------------- */

/* For the entry of the real run at `at_bytes`. What cannot be tried may be rounding too. */
static bool may_be_rounding(prepared *p, const real_run *real, uint64_t at_bytes, double size) {
    uint64_t end_bytes = at_bytes;
    const trace_entry *entry = trace_next(real->values, &end_bytes);
    bool explains = false;
    for (int upward = 0; !explains && upward < 2; upward++) {
        real_run other = {.order = real->order, .wanted_bytes = end_bytes};
        program_source source =
            rounding_changed(p->what.source, real->order.what.device, upward, &p->arena);
        other.order.what.source = &source;
        error err;
        uint64_t other_bytes = at_bytes;
        const trace_entry *changed =
            run_on_device(p, &other, &err) ? trace_next(other.values, &other_bytes) : NULL;
        explains = !trace_entries_match(entry, changed)
                   || trace_compare(p->job, entry, changed).size * ROUNDING_MARGIN >= size;
        trace_close(other.values);
    }
    return explains;
}

static void say_difference(const job *j, const trace_entry *entry, trace_difference found,
                           const char *device_name, text *report) {
    const job_stage *stage = j->stages[entry->stage];
    text_printf(report, "  After %s", stage->label);
    if (stage->section == SECTION_LOOP) {
        text_printf(report, ", step %s", format_count(entry->step).text);
    }
    text_printf(report,
                ", element %" PRIu64 " of buffer \"%s\" is %s under Oclgrind,\n  but %s on %s.\n",
                found.element, j->buffers[entry->buffer].name, number_format(found.values[0]).text,
                number_format(found.values[1]).text, device_name);
}

static bool judge(prepared *p, const trace *simulated, const real_run *real, text *report) {
    const char *device_name = real->order.what.device->name;
    uint64_t at_bytes = 0;
    while (at_bytes < simulated->used_bytes) {
        uint64_t next_bytes = at_bytes, real_bytes = at_bytes;
        const trace_entry *expected = trace_next(simulated, &next_bytes);
        const trace_entry *actual = trace_next(real->values, &real_bytes);
        if (!trace_entries_match(expected, actual)) {
            text_printf(report,
                        "  Values were not compared from step %s, %s on: %s launched other work.\n",
                        format_count(expected->step).text, p->job->stages[expected->stage]->label,
                        device_name);
            return true;
        }
        trace_difference found = trace_compare(p->job, expected, actual);
        bool is_half = p->job->buffers[expected->buffer].type.scalar == SCALAR_HALF;
        if (found.size > (is_half ? HALF_TOLERANCE : TOLERANCE)) {
            bool is_sound =
                expected->rounds_freely || may_be_rounding(p, real, at_bytes, found.size);
            if (!is_sound) {
                text_printf(report, "%s: but its values differ from device to device\n",
                            p->job->name);
            }
            say_difference(p->job, expected, found, device_name, report);
            text_add(
                report,
                is_sound
                    ? "  Rounding could explain that, so later values were not compared.\n"
                    : "  Rounding does not explain that. Either a driver compiles the kernel "
                      "wrongly, or the kernel\n"
                      "  relies on what is undefined, such as a variable that is never set.\n");
            return is_sound;
        }
        at_bytes = next_bytes;
    }
    text_printf(report, "  Its values agree with those on %s%s.\n", device_name,
                simulated->has_ended ? ", as far as they were compared" : "");
    return true;
}

bool comparison_run(prepared *p, const simulation_order *simulated, text *report) {
    const trace *expected = simulated->values;
    real_run real = {.order = simulated->run, .wanted_bytes = expected->used_bytes};
    error err;
    bool is_sound = true;
    if (expected->used_bytes == 0) {
        text_add(report, "  No values were compared with a real device's.\n");
    } else if (find_device(p, &real.order.what.device, &err) && run_on_device(p, &real, &err)) {
        is_sound = judge(p, expected, &real, report);
    } else if (real.values != NULL && real.values->used_bytes > 0) { /* as far as it came */
        is_sound = judge(p, expected, &real, report);
        text_printf(report, "  The run on the real device ended early: %s\n", err.message);
    } else {
        text_printf(report, "  No values were compared with a real device's: %.*s\n",
                    (int)strcspn(err.message, "\n"), err.message);
    }
    if (expected->unordered_stage != 0) {
        text_printf(report, "  From %s on, values depend on the order of atomics.\n",
                    p->job->stages[expected->unordered_stage - 1]->label);
    }
    trace_close(real.values);
    return is_sound;
}
