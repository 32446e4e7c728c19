/* Gives vars new values, one after another. */
#include "engine/stage_runner.h"

static bool assign(engine *e, const job_assignment *assignment, error *err) {
    number value = {0};
    number *var = &e->vars[assignment->var];
    if (!expr_eval(assignment->value, &e->scope, &value, err)) {
        return false;
    }
    if (var->is_real) {
        var->real = number_as_real(value);
        return true;
    }
    const job_value *declared = &e->job->vars[assignment->var];
    return number_as_integer(value, &var->integer)
           || fail_at(err, expr_place(assignment->value),
                      "var \"%s\" is an integer and cannot hold %s; to make it a double, give it "
                      "the first value %s.0",
                      declared->name, number_format(value).text,
                      number_format(declared->value).text);
}

static bool run(engine *e, const job_stage *stage, error *err) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < stage->set.count; i++) {
        ok = assign(e, &stage->set.items[i], err);
    }
    return ok;
}

const stage_runner stage_runner_set = {.run = run};
