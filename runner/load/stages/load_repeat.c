/* `{repeat: 10, as: i, do: [...]}`. The stages under `do` are read after the `repeat` itself. */
#include "load/stage_loader.h"

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    stage->repeat.depth = stage->parent != NULL ? stage->parent->repeat.depth + 1 : 0;
    if (stage->repeat.depth == LIMIT_REPEAT_DEPTH) {
        return fail_at(d->r->err, stage->place, "repeats are nested deeper than the limit of %d",
                       LIMIT_REPEAT_DEPTH);
    }
    const node *counter = stage_node(d, KEY_AS);
    stage->repeat.counter = counter != NULL ? counter->text : NULL;
    stage_add_term(
        d, d->key,
        (stage_term){.kind = TERM_EXPRESSIONS, .count = 1, .expressions = &stage->repeat.times});
    stage_add_term(d, KEY_AS, (stage_term){.kind = TERM_WORD, .word = stage->repeat.counter});
    stage_add_term(d, KEY_DO, (stage_term){.kind = TERM_BODY, .body = &stage->repeat.body});
    return read_counting(d->r, stage_node(d, d->key), &stage->repeat.times)
           && (counter == NULL || declare_name(d->r, counter, NAME_COUNTER, stage->repeat.depth));
}

const stage_loader stage_loader_repeat = {.load = load};
