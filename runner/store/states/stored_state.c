#include "store/states/stored_state.h"

#include "base/checked.h"
#include "base/units.h"
#include "store/checkpoint_files.h"
#include "store/history/amendment.h"
#include "store/stored_file.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define PASS_BYTES (64 * KIB)
#define MOST_STEPS_NAMED 12
/* A running job may replace its checkpoints between the listing and the opening. */
#define TRIES 4

/* Listing ------------------------------------------------------------------------------------ */

static int by_step_then_age(const void *a, const void *b) {
    const kept_state *x = a, *y = b;
    int order = compare_u64s(&x->step, &y->step);
    return order != 0 ? order : compare_u64s(&y->generation, &x->generation);
}

static bool add_if_sound(const file *folder, uint64_t generation, arena *a, kept_states *out,
                         error *err) {
    arena scratch = {0};
    stored_progress head;
    bool is_sound = progress_read(folder, generation, &scratch, &head, err);
    arena_free(&scratch);
    if (is_sound) {
        *ARENA_PUSH(a, out->items, out->count) =
            (kept_state){head.mark.step, generation, head.recorded_at, head.mark.state_bytes};
    }
    return is_sound || record_is_damaged(&head.source, err);
}

bool stored_state_list(const file *folder, arena *a, kept_states *out, error *err) {
    *out = (kept_states){0};
    bool ok = true;
    if (file_exists_in(folder, LAYOUT_DISCARDING)) {
        return true;
    }
    for (file_listing l = {folder, .path = LAYOUT_HIDDEN}; file_listing_next(&l, &ok, err);) {
        uint64_t generation = 0;
        ok = !layout_checkpoint_generation(l.name, &generation)
             || add_if_sound(folder, generation, a, out, err);
    }
    uint32_t found = out->count;
    if (found > 1) {
        qsort(out->items, found, sizeof *out->items, by_step_then_age);
        out->count = 1;
    }
    for (uint32_t i = 1; i < found; i++) {
        if (out->items[i].step != out->items[out->count - 1].step) {
            out->items[out->count++] = out->items[i];
        }
    }
    return ok;
}

/* Choosing ----------------------------------------------------------------------------------- */

static void append_steps(const kept_states *kept, error *err) {
    if (kept->count > 0) {
        error_append(err, "\n  It keeps step%s", plural(kept->count));
    }
    for (uint32_t i = 0; i < kept->count; i++) {
        bool is_last = i + 1 == kept->count;
        if (i < MOST_STEPS_NAMED / 2 || kept->count - i <= MOST_STEPS_NAMED / 2) {
            error_append(err, " %" PRIu64 "%s", kept->items[i].step, is_last ? "." : ",");
        } else if (i == MOST_STEPS_NAMED / 2) {
            error_append(err, " ...,");
        }
    }
}

static bool choose_step(const file *folder, uint64_t step, arena *a, uint64_t *generation,
                        error *err) {
    kept_states kept;
    if (!stored_state_list(folder, a, &kept, err)) {
        return false;
    }
    for (uint32_t i = 0; i < kept.count; i++) {
        if (kept.items[i].step == step) {
            *generation = kept.items[i].generation;
            return true;
        }
    }
    error_set(err, ERROR_INPUT, "%s has no checkpoint at step %" PRIu64, folder->path, step);
    append_steps(&kept, err);
    return false;
}

static bool choose(const file *folder, uint64_t step, arena *a, uint64_t *generation, error *err) {
    if (step == STATE_OF_FAILURE) {
        *generation = GENERATION_FAILED;
        return (file_exists_in(folder, LAYOUT_FAILED) && !file_exists_in(folder, LAYOUT_DISCARDING))
               || fail(err, ERROR_INPUT, "%s holds no state at which a `require` failed",
                       folder->path);
    }
    if (!file_exists_in(folder, ".")) {
        return fail(err, ERROR_INPUT, "%s has no checkpoint: there is no such folder",
                    folder->path);
    }
    if (step != STATE_NEWEST) {
        return choose_step(folder, step, a, generation, err);
    }
    checkpoint_list list;
    if (!checkpoint_find(folder, false, &list, err)) {
        return false;
    }
    *generation = list.generations[0];
    return list.count > 0 || fail(err, ERROR_INPUT, "%s has no checkpoint", folder->path);
}

/* Reading ------------------------------------------------------------------------------------ */

static bool read_next(stored_state *s, void *bytes, uint64_t size_bytes, error *err) {
    uint64_t offset = s->head.source.size_bytes + s->sum.size_bytes;
    if (!file_read_at(&s->file, bytes, size_bytes, offset, err)) {
        return false;
    }
    checksum_add(&s->sum, bytes, size_bytes);
    if (s->sums_values) {
        checksum_add(&s->values, bytes, size_bytes);
    }
    return true;
}

static bool pass_to(stored_state *s, uint64_t offset_bytes, error *err) {
    unsigned char piece[PASS_BYTES];
    bool ok = offset_bytes >= s->sum.size_bytes
              || fail(err, ERROR_SYSTEM, "internal error: a stored state is read out of order");
    while (ok && s->sum.size_bytes < offset_bytes) {
        ok = read_next(s, piece, min_u64(offset_bytes - s->sum.size_bytes, sizeof piece), err);
    }
    return ok;
}

static bool read_words(stored_state *s, error *err) {
    state_contents *c = &s->contents;
    bool ok = true;
    for (uint32_t i = 0; ok && i < c->var_count; i++) {
        c->vars[i].value.is_large = false;
        ok = read_next(s, &c->vars[i].value.integer, sizeof(int64_t), err);
    }
    for (uint32_t i = 0; ok && i < c->read_count; i++) {
        ok = read_next(s, &c->reads[i].position, sizeof(uint64_t), err);
    }
    s->values = s->sum;
    return ok && pass_to(s, s->word_bytes, err);
}

/* The outputs are those of the state's own record. */
static bool describe(const file *folder, arena *a, stored_state *s, error *err) {
    claim owner;
    if (!claim_read(folder, LAYOUT_CLAIM, a, &owner, err)
        || !state_contents_of(&owner, a, &s->contents, err)) {
        return false;
    }
    s->origin = claim_origin(&owner);
    const state_contents *c = &s->contents;
    s->word_bytes = ((uint64_t)c->var_count + c->read_count + s->head.output_count) * 8;
    uint64_t bytes = capped_add(s->word_bytes, c->buffer_bytes);
    for (uint32_t i = 0; i < s->head.output_count; i++) {
        bytes = capped_add(bytes, s->head.outputs[i].spec.window_bytes);
    }
    return (digest_equal(s->head.identity, claim_identity(&owner))
            && bytes == s->head.mark.state_bytes)
           || fail(err, ERROR_INPUT, "%s belongs to a different job", s->head.source.path);
}

static bool read_checksum(stored_state *s, uint64_t file_bytes, error *err) {
    uint64_t state_end = s->head.source.size_bytes + s->head.mark.state_bytes;
    if (file_bytes < state_end + sizeof s->checksum) {
        return fail(err, ERROR_INPUT, "%s is damaged: it is cut short", s->head.source.path);
    }
    bool ok = file_read_at(&s->file, &s->checksum, sizeof s->checksum, state_end, err);
    s->checksum = le64toh(s->checksum);
    return ok;
}

static bool open_generation(const file *folder, uint64_t generation, arena *a, stored_state *s,
                            error *err) {
    uint64_t file_bytes = 0;
    stored_state_close(s);
    *s = (stored_state){.name = layout_checkpoint(generation)};
    return stored_open(&s->file, folder, s->name.text, 0, &file_bytes, err)
           && progress_read_from(&s->file, generation, a, &s->head, err)
           && describe(folder, a, s, err) && read_checksum(s, file_bytes, err)
           && read_words(s, err);
}

bool stored_state_open(const file *folder, uint64_t step, arena *a, stored_state *s, error *err) {
    *s = (stored_state){0};
    for (int i = 0; i < TRIES; i++) {
        uint64_t generation = 0;
        if (!choose(folder, step, a, &generation, err)) {
            return false;
        }
        if (open_generation(folder, generation, a, s, err)
            && (step >= STATE_OF_FAILURE || s->head.mark.step == step
                || fail(err, ERROR_SYSTEM, "%s has changed", s->head.source.path))) {
            return true;
        }
    }
    kept_states kept;
    error ignored;
    if (step == STATE_NEWEST && stored_state_list(folder, a, &kept, &ignored)) {
        append_steps(&kept, err);
    }
    return false;
}

bool stored_state_read(stored_state *s, const state_buffer *buffer, uint64_t offset_bytes,
                       void *bytes, uint64_t size_bytes, error *err) {
    return pass_to(s, s->word_bytes + buffer->offset_bytes + offset_bytes, err)
           && read_next(s, bytes, size_bytes, err);
}

bool stored_state_check(stored_state *s, error *err) {
    bool ok = pass_to(s, s->word_bytes + s->contents.buffer_bytes, err);
    s->sums_values = false; /* the outputs' windows follow */
    return ok && pass_to(s, s->head.mark.state_bytes, err)
           && checksum_expect(&s->sum, s->checksum, &s->file, err);
}

uint64_t stored_state_values(const stored_state *s) {
    return checksum_now(&s->values).value;
}

void stored_state_close(stored_state *s) {
    file_close(&s->file);
}
