/* `break`, `stop` and `require`, which each take a condition. */
#include "load/stage_loader.h"

static bool load_condition(stage_draft *d) {
    return stage_read_expression(d, d->key, &d->stage->condition);
}

static bool load_break(stage_draft *d) {
    return d->stage->parent != NULL
               ? load_condition(d)
               : fail_at(
                   d->r->err, d->stage->place,
                   "\"break\" leaves a \"repeat\", and there is none; \"stop\" ends the loop");
}

static bool load_stop(stage_draft *d) {
    return d->stage->section == SECTION_LOOP
               ? load_condition(d)
               : fail_at(d->r->err, d->stage->place,
                         "\"stop\" ends the loop, so it belongs under \"loop\"");
}

const stage_loader stage_loader_break = {.load = load_break};
const stage_loader stage_loader_stop = {.load = load_stop};
const stage_loader stage_loader_require = {.load = load_condition};
