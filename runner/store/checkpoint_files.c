#include "store/checkpoint_files.h"

#include "base/units.h"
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

static void newest_fields(record *r, void *subject) {
    uint64_t *generation = subject;
    *generation = record_number(r, *generation, INT64_MAX);
}

static const record_kind NEWEST_RECORD = {"last", newest_fields};

static bool note_newest(const checkpoint_writer *w, error *err) {
    unsigned char bytes[64];
    uint64_t size_bytes = record_encode(&NEWEST_RECORD, &(uint64_t){w->newest.generation}, bytes);
    return file_replace_in(w->folder, LAYOUT_NEWEST, bytes, size_bytes, FILE_QUICK, err);
}

/* The note is never synced, so a power cut may tear it. Even then it proves a first generation. */
static uint64_t noted_newest(const file *folder) {
    arena a = {0};
    record r;
    error ignored;
    uint64_t generation = 0;
    bool is_read =
        record_read(folder, LAYOUT_NEWEST, &NEWEST_RECORD, &generation, &a, &r, &ignored);
    arena_free(&a);
    return is_read && generation > 0 ? generation : file_exists_in(folder, LAYOUT_NEWEST);
}

bool checkpoint_find(const file *folder, bool and_done, checkpoint_list *list, error *err) {
    *list = (checkpoint_list){0};
    if (file_exists_in(folder, LAYOUT_DISCARDING)) {
        return true;
    }
    bool is_done = and_done && file_exists_in(folder, LAYOUT_DONE);
    uint64_t noted = noted_newest(folder);
    bool ok = true;
    for (file_listing l = {folder, .path = LAYOUT_HIDDEN}; file_listing_next(&l, &ok, err);) {
        uint64_t generation = 0;
        if (layout_checkpoint_generation(l.name, &generation)) {
            list_add(list, generation);
        }
    }
    if (noted > list->generations[0]) {
        list_add(list, noted);
    }
    if (is_done) {
        list_add(list, GENERATION_DONE);
    }
    return ok;
}

bool checkpoint_choose(const file *folder, const checkpoint_list *list, checkpoint_check *check,
                       const void *context, const logger *log, arena *a, stored_progress *head,
                       error *err) {
    const char *faults[CHECKPOINT_MOST_LISTED];
    for (uint32_t i = 0; i < list->count; i++) {
        if (progress_read(folder, list->generations[i], a, head, err)
            && check(context, head, err)) {
            for (uint32_t k = 0; k < i; k++) {
                log_warning(log, "%s; going back to the older checkpoint, at step %s", faults[k],
                            format_count(head->mark.step).text);
            }
            return true;
        }
        if (!record_is_damaged(&head->source, err)) {
            return false;
        }
        faults[i] = arena_string(a, err->message);
    }
    error_set(err, ERROR_INPUT, "the results in %s are damaged, and no checkpoint can mend them",
              folder->path);
    for (uint32_t i = 0; i < list->count; i++) {
        if (i == 0 || strcmp(faults[i], faults[i - 1]) != 0) {
            error_append(err, "\n  %s", faults[i]);
        }
    }
    error_append(err, "\n  Nothing was changed. Restore the files from a copy, or add --restart to "
                      "start again.");
    return false;
}

checkpoint_facts checkpoint_facts_of(const stored_progress *head) {
    return (checkpoint_facts){head->generation, head->mark.step, head->source.size_bytes,
                              head->mark.state_bytes};
}

bool checkpoint_check_state(const file *folder, checkpoint_facts facts, error *err) {
    file_name name = layout_checkpoint(facts.generation);
    uint64_t state_end = facts.head_bytes + facts.state_bytes;
    uint64_t stored = 0;
    file f = {0};
    bool ok = stored_open(&f, folder, name.text, state_end + sizeof stored, NULL, err)
              && file_read_at(&f, &stored, sizeof stored, state_end, err)
              && checksum_check_file(&f, facts.head_bytes, facts.state_bytes, le64toh(stored), err);
    file_close(&f);
    return ok;
}

bool checkpoint_forget_others(const checkpoint_writer *w, bool went_back, error *err) {
    bool ok = file_remove_in(w->folder, LAYOUT_DONE, err);
    for (file_listing l = {w->folder, .path = LAYOUT_HIDDEN}; file_listing_next(&l, &ok, err);) {
        uint64_t generation = 0;
        bool goes = layout_checkpoint_generation(l.name, &generation)
                        ? generation != w->newest.generation && generation != w->older.generation
                        : strcmp(l.name, path_name(LAYOUT_CHECKPOINT_DRAFT)) == 0;
        ok = !goes || file_remove_in(w->folder, layout_name(LAYOUT_HIDDEN "/%s", l.name).text, err);
    }
    return ok && file_sync_folder_in(w->folder, LAYOUT_HIDDEN, err)
           && (!went_back || note_newest(w, err));
}

bool checkpoint_begin(checkpoint_writer *w, const checkpoint_mark *mark, const void *head,
                      uint64_t head_bytes, error *err) {
    stream_close(&w->draft);
    w->next =
        (checkpoint_facts){w->newest.generation + 1, mark->step, head_bytes, mark->state_bytes};
    w->draft = (stream){w->folder,
                        layout_checkpoint(w->next.generation),
                        {LAYOUT_CHECKPOINT_DRAFT},
                        .header_bytes = head_bytes};
    return stream_put_header(&w->draft, head, err);
}

static bool commit_draft(checkpoint_writer *w, error *err) {
    stream *draft = &w->draft;
    uint64_t stored = htole64(checksum_now(&draft->sum).value);
    bool ok = stream_append(draft, &stored, sizeof stored, err) && stream_sync(draft, err)
              && stream_show(draft, err) && file_sync_folder_in(w->folder, LAYOUT_HIDDEN, err);
    stream_close(draft);
    return ok;
}

/* A second checkpoint at one step replaces the first, if that leaves a sound one of an earlier
 * step. */
static bool older_is_worth_more(const checkpoint_writer *w) {
    error ignored;
    return w->next.step == w->newest.step && w->older.generation != 0
           && w->older.step < w->newest.step
           && checkpoint_check_state(w->folder, w->older, &ignored);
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
    return note_newest(w, err)
           && (spare.generation == 0
               || file_remove_in(w->folder, layout_checkpoint(spare.generation).text, err));
}
