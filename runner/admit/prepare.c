#include "admit/prepare.h"

#include "base/checked.h"
#include "base/units.h"
#include "job/job_identity.h"
#include "supervisor/input_checks.h"

#include <string.h>
#include <time.h>

prepared *prepare_open(workload *w, uint32_t entry) {
    arena a = {0};
    prepared *p = ARENA_NEW(&a, prepared);
    p->arena = a;
    p->supervisor = w->supervisor;
    p->workload = w;
    p->entry = entry;
    p->record = &w->records[entry];
    p->name = workload_shown_name(w, entry, &p->arena);
    p->subject = arena_printf(&p->arena, "job \"%s\"", p->name);
    p->folder = path_join(&p->arena, w->results, w->file->entries[entry].name);
    p->holds_for = job_entry_digest(w->file, entry);
    return p;
}

void prepare_close(prepared *p) {
    shared_source_release(p->source);
    arena a = p->arena;
    arena_free(&a);
}

exit_status prepare_each(workload *w, bool producers, prepared_taker *take, void *context) {
    supervisor *s = w->supervisor;
    exit_status status = EXIT_DONE;
    uint32_t last_bad = NO_INDEX;
    for (uint32_t i = 0; i < w->file->entry_count && !s->loop.stopping; i++) {
        bool is_wanted = w->file->entries[i].selected || (producers && w->records[i].is_needed);
        if (!is_wanted || workload_same_sweep(w, last_bad, i)) {
            continue;
        }
        prepared *p = prepare_open(w, i);
        error err;
        if (!take(context, p, &err)) {
            status = exit_status_combine(status, supervisor_report(s, &err));
            last_bad = err.kind == ERROR_INPUT ? i : last_bad;
        }
        prepare_close(p);
        if (s->has_children) {
            events_keep_up(&s->loop);
        }
        if (s->has_children && s->reserved_bytes == 0) { /* what was just built may soon run */
            supervisor_leave_cache(s, &(cache_need){time(NULL), time(NULL)}, 1);
        }
    }
    return s->loop.stopping ? EXIT_STOPPED : status;
}

bool prepare_resolve(prepared *p, error *err) {
    workload *w = p->workload;
    p->arena.most_bytes = workload_room_bytes(w->supervisor, &w->file->budget, 0);
    return job_resolve(w->file, p->entry, &w->prober, &p->arena, &p->job, err);
}

bool prepare_source(prepared *p, error *err) {
    if (!workload_source(p->workload, p->entry, p->job, p->arena.held_bytes, &p->source, err)) {
        return err->kind == ERROR_REFUSED ? fail_within(err, "%s refused", p->subject) : false;
    }
    const program_source *source = &p->source->source;
    p->holds_for = digest_add(p->holds_for, &source->meaning, sizeof source->meaning);
    p->own_bytes = p->arena.held_bytes + p->source->arena.held_bytes;
    p->heap_bytes = round_down(p->supervisor->kept_bytes + p->own_bytes, MIB);
    p->what.job = p->job;
    p->what.source = source;
    p->what.device = &p->device;
    return true;
}

/* Inputs ------------------------------------------------------------------------------------- */

/* A file that a buffer starts from, or that a stage reads. */
typedef struct {
    const job_input *input;
    const job_buffer *buffer;
    const job_stage *stage; /* NULL for a buffer's first contents */
    uint32_t index;         /* the buffer's, or the stage's id */
} input_use;

static bool for_each_input(prepared *p, bool (*take)(prepared *, const input_use *, error *),
                           error *err) {
    const job *j = p->job;
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        const job_buffer *buffer = &j->buffers[i];
        if (buffer->start == START_FILE
            && !take(p, &(input_use){&buffer->input, buffer, NULL, i}, err)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < j->stage_count; i++) {
        const job_stage *stage = j->stages[i];
        if (stage->kind == STAGE_READ
            && !take(p, &(input_use){&stage->read.input, &j->buffers[stage->read.to], stage, i},
                     err)) {
            return false;
        }
    }
    return true;
}

static const char *input_path(prepared *p, const job_input *input) {
    if (input->path != NULL) {
        return input->path;
    }
    const char *folder = path_join(&p->arena, p->workload->results, input->job);
    return arena_string(&p->arena, folder_output_files(folder, input->spec).text);
}

static bool blame_input(const prepared *p, const input_use *use, error *err) {
    error_add_context(err, "%s: buffer \"%s\"", p->subject, use->buffer->name);
    return fail_near(err, use->input->place);
}

/* A file that must run out is better found now than after days. 0 where only the run can tell. */
static uint64_t certain_reads(const job *j, const job_stage *stage) {
    if (stage == NULL || stage->read.wrap || stage->section != SECTION_LOOP || stage->when != NULL
        || stage->parent != NULL) {
        return 0;
    }
    return job_may_stop_early(j) ? 0 : job_own_steps(j) / stage->every;
}

/* UINT64_MAX where only the run can tell. */
static uint64_t most_reads(const job *j, const job_stage *stage) {
    uint64_t every = stage->every;
    uint64_t each_step = 1;
    for (const job_stage *repeat = stage->parent; repeat != NULL; repeat = repeat->parent) {
        uint64_t times = 0;
        error ignored;
        bool is_known = expr_uses(repeat->repeat.times) == 0
                        && expr_eval_count(repeat->repeat.times, NULL, &times, &ignored);
        each_step = capped_mul(each_step, is_known ? times : UINT64_MAX);
        every = max_u64(every, repeat->every);
    }
    return capped_mul(each_step, stage->section == SECTION_LOOP ? j->steps / every : 1);
}

/* A buffer that is smaller than was meant, or a forgotten `steps`, fits any file. */
static void warn_if_mostly_unread(prepared *p, const input_use *use, uint64_t elements) {
    const job_input *input = use->input;
    const job_buffer *b = use->buffer;
    uint64_t scalars = input->path != NULL ? elements * b->type.lanes : input->output_scalars;
    uint64_t pieces = scalars / max_u64(b->count * b->type.lanes, 1);
    uint64_t reads = most_reads(p->job, use->stage);
    if (capped_mul(reads, 2) >= pieces) {
        return;
    }
    error said;
    error_set_at(&said, input->place,
                 "%s: this `read` leaves most of %s unused: it takes at most %s of its %s pieces "
                 "of %s\n  If that is not meant, raise `steps`, or give \"%s\" a larger shape.",
                 p->subject, input_path(p, input), format_count(reads).text,
                 format_count(pieces).text, array_name(b->type, &b->shape).text, b->name);
    if (inputs_first_warning(p->supervisor, said.place)) {
        log_doubt(p->supervisor->log, &said);
    }
}

static bool check_input(prepared *p, const input_use *use, error *err) {
    const job_input *input = use->input;
    data_request request = engine_input_request(input, input_path(p, input), use->buffer);
    request.in_pieces = use->stage != NULL;
    request.may_end_short = use->stage != NULL && use->stage->read.has_count;
    request.most_bytes = p->arena.most_bytes;
    request.least_pieces = certain_reads(p->job, use->stage);
    (use->stage != NULL ? p->stage_paths : p->buffer_paths)[use->index] = request.path;
    stamp_set_add(input->path != NULL ? p->workload->named : NULL, request.path);
    data_findings found;
    if (!(input->path != NULL ? inputs_check(p->supervisor, &request, &found, err)
                              : data_check_planned(&request, input->output_frames, &found, err))) {
        return blame_input(p, use, err);
    }
    (use->stage != NULL ? p->stage_rooms : p->buffer_rooms)[use->index] = found.room;
    if (use->stage != NULL) {
        warn_if_mostly_unread(p, use, found.elements);
        p->what.library_bytes += found.library_bytes;
        p->what.decoder_bytes = capped_add(p->what.decoder_bytes, found.decoder_bytes);
    } else { /* buffers are filled one after another, and come first here */
        p->what.decoder_bytes = max_u64(p->what.decoder_bytes, found.decoder_bytes);
    }
    return true;
}

branch prepare_branch(prepared *p) {
    return (branch){p->workload, p->entry, p->job, p->folder, &p->arena};
}

static bool check_parent(prepared *p, error *err) {
    branch b = prepare_branch(p);
    return !p->job->start.is_given || parent_check(&b, &p->what.first_state, err)
           || fail_within(err, "%s", p->subject);
}

bool prepare_inputs(prepared *p, error *err) {
    if (!p->inputs_checked) {
        p->what.buffer_paths = p->buffer_paths =
            ARENA_ARRAY(&p->arena, const char *, p->job->buffer_count);
        p->what.stage_paths = p->stage_paths =
            ARENA_ARRAY(&p->arena, const char *, p->job->stage_count);
        p->what.buffer_rooms = p->buffer_rooms =
            ARENA_ARRAY(&p->arena, data_room, p->job->buffer_count);
        p->what.stage_rooms = p->stage_rooms =
            ARENA_ARRAY(&p->arena, data_room, p->job->stage_count);
        p->what.decoder_bytes = p->what.library_bytes = 0;
        p->inputs_checked = for_each_input(p, check_input, err) && check_parent(p, err);
    }
    return p->inputs_checked;
}

/* Results ------------------------------------------------------------------------------------ */

bool prepare_stored(prepared *p, const file *folder, error *err) {
    output_list outputs = job_output_specs(p->job, &p->arena);
    return folder_inspect_for(folder, &outputs, &p->arena, &p->stored, err);
}

static void heed_late_outputs(prepared *p, const late_output *late) {
    job *changed = ARENA_NEW(&p->arena, job);
    job_output *outputs = ARENA_ARRAY(&p->arena, job_output, p->job->output_count);
    *changed = *p->job;
    for (uint32_t i = 0; i < changed->output_count; i++) {
        outputs[i] = changed->outputs[i];
        if (late[i].is_late) {
            outputs[i].spec.lists_steps = true;
            outputs[i].missed_frames =
                capped_sub(output_frames_before(&outputs[i], late[i].next_step), late[i].frames);
        }
    }
    changed->outputs = outputs;
    p->what.job = p->job = changed;
}

static void take_standing(prepared *p) {
    folder_request request = prepare_folder_request(p);
    folder_standing standing =
        folder_standing_of(&request, workload_starts_afresh(p->workload, p->entry), &p->arena);
    if (standing.outputs != NULL) {
        heed_late_outputs(p, standing.outputs);
    }
    entry_record *record = p->record;
    p->kept_identity = standing.identity;
    record->product = digest_add_u64(standing.identity, p->job->steps);
    record->origin = standing.origin;
    record->has_product = true;
    record->added = NULL;
    if (record->is_needed && standing.added.count > 0) {
        arena *a = &p->workload->arena;
        identity *added = record->added = ARENA_NEW(a, identity);
        for (uint32_t i = 0; i < standing.added.count; i++) {
            const identity_part *part = &standing.added.parts[i];
            *ARENA_PUSH(a, added->parts, added->count) =
                (identity_part){arena_string(a, part->name), arena_string(a, part->value)};
        }
    }
}

/* Identity ----------------------------------------------------------------------------------- */

static void add_part(prepared *p, const char *name, digest value) {
    *ARENA_PUSH(&p->arena, p->identity.parts, p->identity.count) =
        (identity_part){name, arena_string(&p->arena, digest_hex(value).text)};
}

static data_proof *proof_of(prepared *p, const input_use *use) {
    return &(use->stage != NULL ? p->stage_proofs : p->buffer_proofs)[use->index];
}

/* A job is identified again when its turn comes. */
static bool check_as_at_first(workload *w, const char *path, digest contents, error *err) {
    for (uint32_t i = 0; i < w->input_count; i++) {
        if (strcmp(w->inputs[i].path, path) == 0) {
            return digest_equal(w->inputs[i].contents, contents) || data_fail_changed(path, err);
        }
    }
    *ARENA_PUSH(&w->arena, w->inputs, w->input_count) =
        (checked_input){arena_string(&w->arena, path), contents};
    return true;
}

/* An output that was added later is no part of its job's product. */
static digest earlier_output_digest(prepared *p, const job_input *input) {
    const entry_record *maker = &p->workload->records[input->entry];
    digest sum = digest_add_string(maker->product, input->output);
    for (uint32_t i = 0; maker->added != NULL && i < maker->added->count; i++) {
        const identity_part *part = &maker->added->parts[i];
        if (strcmp(part->name, arena_printf(&p->arena, "output \"%s\"", input->output)) == 0) {
            sum = digest_add_string(sum, part->value);
        }
    }
    return sum;
}

/* The parts' names are stored, so they never change. A stage goes by its id, since a label is only
 * wording. */
static bool add_input_part(prepared *p, const input_use *use, error *err) {
    const job_input *input = use->input;
    digest contents;
    if (input->path == NULL) {
        contents = earlier_output_digest(p, input);
    } else if (inputs_prove(p->supervisor, input->path, NULL, proof_of(p, use), err)
               && check_as_at_first(p->workload, input->path, proof_of(p, use)->contents, err)) {
        contents = proof_of(p, use)->contents;
    } else {
        return blame_input(p, use, err);
    }
    const char *buffer = use->buffer->name;
    add_part(p,
             use->stage == NULL
                 ? arena_printf(&p->arena, "input file of buffer \"%s\"", buffer)
                 : arena_printf(&p->arena, "file read into \"%s\" (stage %" PRIu32 " of all)",
                                buffer, use->index + 1),
             contents);
    return true;
}

static bool source_mentions(const void *context, const char *name) {
    shared_source *shared = ((const prepared *)context)->source;
    if (shared->names.arena == NULL) {
        shared->names = program_source_all_names(&shared->source, &shared->arena);
    }
    return name_table_find(&shared->names, name) != NO_INDEX;
}

static bool producers_are_known(const prepared *p) {
    const job_entry *entry = &p->workload->file->entries[p->entry];
    index_list needs = entry->needs;
    for (uint32_t i = 0; i < needs.count - entry->last_need_is_parent; i++) {
        if (!p->workload->records[needs.items[i]].has_product) {
            return false;
        }
    }
    return true;
}

bool prepare_identity(prepared *p, error *err) {
    if (!prepare_inputs(p, err)) {
        return false;
    }
    branch b = prepare_branch(p);
    bool has_parent = p->job->start.is_given;
    if (p->identified || !producers_are_known(p)
        || (has_parent && !parent_identify(&b, &p->starting_state))) {
        return true;
    }
    const program_source *source = &p->source->source;
    p->identity = (identity){0};
    job_identity_add(p->job, &(source_names){source_mentions, p}, &p->arena, &p->identity);
    add_part(p, "kernel source", source->meaning);
    if (has_parent) {
        *ARENA_PUSH(&p->arena, p->identity.parts, p->identity.count) =
            starting_state_part(&p->starting_state, &p->arena);
    }
    p->buffer_proofs = ARENA_ARRAY(&p->arena, data_proof, p->job->buffer_count);
    p->stage_proofs = ARENA_ARRAY(&p->arena, data_proof, p->job->stage_count);
    if (!for_each_input(p, add_input_part, err)) {
        return false;
    }
    p->identified = true;
    take_standing(p);
    return true;
}

folder_request prepare_folder_request(prepared *p) {
    output_list outputs = job_output_specs(p->job, &p->arena);
    return (folder_request){p->folder,
                            &p->identity,
                            outputs.items,
                            outputs.count,
                            p->workload->file->entries[p->entry].sweep != NULL,
                            &p->kept_identity};
}

/* Earlier jobs' outputs ---------------------------------------------------------------------- */

typedef struct {
    workload *workload;
    const job_input *input;
} earlier_output;

static bool takes_last_frame(const job_input *input) {
    return input->has_frame && input->frame == -1;
}

/* Frames are counted by the schedule, which an output that was added on the way has not kept. */
static uint64_t needed_frames(const prepared *maker, const job_input *input) {
    const job_output *output = maker->job->outputs;
    while (strcmp(output->spec.name, input->output) != 0) {
        output++;
    }
    return takes_last_frame(input) || output->when != NULL || !output->spec.framed
               ? 0
               : output_frame_bound(output, maker->stored.step);
}

/* The reader's identity names the job that makes it, so it must be that job's, and undamaged. */
static bool verify_earlier_output(const void *context, error *err) {
    const earlier_output *made = context;
    const job_input *input = made->input;
    prepared *maker = prepare_open(made->workload, input->entry);
    const folder_state *stored = &maker->stored;
    bool finished = false;
    bool ok = prepare_resolve(maker, err) && prepare_stored(maker, FOLDER_AT(maker->folder), err)
              && folder_is_finished(maker->folder, stored, maker->job->steps, &finished, err)
              && ((finished
                   && digest_equal(digest_add_u64(stored->identity, maker->job->steps),
                                   maker->record->product))
                  || fail(err, ERROR_INPUT, "%s no longer holds the finished results of %s",
                          maker->folder, maker->subject))
              && folder_verify_output(maker->folder, stored, input->output,
                                      needed_frames(maker, input), err);
    if (!ok && err->kind == ERROR_INPUT) {
        error_append(err, "\n  Restore it from a copy, or make it again with --only %s --restart.",
                     input->job);
    }
    prepare_close(maker);
    return ok;
}

static bool prove_earlier_output(prepared *p, const input_use *use, error *err) {
    const job_input *input = use->input;
    bool is_in_checkpoint = use->stage == NULL && p->stored.stage != STORED_NOTHING;
    if (input->path != NULL || is_in_checkpoint) {
        return true;
    }
    input_warrant warrant = {
        verify_earlier_output, &(earlier_output){p->workload, input},
        digest_add_u64(p->workload->records[input->entry].product, takes_last_frame(input))};
    return inputs_prove(p->supervisor, input_path(p, input), &warrant, proof_of(p, use), err)
           || blame_input(p, use, err);
}

bool prepare_proofs(prepared *p, error *err) {
    branch b = prepare_branch(p);
    if (p->job->start.is_given
        && !parent_prove(&b, p->identified ? &p->starting_state : NULL, &p->what.first_state,
                         err)) {
        return fail_within(err, "%s", p->subject);
    }
    p->what.buffer_proofs = p->buffer_proofs;
    p->what.stage_proofs = p->stage_proofs;
    return for_each_input(p, prove_earlier_output, err);
}

/* Plans -------------------------------------------------------------------------------------- */

uint64_t prepare_supervisor_bytes(const prepared *p) {
    return p->supervisor->base_bytes + p->heap_bytes;
}

static void make_plan(prepared *p, const driver_share *driver) {
    plan_request request = {
        .job = p->job,
        .device = &p->device,
        .limits = p->limits.limits,
        .limit_count = p->limits.count,
        .supervisor_bytes = prepare_supervisor_bytes(p),
        .driver = driver,
        .decoder_bytes = p->what.decoder_bytes,
        .loop = p->what.binding != NULL ? p->binding.loop : loop_describe(p->job, NULL, &p->arena)};
    engine_plan(&request, &p->arena, &p->plan);
}

void prepare_estimate(prepared *p, const device_facts *facts) {
    supervisor *s = p->supervisor;
    const workload *w = p->workload;
    p->device = *facts;
    p->what.binding = NULL;
    p->what.forms = NULL;
    uint64_t stored_bytes =
        file_exists(p->folder)
            ? folder_disk_bytes(p->folder, job_output_specs(p->job, &p->arena), &p->stored)
            : 0;
    p->limits = supervisor_limits(s, &p->job->budget, facts, w->results, stored_bytes, &p->arena);
    p->shared_limits = supervisor_limits(s, &w->file->budget, NULL, NULL, 0, &p->arena);
    if (p->limits.is_default && !s->budget_announced) {
        s->budget_announced = true;
        machine_announce_default(&p->limits, s->log);
    }
    make_plan(p, NULL);
}

void prepare_plan(prepared *p) {
    make_plan(p, &p->driver);
}
