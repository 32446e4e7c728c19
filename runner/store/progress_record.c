#include "store/progress_record.h"

#include <string.h>

/* No file is as long, so sums of a few lengths cannot overflow. */
#define LONGEST_FILE_BYTES (UINT64_C(1) << 60)

static void put_output(record_writer *w, const output_progress *output) {
    record_put_output(w, &output->spec);
    record_put_u64(w, output->frames);
    record_put_u64(w, output->last_step);
    record_put_u64(w, output->series_bytes);
    record_put_u64(w, output->last_scalar);
    for (track t = 0; t < layout_track_count(&output->spec); t++) {
        record_put_u64(w, output->tracks[t].size_bytes);
        record_put_u64(w, output->tracks[t].chain);
        record_put_u64(w, output->tracks[t].value);
    }
}

static void get_output(record *r, output_progress *output) {
    output->spec = record_get_output(r);
    output->frames = record_get_u64(r);
    output->last_step = record_get_u64(r);
    output->series_bytes = record_get_at_most(r, LONGEST_FILE_BYTES);
    output->last_scalar = record_get_u64(r);
    for (track t = 0; t < layout_track_count(&output->spec); t++) {
        output->tracks[t].size_bytes = record_get_at_most(r, LONGEST_FILE_BYTES);
        output->tracks[t].chain = record_get_u64(r);
        output->tracks[t].value = record_get_u64(r);
    }
}

uint64_t progress_encode(const stored_progress *p, const char *kind, void *bytes) {
    record_writer w = record_begin(bytes, kind);
    record_put_u64(&w, p->identity.low);
    record_put_u64(&w, p->identity.high);
    record_put_u64(&w, p->mark.step);
    record_put_u64(&w, p->mark.ended);
    record_put_u64(&w, p->mark.state_bytes);
    record_put_u64(&w, (uint64_t)p->recorded_at);
    record_put_string(&w, p->made_on);
    record_put_u64(&w, p->output_count);
    for (uint32_t i = 0; i < p->output_count; i++) {
        put_output(&w, &p->outputs[i]);
    }
    record_end(&w);
    return w.size_bytes;
}

uint64_t progress_bound_bytes(uint32_t output_count) {
    return KIB + output_count * (LIMIT_NAME_BYTES + UINT64_C(256));
}

bool progress_read(const char *path, const char *kind, arena *a, stored_progress *p, error *err) {
    *p = (stored_progress){0};
    record *r = &p->source;
    if (!record_read(path, kind, a, r, err)) {
        return false;
    }
    p->identity.low = record_get_u64(r);
    p->identity.high = record_get_u64(r);
    p->mark.step = record_get_at_most(r, INT64_MAX);
    p->mark.ended = record_get_at_most(r, 1);
    p->mark.state_bytes = record_get_at_most(r, LONGEST_FILE_BYTES);
    p->recorded_at = (int64_t)record_get_u64(r);
    p->made_on = record_get_string(r);
    p->output_count = (uint32_t)record_get_at_most(r, LIMIT_OUTPUTS);
    p->outputs = ARENA_ARRAY(a, output_progress, p->output_count);
    for (uint32_t i = 0; i < p->output_count; i++) {
        get_output(r, &p->outputs[i]);
    }
    return record_check_end(r, err);
}

const output_progress *progress_find(const stored_progress *p, const char *output_name) {
    for (uint32_t i = 0; i < p->output_count; i++) {
        if (strcmp(p->outputs[i].spec.name, output_name) == 0) {
            return &p->outputs[i];
        }
    }
    return NULL;
}
