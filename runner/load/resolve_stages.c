/* The stages of `setup`, `loop` and `finish`. */
#include "load/stage_loader.h"

#include "base/units.h"
#include "job/words.h"

#define LOADER(constant, key) [constant] = &stage_loader_##key,
static const stage_loader *const LOADERS[] = {STAGE_KINDS(LOADER)};

/* A list of stages, while it is being filled. */
typedef struct {
    job_section section;
    const char *prefix; /* of each label: "loop stage " or "loop stage 3." */
    job_stage *stages;
    uint32_t count;
} stage_writer;

static bool read_list(resolver *r, const node *list, job_section section, const char *prefix,
                      stage_list *out);

/* Up to its parenthesis, a label also names the stage in a stored identity. */
static const char *label_of(resolver *r, const char *position, stage_kind kind, const node *given) {
    bool names_one = LOADERS[kind]->names_subject && given->kind == NODE_TEXT;
    return arena_printf(r->arena, "%s (%s%s%.200s)", position, stage_kind_word(kind),
                        names_one ? " " : "", names_one ? given->text : "");
}

static bool read_body(resolver *r, const node *list, const char *position, job_stage *repeat) {
    r->enclosing = repeat;
    bool ok = read_list(r, list, repeat->section, arena_printf(r->arena, "%s.", position),
                        &repeat->repeat.body);
    r->enclosing = repeat->parent;
    return ok;
}

static bool read_stage(resolver *r, const node *map, stage_writer *list) {
    fields f;
    if (!fields_read(map, GROUP_STAGE, &f, r->err)) {
        return false;
    }
    job_stage *stage = &list->stages[list->count++];
    const char *position = arena_printf(r->arena, "%s%" PRIu32, list->prefix, list->count);
    stage->kind = (stage_kind)(f.alternative - KEY_FIRST_STAGE);
    stage->id = r->job->stage_count;
    stage->section = list->section;
    stage->parent = r->enclosing;
    stage->label = label_of(r, position, stage->kind, f.at[f.alternative]);
    stage->place = map->place;
    stage->every = 1;
    *ARENA_PUSH(r->arena, r->stages, r->job->stage_count) = stage;
    stage_draft draft = {.r = r, .fields = &f, .key = f.alternative, .stage = stage};
    if (!LOADERS[stage->kind]->load(&draft)
        || !read_count(r, f.at[KEY_STAGE_EVERY], 1, &stage->every)
        || !read_expression(r, f.at[KEY_STAGE_WHEN], RUNNING, &stage->when)) {
        return fail_within(r->err, "%s", position);
    }
    return f.at[KEY_DO] == NULL || read_body(r, f.at[KEY_DO], position, stage);
}

/* Lists -------------------------------------------------------------------------------------- */

static uint64_t count_flattened(const node *list) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < node_count(list); i++) {
        count += list->items[i]->kind == NODE_LIST ? count_flattened(list->items[i]) : 1;
    }
    return count;
}

static bool read_flattened(resolver *r, const node *list, stage_writer *writer) {
    for (uint32_t i = 0; i < node_count(list); i++) {
        const node *item = list->items[i];
        if (!(item->kind == NODE_LIST ? read_flattened : read_stage)(r, item, writer)) {
            return false;
        }
    }
    return true;
}

static bool read_list(resolver *r, const node *list, job_section section, const char *prefix,
                      stage_list *out) {
    uint64_t count = count_flattened(list);
    r->promised_stages += count;
    if (count > 0 && r->promised_stages > LIMIT_STAGES) {
        return fail_at(r->err, list->place,
                       "the job has more stages than the limit of %s; \"repeat\" runs stages "
                       "again without writing them out",
                       format_count(LIMIT_STAGES).text);
    }
    stage_writer writer = {section, prefix, ARENA_ARRAY(r->arena, job_stage, count), 0};
    *out = (stage_list){writer.stages, (uint32_t)count};
    return read_flattened(r, list, &writer);
}

bool resolve_stages(resolver *r) {
    for (job_section section = 0; section < SECTION_COUNT; section++) {
        if (!read_list(r, r->written.at[KEY_SETUP + section], section,
                       arena_printf(r->arena, "%s stage ", section_word(section)),
                       &r->job->sections[section])) {
            return false;
        }
    }
    r->job->stages = r->stages;
    return true;
}
