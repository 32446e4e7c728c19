/* How a job runs: its device, budget, steps, checkpoints, timeout and fusion. */
#include "load/resolver.h"

#include "base/checked.h"
#include "base/units.h"
#include "load/settings.h"

#include <string.h>
#include <strings.h>

#define DEFAULT_STALL_TIMEOUT_NS (3600 * SECOND_NS)

static bool read_device_and_budget(resolver *r) {
    const node *device = r->written.at[KEY_JOB_DEVICE];
    bool has_own = device != NULL && !r->jobs->overrides_device;
    r->job->device = has_own ? device->text : r->jobs->device;
    budget *own = &r->job->budget;
    if (!read_budget(r->written.at[KEY_JOB_BUDGET], r->arena, own, r->err)) {
        return false;
    }
    for (int part = 0; part < BUDGET_PART_COUNT; part++) {
        budget_cap above = r->jobs->budget.parts[part];
        if (above.origin != NULL
            && (own->parts[part].origin == NULL || above.bytes < own->parts[part].bytes)) {
            own->parts[part] = above;
        } else if (above.origin != NULL) { /* so that nobody raises the wrong one */
            own->parts[part].origin =
                arena_printf(r->arena, "%s, the job's own", own->parts[part].origin);
        }
    }
    return true;
}

/* The longest file that the loop reads with `count` decides, if there is one. A job that starts
 * part of the way through it, or does not know its length, stops by itself. */
static bool end_with_the_file(resolver *r) {
    job *j = r->job;
    uint64_t most = 0;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (stage->kind != STAGE_READ || !stage->read.has_count || stage->section != SECTION_LOOP) {
            continue;
        }
        if (stage->when != NULL || stage->parent != NULL) {
            return fail_at(r->err, stage->place,
                           "under `when` or `repeat`, a `read` does not tell how many steps its "
                           "file lasts; give `steps`, and end sooner with stop: %s == 0",
                           j->vars[stage->read.count].name);
        }
        uint64_t pieces = 0;
        bool is_exact = false;
        if (!count_pieces(r, &stage->read.input, &j->buffers[stage->read.to], &pieces, &is_exact)) {
            return false;
        }
        uint64_t steps = min_u64(capped_mul(max_u64(pieces, 1), stage->every), INT64_MAX);
        if (steps > most) {
            j->steps = most = steps;
            j->ends_with = is_exact && !j->start.is_given ? NULL : stage;
        }
    }
    return true;
}

/* Without the key, a param called `steps` is the count. A sweep of `steps` changes that param, and
 * --set then only chooses among its points. */
static bool read_steps(resolver *r) {
    bool is_swept = sweep_find_param(r->jobs->entries[r->entry].sweep, "steps") != NO_INDEX;
    const setting *set = is_swept ? NULL : setting_find(r->jobs, r->entry, "steps");
    const node param = {.place = r->job->place, .text = "steps", .count = 5, .kind = NODE_TEXT};
    const node *written = r->written.at[KEY_STEPS];
    if (written == NULL && (is_swept || node_find(r->written.at[KEY_PARAMS], "steps") != NULL)) {
        written = &param;
    }
    r->job->steps = 1;
    r->reader = READER_STEPS;
    /* What is written is read in any case, so that --set leaves the same params to `steps`. */
    bool ok = read_count(r, written, 0, &r->job->steps);
    r->reader = READER_NONE;
    if (!ok || (set != NULL && !read_count(r, &set->value, 0, &r->job->steps))) {
        return fail_within(r->err, "steps");
    }
    if (written == NULL && set == NULL && !end_with_the_file(r)) {
        return false;
    }
    r->job->steps += r->job->start.step;
    return r->job->steps <= INT64_MAX
           || fail_at(r->err, r->job->start.place,
                      "with these steps, the last would not fit a long");
}

static bool read_duration(resolver *r, const node *n, uint64_t *duration_ns) {
    if (n == NULL) {
        return true;
    }
    if (!parse_duration(n->text, duration_ns, r->err)) {
        return fail_near(r->err, n->place);
    }
    return *duration_ns > 0 || fail_at(r->err, n->place, "this duration must be more than 0");
}

/* Whether the word is `auto` or a flag; `is_on` is false for `off` and its like. */
static bool is_switch(const node *n, bool *is_on) {
    *is_on = true;
    return n == NULL || strcasecmp(n->text, "auto") == 0 || word_as_flag(n->text, is_on);
}

/* The length of "5000 steps" without its unit; 0 if it has none. A param's name, such as `nsteps`,
 * stays whole: cut, it would be another name. */
static uint32_t length_of_count(const resolver *r, const node *n) {
    const uint32_t unit = strlen("step");
    uint32_t length = n->count - (n->count > 0 && n->text[n->count - 1] == 's');
    if (length <= unit || strncasecmp(n->text + length - unit, "step", unit) != 0) {
        return 0;
    }
    return job_name_meaning(r->job, NULL, n->text).kind == NAME_PARAM ? n->count : length - unit;
}

static bool read_interval(resolver *r, const node *n) {
    job *j = r->job;
    bool is_on = true;
    bool is_bare_number = n != NULL && n->count == strspn(n->text, "0123456789_");
    if (!is_bare_number && is_switch(n, &is_on)) {
        j->checkpoint = is_on ? CHECKPOINT_AUTO : CHECKPOINT_OFF;
        return true;
    }
    node count = *n;
    count.count = length_of_count(r, n);
    if (count.count > 0) {
        j->checkpoint = CHECKPOINT_BY_STEPS;
        return read_count(r, &count, 1, &j->checkpoint_interval);
    }
    j->checkpoint = CHECKPOINT_BY_TIME;
    return (!is_bare_number && read_duration(r, n, &j->checkpoint_interval))
           || node_expect(
               n, 0, "auto, off, a duration such as 10min, or a count such as 5000 steps", r->err);
}

static bool read_keep(resolver *r, const node *n) {
    job *j = r->job;
    j->checkpoints_kept = 2;
    if (n == NULL) {
        return true;
    }
    if (j->checkpoint == CHECKPOINT_OFF) {
        return fail_at(r->err, n->place, "they are off, so there are none to keep");
    }
    if (strcasecmp(n->text, "all") == 0) {
        j->checkpoints_kept = CHECKPOINTS_ALL;
        return true;
    }
    return (read_count(r, n, 2, &j->checkpoints_kept)
            && (j->checkpoints_kept <= LIMIT_KEPT_CHECKPOINTS
                || fail_at(r->err, n->place, "the count is above the limit of %s; write all",
                           format_count(LIMIT_KEPT_CHECKPOINTS).text)))
           || fail_within(r->err, "keep");
}

static bool read_checkpoint(resolver *r, const node *n) {
    fields f = {.at[KEY_CHECKPOINT_EVERY] = n};
    return (n == NULL || n->kind != NODE_MAP || fields_read(n, GROUP_CHECKPOINT, &f, r->err))
           && read_interval(r, f.at[KEY_CHECKPOINT_EVERY]) && read_keep(r, f.at[KEY_KEEP]);
}

bool resolve_settings(resolver *r) {
    const node *fuse = r->written.at[KEY_FUSE];
    r->job->stall_timeout_ns = DEFAULT_STALL_TIMEOUT_NS;
    return read_device_and_budget(r) && read_steps(r)
           && (read_checkpoint(r, r->written.at[KEY_CHECKPOINT])
               || fail_within(r->err, "checkpoint"))
           && read_duration(r, r->written.at[KEY_STALL_TIMEOUT], &r->job->stall_timeout_ns)
           && (is_switch(fuse, &r->job->fuse) || node_expect(fuse, 0, "auto or off", r->err));
}
