#include "supervisor/start_step.h"

#include "store/folder.h"
#include "store/history/starting_state.h"
#include "store/states/stored_state.h"

#include <string.h>

/* Another runner may be taking these results further, and a sweep's points must start alike. */
static bool newest_step(start_steps *s, const char *folder, arena *a, uint64_t *step) {
    for (uint32_t i = 0; i < s->parent_count; i++) {
        if (strcmp(s->parents[i].folder, folder) == 0) {
            *step = s->parents[i].step;
            return true;
        }
    }
    stored_state *state = ARENA_NEW(a, stored_state);
    error ignored;
    bool is_found = stored_state_open(FOLDER_AT(folder), STATE_NEWEST, a, state, &ignored);
    if (is_found) {
        *step = state->head.mark.step;
        *ARENA_PUSH(s->arena, s->parents, s->parent_count) =
            (seen_parent){arena_string(s->arena, folder), *step};
    }
    stored_state_close(state);
    return is_found;
}

/* `*step` comes as the last that the parent may reach. If its results have yet to end, `*least` is
 * the first at which they can. */
static bool last_step(const char *folder, arena *a, uint64_t *step, uint64_t *least) {
    folder_state stored;
    error ignored;
    if (!folder_inspect_for(FOLDER_AT(folder), &(output_list){0}, a, &stored, &ignored)
        || stored.stage == STORED_NOTHING) {
        return false;
    }
    bool is_last = stored.ended || stored.step >= *step;
    *step = is_last ? stored.step : *step;
    *least = stored.step + 1;
    return is_last;
}

static bool claimed_step(const char *folder, uint64_t least, uint64_t *step) {
    starting_state claimed;
    bool is_found = starting_state_read(FOLDER_AT(folder), &claimed) && claimed.step >= least;
    *step = is_found ? claimed.step : *step;
    return is_found;
}

bool start_step_find(void *context, uint32_t entry, const job_start *start, uint64_t *step) {
    start_steps *s = context;
    arena a = {0};
    uint64_t least = 0;
    bool is_found =
        (start->results != NULL
             ? newest_step(s, start->results, &a, step)
             : last_step(path_join(&a, s->results, start->job), &a, step, &least))
        || claimed_step(path_join(&a, s->results, s->file->entries[entry].name), least, step);
    arena_free(&a);
    return is_found;
}
