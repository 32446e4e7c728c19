#include "admit/parent.h"

#include "base/checked.h"
#include "engine/first_state.h"
#include "job/job_identity.h"
#include "store/folder.h"
#include "supervisor/input_checks.h"

#include <string.h>

static const char *folder_of_parent(const branch *b) {
    const job_start *start = &b->job->start;
    return start->results != NULL ? start->results
                                  : path_join(b->arena, b->workload->results, start->job);
}

static folder_state own_results(const branch *b) {
    folder_state stored;
    error ignored;
    bool are_kept =
        !workload_starts_afresh(b->workload, b->entry)
        && folder_inspect_for(FOLDER_AT(b->folder), &(output_list){0}, b->arena, &stored, &ignored);
    return are_kept ? stored : (folder_state){.stage = STORED_NOTHING};
}

static bool check_sum(const void *state, error *err) {
    return stored_state_check((stored_state *)state, err);
}

static bool is_there(const branch *b, const first_state *from, bool reads_all, error *err) {
    arena a = {0};
    stored_state *state = ARENA_NEW(&a, stored_state);
    bool ok = first_state_open(b->job, from, &a, state, err)
              && (!reads_all
                  || inputs_prove(b->workload->supervisor, file_path(&state->file).text,
                                  &(input_warrant){check_sum, state, state->origin},
                                  &(data_proof){0}, err)
                  || fail_within(err, "start"));
    stored_state_close(state);
    arena_free(&a);
    return ok;
}

/* Checking ----------------------------------------------------------------------------------- */

static bool mentions_nothing(const void *context, const char *name) {
    (void)context;
    (void)name;
    return false;
}

/* Better found now than after the parent's days of work. */
static bool check_will_be_kept(const job_start *start, const job *parent, error *err) {
    if (parent->checkpoint == CHECKPOINT_OFF) {
        return fail_at(err, start->place,
                       "start: job \"%s\" has \"checkpoint: off\", so it leaves no state; turn its "
                       "checkpoints on",
                       start->job);
    }
    if (!start->is_fixed || start->step == parent->steps) {
        return true;
    }
    uint64_t every = parent->checkpoint == CHECKPOINT_BY_STEPS ? parent->checkpoint_interval : 0;
    return (every > 0 && start->step > parent->start.step && start->step % every == 0
            && (job_may_stop_early(parent)
                || divide_up(capped_sub(parent->steps, start->step), every)
                       < parent->checkpoints_kept))
           || fail_at(
               err, start->place,
               "start: a run of job \"%s\" leaves no checkpoint at step %" PRIu64
               "; name a step that it keeps, as with checkpoint: {every: N steps, keep: all}",
               start->job, start->step);
}

static bool check_against_job(const branch *b, bool is_to_come, error *err) {
    const job_start *start = &b->job->start;
    workload *w = b->workload;
    arena a = {0};
    const job *parent = NULL;
    claim described = {0};
    state_contents contents;
    bool ok = job_resolve(w->file, start->entry, &w->prober, &a, &parent, err);
    if (ok) {
        job_identity_add(parent, &(source_names){mentions_nothing, NULL}, &a, &described.identity);
        ok =
            state_contents_of(&described, &a, &contents, err)
            && first_state_check(b->job, &contents, arena_printf(&a, "job \"%s\"", start->job), err)
            && (!is_to_come || check_will_be_kept(start, parent, err));
    }
    arena_free(&a);
    return ok;
}

bool parent_check(const branch *b, first_state *for_trials, error *err) {
    const job_start *start = &b->job->start;
    first_state parents = {folder_of_parent(b), start->is_known ? start->step : STATE_NEWEST, {""}};
    folder_state own = own_results(b);
    bool has_parents = is_there(b, &parents, false, err);
    *for_trials = (first_state){0};
    if (has_parents && start->is_known) {
        *for_trials = parents;
    } else if (own.stage == STORED_STOPPED || own.extendable) {
        *for_trials = (first_state){b->folder, own.step, {""}};
    }
    if (start->results != NULL) {
        return has_parents || own.stage != STORED_NOTHING;
    }
    bool lasts = has_parents && !workload_starts_afresh(b->workload, start->entry);
    return check_against_job(b, !lasts && own.stage == STORED_NOTHING, err);
}

/* Identity ----------------------------------------------------------------------------------- */

static bool find_origin(const branch *b, digest_text *origin) {
    const job_start *start = &b->job->start;
    if (start->results != NULL) {
        return starting_state_origin(FOLDER_AT(start->results), origin);
    }
    const entry_record *parent = &b->workload->records[start->entry];
    *origin = digest_hex(parent->origin);
    return parent->has_product;
}

bool parent_identify(const branch *b, starting_state *out) {
    bool has_origin =
        find_origin(b, &out->origin) || starting_state_read(FOLDER_AT(b->folder), out);
    out->step = b->job->start.step;
    return has_origin && b->job->start.is_known;
}

typedef struct {
    stored_state state;
    starting_bytes began;
    const char *parent;
} comparison;

/* Of a damaged state nothing can be said, and the job does not need it. */
static bool check_values(const void *context, error *err) {
    comparison *c = (comparison *)context;
    c->state.sums_values = true;
    return !stored_state_check(&c->state, err) || stored_state_values(&c->state) == c->began.values
           || fail(
               err, ERROR_INPUT,
               "start: at step %" PRIu64 ", %s holds other bytes than this job's results began "
               "with, as after a run on another device or a kernel with a race\n  Add --restart "
               "to delete these results and start again. To go on with them, put the first "
               "state back, or move that folder away and choose this job with --only.",
               c->state.head.mark.step, c->parent);
}

/* The stored checksum also changes with the parent's outputs. Only then is the state read. */
bool parent_check_bytes(const branch *b, const starting_state *identified, error *err) {
    arena a = {0};
    comparison *c = ARENA_NEW(&a, comparison);
    c->parent = folder_of_parent(b);
    first_state from = {c->parent, identified->step, identified->origin};
    bool ok = !starting_bytes_read(FOLDER_AT(b->folder), &c->began)
              || !first_state_open(b->job, &from, &a, &c->state, err)
              || c->state.checksum == c->began.checksum
              || inputs_prove(b->workload->supervisor, file_path(&c->state.file).text,
                              &(input_warrant){check_values, c,
                                               digest_add_u64(c->state.origin, c->began.values)},
                              &(data_proof){0}, err);
    stored_state_close(&c->state);
    arena_free(&a);
    return ok;
}

void parent_advise(const branch *b, const starting_state *identified, error *err) {
    starting_state claimed;
    if (starting_state_read(FOLDER_AT(b->folder), &claimed) && claimed.step != identified->step
        && strcmp(claimed.origin.text, identified->origin.text) == 0) {
        error_append(err, "\n  To keep them, give its \"start\" the key \"step: %" PRIu64 "\".",
                     claimed.step);
    }
}

/* A worker checks the state as it reads it, but by then --restart has discarded the old results. */
bool parent_prove(const branch *b, const starting_state *identified, first_state *out, error *err) {
    if (identified == NULL) {
        return fail(err, ERROR_SYSTEM, "start: %s holds no finished results", folder_of_parent(b));
    }
    *out = (first_state){folder_of_parent(b), identified->step, identified->origin};
    return own_results(b).stage != STORED_NOTHING
           || is_there(b, out,
                       workload_starts_afresh(b->workload, b->entry) && file_exists(b->folder),
                       err);
}
