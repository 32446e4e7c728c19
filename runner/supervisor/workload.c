#include "supervisor/workload.h"

#include "base/checked.h"
#include "base/file.h"
#include "supervisor/input_checks.h"

#include <malloc.h>

/* An entry's rows in its sweep's summary and in the metrics. */
#define ROW_BYTES 400

/* No job runs in a budget that leaves less, and a plan says better why not. */
#define LEAST_ROOM_BYTES (16 * MIB)

static uint64_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void mark_entries(workload *w) {
    w->records = ARENA_ARRAY(&w->arena, entry_record, w->file->entry_count);
    for (uint32_t i = w->file->entry_count; i-- > 0;) {
        const job_entry *entry = &w->file->entries[i];
        w->records[i].state = entry->selected ? ENTRY_WAITING : ENTRY_ASIDE;
        if (entry->selected || w->records[i].is_needed) {
            for (uint32_t k = 0; k < entry->needs.count; k++) {
                w->records[entry->needs.items[k]].is_needed = true;
            }
        }
    }
}

static uint64_t cap_of(const budget *b, budget_part part) {
    return b->parts[part].origin != NULL ? b->parts[part].bytes : UINT64_MAX;
}

/* A worker inherits all that the supervisor has read, so that counts twice. */
uint64_t workload_room_bytes(const supervisor *s, const budget *own, uint64_t held_bytes) {
    const budget *cap = &s->config.budget;
    uint64_t bytes = min_u64(min_u64(cap_of(own, BUDGET_TOTAL), cap_of(own, BUDGET_HOST)),
                             min_u64(cap_of(cap, BUDGET_TOTAL), cap_of(cap, BUDGET_HOST)));
    return !s->has_children
               ? 0
               : max_u64(LEAST_ROOM_BYTES, capped_sub(bytes / 2, s->kept_bytes + held_bytes));
}

/* A large file is searched for its budget before it is held whole. */
static bool load_within_budget(const supervisor *s, const char *path, job_file **out, error *err) {
    job_overrides overrides = s->options->overrides;
    overrides.most_bytes = s->has_children ? LEAST_ROOM_BYTES : 0;
    if (job_file_load(path, &overrides, out, err) || err->kind != ERROR_REFUSED) {
        return *out != NULL;
    }
    arena scratch = {.most_bytes = LIMIT_JOB_FILE_BYTES + LEAST_ROOM_BYTES};
    budget own = job_file_peek_budget(path, &overrides, &scratch);
    overrides.most_bytes = workload_room_bytes(s, &own, 0);
    arena_free(&scratch);
    return job_file_load(path, &overrides, out, err);
}

static bool probe_named(void *context, const job_input *input, probed_data *out, error *err) {
    workload *w = context;
    stamp_set_add(w->named, input->path);
    return inputs_probe(w->supervisor, input, out, err);
}

bool workload_open(supervisor *s, const listed_file *listed, workload **out, error *err) {
    if (listed->rival != NULL) {
        return fail_at(err, (source_place){.file = listed->path},
                       "its results would share the folder \"%s\" with those of %s; rename one of "
                       "the two",
                       listed->label, listed->rival);
    }
    uint64_t heap_before_bytes = heap_bytes();
    job_file *loaded = NULL;
    if (!load_within_budget(s, listed->path, &loaded, err)) {
        return false;
    }
    arena a = {0};
    workload *w = ARENA_NEW(&a, workload);
    *w = (workload){.supervisor = s,
                    .arena = a,
                    .file = loaded,
                    .prober = {.probe = probe_named, .context = w}};
    w->results = s->options->out != NULL ? s->options->out : loaded->results;
    if (listed->label != NULL) {
        w->label = arena_string(&w->arena, listed->label);
        w->results = path_join(&w->arena, w->results, w->label);
    }
    w->start_steps = (start_steps){.file = loaded, .results = w->results, .arena = &w->arena};
    w->prober.find_step = start_step_find;
    w->prober.results = &w->start_steps;
    w->peer_keys.arena = &w->arena;
    if (s->watch_named != NULL) {
        w->named = ARENA_NEW(&w->arena, stamp_set);
        w->named->paths.arena = &w->arena;
    }
    mark_entries(w);
    w->kept_bytes =
        capped_sub(heap_bytes(), heap_before_bytes) + (uint64_t)loaded->entry_count * ROW_BYTES;
    s->kept_bytes += w->kept_bytes;
    *out = w;
    return true;
}

void workload_close(workload *w) {
    if (w != NULL) {
        if (w->named != NULL) {
            w->supervisor->watch_named(w->supervisor->watch_context, w->file->path,
                                       &w->named->list);
        }
        w->supervisor->kept_bytes -= w->kept_bytes;
        shared_source_release(w->last_source);
        job_file_close(w->file);
        arena a = w->arena;
        arena_free(&a);
    }
}

const char *workload_shown_name(const workload *w, uint32_t entry, arena *a) {
    const char *name = w->file->entries[entry].name;
    return w->label != NULL ? arena_printf(a, "%s/%s", w->label, name) : name;
}

bool workload_starts_afresh(const workload *w, uint32_t entry) {
    return w->supervisor->options->restart && !w->records[entry].restarted
           && w->file->entries[entry].selected;
}

bool workload_same_sweep(const workload *w, uint32_t a, uint32_t b) {
    const job_file *f = w->file;
    return a < f->entry_count && b < f->entry_count && f->entries[a].sweep != NULL
           && f->entries[a].sweep == f->entries[b].sweep;
}

static digest one_source_wanted(const job *j) {
    digest wanted = digest_add_string((digest){0}, j->options);
    wanted = digest_add_u64(wanted, j->source_count);
    for (uint32_t i = 0; i < j->source_count; i++) {
        const job_source *source = &j->sources[i];
        wanted = digest_add_string(wanted, source->path != NULL ? source->path : source->code);
        wanted = digest_add_u64(wanted, source->path != NULL ? 0 : source->place.line + 1U);
    }
    wanted = digest_add_u64(wanted, j->include_folder_count);
    for (uint32_t i = 0; i < j->include_folder_count; i++) {
        wanted = digest_add_string(wanted, j->include_folders[i]);
    }
    for (uint32_t i = 0; i < j->define_count; i++) {
        wanted = digest_add_string(wanted, j->defines[i].name);
        wanted = digest_add_string(wanted, j->defines[i].text);
    }
    return wanted;
}

static digest source_wanted(const job *j) {
    digest wanted = one_source_wanted(j);
    for (uint32_t i = 0; i < j->program_count; i++) {
        job alone = job_with_program(j, i + 1);
        wanted = digest_add_string(digest_add_digest(wanted, one_source_wanted(&alone)),
                                   j->programs[i].name);
    }
    return wanted;
}

/* A source may point into its job and outlives it, so it is loaded from a job of its own. */
static bool load_source(workload *w, uint32_t entry, digest wanted, uint64_t room_bytes,
                        error *err) {
    shared_source_release(w->last_source);
    w->last_source = NULL;
    arena a = {.most_bytes = room_bytes};
    shared_source *fresh = ARENA_NEW(&a, shared_source);
    *fresh = (shared_source){.arena = a, .users = 1, .wanted = wanted};
    const job *own = NULL;
    if (!job_resolve(w->file, entry, &w->prober, &fresh->arena, &own, err)
        || !program_source_seek(own, w->named, &fresh->arena, &fresh->source, err)) {
        shared_source_release(fresh);
        return false;
    }
    w->last_source = fresh;
    return true;
}

bool workload_source(workload *w, uint32_t entry, const job *j, uint64_t job_bytes,
                     shared_source **out, error *err) {
    digest wanted = source_wanted(j);
    bool is_loaded = w->last_source != NULL && digest_equal(w->last_source->wanted, wanted);
    if (!is_loaded
        && !load_source(w, entry, wanted, workload_room_bytes(w->supervisor, &j->budget, job_bytes),
                        err)) {
        return false;
    }
    w->last_source->users++;
    *out = w->last_source;
    return true;
}

void shared_source_release(shared_source *shared) {
    if (shared != NULL && --shared->users == 0) {
        arena a = shared->arena;
        arena_free(&a);
    }
}
