/* Checking, claiming and discarding a folder.
 *
 * 1. The claim, or its amendment, is durable before any output appears, so every file of a job is
 *    covered by one.
 * 2. Discarding first renames the claim, durably, and removes it last. In between, the folder
 *    counts as empty, and the renamed claim still lists what must go. */
#include "store/folder.h"

#include "store/checkpoint_files.h"
#include "store/history/amendment.h"
#include "store/history/changed_outputs.h"
#include "store/history/source_folder.h"
#include "store/series.h"
#include "store/view/view_file.h"
#include "store/zarr/zarr_files.h"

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
    /* From `judge`. */
    bool is_this_jobs;
    bool has_results; /* known only where the identities differ */
    claim_comparison compared;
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
    const output_spec *listed = claim_find_output(c, output->name);
    return listed != NULL
           && (which == TRACK_STEPS ? listed->lists_steps : listed->format == output->format);
}

/* A folder in the place of a series is in the way only if it has frames. */
static bool look_at_place(const file *folder, const track_layout *its, bool *occupied, error *err) {
    if (output_has(its->contents, FORMAT_IS_ZARR)) {
        return zarr_is_occupied(folder, its->contents, occupied, err);
    }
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

/* For a claim that was read. Results go on under another list of outputs. */
static bool judge(ownership *o, error *err) {
    o->is_this_jobs =
        digest_equal(identity_digest(&o->stored.identity), identity_digest(&o->wanted.identity));
    if (o->is_this_jobs) {
        return true;
    }
    file_name name = {""};
    if (!o->is_recorded && !find_occupied(o->folder, &o->stored, &(claim){0}, &name, err)) {
        return false;
    }
    o->has_results = o->is_recorded || name.text[0] != '\0';
    o->compared = claim_compare(&o->stored, &o->wanted.identity, &o->arena);
    o->is_this_jobs = o->has_results && claim_agrees(&o->compared, false);
    return true;
}

static bool refuse_changes(ownership *o, error *err) {
    error_set(err, ERROR_INPUT, "the job has changed since the results in %s were made",
              o->folder->path);
    claim_append_changes(&o->compared.before, &o->compared.now, &o->arena, err);
    if (claim_agrees(&o->compared, true)) {
        error_append(err, "\n  To keep these results, rename the output: under a new name it is "
                          "added from the checkpoint on.");
    }
    error_append(err, RESTART_ADVICE);
    return false;
}

static bool check_amendment(ownership *o, error *err) {
    claim amended = o->stored;
    if (!claim_amend(&amended, &o->wanted, &o->arena)) {
        return true;
    }
    return amended.output_count <= LIMIT_OUTPUTS
               ? check_nothing_foreign(o, err)
               : fail(err, ERROR_INPUT,
                      "with the removed ones, the results in %s would have more outputs than the "
                      "limit of %d" RESTART_ADVICE,
                      o->folder->path, LIMIT_OUTPUTS);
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
    if (!judge(o, err)) {
        return false;
    }
    if (o->is_this_jobs) {
        return check_amendment(o, err);
    }
    return o->has_results ? refuse_changes(o, err) : check_nothing_foreign(o, err);
}

bool folder_check(const folder_request *request, error *err) {
    const file *folder = FOLDER_AT(request->folder);
    ownership o;
    bool ok = look(request, folder, &o, err) && check(&o, err);
    arena_free(&o.arena);
    return ok;
}

/* Going on with other outputs ---------------------------------------------------------------- */

static bool any_will_do(const void *context, const stored_progress *head, error *err) {
    (void)context;
    (void)head;
    (void)err;
    return true;
}

/* `head` is the newest checkpoint, or NULL. */
static late_output lateness_of(ownership *o, const stored_progress *head, const output_spec *spec) {
    const output_spec *claimed = claim_find_output(&o->stored, spec->name);
    const output_progress *recorded = head != NULL ? progress_find(head, spec->name) : NULL;
    if (head == NULL || recorded != NULL) {
        return (late_output){claimed != NULL && claimed->lists_steps && !spec->lists_steps,
                             recorded != NULL ? recorded->frames : 0,
                             recorded != NULL ? head->mark.step + 1 : 0};
    }
    stored_progress removed;
    error ignored;
    bool is_back = removed_output_read(o->folder, spec, &o->arena, &removed, &ignored)
                   && removed.output_count > 0;
    return (late_output){spec->framed, is_back ? removed.outputs->frames : 0, head->mark.step};
}

static late_output *find_late_outputs(ownership *o, arena *a) {
    checkpoint_list list;
    stored_progress head;
    error ignored;
    bool has_head =
        o->is_recorded && checkpoint_find(o->folder, false, &list, &ignored)
        && checkpoint_choose(o->folder, &list, any_will_do, NULL, NULL, &o->arena, &head, &ignored);
    late_output *all = NULL;
    for (uint32_t i = 0; i < o->wanted.output_count; i++) {
        late_output one = lateness_of(o, has_head ? &head : NULL, &o->wanted.outputs[i]);
        if (one.is_late) {
            all = all != NULL ? all : ARENA_ARRAY(a, late_output, o->wanted.output_count);
            all[i] = one;
        }
    }
    return all;
}

folder_standing folder_standing_of(const folder_request *request, bool is_afresh, arena *a) {
    const file *folder = FOLDER_AT(request->folder);
    ownership o = {0};
    error ignored;
    bool goes_on = !is_afresh && file_exists_in(folder, LAYOUT_CLAIM)
                   && look(request, folder, &o, &ignored) && !o.is_discarding && !o.is_unreadable
                   && judge(&o, &ignored) && o.is_this_jobs;
    const claim *kept = goes_on ? &o.stored : &(claim){.identity = *request->identity};
    folder_standing standing = {claim_identity(kept), claim_origin(kept),
                                .outputs = goes_on ? find_late_outputs(&o, a) : NULL};
    for (uint32_t i = 0; goes_on && i < o.compared.late.count; i++) {
        *ARENA_PUSH(a, standing.added.parts, standing.added.count) = o.compared.late.parts[i];
    }
    arena_free(&o.arena);
    return standing;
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
            if (output_has(its.contents, FORMAT_IS_ZARR)) {
                ok = zarr_remove(o->folder, output, err);
            } else {
                ok = its.is_series ? remove_series(o->folder, output, err)
                                   : remove_unless_folder(o->folder, its.name.text, err);
            }
        }
    }
    return ok;
}

static bool remove_hidden(const file *folder, error *err) {
    bool ok = source_folder_remove(folder, err);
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
           && file_sync_folder_in(folder, LAYOUT_HIDDEN, err) && view_file_remove(folder, err)
           && remove_outputs(o, err) && remove_unless_folder(folder, LAYOUT_REPORT, err)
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

static bool write_claim(ownership *o, claim *c, error *err) {
    uint64_t size_bytes = record_encode(&CLAIM_RECORD, c, NULL);
    void *bytes = arena_alloc(&o->arena, size_bytes, 1);
    record_encode(&CLAIM_RECORD, c, bytes);
    return file_replace_in(o->folder, LAYOUT_CLAIM, bytes, size_bytes, FILE_DURABLE, err);
}

static bool take_over(ownership *o, error *err) {
    if (!o->is_this_jobs) {
        return (!o->is_claimed || discard(o, err)) && file_sync_folder_in(o->folder, ".", err)
               && sync_ancestors(o->folder, err) && write_claim(o, &o->wanted, err);
    }
    /* Whoever wrote the claim may have died before its sync. */
    return claim_amend(&o->stored, &o->wanted, &o->arena)
               ? write_claim(o, &o->stored, err)
               : file_sync_folder_in(o->folder, LAYOUT_HIDDEN, err);
}

/* Another runner may have come by between the job's admission and the lock. */
static bool check_standing(const folder_request *request, ownership *o, error *err) {
    bool holds = request->kept_identity == NULL
                 || digest_equal(*request->kept_identity,
                                 claim_identity(o->is_this_jobs ? &o->stored : &o->wanted));
    const late_output *late = o->is_this_jobs ? find_late_outputs(o, &o->arena) : NULL;
    for (uint32_t i = 0; late != NULL && i < request->output_count; i++) {
        holds &= !late[i].is_late || request->outputs[i].lists_steps;
    }
    return holds
           || fail(err, ERROR_SYSTEM, "%s has changed since the job was checked; run it again",
                   o->folder->path);
}

bool folder_claim(const folder_lock *lock, const folder_request *request, error *err) {
    const file *folder = &lock->folder;
    ownership o;
    bool ok = look(request, folder, &o, err) && check(&o, err) && check_standing(request, &o, err)
              && remove_leftovers(folder, ".", LAYOUT_REPORT, err)
              && remove_leftovers(folder, LAYOUT_HIDDEN, NULL, err) && take_over(&o, err);
    arena_free(&o.arena);
    return ok;
}
