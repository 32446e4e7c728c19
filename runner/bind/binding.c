#include "bind/binding.h"

#include "base/suggest.h"
#include "base/units.h"
#include "bind/argument.h"
#include "bind/image_binding.h"
#include "bind/range.h"
#include "job/job_names.h"
#include "source/scan.h"

#include <string.h>

enum { MOST_KERNELS_LISTED = 12 };

typedef struct {
    const job *job;
    const program_source *source;
    const program_signatures *signatures;
    const device_facts *facts;
    arena *arena;
} binder;

/* The kernel --------------------------------------------------------------------------------- */

/* As a stage would write it. */
static const char *full_name(const binder *b, uint32_t program, const char *name) {
    return program > 0 ? arena_printf(b->arena, "%s.%s", b->job->programs[program - 1].name, name)
                       : name;
}

static bool fail_unknown_kernel(const binder *b, const job_kernel *given, error *err) {
    const program_signatures *all = b->signatures;
    suggestion near = {.word = full_name(b, given->program, given->name)};
    error_set_at(err, given->name_place, "unknown kernel \"%s\"", near.word);
    for (uint32_t i = 0; i < all->count; i++) {
        const char *name = full_name(b, all->kernels[i].program, all->kernels[i].name);
        suggestion_offer(&near, name);
        if (strcmp(all->kernels[i].name, given->name) == 0) {
            error_append(err, "; did you mean \"%s\"?", name);
            return false;
        }
    }
    name_table names = program_source_names(program_source_of(b->source, given->program), b->arena);
    if (name_table_find(&names, given->name) != NO_INDEX) {
        error_append(err, "; the source has that name, but not as a kernel: is it declared "
                          "\"kernel void\", and not left out by an #if?");
        return false;
    }
    if (suggestion_append(&near, err)) {
        return false;
    }
    error_append(err, all->count > 0 ? "; the source has " : "; the source has no kernels");
    for (uint32_t i = 0; i < all->count && i < MOST_KERNELS_LISTED; i++) {
        error_append(err, "%s%s", i > 0 ? ", " : "",
                     full_name(b, all->kernels[i].program, all->kernels[i].name));
    }
    error_append(err, "%s", all->count > MOST_KERNELS_LISTED ? " and more" : "");
    return false;
}

static const kernel_signature *find_kernel(const program_signatures *all, const job_kernel *given) {
    for (uint32_t i = 0; i < all->count; i++) {
        if (all->kernels[i].program == given->program
            && strcmp(all->kernels[i].name, given->name) == 0) {
            return &all->kernels[i];
        }
    }
    return NULL;
}

static void append_prototype(const kernel_signature *kernel, error *err) {
    error_append(err, "%s(", kernel->name);
    for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
        error_append(err, "%s%s", i > 0 ? ", " : "",
                     argument_declaration(&kernel->arguments[i]).text);
    }
    error_append(err, ")");
}

static bool check_kernel(const binder *b, const job_kernel *given, const kernel_signature *kernel,
                         error *err) {
    if (kernel->facts.argument_count > LIMIT_KERNEL_ARGUMENTS) {
        return fail_at(err, given->name_place,
                       "kernel \"%s\" has more than the limit of %d arguments", kernel->name,
                       LIMIT_KERNEL_ARGUMENTS);
    }
    for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
        if (kernel->arguments[i].kind == DECLARED_UNSUPPORTED) {
            return fail_at(err, given->name_place,
                           "kernel \"%s\" takes \"%s\", which a job cannot give; declare a "
                           "global pointer, an image2d_t or an image3d_t, without a typedef",
                           kernel->name, argument_declaration(&kernel->arguments[i]).text);
        }
    }
    if (kernel->facts.local_memory_bytes > b->facts->local_memory_bytes) {
        error_set(err, ERROR_REFUSED,
                  "kernel \"%s\" declares %s of local memory, and the device has %s; shrink its "
                  "local arrays",
                  kernel->name, format_bytes(kernel->facts.local_memory_bytes).text,
                  format_bytes(b->facts->local_memory_bytes).text);
        return fail_near(err, given->name_place);
    }
    return true;
}

/* Which argument is which -------------------------------------------------------------------- */

static source_place arguments_place(const job_kernel *given) {
    return given->arguments_place.file != NULL ? given->arguments_place : given->name_place;
}

static bool check_count(const job_kernel *given, const kernel_signature *kernel, error *err) {
    uint32_t wanted = kernel->facts.argument_count;
    if (given->argument_count == wanted) {
        return true;
    }
    error_set_at(err, arguments_place(given),
                 "kernel \"%s\" takes %" PRIu32 " argument%s, but is given %" PRIu32 ": ",
                 kernel->name, wanted, plural(wanted), given->argument_count);
    append_prototype(kernel, err);
    return false;
}

static bool check_name(const job_argument *given, const kernel_signature *kernel, error *err) {
    suggestion near = {.word = given->name};
    for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
        if (strcmp(kernel->arguments[i].name, given->name) == 0) {
            return true;
        }
        suggestion_offer(&near, kernel->arguments[i].name);
    }
    error_set_at(err, given->place, "kernel \"%s\" has no argument \"%s\"", kernel->name,
                 given->name);
    if (!suggestion_append(&near, err)) {
        error_append(err, ": ");
        append_prototype(kernel, err);
    }
    return false;
}

static bool check_given(const job_kernel *given, const kernel_signature *kernel, error *err) {
    if (given->positional) {
        return check_count(given, kernel, err);
    }
    for (uint32_t i = 0; i < given->argument_count; i++) {
        if (!check_name(&given->arguments[i], kernel, err)) {
            return false;
        }
    }
    return true;
}

static void offer_names(const job *j, const job_stage *stage, declared_kind kind,
                        suggestion *near) {
    if (kind == DECLARED_POINTER || kind == DECLARED_IMAGE) {
        for (uint32_t i = 0; i < j->buffer_count; i++) {
            suggestion_offer(near, j->buffers[i].name);
        }
        return;
    }
    for (uint32_t i = 0; i < j->param_count; i++) {
        suggestion_offer(near, j->params[i].name);
    }
    for (uint32_t i = 0; i < j->var_count; i++) {
        suggestion_offer(near, j->vars[i].name);
    }
    for (const job_stage *outer = stage->parent; outer != NULL; outer = outer->parent) {
        if (outer->repeat.counter != NULL) {
            suggestion_offer(near, outer->repeat.counter);
        }
    }
}

static bool fail_not_given(const job *j, const job_stage *stage, const declared_argument *declared,
                           error *err) {
    const char *name = declared->name;
    error_set_at(err, arguments_place(&stage->kernel),
                 "kernel \"%s\" is given nothing for its argument \"%s\"", stage->kernel.name,
                 argument_declaration(declared).text);
    if (declared->kind == DECLARED_LOCAL) {
        error_append(err, "; write args: {%s: {local_bytes: SIZE}}", name);
    } else if (declared->kind == DECLARED_SAMPLER) {
        error_append(err, "; write args: {%s: {sampler: {filter: nearest}}}", name);
    } else if (strcmp(name, "step") == 0) {
        error_append(err, "; the step is passed only where it is written: args: {step: step}");
    } else if (job_name_meaning(j, NULL, name).kind == NAME_PARAM) {
        error_append(err, "; the param of that name is text, which only a path can use");
    } else {
        suggestion near = {.word = name};
        offer_names(j, stage, declared->kind, &near);
        error_append(err, "; add a %s called \"%s\", or write args: {%s: ...}",
                     declared->kind == DECLARED_VALUE ? "param" : "buffer", name, name);
        suggestion_append(&near, err);
    }
    return false;
}

static bool find_given(const binder *b, const job_stage *stage, const declared_argument *declared,
                       uint32_t index, job_argument *out, error *err) {
    const job_kernel *given = &stage->kernel;
    for (uint32_t i = 0; i < given->argument_count; i++) {
        if (given->positional ? i == index
                              : strcmp(given->arguments[i].name, declared->name) == 0) {
            *out = given->arguments[i];
            return true;
        }
    }
    return job_argument_by_name(b->job, stage, declared->name, b->arena, out)
           || fail_not_given(b->job, stage, declared, err);
}

/* A stage ------------------------------------------------------------------------------------ */

static bool bind_arguments(const binder *b, const job_stage *stage, bound_kernel *out,
                           loop_launch *launch, error *err) {
    const kernel_signature *kernel = out->signature;
    bound_argument *arguments = ARENA_ARRAY(b->arena, bound_argument, kernel->facts.argument_count);
    job_argument *given = ARENA_ARRAY(b->arena, job_argument, kernel->facts.argument_count);
    *launch = (loop_launch){.arguments = given, .argument_count = kernel->facts.argument_count};
    out->local_room_bytes = b->facts->local_memory_bytes - kernel->facts.local_memory_bytes;
    for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
        const declared_argument *declared = &kernel->arguments[i];
        if (!find_given(b, stage, declared, i, &given[i], err)) {
            return false;
        }
        given[i].is_read_only = declared->is_const || declared->space == SPACE_CONSTANT;
        if (!argument_bind(b->job, declared, &given[i], b->facts, b->arena, &arguments[i], err)
            || (declared->kind == DECLARED_LOCAL && arguments[i].uses == 0
                && !bound_argument_take_local(&arguments[i], NULL, &out->local_room_bytes, err))) {
            error_add_place(err, stage->kernel.name_place);
            return fail_within(err, "argument \"%s\" of kernel \"%s\"",
                               argument_declaration(declared).text, kernel->name);
        }
    }
    out->arguments = arguments;
    return true;
}

static bool check_argument_limits(const device_facts *facts, const job_kernel *given,
                                  const bound_kernel *kernel, error *err) {
    uint64_t constants = 0;
    uint64_t size_bytes = 0;
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        constants += argument->declared->space == SPACE_CONSTANT;
        size_bytes += argument->declared->kind == DECLARED_VALUE ? argument->size_bytes
                                                                 : facts->address_bits / 8;
    }
    if (facts->max_constant_arguments > 0 && constants > facts->max_constant_arguments) {
        error_set(err, ERROR_REFUSED,
                  "the kernel has %" PRIu64 " `constant` arguments, but %s allows at most %" PRIu64
                  "; declare the others \"global const\"",
                  constants, facts->name, facts->max_constant_arguments);
    } else if (facts->max_argument_bytes > 0 && size_bytes > facts->max_argument_bytes) {
        error_set(err, ERROR_REFUSED,
                  "the kernel's arguments take %" PRIu64 " bytes, but %s allows at most %" PRIu64
                  "; pass the largest in a buffer",
                  size_bytes, facts->name, facts->max_argument_bytes);
    } else {
        return true;
    }
    return fail_near(err, given->name_place);
}

static bool check_range(const binder *b, const job_stage *stage, const bound_kernel *kernel,
                        loop_launch *launch, error *err) {
    if (range_uses(&stage->kernel) != 0) {
        return range_check_constants(&stage->kernel, kernel, b->facts, err);
    }
    bool ok = range_evaluate(stage, kernel, b->facts, NULL, &launch->range, err);
    launch->has_range = ok && !range_is_empty(&launch->range);
    return ok;
}

static bool bind_kernel(const binder *b, const job_stage *stage, bound_kernel *out,
                        loop_launch *launch, error *err) {
    const job_kernel *given = &stage->kernel;
    out->signature = find_kernel(b->signatures, given);
    if (out->signature == NULL) {
        return fail_unknown_kernel(b, given, err);
    }
    const source_scan *scan = program_source_scan(program_source_of(b->source, given->program));
    out->observes_group = scan_observes_group(scan, given->name);
    out->ordered_atomic = scan_kernel(scan, given->name).words[TRAIT_ORDERED];
    out->has_loop = scan_kernel(scan, given->name).words[TRAIT_LOOP] != NULL;
    return check_kernel(b, given, out->signature, err) && check_given(given, out->signature, err)
           && bind_arguments(b, stage, out, launch, err)
           && check_argument_limits(b->facts, given, out, err)
           && check_range(b, stage, out, launch, err);
}

bool bound_kernel_is_unrepeatable(const bound_kernel *kernel, const loop_stage *stage) {
    return kernel->ordered_atomic != NULL
           && !(stage->has_range && range_item_count(&stage->range) == 1);
}

bool program_bind(const job *j, const program_source *source, const program_signatures *signatures,
                  const device_facts *facts, arena *a, program_binding *out, error *err) {
    const binder b = {j, source, signatures, facts, a};
    bound_kernel *kernels = ARENA_ARRAY(a, bound_kernel, j->stage_count);
    loop_launch *launches = ARENA_ARRAY(a, loop_launch, j->stage_count);
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (stage->kind == STAGE_KERNEL
            && !bind_kernel(&b, stage, &kernels[id], &launches[id], err)) {
            return err->kind == ERROR_REFUSED && fail_within(err, "%s", stage->label);
        }
    }
    *out = (program_binding){kernels, .loop = loop_describe(j, launches, a)};
    for (uint32_t program = 0; out->variable == NULL && program <= j->program_count; program++) {
        out->variable =
            scan_program_variable(program_source_scan(program_source_of(source, program)));
    }
    return images_bind(j, source, kernels, &signatures->image_formats, facts, a, &out->images, err);
}
