/* Loads any bytes as a job file, resolves its first entries, and holds each job that comes of it to
 * what job.h promises. */
#include "job/job_identity.h"
#include "job/job_json.h"
#include "load/job_file.h"

#include <stdlib.h>
#include <string.h>

enum { ENTRIES_TRIED = 6 };

static void demand(bool holds) {
    if (!holds) {
        abort();
    }
}

/* The path's length stands in for a file's header. */
static bool probe(void *context, const job_input *input, probed_data *out, error *err) {
    (void)context;
    const char *path = input->path;
    size_t length = strlen(path);
    *out = (probed_data){.scalar = (scalar_type)(length % SCALAR_TYPE_COUNT),
                         .shape.rank = (uint32_t)(length % (SHAPE_MAX_AXES + 1))};
    for (uint32_t axis = 0; axis < out->shape.rank; axis++) {
        out->shape.extent[axis] = (unsigned char)path[axis] % 5;
    }
    return path[0] != 'x' || fail(err, ERROR_INPUT, "no such file");
}

static bool mentions(const void *context, const char *name) {
    (void)context;
    return name[0] == 'n';
}

/* Moves the two ends to the view's lowest and highest scalar. */
static void widen(const view *v, int64_t *lowest, int64_t *highest) {
    for (uint32_t axis = 0; axis < v->shape.rank; axis++) {
        *(v->stride[axis] < 0 ? lowest : highest) +=
            v->stride[axis] * ((int64_t)v->shape.extent[axis] - 1);
    }
}

static void check_extract(const extract *how, const job_buffer *source) {
    if (shape_count(&how->kept.shape) == 0 || shape_count(&how->along.shape) == 0) {
        return;
    }
    int64_t lowest = how->kept.offset;
    int64_t highest = lowest;
    widen(&how->kept, &lowest, &highest);
    widen(&how->along, &lowest, &highest);
    demand(lowest >= 0 && (uint64_t)highest < source->bytes / scalar_bytes(source->type.scalar));
}

static void check_parts(const job *j) {
    for (uint32_t i = 0; i < j->stage_count; i++) {
        const job_stage *stage = j->stages[i];
        demand(stage->id == i && stage->every > 0);
        if (stage->kind == STAGE_REDUCE) {
            check_extract(&stage->reduce.how, &j->buffers[stage->reduce.from]);
        }
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        demand(strchr(output->spec.name, '/') == NULL && output->spec.name[0] != '.');
        demand(output_frame_bound(output, j->steps) <= j->steps + 1);
        if (output->buffer != NO_INDEX) {
            check_extract(&output->how, &j->buffers[output->buffer]);
        }
    }
}

static void check_job(const job *j, arena *a) {
    check_parts(j);
    identity parts = {0};
    job_identity_add(j, &(source_names){mentions, NULL}, a, &parts);
    json_t *json = job_to_json(j);
    char *text = json_dumps(json, 0);
    demand(text != NULL);
    free(text);
    json_decref(json);
}

static void check_error(const error *err) {
    demand(err->kind == ERROR_INPUT && err->message[0] != '\0' && err->place[0] != '\0');
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    job_file *jobs = NULL;
    error err;
    if (!job_file_parse("jobs.yaml", bytes, size, NULL, &jobs, &err)) {
        check_error(&err);
        return 0;
    }
    for (uint32_t i = 0; i < jobs->entry_count && i < ENTRIES_TRIED; i++) {
        arena a = {0};
        const job *j = NULL;
        demand(job_file_find(jobs, jobs->entries[i].name) == i);
        if (job_resolve(jobs, i, &(data_prober){.probe = probe, .context = NULL}, &a, &j, &err)) {
            check_job(j, &a);
        } else {
            check_error(&err);
        }
        arena_free(&a);
    }
    job_file_close(jobs);
    return 0;
}
