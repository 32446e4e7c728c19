/* The checkpoint files of a folder: each a record of progress, the engine's state, and the state's
 * checksum.
 *
 * 1. A generation appears by rename, once it is durable, and is never changed.
 * 2. At least two are kept, of different steps where there are such. Another goes only when both
 *    are durable.
 * 3. The file "newest" is written after the generation that it names is durable. It tells a
 *    checkpoint that was lost from one that never was. */
#pragma once

#include "base/log.h"
#include "store/growing_file.h"
#include "store/progress_record.h"

/* A resume goes back no further. */
#define CHECKPOINT_MOST_LISTED 8

typedef struct {
    uint64_t generations[CHECKPOINT_MOST_LISTED]; /* the newest first; it may be missing */
    uint32_t count;                               /* 0 if none was ever recorded */
} checkpoint_list;

/* With `and_done`, GENERATION_DONE leads the list of a job that is done. Results that are being
 * discarded have none. */
MUST_USE bool checkpoint_find(const file *folder, bool and_done, checkpoint_list *list, error *err);

/* Reads the newest head in the list that is sound and passes `check`, and warns of each before it.
 * `log` may be NULL. If there is none, fails with a line for each fault. */
typedef bool checkpoint_check(const void *context, const stored_progress *head, error *err);
MUST_USE bool checkpoint_choose(const file *folder, const checkpoint_list *list,
                                checkpoint_check *check, const void *context, const logger *log,
                                arena *a, stored_progress *head, error *err);

typedef struct {
    uint64_t generation; /* 0 for none */
    uint64_t step;
    uint64_t head_bytes;
    uint64_t state_bytes;
    int64_t recorded_at;
} checkpoint_facts;

checkpoint_facts checkpoint_facts_of(const stored_progress *head);

/* Reads the whole state. ERROR_INPUT means damage. */
MUST_USE bool checkpoint_check_state(const file *folder, checkpoint_facts facts, error *err);

/* Writes generations one after another, and allocates nothing. */
typedef struct {
    const file *folder;
    checkpoint_keeping keeping;
    uint64_t *earlier; /* the generations before `older`, the oldest first; NULL if all are kept */
    uint64_t earlier_count;
    checkpoint_facts older;
    checkpoint_facts newest;
    checkpoint_facts next; /* the one being written */
    stream draft;
} checkpoint_writer;

checkpoint_writer checkpoint_writer_new(const file *folder, checkpoint_keeping keeping, arena *a);

/* Takes in the generations before the writer's two that are to be kept. Durably deletes the others,
 * the draft, "done", and a failed state, whose room the next draft needs. */
MUST_USE bool checkpoint_forget_others(checkpoint_writer *w, bool went_back, error *err);

/* `head` is the encoded record of `mark`. */
MUST_USE bool checkpoint_begin(checkpoint_writer *w, const checkpoint_mark *mark, const void *head,
                               uint64_t head_bytes, error *err);
MUST_USE bool checkpoint_commit(checkpoint_writer *w, error *err);
