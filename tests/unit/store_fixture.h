/* A job without a device, for the store's tests: its frames and its state are formulas of the
 * step, and it has an output of every kind. */
#pragma once

#include "output/output_format.h"
#include "store/folder.h"
#include "store/lock.h"
#include "store/results.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TOY_ROWS = 3, TOY_COLUMNS = 5, TOY_VALUES = TOY_ROWS * TOY_COLUMNS, TOY_STATE_WORDS = 8 };
enum { TOY_STACK, TOY_PLAIN, TOY_TABLE, TOY_PICTURES, TOY_FINAL, TOY_OUTPUTS };

#define TOY_FRAME                                                                                  \
    .scalar = SCALAR_FLOAT, .shape = {2, {TOY_ROWS, TOY_COLUMNS}},                                 \
    .frame_bytes = TOY_VALUES * sizeof(float)

static const output_spec toy_outputs[TOY_OUTPUTS] = {
    {.name = "stack", .format = &npy_format, TOY_FRAME, .framed = true, .lists_steps = true},
    {.name = "plain", .format = &raw_format, TOY_FRAME, .framed = true, .every = 1, .from = 1},
    {.name = "table", .format = &csv_format, TOY_FRAME, .framed = true, .every = 1, .from = 1},
    {.name = "pictures", .format = &png_format, TOY_FRAME, .framed = true, .every = 1, .from = 1},
    {.name = "final", .format = &npy_format, TOY_FRAME},
};

typedef struct {
    const char *folder;
    uint64_t steps;
    uint64_t stop_at;      /* without finishing or a checkpoint of its own; 0 for never */
    uint64_t every;        /* steps between checkpoints */
    uint64_t piece_values; /* 0 for whole frames */
    const char *alpha;     /* its identity's one value; NULL for "1" */
    const logger *log;
    uint64_t first_step; /* where the last run began */
} toy;

static inline folder_request toy_request(const toy *t, arena *a) {
    identity *id = ARENA_NEW(a, identity);
    *ARENA_PUSH(a, id->parts, id->count) =
        (identity_part){"param \"alpha\"", t->alpha != NULL ? t->alpha : "1"};
    return (folder_request){t->folder, id, toy_outputs, TOY_OUTPUTS, false, NULL};
}

static inline bool toy_frame(const toy *t, results *r, uint32_t output, uint64_t step, error *err) {
    float values[TOY_VALUES];
    for (uint64_t i = 0; i < TOY_VALUES; i++) {
        values[i] = (float)((step * 7 + i * i) % 31) / 3;
    }
    uint64_t each = t->piece_values > 0 ? t->piece_values : TOY_VALUES;
    for (uint64_t at = 0; at < TOY_VALUES; at += each) {
        frame_piece piece = {output, values + at, min_u64(each, TOY_VALUES - at) * sizeof(float),
                             &step, toy_outputs[output].lists_steps && at == 0};
        if (!results_wait(r, results_submit(r, &piece, 1), err)) {
            return false;
        }
    }
    return true;
}

static inline checkpoint_mark toy_state(uint64_t step, uint64_t state[TOY_STATE_WORDS]) {
    for (uint64_t i = 0; i < TOY_STATE_WORDS; i++) {
        state[i] = step * 1000 + i;
    }
    return (checkpoint_mark){.step = step, .state_bytes = TOY_STATE_WORDS * sizeof *state};
}

static inline bool toy_checkpoint(results *r, uint64_t step, error *err) {
    uint64_t state[TOY_STATE_WORDS];
    checkpoint_mark mark = toy_state(step, state);
    return results_checkpoint_begin(r, &mark, err)
           && results_checkpoint_write(r, state, sizeof state, err)
           && results_checkpoint_commit(r, err);
}

static inline bool toy_restore(results *r, uint64_t step, error *err) {
    uint64_t state[TOY_STATE_WORDS];
    uint64_t expected[TOY_STATE_WORDS];
    toy_state(step, expected);
    return results_restore(r, state, sizeof state, err)
           && (memcmp(state, expected, sizeof state) == 0
               || fail(err, ERROR_JOB, "the state is not that of step %" PRIu64, step));
}

static inline bool toy_steps(const toy *t, results *r, error *err) {
    uint64_t last = t->stop_at > 0 ? t->stop_at : t->steps;
    for (uint64_t step = t->first_step + 1; step <= last; step++) {
        for (uint32_t output = 0; output < TOY_FINAL; output++) {
            if (!toy_frame(t, r, output, step, err)) {
                return false;
            }
        }
        if (step % t->every == 0 && step < t->steps && !toy_checkpoint(r, step, err)) {
            return false;
        }
    }
    if (t->stop_at > 0) {
        return true;
    }
    results_last_step(r, last);
    return toy_checkpoint(r, last, err) && toy_frame(t, r, TOY_FINAL, last, err)
           && results_finish(r, &(checkpoint_mark){.step = last}, err);
}

/* As a supervisor and its worker would. */
static inline bool toy_run(toy *t, error *err) {
    arena a = {0};
    folder_request claim = toy_request(t, &a);
    folder_lock lock = {0};
    results_request request = {.lock = &lock,
                               .identity = identity_digest(claim.identity),
                               .outputs = toy_outputs,
                               .output_count = TOY_OUTPUTS,
                               .steps = t->steps,
                               .log = t->log};
    results *r = NULL;
    checkpoint_mark mark = {0};
    bool resumed = false;
    bool ok = lock_take(t->folder, &lock, NULL, err) && folder_claim(&lock, &claim, err)
              && results_open(&request, &a, &r, &resumed, &mark, err);
    arena_seal(&a);
    t->first_step = mark.step;
    ok = ok && (!resumed || toy_restore(r, mark.step, err)) && toy_steps(t, r, err);
    results_close(r);
    lock_release(&lock);
    arena_free(&a);
    return ok;
}

static inline path_text scratch_folder(void) {
    const char *base = getenv("TMPDIR");
    path_text path = path_format("%s/clrunner-store-XXXXXX", base != NULL ? base : "/tmp");
    if (mkdtemp(path.text) == NULL) {
        abort();
    }
    return path;
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static inline void remove_tree(const char *folder) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
