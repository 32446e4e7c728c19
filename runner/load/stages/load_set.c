/* `set: {t: t + dt}` */
#include "load/stage_loader.h"

static bool read_assignment(resolver *r, const node *key, const node *value, job_assignment *out) {
    if (!read_name(r, key, NAME_VAR, &out->var)
        || !read_expression(r, value, RUNNING, &out->value)) {
        return false;
    }
    int64_t whole = 0;
    if (r->job->vars[out->var].value.is_real || expr_uses(out->value) != 0
        || expr_eval_scalar(out->value, NULL, SCALAR_LONG, &whole, r->err)) {
        return true;
    }
    error_append(r->err, "; \"%s\" is an integer, since its first value has no decimal point",
                 key->text);
    return false;
}

static bool load(stage_draft *d) {
    const node *map = stage_node(d, d->key);
    job_assignment *items = ARENA_ARRAY(d->r->arena, job_assignment, map->count);
    d->stage->set.items = items;
    d->stage->set.count = map->count;
    stage_add_term(
        d, d->key,
        (stage_term){.kind = TERM_ASSIGNMENTS, .count = map->count, .assignments = items});
    for (uint32_t i = 0; i < map->count; i++) {
        if (!read_assignment(d->r, node_key(map, i), node_value(map, i), &items[i])) {
            return false;
        }
    }
    return true;
}

const stage_loader stage_loader_set = {.load = load};
