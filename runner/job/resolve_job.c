/* Resolves an entry part by part, after the earlier ones whose outputs it reads. */
#include "job/resolver.h"

#include "base/units.h"
#include "job/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_STALL_TIMEOUT_NS (3600 * SECOND_NS)

/* Settings ----------------------------------------------------------------------------------- */

static bool read_device_and_budget(resolver *r) {
    const node *device = r->written.at[KEY_JOB_DEVICE];
    bool has_own = device != NULL && r->jobs->inside->device_override == NULL;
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

/* Without the key, a param called `steps` is the count. A sweep of `steps` changes that param, and
 * --set then only chooses among its points. */
static bool read_steps(resolver *r) {
    bool is_swept = sweep_find_param(r->jobs->entries[r->entry].sweep, "steps") != NO_INDEX;
    const setting *set = is_swept ? NULL : setting_find(r->jobs, "steps");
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
    return (ok && (set == NULL || read_count(r, &set->value, 0, &r->job->steps)))
           || fail_within(r->err, "steps");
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

/* The length of "5000 steps" without its unit; 0 if it has none. */
static uint32_t length_before_steps(const node *n) {
    uint32_t length = n->count - (n->count > 0 && n->text[n->count - 1] == 's');
    return length > strlen("step") && strncasecmp(n->text + length - 4, "step", 4) == 0 ? length - 4
                                                                                        : 0;
}

static bool read_checkpoint(resolver *r, const node *n) {
    job *j = r->job;
    bool is_on = true;
    bool is_bare_number = n != NULL && n->count == strspn(n->text, "0123456789_");
    if (!is_bare_number && is_switch(n, &is_on)) {
        j->checkpoint = is_on ? CHECKPOINT_AUTO : CHECKPOINT_OFF;
        return true;
    }
    node count = *n;
    count.count = length_before_steps(n);
    if (count.count > 0) {
        j->checkpoint = CHECKPOINT_BY_STEPS;
        return read_count(r, &count, 1, &j->checkpoint_interval);
    }
    j->checkpoint = CHECKPOINT_BY_TIME;
    return (!is_bare_number && read_duration(r, n, &j->checkpoint_interval))
           || node_expect(
               n, 0, "auto, off, a duration such as 10min, or a count such as 5000 steps", r->err);
}

static bool read_settings(resolver *r) {
    const node *fuse = r->written.at[KEY_FUSE];
    r->job->stall_timeout_ns = DEFAULT_STALL_TIMEOUT_NS;
    return read_device_and_budget(r) && read_steps(r)
           && (read_checkpoint(r, r->written.at[KEY_CHECKPOINT])
               || fail_within(r->err, "checkpoint"))
           && read_duration(r, r->written.at[KEY_STALL_TIMEOUT], &r->job->stall_timeout_ns)
           && (is_switch(fuse, &r->job->fuse) || node_expect(fuse, 0, "auto or off", r->err));
}

/* One entry ---------------------------------------------------------------------------------- */

static bool resolve_buffers(resolver *r) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < r->job->buffer_count; i++) {
        ok = resolve_layout(r, i);
    }
    for (uint32_t i = 0; ok && i < r->job->buffer_count; i++) {
        ok = resolve_contents(r, i);
    }
    return ok;
}

static bool resolve_alone(const job_file *jobs, uint32_t entry, const data_prober *prober, arena *a,
                          const job **out, error *err) {
    const node *map = written_job_of(jobs, entry)->map;
    arena code = {0};
    resolver r = {.jobs = jobs, .entry = entry, .prober = prober, .arena = a, .err = err};
    r.emitter.arena = &code;
    r.names = ARENA_NEW(a, job_names);
    r.names->table.arena = a;
    r.job = ARENA_NEW(a, job);
    *r.job = (job){.name = jobs->entries[entry].name,
                   .place = map->place,
                   .folder = jobs->folder,
                   .names = r.names};
    bool ok = fields_read(map, GROUP_JOB, &r.written, err) && resolve_values(&r)
              && resolve_buffers(&r) && resolve_source(&r) && resolve_stages(&r)
              && resolve_outputs(&r) && read_settings(&r);
    arena_free(&code);
    arena_free(&r.passing);
    *out = ok ? r.job : NULL;
    return ok || fail_within(err, "job \"%s\"", r.job->name);
}

/* Earlier entries ---------------------------------------------------------------------------- */

static element_type element_of(const job *j, const job_output *output) {
    const view *frame = &output->how.kept;
    uint32_t rank = frame->shape.rank;
    if (output->buffer != NO_INDEX && output->how.op == REDUCE_NONE && rank > 0) {
        element_type whole = j->buffers[output->buffer].type;
        if (frame->stride[rank - 1] == 1 && frame->shape.extent[rank - 1] >= whole.lanes) {
            return whole;
        }
    }
    return (element_type){output->spec.scalar, 1};
}

static void remember_outputs(job_file_inside *inside, uint32_t entry, const job *j) {
    known_output *items = ARENA_ARRAY(&inside->arena, known_output, j->output_count);
    bool stops = job_may_stop_early(j);
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        bool is_scheduled = output->spec.every > 0 || output->at_count > 0;
        bool is_open = output->when != NULL || (stops && is_scheduled);
        items[i] = (known_output){output->spec, element_of(j, output),
                                  is_open ? UINT64_MAX : output_frame_bound(output, j->steps)};
    }
    inside->outputs[entry].items = items;
}

static int compare_entries(const void *a, const void *b) {
    return (int)((int64_t) * (const uint32_t *)a - *(const uint32_t *)b);
}

/* The entry itself, and all that it needs, however indirectly, and whose outputs are not known; in
 * the file's order, so the entry is the last. */
static index_list unknown_needs(job_file *jobs, uint32_t entry, arena *a) {
    job_file_inside *inside = jobs->inside;
    uint32_t *list = NULL;
    uint32_t count = 0;
    *ARENA_PUSH(a, list, count) = entry;
    inside->search_count++;
    for (uint32_t i = 0; i < count; i++) {
        index_list needs = jobs->entries[list[i]].needs;
        for (uint32_t k = 0; k < needs.count; k++) {
            known_outputs *known = &inside->outputs[needs.items[k]];
            if (known->items == NULL && known->listed_in != inside->search_count) {
                known->listed_in = inside->search_count;
                *ARENA_PUSH(a, list, count) = needs.items[k];
            }
        }
    }
    qsort(list, count, sizeof *list, compare_entries);
    return (index_list){list, count};
}

static bool learn_outputs(job_file *jobs, uint32_t entry, const data_prober *prober, error *err) {
    arena a = {0};
    const job *j = NULL;
    bool ok = resolve_alone(jobs, entry, prober, &a, &j, err);
    if (ok) {
        remember_outputs(jobs->inside, entry, j);
    }
    arena_free(&a);
    return ok;
}

bool job_resolve(job_file *jobs, uint32_t entry, const data_prober *prober, arena *a,
                 const job **out, error *err) {
    arena passing = {0};
    index_list order = unknown_needs(jobs, entry, &passing);
    bool ok = true;
    for (uint32_t i = 0; ok && i + 1 < order.count; i++) {
        ok = learn_outputs(jobs, order.items[i], prober, err);
    }
    arena_free(&passing);
    return ok && resolve_alone(jobs, entry, prober, a, out, err);
}
