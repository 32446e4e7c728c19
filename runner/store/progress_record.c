#include "store/progress_record.h"

#include <string.h>

/* No file is as long, so sums of a few lengths cannot overflow. */
#define LONGEST_FILE_BYTES (UINT64_C(1) << 60)

static void mark_fields(record *r, checksum_mark *marks, uint32_t count) {
    for (checksum_mark *m = marks; m < marks + count; m++) {
        m->size_bytes = record_number(r, m->size_bytes, LONGEST_FILE_BYTES);
        m->chain = record_number(r, m->chain, UINT64_MAX);
        m->value = record_number(r, m->value, UINT64_MAX);
    }
}

static void output_fields(record *r, output_progress *o) {
    o->spec = record_output(r, o->spec);
    o->frames = record_number(r, o->frames, UINT64_MAX);
    o->last_step = record_number(r, o->last_step, UINT64_MAX);
    o->series_bytes = record_number(r, o->series_bytes, LONGEST_FILE_BYTES);
    o->last_scalar = record_number(r, o->last_scalar, UINT64_MAX);
    mark_fields(r, o->tracks, layout_track_count(&o->spec));
    mark_fields(r, o->arrays, o->spec.format == &zarr_format ? zarr_array_count(&o->spec) : 0);
}

static void fields(record *r, void *subject) {
    stored_progress *p = subject;
    p->identity.low = record_number(r, p->identity.low, UINT64_MAX);
    p->identity.high = record_number(r, p->identity.high, UINT64_MAX);
    p->mark.step = record_number(r, p->mark.step, INT64_MAX);
    p->mark.ended = record_number(r, p->mark.ended, 1);
    p->mark.state_bytes = record_number(r, p->mark.state_bytes, LONGEST_FILE_BYTES);
    p->recorded_at = (int64_t)record_number(r, (uint64_t)p->recorded_at, UINT64_MAX);
    p->made_on = record_text(r, p->made_on);
    p->output_count = (uint32_t)record_number(r, p->output_count, LIMIT_OUTPUTS);
    if (r->arena != NULL) {
        p->outputs = ARENA_ARRAY(r->arena, output_progress, p->output_count);
    }
    for (uint32_t i = 0; i < p->output_count; i++) {
        output_fields(r, &p->outputs[i]);
    }
}

const record_kind CHECKPOINT_RECORD = {"ckpt", fields};
const record_kind DONE_RECORD = {"done", fields};
const record_kind FAILURE_RECORD = {"fail", fields};
const record_kind REMOVAL_RECORD = {"left", fields};

static const record_kind *kind_of(uint64_t generation) {
    switch (generation) {
    case GENERATION_DONE: return &DONE_RECORD;
    case GENERATION_FAILED: return &FAILURE_RECORD;
    default: return &CHECKPOINT_RECORD;
    }
}

uint64_t progress_bound_bytes(uint32_t output_count) {
    return KIB + output_count * (LIMIT_NAME_BYTES + UINT64_C(320));
}

bool progress_read(const file *folder, uint64_t generation, arena *a, stored_progress *p,
                   error *err) {
    *p = (stored_progress){.generation = generation};
    return record_read(folder, layout_checkpoint(generation).text, kind_of(generation), p, a,
                       &p->source, err);
}

bool progress_read_from(const file *f, uint64_t generation, arena *a, stored_progress *p,
                        error *err) {
    *p = (stored_progress){.generation = generation};
    return record_read_from(f, kind_of(generation), p, a, &p->source, err);
}

const output_progress *progress_find(const stored_progress *p, const char *output_name) {
    for (uint32_t i = 0; i < p->output_count; i++) {
        if (strcmp(p->outputs[i].spec.name, output_name) == 0) {
            return &p->outputs[i];
        }
    }
    return NULL;
}
