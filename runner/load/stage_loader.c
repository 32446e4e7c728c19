#include "load/stage_loader.h"

#include "load/settings.h"

void stage_add_term(stage_draft *d, key_id key, stage_term term) {
    term.key = key_spec_of(key)->name;
    *ARENA_PUSH(d->r->arena, d->terms, d->stage->term_count) = term;
    d->stage->terms = d->terms;
}

/* Only a stage that moves whole elements takes structs. */
static bool read_buffer_name(stage_draft *d, key_id key, const node *name, uint32_t *out) {
    stage_kind kind = d->stage->kind;
    bool takes_structs = kind == STAGE_SWAP || kind == STAGE_COPY || kind == STAGE_FILL
                         || kind == STAGE_READ || key == KEY_WITH;
    return read_name(d->r, name, NAME_BUFFER, out)
           && (takes_structs || d->r->buffers[*out].type.fields == NULL
               || fail_at(d->r->err, name->place,
                          "\"%s\" holds structs, and %s needs numbers here; let a kernel write "
                          "the field to a buffer of its own",
                          name->text, key_spec_of(d->key)->name));
}

bool stage_read_buffer(stage_draft *d, key_id key, uint32_t use, uint32_t *out) {
    stage_add_term(d, key,
                   (stage_term){.kind = TERM_BUFFERS, .count = 1, .use = use, .buffers = out});
    return read_buffer_name(d, key, stage_node(d, key), out);
}

bool stage_read_buffers(stage_draft *d, key_id key, uint32_t use, index_list *out) {
    const node *list = stage_node(d, key);
    uint32_t count = node_item_count(list);
    uint32_t *items = ARENA_ARRAY(d->r->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!read_buffer_name(d, key, node_item(list, i), &items[i])) {
            return false;
        }
    }
    *out = (index_list){items, count};
    stage_add_term(
        d, key,
        (stage_term){
            .kind = TERM_BUFFERS, .count = count, .use = use, .is_list = true, .buffers = items});
    return true;
}

bool stage_read_expression(stage_draft *d, key_id key, const expr **out) {
    stage_add_term(d, key, (stage_term){.kind = TERM_EXPRESSIONS, .count = 1, .expressions = out});
    return read_expression(d->r, stage_node(d, key), RUNNING, out);
}

bool stage_read_flag(stage_draft *d, key_id key, bool *out) {
    bool ok = read_flag(stage_node(d, key), out, d->r->err);
    stage_add_term(d, key, (stage_term){.kind = TERM_FLAG, .flag = *out});
    return ok;
}

bool stage_refuse_pair(const stage_draft *d, const node *where, uint32_t first, uint32_t second,
                       const char *rule) {
    const job_buffer *a = &d->r->buffers[first];
    const job_buffer *b = &d->r->buffers[second];
    return fail_at(d->r->err, where->place, "\"%s\" is %s%s and \"%s\" is %s%s; %s", a->name,
                   a->start == START_SCRATCH ? "scratch " : "", array_name(a->type, &a->shape).text,
                   b->name, b->start == START_SCRATCH ? "scratch " : "",
                   array_name(b->type, &b->shape).text, rule);
}

bool stage_refuse_twice(const stage_draft *d, const node *name) {
    return fail_at(d->r->err, name->place,
                   "the stage names \"%s\" twice; it needs distinct buffers", name->text);
}
