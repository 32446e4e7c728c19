/* Gives the job's buffers their memory and their first contents. */
#include "engine/state.h"

#include "engine/contents.h"
#include "engine/first_state.h"
#include "engine/staging/feed.h"
#include "store/history/starting_state.h"

static bool allocate_zeros(engine *e, uint64_t bytes, device_memory **out, error *err) {
    return device_allocate(e->device, bytes, false, out, err)
           && device_fill(e->device, *out, NULL, 0, bytes, err);
}

static bool allocate_buffer(engine *e, uint32_t index, error *err) {
    const buffer_home *home = &e->layout->homes[index];
    if (e->job->buffers[index].image != IMAGE_NONE) {
        const image_spec *image = &e->what->binding->images[index];
        return device_allocate_image(e->device, image, &e->memory[index], err)
               && device_fill(e->device, e->memory[index], NULL, 0, home->bytes, err);
    }
    if (home->pool != NO_INDEX) {
        return device_allocate_part(e->device, e->pools[home->pool], home->offset_bytes,
                                    home->bytes, &e->memory[index], err);
    }
    return allocate_zeros(e, home->bytes, &e->memory[index], err);
}

bool buffers_allocate(engine *e, error *err) {
    const plan_layout *layout = e->layout;
    e->memory = ARENA_ARRAY(&e->arena, device_memory *, e->job->buffer_count);
    e->pools = ARENA_ARRAY(&e->arena, device_memory *, layout->pool_count);
    for (uint32_t i = 0; i < layout->pool_count; i++) {
        if (!allocate_zeros(e, layout->pool_bytes[i], &e->pools[i], err)) {
            return fail_within(err, "scratch pool %" PRIu32, i + 1);
        }
    }
    for (uint32_t i = 0; i < e->job->buffer_count; i++) {
        if (!allocate_buffer(e, i, err)) {
            return fail_within(err, "buffer \"%s\"", e->job->buffers[i].name);
        }
    }
    return flat_images_allocate(e, err)
           && (layout->workspace_bytes == 0
               || allocate_zeros(e, layout->workspace_bytes, &e->workspace, err))
           && (layout->steering_bytes == 0
               || allocate_zeros(e, layout->steering_bytes, &e->words, err));
}

typedef struct {
    const job_buffer *buffer;
    data_reader *reader; /* NULL unless the contents are a file's */
    uint32_t threads;
} first_contents;

static bool give_contents(void *context, uint64_t offset_bytes, void *bytes, uint64_t size_bytes,
                          error *err) {
    const first_contents *from = context;
    uint64_t each = element_bytes(from->buffer->type);
    return from->reader != NULL ? data_reader_read(from->reader, bytes, size_bytes / each, err)
                                : contents_make(from->buffer, offset_bytes / each,
                                                size_bytes / each, from->threads, bytes, err);
}

static bool load_file(engine *e, uint32_t index, error *err) {
    first_contents from = {.buffer = &e->job->buffers[index]};
    data_request request =
        engine_input_request(&from.buffer->input, e->what->buffer_paths[index], from.buffer);
    request.proof = e->what->buffer_proofs != NULL ? &e->what->buffer_proofs[index] : NULL;
    request.room = e->what->buffer_rooms[index];
    request.threads = engine_host_threads(device_facts_of(e->device));
    arena reading = {0};
    batch_pause_watch(&e->batch);
    bool ok = data_reader_open(&request, &reading, &from.reader, err)
              && buffer_stream_in(e, index, give_contents, &from, err);
    data_reader_close(from.reader);
    arena_free(&reading);
    return ok || fail_near(err, from.buffer->input.place);
}

static bool load(engine *e, uint32_t index, error *err) {
    const job_buffer *buffer = &e->job->buffers[index];
    switch (buffer->start) {
    case START_ZEROS:
    case START_SCRATCH: return true;
    case START_FILL:
        return device_fill(e->device, e->memory[index], buffer->data, element_bytes(buffer->type),
                           buffer->bytes, err);
    case START_FILE: return load_file(e, index, err);
    case START_VALUES:
    case START_INIT:
    case START_RANDOM: break;
    }
    first_contents from = {buffer, NULL, engine_host_threads(device_facts_of(e->device))};
    return buffer_stream_in(e, index, give_contents, &from, err);
}

/* From a stored state ------------------------------------------------------------------------ */

typedef struct {
    stored_state *state;
    const state_buffer *buffer;
} stored_contents;

static bool give_stored(void *context, uint64_t offset_bytes, void *bytes, uint64_t size_bytes,
                        error *err) {
    const stored_contents *from = context;
    return stored_state_read(from->state, from->buffer, offset_bytes, bytes, size_bytes, err);
}

static void take_values(engine *e, const stored_state *state) {
    const job *j = e->job;
    for (uint32_t i = 0; i < j->var_count; i++) {
        const state_var *its = state_find_var(&state->contents, j->vars[i].name);
        e->vars[i] = its != NULL ? its->value : j->vars[i].value;
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_READ) {
            *stage_kept_word(e, id) = first_state_position(j, &state->contents, j->stages[id]);
        }
    }
    /* The parent may have left nothing of the file that ends this job. */
    e->ended = j->ends_with != NULL && feed_left(e->stage_states[j->ends_with->id]) == 0;
    steps_begin_at(e, state->head.mark.step);
}

static bool check_and_record(const engine *e, stored_state *state, error *err) {
    if (!stored_state_check(state, err)) {
        return fail_within(err, "start");
    }
    starting_bytes bytes = {state->checksum, stored_state_values(state)};
    return e->store == NULL || starting_bytes_write(results_folder(e->store), bytes, err);
}

static bool take_buffers(engine *e, stored_state *state, error *err) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < e->job->buffer_count; i++) {
        uint32_t index = e->stored.buffers[i];
        stored_contents from = {state,
                                first_state_buffer(&state->contents, &e->job->buffers[index])};
        ok = from.buffer != NULL ? buffer_stream_in(e, index, give_stored, &from, err)
                                 : load(e, index, err);
    }
    if (!ok || !batch_drain(&e->batch, err)) {
        return false;
    }
    batch_pause_watch(&e->batch);
    ok = e->link->stop || check_and_record(e, state, err);
    batch_resume_watch(&e->batch);
    return ok;
}

static bool load_stored(engine *e, error *err) {
    arena reading = {0};
    stored_state *state = ARENA_NEW(&reading, stored_state);
    batch_pause_watch(&e->batch);
    bool ok = first_state_open(e->job, &e->what->first_state, &reading, state, err);
    if (ok) {
        state->sums_values = true;
        take_values(e, state);
        ok = take_buffers(e, state, err);
    }
    stored_state_close(state);
    arena_free(&reading);
    return ok;
}

bool buffers_load(engine *e, error *err) {
    if (e->job->start.is_given) {
        return load_stored(e, err);
    }
    for (uint32_t i = 0; i < e->job->buffer_count; i++) {
        if (!load(e, i, err)) {
            return false;
        }
    }
    return batch_drain(&e->batch, err);
}
