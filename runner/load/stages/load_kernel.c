/* A kernel stage's range and arguments, as far as they can be known without the kernel. */
#include "load/stage_loader.h"

#include "load/settings.h"

#include <string.h>

/* The buffer that the node names, or NO_INDEX. */
static uint32_t named_buffer(const resolver *r, const node *n) {
    if (n->kind != NODE_TEXT) {
        return NO_INDEX;
    }
    name_meaning meaning = job_name_meaning(r->job, NULL, n->text);
    return meaning.kind == NAME_BUFFER ? meaning.index : NO_INDEX;
}

/* The range ---------------------------------------------------------------------------------- */

static bool range_of_buffer(resolver *r, uint32_t buffer, source_place place, job_kernel *out) {
    const shape *s = &r->buffers[buffer].shape;
    if (s->rank > COUNT_OF(out->global)) {
        return fail_at(r->err, place,
                       "\"%s\" has %" PRIu32 " axes, and a range has at most 3; write the sizes "
                       "out, or size(%s) for one work-item an element",
                       r->buffers[buffer].name, s->rank, r->buffers[buffer].name);
    }
    out->rank = s->rank > 0 ? s->rank : 1;
    for (uint32_t axis = 0; axis < out->rank; axis++) {
        expr *size =
            expr_of_count(s->rank > 0 ? s->extent[s->rank - 1 - axis] : 1, place, r->arena);
        size->is_swept = r->buffer_states[buffer].is_swept;
        out->global[axis] = size;
    }
    return true;
}

static bool read_sizes(resolver *r, const fields *f, key_id key, uint32_t rank, const expr **out) {
    const node *n = f->at[key];
    if (n == NULL) {
        return true;
    }
    if (node_item_count(n) != rank) {
        return fail_at(
            r->err, n->place,
            "\"%s\" has %" PRIu32 " size%s and \"global\" has %" PRIu32 "; give one for each axis",
            key_spec_of(key)->name, node_item_count(n), plural(node_item_count(n)), rank);
    }
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (!read_counting(r, node_item(n, axis), &out[axis])) {
            return false;
        }
    }
    return true;
}

static bool read_range(resolver *r, const fields *f, job_kernel *out) {
    const node *global = f->at[KEY_GLOBAL];
    uint32_t buffer = named_buffer(r, global);
    out->rank = node_item_count(global);
    if (out->rank == 0) {
        return fail_at(r->err, global->place, "\"global\" needs one to three sizes");
    }
    return (buffer != NO_INDEX ? range_of_buffer(r, buffer, global->place, out)
                               : read_sizes(r, f, KEY_GLOBAL, out->rank, out->global))
           && read_sizes(r, f, KEY_LOCAL, out->rank, out->local)
           && read_sizes(r, f, KEY_OFFSET, out->rank, out->offset);
}

/* Arguments ---------------------------------------------------------------------------------- */

static bool read_scalars(resolver *r, const node *n, job_argument *out) {
    out->scalar_count = n->kind == NODE_LIST ? n->count : 1;
    job_scalar *scalars = ARENA_ARRAY(r->arena, job_scalar, out->scalar_count);
    out->scalars = scalars;
    for (uint32_t i = 0; i < out->scalar_count; i++) {
        const node *item = node_item(n, i);
        if (!read_cast(r, item, RUNNING, &scalars[i])) {
            return false;
        }
        if (out->kind == GIVEN_STRUCT && !scalars[i].has_cast) {
            return fail_at(r->err, item->place,
                           "a struct's field needs its type, as in \"int(%.80s)\" or "
                           "\"float(%.80s)\"",
                           item->text, item->text);
        }
    }
    return out->scalar_count > 0 || fail_at(r->err, n->place, "this list is empty");
}

static bool read_special_argument(resolver *r, const node *map, job_argument *out) {
    fields f;
    if (!fields_read(map, GROUP_ARGUMENT, &f, r->err)) {
        return false;
    }
    const node *given = f.at[f.alternative];
    if (f.alternative == KEY_REINTERPRET) {
        out->kind = GIVEN_BUFFER;
        out->reinterpret = true;
        return read_name(r, given, NAME_BUFFER, &out->buffer);
    }
    if (f.alternative == KEY_SAMPLER) {
        out->kind = GIVEN_SAMPLER;
        return resolve_sampler(r, given, &out->sampler);
    }
    out->kind = f.alternative == KEY_STRUCT ? GIVEN_STRUCT : GIVEN_LOCAL;
    return read_scalars(r, given, out);
}

static bool read_argument(resolver *r, const node *n, job_argument *out) {
    out->place = n->place;
    out->buffer = named_buffer(r, n);
    if (n->kind == NODE_MAP) {
        return read_special_argument(r, n, out);
    }
    out->kind = out->buffer != NO_INDEX ? GIVEN_BUFFER
                : n->kind == NODE_LIST  ? GIVEN_LIST
                                        : GIVEN_SCALAR;
    return out->kind == GIVEN_BUFFER || read_scalars(r, n, out);
}

static bool read_arguments(resolver *r, const node *args, job_kernel *out) {
    out->positional = args != NULL && args->kind == NODE_LIST;
    out->arguments_place = args != NULL ? args->place : out->name_place;
    out->argument_count = node_count(args);
    job_argument *arguments = ARENA_ARRAY(r->arena, job_argument, out->argument_count);
    out->arguments = arguments;
    for (uint32_t i = 0; i < node_count(args); i++) {
        if (!read_argument(r, out->positional ? args->items[i] : node_value(args, i),
                           &arguments[i])) {
            return false;
        }
        if (!out->positional) {
            arguments[i].name = node_key(args, i)->text;
            arguments[i].place = node_key(args, i)->place;
        }
    }
    return true;
}

static bool read_halo(resolver *r, const node *n, job_kernel *out) {
    uint32_t reader = r->reader;
    r->reader = READER_NONE;
    out->has_halo = n != NULL;
    bool ok = read_count(r, n, 0, &out->halo);
    r->reader = reader;
    return ok || fail_within(r->err, "halo");
}

/* The kernel's name -------------------------------------------------------------------------- */

static bool refuse_program(resolver *r, const node *written, const char *name) {
    suggestion near = {.word = name};
    for (uint32_t i = 0; i < r->job->program_count; i++) {
        suggestion_offer(&near, r->job->programs[i].name);
    }
    error_set_at(r->err, written->place, "unknown program \"%.200s\"", name);
    return fail_suggesting(
        &near, "; declare it under \"programs\", or give the function's name alone", r->err);
}

/* `rows`, or `blur.rows`. */
static bool read_kernel_name(resolver *r, const node *n, job_kernel *out) {
    const job *j = r->job;
    const char *dot = strchr(n->text, '.');
    out->name = dot != NULL ? dot + 1 : n->text;
    out->name_place = n->place;
    if (!is_identifier(out->name) || strlen(out->name) > LIMIT_NAME_BYTES
        || (dot != NULL && j->program_count == 0)) {
        return fail_at(r->err, n->place,
                       "\"%.200s\" cannot be a kernel's name; give the function's name alone, or "
                       "behind that of one of the job's \"programs\" and a dot",
                       n->text);
    }
    if (dot != NULL) {
        const char *program = arena_copy(r->arena, n->text, (size_t)(dot - n->text));
        for (uint32_t i = 0; i < j->program_count; i++) {
            out->program = strcmp(j->programs[i].name, program) == 0 ? i + 1 : out->program;
        }
        return out->program > 0 || refuse_program(r, n, program);
    }
    if (j->source_count == 0 && j->program_count > 0) {
        return fail_at(r->err, n->place,
                       "the job has only \"programs\", so say which has this kernel, as in %s.%s",
                       j->programs[0].name, out->name);
    }
    return j->source_count > 0
           || fail_at(r->err, n->place,
                      "the job launches a kernel, so it needs \"source\" or \"code\"");
}

static bool load(stage_draft *d) {
    resolver *r = d->r;
    const fields *f = d->fields;
    job_kernel *out = &d->stage->kernel;
    stage_add_term(d, d->key, (stage_term){.kind = TERM_KERNEL, .kernel = out});
    return read_kernel_name(r, stage_node(d, d->key), out) && read_range(r, f, out)
           && read_arguments(r, f->at[KEY_ARGS], out)
           && read_flag(f->at[KEY_INDEPENDENT], &out->independent, r->err)
           && read_halo(r, f->at[KEY_HALO], out);
}

const stage_loader stage_loader_kernel = {.load = load, .names_subject = true};
