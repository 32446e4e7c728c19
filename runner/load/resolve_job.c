/* Resolves an entry part by part, after the earlier ones whose outputs it reads. */
#include "load/resolver.h"

#include <stdlib.h>

/* One entry ---------------------------------------------------------------------------------- */

static bool resolve_buffers(resolver *r) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < r->job->buffer_count; i++) {
        ok = resolve_layout(r, i) && resolve_image(r, i);
    }
    /* Formulas come last, since they may read the values of any other buffer. */
    for (int formulas = 0; formulas < 2; formulas++) {
        for (uint32_t i = 0; ok && i < r->job->buffer_count; i++) {
            const node *init = node_find(node_value(r->written.at[KEY_BUFFERS], i), "init");
            ok = (init != NULL) != formulas || (resolve_contents(r, i) && resolve_meaning(r, i));
        }
    }
    return ok;
}

static bool resolve_alone(const job_file *jobs, uint32_t entry, const data_prober *prober, arena *a,
                          const job **out, error *err) {
    const node *map = written_map_of(jobs, entry);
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
              && resolve_start(&r) && resolve_outputs(&r) && resolve_time(&r)
              && resolve_settings(&r);
    arena_free(&code);
    arena_free(&r.passing);
    *out = ok ? r.job : NULL;
    return ok || fail_within(err, "job \"%s\"", r.job->name);
}

/* Earlier entries ---------------------------------------------------------------------------- */

static element_type element_of(const job *j, const job_output *output) {
    const view *frame = &output->how.kept;
    uint32_t rank = frame->shape.rank;
    if (output->buffer != NO_INDEX && output->how.op == REDUCE_NONE
        && rank > (output->points != NULL)) {
        element_type whole =
            output->field != NULL ? output->field->type : j->buffers[output->buffer].type;
        if (frame->stride[rank - 1] == 1 && frame->shape.extent[rank - 1] >= whole.lanes) {
            whole.scalar = output->spec.scalar; /* which `over` may widen */
            return whole;
        }
    }
    return (element_type){output->spec.scalar, .lanes = 1};
}

static void remember_outputs(job_file *jobs, uint32_t entry, const job *j) {
    known_output *items = ARENA_ARRAY(&jobs->arena, known_output, j->output_count);
    bool is_unsure =
        job_may_stop_early(j) || (j->start.is_given && !(j->start.is_fixed && j->start.is_known));
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        bool is_scheduled = output->spec.every > 0 || output->at_count > 0;
        bool is_open = output->when != NULL || (is_unsure && is_scheduled);
        items[i] =
            (known_output){output->spec, element_of(j, output),
                           .frames = is_open ? UINT64_MAX : output_frame_bound(output, j->steps)};
        uint64_t gap = is_scheduled ? output->spec.every : 1;
        items[i].most_frames = (gap > 0 ? job_own_steps(j) / gap : 0) + output->at_count + 2;
        if (output->spec.fields != NULL) { /* the job's own do not last */
            struct_type_read(output->spec.fields->name, &jobs->arena, &items[i].element);
            items[i].spec.fields = items[i].element.fields;
        }
    }
    jobs->outputs[entry].items = items;
    jobs->outputs[entry].last_step = j->steps;
    jobs->outputs[entry].ends_there = !is_unsure;
}

/* The entry itself, and all that it needs, however indirectly, and whose outputs are not known; in
 * the file's order, so the entry is the last. */
static const uint64_t *unknown_needs(job_file *jobs, uint32_t entry, arena *a) {
    uint64_t *list = NULL;
    uint32_t count = 0;
    *ARENA_PUSH(a, list, count) = entry;
    jobs->search_count++;
    for (uint32_t i = 0; i < count; i++) {
        index_list needs = jobs->entries[list[i]].needs;
        for (uint32_t k = 0; k < needs.count; k++) {
            known_outputs *known = &jobs->outputs[needs.items[k]];
            if (known->items == NULL && known->listed_in != jobs->search_count) {
                known->listed_in = jobs->search_count;
                *ARENA_PUSH(a, list, count) = needs.items[k];
            }
        }
    }
    qsort(list, count, sizeof *list, compare_u64s);
    return list;
}

static bool learn_outputs(job_file *jobs, uint32_t entry, const data_prober *prober, error *err) {
    arena a = {0};
    const job *j = NULL;
    bool ok = resolve_alone(jobs, entry, prober, &a, &j, err);
    if (ok) {
        remember_outputs(jobs, entry, j);
    }
    arena_free(&a);
    return ok;
}

bool job_resolve(job_file *jobs, uint32_t entry, const data_prober *prober, arena *a,
                 const job **out, error *err) {
    arena passing = {0};
    bool ok = true;
    for (const uint64_t *need = unknown_needs(jobs, entry, &passing); ok && *need != entry;
         need++) {
        ok = learn_outputs(jobs, (uint32_t)*need, prober, err);
    }
    arena_free(&passing);
    return ok && resolve_alone(jobs, entry, prober, a, out, err);
}
