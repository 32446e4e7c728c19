/* Checking, claiming and discarding a folder.
 *
 * 1. The claim is durable before any output appears, so every file of a job is covered by one.
 * 2. Discarding first renames the claim, durably, and removes it last. In between, the folder
 *    counts as empty, and the renamed claim still lists what must go. */
#include "store/folder.h"

#include "store/checkpoint_files.h"
#include "store/claim.h"
#include "store/series.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A sweep's folder, the results, and the folder that holds them may all be new. */
#define NEW_ANCESTORS 3

#define RESTART_ADVICE                                                                             \
    "\n  Add --restart to delete these results and start again, or choose another folder with "    \
    "--out."

/* Who has the folder, and who wants it. */
typedef struct {
    const file *folder;
    arena arena;
    claim wanted;
    claim stored;
    bool is_claimed;  /* by `stored` */
    bool is_recorded; /* it has a checkpoint, or is done */
    bool is_discarding;
    bool is_unreadable; /* the claim; the error says why */
} ownership;

/* A claim that cannot be read still shows that the folder is a job's. The best guess at that job's
 * outputs is this one's. */
static bool look(const folder_request *request, const file *folder, ownership *o, error *err) {
    *o = (ownership){.folder = folder, .is_discarding = file_exists_in(folder, LAYOUT_DISCARDING)};
    o->wanted =
        (claim){*request->identity, ARENA_ARRAY(&o->arena, output_spec, request->output_count),
                .output_count = request->output_count};
    for (uint32_t i = 0; i < request->output_count; i++) {
        o->wanted.outputs[i] = request->outputs[i];
    }
    checkpoint_list list;
    if (!checkpoint_find(folder, true, &list, err)) {
        return false;
    }
    o->is_recorded = list.count > 0;
    o->is_claimed = o->is_discarding || o->is_recorded || file_exists_in(folder, LAYOUT_CLAIM);
    if (!o->is_claimed
        || claim_read(folder, o->is_discarding ? LAYOUT_DISCARDING : LAYOUT_CLAIM, &o->arena,
                      &o->stored, err)) {
        return true;
    }
    o->is_unreadable = record_is_damaged(&o->stored.source, err);
    o->stored = o->wanted;
    return o->is_unreadable;
}

/* Checking ----------------------------------------------------------------------------------- */

static bool lists(const claim *c, const output_spec *output, track which) {
    for (uint32_t i = 0; i < c->output_count; i++) {
        const output_spec *listed = &c->outputs[i];
        if (strcmp(listed->name, output->name) == 0) {
            return which == TRACK_STEPS ? listed->lists_steps : listed->format == output->format;
        }
    }
    return false;
}

/* A folder in the place of a series is in the way only if it has frames. */
static bool look_at_place(const file *folder, const track_layout *its, bool *occupied, error *err) {
    file_facts facts;
    bool ok = file_look_in(folder, its->visible.text, &facts, err);
    bool is_series = its->is_series && facts.kind == FILE_FOLDER;
    *occupied = facts.kind != FILE_ABSENT && !is_series;
    for (file_listing l = {folder, .path = its->visible.text};
         is_series && file_listing_next(&l, &ok, err);) {
        *occupied |= layout_frame_step(l.name, its->contents, &(uint64_t){0});
    }
    return ok;
}

/* The first place of a claim's outputs that holds something which `except` does not list; else "".
 */
static bool find_occupied(const file *folder, const claim *c, const claim *except, file_name *name,
                          error *err) {
    bool ok = true;
    bool occupied = false;
    for (uint32_t i = 0; i < c->output_count; i++) {
        for (track t = 0; ok && !occupied && t < layout_track_count(&c->outputs[i]); t++) {
            track_layout its = layout_track(&c->outputs[i], t);
            ok = lists(except, &c->outputs[i], t) || look_at_place(folder, &its, &occupied, err);
            *name = occupied ? its.visible : *name;
        }
    }
    return ok;
}

/* The stored claim's files are about to go, so they are in nobody's way. */
static bool check_nothing_foreign(const ownership *o, error *err) {
    bool has_report = !o->is_claimed && file_exists_in(o->folder, LAYOUT_REPORT);
    file_name name = layout_name("%s", has_report ? LAYOUT_REPORT : "");
    return find_occupied(o->folder, &o->wanted, &o->stored, &name, err)
           && (name.text[0] == '\0'
               || fail(err, ERROR_INPUT,
                       "%s is in the way, and no record says that clrunner wrote it\n  Not even "
                       "--restart deletes it. Move it away, or choose another folder with --out.",
                       file_path_in(o->folder, name.text).text));
}

static bool check_no_results(ownership *o, error *err) {
    file_name name = {""};
    if (!find_occupied(o->folder, &o->stored, &(claim){0}, &name, err)) {
        return false;
    }
    if (!o->is_recorded && name.text[0] == '\0') {
        return true;
    }
    error_set(err, ERROR_INPUT, "the job has changed since the results in %s were made",
              o->folder->path);
    claim_append_changes(&o->stored, &o->wanted.identity, &o->arena, err);
    error_append(err, RESTART_ADVICE);
    return false;
}

static bool is_this_jobs(const ownership *o) {
    return o->is_claimed && !o->is_discarding
           && digest_equal(identity_digest(&o->stored.identity),
                           identity_digest(&o->wanted.identity));
}

/* Straight after `look`, whose error it may take up. */
static bool check(ownership *o, error *err) {
    if (!o->is_claimed || o->is_discarding) {
        return check_nothing_foreign(o, err);
    }
    if (o->is_unreadable) {
        error_append(err, "\n  Without it nothing shows whose results these are." RESTART_ADVICE);
        return false;
    }
    return is_this_jobs(o) || (check_no_results(o, err) && check_nothing_foreign(o, err));
}

bool folder_check(const folder_request *request, error *err) {
    const file *folder = FOLDER_AT(request->folder);
    ownership o;
    bool ok = look(request, folder, &o, err) && check(&o, err);
    arena_free(&o.arena);
    return ok;
}

/* Discarding --------------------------------------------------------------------------------- */

static bool goes_from(const ownership *o, const char *parent, const char *name, bool is_link) {
    bool is_beside = file_is_same_in(o->folder, ".", parent);
    bool goes = file_is_same_in(o->folder, LAYOUT_HIDDEN, parent)
                || (is_beside && strcmp(name, LAYOUT_REPORT) == 0);
    for (uint32_t i = 0; i < o->stored.output_count; i++) {
        const output_spec *output = &o->stored.outputs[i];
        for (track t = 0; t < layout_track_count(output); t++) {
            track_layout its = layout_track(output, t);
            goes |= is_beside && (is_link || !its.is_series) && strcmp(name, its.visible.text) == 0;
            goes |= its.is_series && layout_frame_step(name, output, &(uint64_t){0})
                    && file_is_same_in(o->folder, output->name, parent);
        }
    }
    return goes;
}

/* Whether discarding removes what a path names, or anything on the way. The path must lead to a
 * file, so that its links go in no circle. */
static bool is_cut_off(ownership *o, const char *path) {
    const char *parent = path_folder(&o->arena, path);
    char *target = arena_alloc(&o->arena, LIMIT_PATH_BYTES + 1, 1);
    bool is_link = readlink(path, target, LIMIT_PATH_BYTES) > 0;
    return goes_from(o, parent, path_name(path), is_link)
           || (is_link && is_cut_off(o, path_join(&o->arena, parent, target)))
           || (strcmp(parent, path) != 0 && is_cut_off(o, parent));
}

bool folder_check_unneeded(const folder_request *request, const needed_file *files, uint32_t count,
                           error *err) {
    const file *folder = FOLDER_AT(request->folder);
    ownership o;
    /* What keeps it from looking keeps it from discarding too, and is reported then. */
    bool is_at_risk = look(request, folder, &o, err) && o.is_claimed;
    bool ok = true;
    for (uint32_t i = 0; is_at_risk && ok && i < count; i++) {
        ok = !file_exists(files[i].path) || !is_cut_off(&o, files[i].path)
             || fail(err, ERROR_INPUT,
                     "--restart would delete %s with the results in %s, and %s needs it\n  Nothing "
                     "was deleted. Copy the file elsewhere and name the copy, or choose another "
                     "folder with --out.",
                     files[i].path, folder->path, files[i].needed_by);
    }
    arena_free(&o.arena);
    return ok;
}

/* A folder is never one of a job's files, and stays. */
static bool remove_unless_folder(const file *folder, const char *name, error *err) {
    return file_remove_in(folder, name, err) || errno == EISDIR;
}

static bool remove_series(const file *folder, const output_spec *series, error *err) {
    file_facts facts;
    if (!file_look_in(folder, series->name, &facts, err)) {
        return false;
    }
    if (facts.kind != FILE_FOLDER) {
        return facts.kind != FILE_LINK || file_remove_in(folder, series->name, err);
    }
    bool ok = series_cut(folder, series, 0, err);
    file_remove_if_empty_in(folder, series->name);
    return ok;
}

static bool remove_outputs(const ownership *o, error *err) {
    bool ok = true;
    for (uint32_t i = 0; i < o->stored.output_count; i++) {
        const output_spec *output = &o->stored.outputs[i];
        for (track t = 0; ok && t < layout_track_count(output); t++) {
            track_layout its = layout_track(output, t);
            ok = its.is_series ? remove_series(o->folder, output, err)
                               : remove_unless_folder(o->folder, its.name.text, err);
        }
    }
    return ok;
}

static bool remove_hidden(const file *folder, error *err) {
    bool ok = true;
    for (file_listing l = {folder, .path = LAYOUT_HIDDEN}; file_listing_next(&l, &ok, err);) {
        file_name name = layout_name(LAYOUT_HIDDEN "/%s", l.name);
        ok = strcmp(name.text, LAYOUT_LOCK) == 0 || strcmp(name.text, LAYOUT_DISCARDING) == 0
             || remove_unless_folder(folder, name.text, err);
    }
    return ok;
}

static bool begin_discarding(const file *folder, error *err) {
    return file_exists_in(folder, LAYOUT_CLAIM)
               ? file_rename_in(folder, LAYOUT_CLAIM, LAYOUT_DISCARDING, err)
               : file_replace_in(folder, LAYOUT_DISCARDING, "", 0, FILE_QUICK, err);
}

static bool discard(const ownership *o, error *err) {
    const file *folder = o->folder;
    return (o->is_discarding || begin_discarding(folder, err))
           && file_sync_folder_in(folder, LAYOUT_HIDDEN, err) && remove_outputs(o, err)
           && remove_unless_folder(folder, LAYOUT_REPORT, err)
           && file_sync_folder_in(folder, ".", err) && remove_hidden(folder, err)
           && file_sync_folder_in(folder, LAYOUT_HIDDEN, err)
           && file_remove_in(folder, LAYOUT_DISCARDING, err)
           && file_sync_folder_in(folder, LAYOUT_HIDDEN, err);
}

static bool check_not_a_link(const char *folder, error *err) {
    file_facts facts;
    return file_look(folder, &facts, err)
           && (facts.kind != FILE_LINK
               || fail(err, ERROR_INPUT,
                       "%s is a link, and --restart follows none\n  Remove the link, or empty the "
                       "folder behind it yourself.",
                       folder));
}

bool folder_discard(const folder_lock *lock, const folder_request *request, error *err) {
    const file *folder = &lock->folder;
    ownership o;
    bool ok = look(request, folder, &o, err);
    if (ok && !o.is_claimed) {
        ok = remove_hidden(folder, err);
    } else if (ok) {
        ok = check_not_a_link(folder->path, err)
             && (!request->is_point || check_not_a_link(path_parent(folder->path).text, err))
             && check_nothing_foreign(&o, err) && discard(&o, err);
    }
    arena_free(&o.arena);
    return ok;
}

/* Claiming ----------------------------------------------------------------------------------- */

/* The temporary files of a runner that was killed: those of `target_name`, or with NULL all. */
static bool remove_leftovers(const file *folder, const char *within, const char *target_name,
                             error *err) {
    bool ok = true;
    for (file_listing l = {folder, .path = within}; file_listing_next(&l, &ok, err);) {
        ok = !file_is_leftover(l.name, target_name)
             || file_remove_in(folder, layout_name("%s/%s", within, l.name).text, err);
    }
    return ok;
}

/* A folder that this user may not read was not made for these results. */
static bool sync_ancestors(const file *folder, error *err) {
    path_text path = path_format("%s", folder->path);
    for (int level = 0;
         level < NEW_ANCESTORS && strcmp(path_parent(path.text).text, path.text) != 0; level++) {
        path = path_parent(path.text);
        if (!file_sync_folder_in(NULL, path.text, err)) {
            return errno == EACCES || errno == EROFS;
        }
    }
    return true;
}

static bool take_over(ownership *o, error *err) {
    if (is_this_jobs(o)) {
        /* Whoever wrote the claim may have died before this sync. */
        return file_sync_folder_in(o->folder, LAYOUT_HIDDEN, err);
    }
    uint64_t size_bytes = record_encode(&CLAIM_RECORD, &o->wanted, NULL);
    void *bytes = arena_alloc(&o->arena, size_bytes, 1);
    record_encode(&CLAIM_RECORD, &o->wanted, bytes);
    return (!o->is_claimed || discard(o, err)) && file_sync_folder_in(o->folder, ".", err)
           && sync_ancestors(o->folder, err)
           && file_replace_in(o->folder, LAYOUT_CLAIM, bytes, size_bytes, FILE_DURABLE, err);
}

bool folder_claim(const folder_lock *lock, const folder_request *request, error *err) {
    const file *folder = &lock->folder;
    ownership o;
    bool ok = look(request, folder, &o, err) && check(&o, err)
              && remove_leftovers(folder, ".", LAYOUT_REPORT, err)
              && remove_leftovers(folder, LAYOUT_HIDDEN, NULL, err) && take_over(&o, err);
    arena_free(&o.arena);
    return ok;
}
