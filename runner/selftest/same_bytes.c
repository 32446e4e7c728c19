/* Runs that must end with the bytes of one unbroken run of plain launches. */
#include "selftest/checks.h"

#include "base/units.h"
#include "input/input.h"
#include "store/form_difference.h"

/* The steps of a form's check take about this long with plain launches. */
#define PLAIN_PS (UINT64_C(1000) * 300 * MILLISECOND_NS)
#define LEAST_STEPS 11
#define MOST_STEPS 1000000

static bool equals_plain_run(session *s, const job_order *order, const char *plain_words,
                             error *err) {
    static const char *const outputs[] = {"last.raw", "frames.raw"};
    job_order plain = *order;
    plain.form = FORM_PLAIN;
    plain.out = arena_printf(s->arena, "%s, plain", order->out);
    if (!session_run(s, order, err) || !session_run(s, &plain, err)) {
        return false;
    }
    /* A run that sees this goes on plainly, and so may end with the right bytes. */
    uint64_t step = 0;
    if (form_difference_read(FOLDER_AT(session_results(s, order)), &step)) {
        return fail(err, ERROR_JOB, "after %s steps, its state differs from that of plain launches",
                    format_count(step).text);
    }
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        digest ours, theirs;
        if (!data_digest(path_join(s->arena, session_results(s, order), outputs[i]), &ours, err)
            || !data_digest(path_join(s->arena, session_results(s, &plain), outputs[i]), &theirs,
                            err)) {
            return false;
        }
        if (!digest_equal(ours, theirs)) {
            return fail(err, ERROR_JOB, "after %s steps, %s differs from that of %s",
                        format_count(order->steps).text, outputs[i], plain_words);
        }
    }
    return true;
}

/* A user's job would go on in another shape, but these kernels neither round, race nor crash. */
static const char *fault_in_trials(const plan_findings *planned) {
    const tuning *t = &planned->tuning;
    if ((t->verdicts_met & (1U << TRIAL_DIFFERS | 1U << TRIAL_DEPENDENT)) != 0) {
        return "in a trial, its bytes differed from those of plain launches";
    }
    if ((t->verdicts_met & 1U << TRIAL_LOST) != 0) {
        return "a trial crashed or hung";
    }
    return t->halt == HALT_UNCHECKABLE || t->halt == HALT_FAILS ? planned->declined : NULL;
}

bool check_form(session *s, const check *c, selftest_row *row, error *err) {
    plan_findings planned;
    if (!session_plan(s, &c->order, &planned, err)) {
        return false;
    }
    const tuning *t = &planned.tuning;
    const char *fault = fault_in_trials(&planned);
    if (fault != NULL) {
        return fail(err, ERROR_JOB, "%s", fault);
    }
    if (planned.step_ps == 0) {
        row->result = SELFTEST_SKIPPED;
        row->detail = arena_printf(s->arena, "declined: %s", planned.declined);
        return true;
    }
    job_order order = c->order;
    order.steps = clamp_u64(PLAIN_PS / t->plain_step_ps, LEAST_STEPS, MOST_STEPS) | 1;
    row->unit = "times";
    row->figure = (double)t->plain_step_ps / (double)planned.step_ps;
    row->detail = arena_printf(s->arena, "the same bytes after %s steps, at %.3g times the speed",
                               format_count(order.steps).text, row->figure);
    return equals_plain_run(s, &order, "plain launches", err);
}

bool check_resume(session *s, const check *c, selftest_row *row, error *err) {
    job_order order = c->order;
    folder_state stored;
    if (!session_run(s, &order, err)
        || !folder_inspect(session_results(s, &order), s->arena, &stored, err)) {
        return false;
    }
    if (stored.stage != STORED_STOPPED) {
        return fail(err, ERROR_JOB, "the killed run left no checkpoint");
    }
    order.is_killed = false;
    order.steps = 2 * stored.step + 1;
    row->detail = arena_printf(s->arena, "the same bytes at step %s, from a checkpoint at step %s",
                               format_count(order.steps).text, format_count(stored.step).text);
    return equals_plain_run(s, &order, "an unbroken run", err);
}
