/* The checkpoint files of a folder: each a record of progress, the engine's state, and the state's
 * checksum.
 *
 * 1. A generation appears by rename, once it is durable, and is never changed.
 * 2. Two are kept, of different steps where there are such. A third goes only when both are
 *    durable.
 * 3. The file "newest" is written after the generation that it names is durable. It tells a
 *    checkpoint that was lost from one that never was. */
#pragma once

#include "store/growing_file.h"
#include "store/progress_record.h"

/* More are left only by damage, or by hand. */
#define CHECKPOINT_MOST_LISTED 8

typedef struct {
    uint64_t generations[CHECKPOINT_MOST_LISTED]; /* the newest first; it may be missing */
    uint32_t count;                               /* 0 if none was ever recorded */
} checkpoint_list;

MUST_USE bool checkpoint_find(const char *folder, checkpoint_list *list, error *err);

MUST_USE bool checkpoint_read_head(const char *folder, uint64_t generation, arena *a,
                                   stored_progress *head, error *err);

/* Reads the whole state. ERROR_INPUT means damage. */
MUST_USE bool checkpoint_check_state(const stored_progress *head, error *err);

/* Deletes every generation but these, either of which may be 0, and the draft. */
MUST_USE bool checkpoint_keep_only(const char *folder, uint64_t newest, uint64_t older, error *err);

MUST_USE bool checkpoint_note_newest(const char *folder, uint64_t generation, error *err);

typedef struct {
    uint64_t generation; /* 0 for none */
    uint64_t step;
    uint64_t head_bytes;
    uint64_t state_bytes;
} checkpoint_facts;

checkpoint_facts checkpoint_facts_of(uint64_t generation, const stored_progress *head);

/* Writes generations one after another, and allocates nothing. */
typedef struct {
    const char *folder;
    checkpoint_facts older;
    checkpoint_facts newest;
    checkpoint_facts next; /* the one being written */
    path_text path;
    path_text draft_path;
    stream draft;
} checkpoint_writer;

/* `head` is the encoded record of `mark`. */
MUST_USE bool checkpoint_begin(checkpoint_writer *w, const checkpoint_mark *mark, const void *head,
                               uint64_t head_bytes, error *err);
MUST_USE bool checkpoint_commit(checkpoint_writer *w, error *err);
