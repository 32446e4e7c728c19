/* `{read: file, to: a, wrap: true, count: n}` */
#include "load/stage_loader.h"

/* It leaves a term only where it is given, as older identities have none. */
static bool read_count_var(stage_draft *d) {
    const node *name = stage_node(d, KEY_READ_COUNT);
    job_stage *stage = d->stage;
    stage->read.has_count = name != NULL;
    if (name == NULL) {
        return true;
    }
    stage_add_term(d, KEY_READ_COUNT, (stage_term){.kind = TERM_WORD, .word = name->text});
    return read_name(d->r, name, NAME_VAR, &stage->read.count)
           && (!d->r->job->vars[stage->read.count].value.is_real
               || fail_at(d->r->err, name->place,
                          "\"%s\" is a real, and a count needs an integer; give it the first "
                          "value 0",
                          name->text));
}

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    const node *to = stage_node(d, KEY_TO);
    stage_add_term(d, d->key, (stage_term){.kind = TERM_INPUT, .input = &stage->read.input});
    return resolve_input(d->r, stage_node(d, d->key), &stage->read.input)
           && stage_read_buffer(d, KEY_TO, BUFFER_WRITTEN, &stage->read.to)
           && stage_read_flag(d, KEY_WRAP, &stage->read.wrap) && read_count_var(d)
           && (d->r->buffers[stage->read.to].count > 0
               || fail_at(d->r->err, to->place, "\"%s\" has no elements to read into", to->text));
}

const stage_loader stage_loader_read = {.load = load};
