#include "engine/first_state.h"

#include "base/units.h"

#include <string.h>

const state_buffer *first_state_buffer(const state_contents *theirs, const job_buffer *own) {
    return own->start != START_SCRATCH ? state_find_buffer(theirs, own->name) : NULL;
}

uint64_t first_state_position(const job *j, const state_contents *theirs, const job_stage *own) {
    uint32_t earlier = 0;
    for (uint32_t id = 0; id < own->id; id++) {
        earlier += j->stages[id]->kind == STAGE_READ && j->stages[id]->read.to == own->read.to;
    }
    for (uint32_t i = 0; i < theirs->read_count; i++) {
        if (strcmp(theirs->reads[i].buffer, j->buffers[own->read.to].name) == 0 && earlier-- == 0) {
            return theirs->reads[i].position;
        }
    }
    return 0;
}

static bool check_buffer(const job_buffer *own, const state_buffer *its, const char *holder,
                         error *err) {
    return its == NULL
           || (element_equal(its->type, own->type) && shape_equal(&its->shape, &own->shape))
           || fail_at(
               err, own->place,
               "buffer \"%s\" is %s here, and %s in %s, from which the job starts; make them "
               "alike, or rename it to give it its own contents",
               own->name, array_name(own->type, &own->shape).text,
               array_name(its->type, &its->shape).text, holder);
}

static const char *kind_of(number value) {
    return value.is_real ? "a real" : "an integer";
}

static bool check_var(const job *j, const job_value *own, const state_var *its, const char *holder,
                      error *err) {
    return its == NULL || its->value.is_real == own->value.is_real
           || fail_at(err, j->start.place,
                      "var \"%s\" is %s here, and %s in %s, from which the job starts; make them "
                      "alike, or rename it to give it its own value",
                      own->name, kind_of(own->value), kind_of(its->value), holder);
}

static bool check_read(const job *j, const job_stage *own, uint64_t position, const char *holder,
                       error *err) {
    const job_buffer *to = &j->buffers[own->read.to];
    return to->count == 0 || position % to->count == 0
           || fail_at(
               err, own->place,
               "in %s, from which the job starts, %s elements have been read into \"%s\": "
               "no whole number of pieces of %s; rename the buffer to read from the beginning",
               holder, format_count(position).text, to->name,
               array_name(to->type, &to->shape).text);
}

bool first_state_check(const job *j, const state_contents *theirs, const char *holder, error *err) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < j->buffer_count; i++) {
        ok = check_buffer(&j->buffers[i], first_state_buffer(theirs, &j->buffers[i]), holder, err);
    }
    for (uint32_t i = 0; ok && i < j->var_count; i++) {
        ok = check_var(j, &j->vars[i], state_find_var(theirs, j->vars[i].name), holder, err);
    }
    for (uint32_t id = 0; ok && id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        ok = stage->kind != STAGE_READ
             || check_read(j, stage, first_state_position(j, theirs, stage), holder, err);
    }
    return ok;
}

bool first_state_open(const job *j, const first_state *from, arena *a, stored_state *out,
                      error *err) {
    file *folder = ARENA_NEW(a, file);
    folder->path = from->folder;
    if (!stored_state_open(folder, from->step, a, out, err)) {
        error_add_context(err, "start");
        return fail_near(err, j->start.place);
    }
    bool is_expected = from->origin.text[0] == '\0'
                       || strcmp(from->origin.text, digest_hex(out->origin).text) == 0;
    return (is_expected
            || fail_at(err, j->start.place,
                       "start: %s no longer holds the results from which the job starts",
                       from->folder))
           && first_state_check(j, &out->contents, from->folder, err);
}
