/* A job's `time`. One that is not steady is recorded by outputs of its var, which are added here.
 */
#include "load/resolver.h"

#include "expr/expr_code.h"
#include "job/steady_time.h"
#include "output/output_format.h"

#include <string.h>

static bool has_frame_at(const job_output *output, uint64_t step) {
    return output_next_frame(output, step) == step;
}

/* Whether `times` has a frame wherever `other` has. */
static bool keeps_pace(const job_output *times, const job_output *other) {
    const output_spec *spec = &other->spec;
    uint64_t every =
        spec->every == 0 && other->at_count == 0 && other->when != NULL ? 1 : spec->every;
    uint64_t first = spec->every > 0 ? spec->from : 1;
    bool has_when_alone = times->when != NULL && times->spec.every == 0 && times->at_count == 0;
    uint64_t own_every = has_when_alone ? 1 : times->spec.every;
    uint64_t own_first = has_when_alone ? 1 : times->spec.from;
    bool holds = (times->when == NULL
                  || (other->when != NULL && digest_equal(times->when->form, other->when->form)))
                 && (times->last || !other->last)
                 && (every == 0
                     || (own_every > 0 && every % own_every == 0 && first >= own_first
                         && (first - own_first) % own_every == 0));
    for (uint32_t i = 0; holds && i < other->at_count; i++) {
        holds = has_frame_at(times, other->at[i]);
    }
    return holds;
}

static job_output times_of(resolver *r, const job_output *other, uint32_t var) {
    const output_spec *spec = &other->spec;
    return (job_output){
        .spec = {.name = arena_printf(r->arena, "%s.times", spec->name),
                 .format = &npy_format,
                 .scalar = r->job->vars[var].value.is_real ? SCALAR_DOUBLE : SCALAR_LONG,
                 .frame_bytes = sizeof(double),
                 .is_companion = true,
                 .framed = true,
                 .lists_steps = spec->lists_steps,
                 .every = spec->every,
                 .from = spec->from},
        .place = other->place,
        .buffer = NO_INDEX,
        .var = var,
        .at = other->at,
        .at_count = other->at_count,
        .when = other->when,
        .last = other->last,
        .missed_frames = other->missed_frames};
}

static bool check_room(resolver *r, const job_output *added, source_place place) {
    const job *j = r->job;
    bool is_taken = strlen(added->spec.name) > LIMIT_NAME_BYTES;
    for (uint32_t i = 0; i < j->output_count; i++) {
        is_taken |= strcmp(j->outputs[i].spec.name, added->spec.name) == 0;
    }
    return (!is_taken && j->output_count < LIMIT_OUTPUTS)
           || fail_at(r->err, place, "the times need an output \"%s\", and %s", added->spec.name,
                      is_taken ? "that name is taken or too long; rename an output"
                               : "the job has as many outputs as it may");
}

/* No output relies on another's companion, which comes and goes with that one. */
static bool record_times(resolver *r, uint32_t var, source_place place) {
    job *j = r->job;
    uint32_t written_count = j->output_count;
    job_output *outputs = ARENA_ARRAY(r->arena, job_output, 2 * (size_t)written_count);
    uint32_t *holders = ARENA_ARRAY(r->arena, uint32_t, 2 * (size_t)written_count);
    for (uint32_t i = 0; i < written_count; i++) {
        outputs[i] = j->outputs[i];
        if (outputs[i].var == var && outputs[i].spec.framed
            && outputs[i].spec.format == &npy_format) {
            holders[j->time.output_count++] = i;
        }
    }
    j->outputs = outputs;
    j->time.outputs = holders;
    uint32_t written_holders = j->time.output_count;
    for (uint32_t i = 0; i < written_count; i++) {
        bool is_served = !outputs[i].spec.framed || outputs[i].var == var;
        for (uint32_t k = 0; !is_served && k < written_holders; k++) {
            is_served = keeps_pace(&outputs[holders[k]], &outputs[i]);
        }
        if (!is_served) {
            outputs[j->output_count] = times_of(r, &outputs[i], var);
            if (!check_room(r, &outputs[j->output_count], place)) {
                return false;
            }
            holders[j->time.output_count++] = j->output_count++;
        }
    }
    return true;
}

bool resolve_time(resolver *r) {
    const node *written = r->written.at[KEY_TIME];
    const expr *e = NULL;
    uint32_t reader = r->reader;
    r->reader = READER_NONE;
    bool ok = read_expression(r, written, EXPR_USES_STEP | EXPR_USES_VAR, &e);
    r->reader = reader;
    if (!ok || e == NULL) {
        return ok || fail_within(r->err, "time");
    }
    time_meaning *t = &r->job->time;
    bool is_var = e->length == 1 && e->code->opcode == PUSH_VAR;
    t->name = is_var ? r->job->vars[e->code->argument].name : "time";
    t->is_steady = expression_is_steady(r->job, e, &t->start, &t->per_step);
    if (t->is_steady) {
        return t->per_step != 0
               || fail_at(
                   r->err, written->place,
                   "this time never changes; write step * dt, or name a var that `set` advances");
    }
    return is_var
               ? record_times(r, e->code->argument, written->place)
               : fail_at(r->err, written->place,
                         "a time that %s must be a var; compute it with `set`, and name that var "
                         "here",
                         r->job->start.is_given && (expr_uses(e) & EXPR_USES_VAR)
                             ? "reads a var in a job with `start`"
                             : "does not grow evenly");
}
