/* `{sort: keys, with: [a, b]}` */
#include "load/stage_loader.h"

/* What is wrong with these keys, or NULL. */
static const char *unfit_keys(const job_buffer *keys) {
    if (keys->type.lanes > 1 || keys->count != keys->shape.extent[0]) {
        return "keys are scalars along one axis; let a kernel write such keys, and name this "
               "buffer under \"with\"";
    }
    return keys->count > UINT32_MAX ? "a sort takes fewer than 2**32 keys" : NULL;
}

static bool check_follower(stage_draft *d, uint32_t index) {
    uint32_t keys = d->stage->sort.keys;
    const uint32_t *with = d->stage->sort.with.items;
    const node *name = node_item(stage_node(d, KEY_WITH), index);
    bool is_repeated = with[index] == keys;
    for (uint32_t i = 0; i < index; i++) {
        is_repeated |= with[i] == with[index];
    }
    if (is_repeated) {
        return stage_refuse_twice(d, name);
    }
    return d->r->buffers[with[index]].shape.extent[0] == d->r->buffers[keys].count
           || stage_refuse_pair(d, name, keys, with[index],
                                "a buffer under \"with\" needs a first axis as long as the keys");
}

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    if (!stage_read_buffer(d, d->key, BUFFER_READ | BUFFER_WRITTEN, &stage->sort.keys)) {
        return false;
    }
    const job_buffer *keys = &d->r->buffers[stage->sort.keys];
    const char *problem = unfit_keys(keys);
    if (problem != NULL) {
        return fail_at(d->r->err, stage_node(d, d->key)->place, "\"%s\" is %s; %s", keys->name,
                       array_name(keys->type, &keys->shape).text, problem);
    }
    bool ok = stage_node(d, KEY_WITH) == NULL
              || stage_read_buffers(d, KEY_WITH, BUFFER_READ | BUFFER_WRITTEN, &stage->sort.with);
    for (uint32_t i = 0; ok && i < stage->sort.with.count; i++) {
        ok = check_follower(d, i);
    }
    return ok;
}

const stage_loader stage_loader_sort = {.load = load, .names_subject = true};
