#include "store/checkpoint_files.h"

#include "base/checked.h"
#include "base/units.h"
#include "store/stored_file.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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
                              head->mark.state_bytes, head->recorded_at};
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

/* Keeping ------------------------------------------------------------------------------------ */

static uint64_t room_for_earlier(const checkpoint_writer *w) {
    return capped_sub(w->keeping.count, 2);
}

checkpoint_writer checkpoint_writer_new(const file *folder, checkpoint_keeping keeping, arena *a) {
    checkpoint_writer w = {.folder = folder, .keeping = keeping};
    w.earlier =
        keeping.count != UINT64_MAX ? ARENA_ARRAY(a, uint64_t, room_for_earlier(&w) + 1) : NULL;
    return w;
}

/* `before` is the one that is kept before it, or none. Times are recorded in whole seconds. */
static bool is_off_schedule(const checkpoint_writer *w, checkpoint_facts c,
                            checkpoint_facts before) {
    if (room_for_earlier(w) == 0 || c.step == 0) {
        return room_for_earlier(w) > 0;
    }
    if (w->keeping.every_steps > 0) {
        return c.step % w->keeping.every_steps != 0;
    }
    uint64_t apart_s = (uint64_t)c.recorded_at - (uint64_t)before.recorded_at;
    return before.generation != 0 && apart_s < w->keeping.every_ns / SECOND_NS;
}

/* Gives the generation that has to make way for it, or 0. */
static uint64_t add_earlier(checkpoint_writer *w, uint64_t generation) {
    if (w->earlier != NULL) {
        w->earlier[w->earlier_count] = generation;
    }
    if (w->earlier == NULL || w->earlier_count < room_for_earlier(w)) {
        w->earlier_count++;
        return 0;
    }
    uint64_t oldest = w->earlier[0];
    memmove(w->earlier, w->earlier + 1, w->earlier_count * sizeof oldest);
    return oldest;
}

static bool remove_generation(const checkpoint_writer *w, uint64_t generation, error *err) {
    return generation == 0 || file_remove_in(w->folder, layout_checkpoint(generation).text, err);
}

/* A run that died before it could delete one that is off the schedule has left it as `older`. */
static void pass_over_older(checkpoint_writer *w, uint64_t third, arena *a) {
    stored_progress head;
    error ignored;
    if (room_for_earlier(w) > 0 && progress_read(w->folder, third, a, &head, &ignored)
        && is_off_schedule(w, w->older, checkpoint_facts_of(&head))
        && !is_off_schedule(w, checkpoint_facts_of(&head), (checkpoint_facts){0})) {
        w->older = checkpoint_facts_of(&head);
    }
}

bool checkpoint_forget_others(checkpoint_writer *w, bool went_back, error *err) {
    arena a = {0};
    uint64_t *found = NULL;
    uint64_t count = 0, third = 0;
    bool ok = file_remove_in(w->folder, LAYOUT_DONE, err);
    for (file_listing l = {w->folder, .path = LAYOUT_HIDDEN}; file_listing_next(&l, &ok, err);) {
        file_name name = layout_name(LAYOUT_HIDDEN "/%s", l.name);
        uint64_t generation = 0;
        if (layout_checkpoint_generation(l.name, &generation)) {
            *ARENA_PUSH(&a, found, count) = generation;
            third = generation < w->older.generation ? max_u64(third, generation) : third;
        } else if (strcmp(name.text, LAYOUT_CHECKPOINT_DRAFT) == 0
                   || strcmp(name.text, LAYOUT_FAILED) == 0) {
            ok = file_remove_in(w->folder, name.text, err);
        }
    }
    if (third != 0) {
        pass_over_older(w, third, &a);
    }
    if (count > 1) {
        qsort(found, count, sizeof *found, compare_u64s);
    }
    uint64_t first_held = (w->older.generation != 0 ? w->older : w->newest).generation;
    for (uint64_t i = 0; ok && i < count; i++) {
        ok = found[i] == w->newest.generation || found[i] == w->older.generation
             || remove_generation(w, found[i] < first_held ? add_earlier(w, found[i]) : found[i],
                                  err);
    }
    arena_free(&a);
    return ok && file_sync_folder_in(w->folder, LAYOUT_HIDDEN, err)
           && (!went_back || note_newest(w, err));
}

/* Writing ------------------------------------------------------------------------------------ */

bool checkpoint_begin(checkpoint_writer *w, const checkpoint_mark *mark, const void *head,
                      uint64_t head_bytes, error *err) {
    stream_close(&w->draft);
    w->next = (checkpoint_facts){mark->failed ? GENERATION_FAILED : w->newest.generation + 1,
                                 mark->step, head_bytes, mark->state_bytes, time(NULL)};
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
    return w->older.generation != 0
           && (w->next.step != w->newest.step
                   ? is_off_schedule(w, w->newest, w->older)
                   : w->older.step < w->newest.step
                         && checkpoint_check_state(w->folder, w->older, &ignored));
}

/* Gives the generation that is no longer kept, or 0. */
static uint64_t retire_older(checkpoint_writer *w) {
    checkpoint_facts retired = w->older;
    w->older = w->newest;
    bool goes = retired.generation == 0
                || (w->earlier_count == 0 && is_off_schedule(w, retired, (checkpoint_facts){0}));
    return goes ? retired.generation : add_earlier(w, retired.generation);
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
    if (w->next.generation == GENERATION_FAILED) {
        return true;
    }
    uint64_t spare = older_is_worth_more(w) ? w->newest.generation : retire_older(w);
    w->newest = w->next;
    /* One that a power cut brought back would push out an earlier one that is to be kept. */
    bool must_stay_gone = spare != 0 && room_for_earlier(w) > 0;
    return note_newest(w, err) && remove_generation(w, spare, err)
           && (!must_stay_gone || file_sync_folder_in(w->folder, LAYOUT_HIDDEN, err));
}
