#include "store/checkpoint_files.h"

#include "store/stored_file.h"

#include <endian.h>
#include <string.h>

static void list_add(checkpoint_list *list, uint64_t generation) {
    uint32_t at = 0;
    while (at < list->count && list->generations[at] > generation) {
        at++;
    }
    if (at == CHECKPOINT_MOST_LISTED || (at < list->count && list->generations[at] == generation)) {
        return;
    }
    list->count += list->count < CHECKPOINT_MOST_LISTED;
    memmove(&list->generations[at + 1], &list->generations[at],
            (list->count - at - 1) * sizeof generation);
    list->generations[at] = generation;
}

static bool list_if_checkpoint(void *context, const char *name, error *err) {
    (void)err;
    uint64_t generation = 0;
    if (layout_checkpoint_generation(name, &generation)) {
        list_add(context, generation);
    }
    return true;
}

/* The note is never synced, so a power cut may tear it. Even then it proves a first generation. */
static uint64_t noted_newest(const char *folder, bool *is_readable) {
    path_text path = layout_hidden(folder, LAYOUT_NEWEST);
    arena a = {0};
    record r;
    error ignored;
    uint64_t generation = 0;
    if (record_read(path.text, RECORD_NEWEST, &a, &r, &ignored)) {
        generation = record_get_at_most(&r, INT64_MAX);
    }
    arena_free(&a);
    *is_readable = generation > 0;
    return *is_readable ? generation : file_exists(path.text);
}

bool checkpoint_find(const char *folder, checkpoint_list *list, error *err) {
    *list = (checkpoint_list){0};
    bool is_readable = false;
    uint64_t noted = noted_newest(folder, &is_readable);
    if (!file_list(layout_hidden_folder(folder).text, list_if_checkpoint, list, err)) {
        return false;
    }
    if (list->count == 0 ? noted > 0 : is_readable && noted > list->generations[0]) {
        list_add(list, noted);
    }
    return true;
}

bool checkpoint_note_newest(const char *folder, uint64_t generation, error *err) {
    unsigned char bytes[64];
    record_writer w = record_begin(bytes, RECORD_NEWEST);
    record_put_u64(&w, generation);
    record_end(&w);
    path_text path = layout_hidden(folder, LAYOUT_NEWEST);
    return file_replace(path.text, bytes, w.size_bytes, FILE_QUICK, err);
}

bool checkpoint_read_head(const char *folder, uint64_t generation, arena *a, stored_progress *head,
                          error *err) {
    return progress_read(layout_checkpoint(folder, generation).text, RECORD_CHECKPOINT, a, head,
                         err);
}

static bool check_state(const char *path, const checkpoint_facts *facts, error *err) {
    uint64_t state_end = facts->head_bytes + facts->state_bytes;
    uint64_t stored = 0;
    file f = {0};
    bool ok =
        stored_open(&f, path, state_end + sizeof stored, NULL, err)
        && file_read_at(&f, &stored, sizeof stored, state_end, err)
        && checksum_check_file(&f, facts->head_bytes, facts->state_bytes, le64toh(stored), err);
    file_close(&f);
    return ok;
}

checkpoint_facts checkpoint_facts_of(uint64_t generation, const stored_progress *head) {
    return (checkpoint_facts){generation, head->mark.step, head->source.size_bytes,
                              head->mark.state_bytes};
}

bool checkpoint_check_state(const stored_progress *head, error *err) {
    checkpoint_facts facts = checkpoint_facts_of(0, head);
    return check_state(head->source.path, &facts, err);
}

typedef struct {
    const char *folder;
    uint64_t newest, older;
} keeping;

static bool remove_unless_kept(void *context, const char *name, error *err) {
    const keeping *k = context;
    uint64_t generation = 0;
    bool goes = layout_checkpoint_generation(name, &generation)
                    ? generation != k->newest && generation != k->older
                    : strcmp(name, LAYOUT_CHECKPOINT_DRAFT) == 0;
    return !goes || file_remove(layout_hidden(k->folder, name).text, err);
}

bool checkpoint_keep_only(const char *folder, uint64_t newest, uint64_t older, error *err) {
    keeping k = {folder, newest, older};
    return file_list(layout_hidden_folder(folder).text, remove_unless_kept, &k, err);
}

bool checkpoint_begin(checkpoint_writer *w, const checkpoint_mark *mark, const void *head,
                      uint64_t head_bytes, error *err) {
    stream_close(&w->draft);
    w->next =
        (checkpoint_facts){w->newest.generation + 1, mark->step, head_bytes, mark->state_bytes};
    w->path = layout_checkpoint(w->folder, w->next.generation);
    w->draft_path = layout_hidden(w->folder, LAYOUT_CHECKPOINT_DRAFT);
    stream_start(&w->draft, w->path.text, w->draft_path.text, head_bytes);
    return stream_put_header(&w->draft, head, err);
}

static bool commit_draft(checkpoint_writer *w, error *err) {
    stream *draft = &w->draft;
    uint64_t stored = htole64(checksum_now(&draft->sum).value);
    bool ok = stream_append(draft, &stored, sizeof stored, err) && stream_sync(draft, err)
              && stream_show(draft, err)
              && file_sync_folder(layout_hidden_folder(w->folder).text, err);
    stream_close(draft);
    return ok;
}

/* A second checkpoint at one step replaces the first, if that leaves a sound one of an earlier
 * step. */
static bool older_is_worth_more(const checkpoint_writer *w) {
    error ignored;
    return w->next.step == w->newest.step && w->older.generation != 0
           && w->older.step < w->newest.step
           && check_state(layout_checkpoint(w->folder, w->older.generation).text, &w->older,
                          &ignored);
}

bool checkpoint_commit(checkpoint_writer *w, error *err) {
    if (w->draft.sum.size_bytes != w->next.state_bytes) {
        return fail(err, ERROR_SYSTEM,
                    "internal error: a checkpoint got %" PRIu64 " of its %" PRIu64 " bytes",
                    w->draft.sum.size_bytes, w->next.state_bytes);
    }
    if (!commit_draft(w, err)) {
        return false;
    }
    checkpoint_facts spare = w->newest;
    if (!older_is_worth_more(w)) {
        spare = w->older;
        w->older = w->newest;
    }
    w->newest = w->next;
    return checkpoint_note_newest(w->folder, w->newest.generation, err)
           && (spare.generation == 0
               || file_remove(layout_checkpoint(w->folder, spare.generation).text, err));
}
