#include "engine/dry_run.h"

/* Stages and turns of loops, in each section: some milliseconds. */
#define MOST_WORK 100000

typedef struct {
    expr_scope scope;
    number *vars;
    int64_t *counters;
    launch_visitor *visit;
    void *context;
    uint64_t work;
    const job *job;
} walker;

static bool read_one(void *context, uint32_t buffer, uint64_t index, number *out, error *err) {
    (void)context;
    (void)buffer;
    (void)index;
    (void)err;
    *out = integer_number(1);
    return true;
}

expr_scope dry_run_scope(const job *j, arena *a) {
    number *vars = ARENA_ARRAY(a, number, j->var_count);
    for (uint32_t i = 0; i < j->var_count; i++) {
        vars[i] = j->vars[i].value;
    }
    return (expr_scope){.vars = vars,
                        .counters = ARENA_ARRAY(a, int64_t, LIMIT_REPEAT_DEPTH),
                        .read_scalar = read_one};
}

static bool holds(const walker *w, const expr *condition, bool if_unknown) {
    number value;
    error ignored;
    bool is_known = !(expr_uses(condition) & EXPR_USES_BUFFER)
                    && expr_eval(condition, &w->scope, &value, &ignored);
    return is_known ? number_is_true(value) : if_unknown;
}

static void assign(walker *w, const job_assignment *assignment) {
    number *var = &w->vars[assignment->var];
    number value = *var;
    error ignored;
    if (!expr_eval(assignment->value, &w->scope, &value, &ignored)
        || !(var->is_real || number_as_integer(value, &var->integer))) {
        w->work = MOST_WORK; /* the run would end here */
    } else if (var->is_real) {
        var->real = number_as_real(value);
    }
}

static bool walk(walker *w, stage_list list);

static void walk_repeat(walker *w, const job_stage *stage) {
    uint64_t times = 0;
    error ignored;
    bool goes_on = expr_eval_count(stage->repeat.times, &w->scope, &times, &ignored);
    for (uint64_t turn = 0; goes_on && turn < times; turn++) {
        w->counters[stage->repeat.depth] = (int64_t)turn;
        goes_on = walk(w, stage->repeat.body);
    }
}

/* False after a `break`, and once enough has been seen. */
static bool walk(walker *w, stage_list list) {
    for (uint32_t i = 0; i < list.count && w->work++ < MOST_WORK; i++) {
        const job_stage *stage = &list.stages[i];
        if (((uint64_t)w->scope.step + 1) % stage->every != 0
            || (stage->when != NULL && !holds(w, stage->when, true))) {
            continue;
        }
        if (stage->kind == STAGE_KERNEL && !w->visit(w->context, stage, &w->scope)) {
            w->work = MOST_WORK;
        } else if (stage->kind == STAGE_REPEAT) {
            walk_repeat(w, stage);
        } else if (stage->kind == STAGE_READ && stage->read.has_count) { /* a whole piece */
            const job_buffer *to = &w->job->buffers[stage->read.to];
            w->vars[stage->read.count].integer = (int64_t)(to->count / buffer_row_elements(to));
        } else if (stage->kind == STAGE_BREAK && holds(w, stage->condition, false)) {
            return false;
        }
        for (uint32_t k = 0; stage->kind == STAGE_SET && k < stage->set.count; k++, w->work++) {
            assign(w, &stage->set.items[k]);
        }
    }
    return w->work++ < MOST_WORK;
}

void dry_run(const job *j, launch_visitor *visit, void *context, arena *a) {
    walker w = {.scope = dry_run_scope(j, a), .visit = visit, .context = context, .job = j};
    w.vars = (number *)w.scope.vars;
    w.counters = (int64_t *)w.scope.counters;
    w.scope.step = (int64_t)j->start.step;
    walk(&w, j->start.is_given ? (stage_list){0} : j->sections[SECTION_SETUP]);
    w.work = 0;
    while ((uint64_t)w.scope.step < j->steps && walk(&w, j->sections[SECTION_LOOP])) {
        w.scope.step++;
    }
    w.work = 0;
    w.scope.step = (int64_t)j->steps;
    walk(&w, j->sections[SECTION_FINISH]);
}
