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

/* Checking ----------------------------------------------------------------------------------- */

static bool has_records(const char *folder, bool *found, error *err) {
    checkpoint_list list;
    if (!checkpoint_find(folder, &list, err)) {
        return false;
    }
    *found = list.count > 0 || layout_has_hidden(folder, LAYOUT_DONE);
    return true;
}

typedef struct {
    const output_format *format;
    bool *found;
} frame_search;

static bool note_frame(void *context, const char *name, error *err) {
    (void)err;
    const frame_search *search = context;
    uint64_t step = 0;
    *search->found |= layout_frame_step(name, search->format, &step);
    return true;
}

/* A folder in the place of a series is in the way only if it has frames. */
static bool is_occupied(const char *path, const output_spec *output, track which, bool *occupied,
                        error *err) {
    file_facts facts;
    if (!file_look(path, &facts, err)) {
        return false;
    }
    bool is_series = layout_is_series(output, which) && facts.kind == FILE_FOLDER;
    *occupied = facts.kind != FILE_ABSENT && !is_series;
    return !is_series
           || file_list(path, note_frame, &(frame_search){output->format, occupied}, err);
}

static bool lists(const claim *c, const output_spec *output, track which) {
    for (uint32_t i = 0; c != NULL && i < c->output_count; i++) {
        const output_spec *listed = &c->outputs[i];
        if (strcmp(listed->name, output->name) == 0) {
            return which == TRACK_STEPS ? listed->lists_steps : listed->format == output->format;
        }
    }
    return false;
}

/* The first place of these outputs that holds something which `except` does not list; else "". */
static bool find_occupied(const char *folder, const output_spec *outputs, uint32_t count,
                          const claim *except, path_text *path, error *err) {
    for (uint32_t i = 0; i < count; i++) {
        for (track t = 0; t < layout_track_count(&outputs[i]); t++) {
            bool occupied = false;
            *path = layout_visible(folder, &outputs[i], t);
            if (!is_occupied(path->text, &outputs[i], t, &occupied, err)) {
                return false;
            }
            if (occupied && !lists(except, &outputs[i], t)) {
                return true;
            }
        }
    }
    path->text[0] = '\0';
    return true;
}

/* `leaving` is the claim whose files are about to go; NULL where the folder has none. */
static bool check_nothing_foreign(const folder_request *request, const claim *leaving, error *err) {
    path_text path;
    if (!find_occupied(request->folder, request->outputs, request->output_count, leaving, &path,
                       err)) {
        return false;
    }
    if (path.text[0] == '\0' && leaving == NULL
        && file_exists(folder_report_path(request->folder).text)) {
        path = folder_report_path(request->folder);
    }
    return path.text[0] == '\0'
           || fail(err, ERROR_INPUT,
                   "%s is in the way, and no record says that clrunner wrote it\n  Not even "
                   "--restart deletes it. Move it away, or choose another folder with --out.",
                   path.text);
}

static bool check_no_results(const folder_request *request, const claim *stored, arena *a,
                             error *err) {
    bool is_recorded = false;
    path_text path;
    if (!has_records(request->folder, &is_recorded, err)
        || !find_occupied(request->folder, stored->outputs, stored->output_count, NULL, &path,
                          err)) {
        return false;
    }
    if (!is_recorded && path.text[0] == '\0') {
        return true;
    }
    error_set(err, ERROR_INPUT, "the job has changed since the results in %s were made",
              request->folder);
    claim_append_changes(stored, request->identity, a, err);
    error_append(err, RESTART_ADVICE);
    return false;
}

/* A claim that cannot be read still shows that the folder is a job's. The best guess at that job's
 * outputs is this one's. */
static bool read_or_guess(const folder_request *request, const char *name, arena *a, claim *out,
                          error *err) {
    if (claim_read(layout_hidden(request->folder, name).text, a, out, err)) {
        return true;
    }
    out->outputs = request->outputs;
    out->output_count = request->output_count;
    return record_is_damaged(&out->source, err);
}

static bool has_claim_or_records(const char *folder, bool *found, error *err) {
    *found = layout_has_hidden(folder, LAYOUT_CLAIM);
    return *found || has_records(folder, found, err);
}

typedef enum { OWNER_NONE, OWNER_THIS, OWNER_LEAVING } owner;

static bool check(const folder_request *request, arena *a, owner *found, error *err) {
    claim stored;
    bool is_claimed = false;
    *found = OWNER_LEAVING;
    if (layout_has_hidden(request->folder, LAYOUT_DISCARDING)) {
        return read_or_guess(request, LAYOUT_DISCARDING, a, &stored, err)
               && check_nothing_foreign(request, &stored, err);
    }
    if (!has_claim_or_records(request->folder, &is_claimed, err)) {
        return false;
    }
    if (!is_claimed) {
        *found = OWNER_NONE;
        return check_nothing_foreign(request, NULL, err);
    }
    if (!claim_read(layout_hidden(request->folder, LAYOUT_CLAIM).text, a, &stored, err)) {
        if (record_is_damaged(&stored.source, err)) {
            error_append(err,
                         "\n  Without it nothing shows whose results these are." RESTART_ADVICE);
        }
        return false;
    }
    if (digest_equal(identity_digest(&stored.identity), identity_digest(request->identity))) {
        *found = OWNER_THIS;
        return true;
    }
    return check_no_results(request, &stored, a, err)
           && check_nothing_foreign(request, &stored, err);
}

bool folder_check(const folder_request *request, error *err) {
    arena a = {0};
    owner found = OWNER_NONE;
    bool ok = check(request, &a, &found, err);
    arena_free(&a);
    return ok;
}

/* Discarding --------------------------------------------------------------------------------- */

/* A folder is never one of a job's files, and stays. */
static bool remove_unless_folder(const char *path, error *err) {
    return file_remove(path, err) || errno == EISDIR;
}

static bool remove_series(const char *series, const output_format *format, error *err) {
    file_facts facts;
    if (!file_look(series, &facts, err)) {
        return false;
    }
    if (facts.kind != FILE_FOLDER) {
        return facts.kind != FILE_LINK || file_remove(series, err);
    }
    if (!series_cut(series, format, 0, err)) {
        return false;
    }
    rmdir(series); /* it stays if it holds anything of the user's */
    return true;
}

static bool remove_outputs(const char *folder, const claim *stored, error *err) {
    for (uint32_t i = 0; i < stored->output_count; i++) {
        const output_spec *output = &stored->outputs[i];
        for (track t = 0; t < layout_track_count(output); t++) {
            path_text path = layout_visible(folder, output, t);
            bool is_series = layout_is_series(output, t);
            if (!(is_series ? remove_series(path.text, output->format, err)
                            : remove_unless_folder(path.text, err))) {
                return false;
            }
        }
    }
    return true;
}

typedef struct {
    const char *folder;
    const char *target_name;
} leftovers;

static bool remove_if_leftover(void *context, const char *name, error *err) {
    const leftovers *l = context;
    return !file_is_leftover(name, l->target_name)
           || file_remove(path_format("%s/%s", l->folder, name).text, err);
}

/* The temporary files of a runner that was killed. */
static bool remove_leftovers(const char *folder, error *err) {
    path_text hidden = layout_hidden_folder(folder);
    return file_list(folder, remove_if_leftover, &(leftovers){folder, LAYOUT_REPORT}, err)
           && file_list(hidden.text, remove_if_leftover, &(leftovers){hidden.text, NULL}, err);
}

static bool remove_hidden(void *context, const char *name, error *err) {
    const char *const *folder = context;
    return strcmp(name, LAYOUT_LOCK) == 0 || strcmp(name, LAYOUT_DISCARDING) == 0
           || remove_unless_folder(layout_hidden(*folder, name).text, err);
}

static bool begin_discarding(const char *folder, error *err) {
    path_text marker = layout_hidden(folder, LAYOUT_DISCARDING);
    if (layout_has_hidden(folder, LAYOUT_CLAIM)) {
        return file_rename(layout_hidden(folder, LAYOUT_CLAIM).text, marker.text, err);
    }
    return file_replace(marker.text, "", 0, FILE_QUICK, err);
}

static bool discard(const folder_request *request, arena *a, error *err) {
    const char *folder = request->folder;
    path_text hidden = layout_hidden_folder(folder);
    bool has_begun = layout_has_hidden(folder, LAYOUT_DISCARDING);
    claim stored;
    return read_or_guess(request, has_begun ? LAYOUT_DISCARDING : LAYOUT_CLAIM, a, &stored, err)
           && check_nothing_foreign(request, &stored, err)
           && (has_begun || begin_discarding(folder, err)) && file_sync_folder(hidden.text, err)
           && remove_outputs(folder, &stored, err)
           && remove_unless_folder(folder_report_path(folder).text, err)
           && file_sync_folder(folder, err) && file_list(hidden.text, remove_hidden, &folder, err)
           && file_sync_folder(hidden.text, err)
           && file_remove(layout_hidden(folder, LAYOUT_DISCARDING).text, err)
           && file_sync_folder(hidden.text, err);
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

bool folder_discard(const folder_request *request, error *err) {
    const char *folder = request->folder;
    bool is_claimed = layout_has_hidden(folder, LAYOUT_DISCARDING);
    if (!is_claimed && !has_claim_or_records(folder, &is_claimed, err)) {
        return false;
    }
    if (!is_claimed) {
        return file_list(layout_hidden_folder(folder).text, remove_hidden, &folder, err);
    }
    arena a = {0};
    bool ok = check_not_a_link(folder, err)
              && (!request->is_point || check_not_a_link(path_parent(folder).text, err))
              && discard(request, &a, err);
    arena_free(&a);
    return ok;
}

/* Claiming ----------------------------------------------------------------------------------- */

/* A folder that this user may not read was not made for these results. */
static bool sync_ancestors(const char *folder, error *err) {
    path_text path = path_format("%s", folder);
    for (int level = 0; level <= NEW_ANCESTORS; level++) {
        if (!file_sync_folder(path.text, err)) {
            return level > 0 && (errno == EACCES || errno == EROFS);
        }
        path_text parent = path_parent(path.text);
        if (strcmp(parent.text, path.text) == 0) {
            break;
        }
        path = parent;
    }
    return true;
}

static bool take_over(const folder_request *request, owner found, arena *a, error *err) {
    if (found == OWNER_THIS) {
        /* Whoever wrote the claim may have died before this sync. */
        return file_sync_folder(layout_hidden_folder(request->folder).text, err);
    }
    claim own = {.identity = *request->identity,
                 .outputs = request->outputs,
                 .output_count = request->output_count};
    return (found == OWNER_NONE || discard(request, a, err)) && sync_ancestors(request->folder, err)
           && claim_write(layout_hidden(request->folder, LAYOUT_CLAIM).text, &own, a, err);
}

bool folder_claim(const folder_request *request, error *err) {
    arena a = {0};
    owner found = OWNER_NONE;
    bool ok = check(request, &a, &found, err) && remove_leftovers(request->folder, err)
              && take_over(request, found, &a, err);
    arena_free(&a);
    return ok;
}
