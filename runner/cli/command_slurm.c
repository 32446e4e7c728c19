/* `clrunner slurm`: what each job asks of a node, and which jobs share an array. */
#include "cli/commands.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/shell.h"
#include "base/units.h"
#include "cli/own_path.h"
#include "cli/slurm_script.h"
#include "supervisor/listing.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_DRIVER_BYTES (256 * MIB)
#define DEFAULT_GPU_DRIVER_BYTES (512 * MIB) /* its side on the host */
#define DEFAULT_GRACE_NS (120 * SECOND_NS)
#define LONGEST_GRACE_NS (65535 * SECOND_NS)
#define EARLY_SIGNAL_NS (60 * SECOND_NS) /* how much sooner than asked Slurm may signal */
#define SHELL_BYTES (32 * MIB)           /* the script's shell, and the kernel's share */
#define SMALL_TASK_BYTES GIB
#define SLOW_DISK_BYTES_PER_S (50 * MIB)
#define SBATCH_SCRIPT_BYTES (4 * MIB)

enum { DEFAULT_MAX_ARRAY = 1000 };

typedef struct {
    const char *name;
    uint32_t entry;
    uint32_t written; /* its job's position, which the points of a sweep share */
    index_list needs;
    /* Tasks that agree in these four may share an array. */
    uint32_t depth; /* of the longest chain of tasks that it reads from */
    uint32_t size_class;
    bool needs_gpu, resumes;
    uint64_t memory_bytes;
} task;

typedef struct {
    const invocation *call;
    sbatch_options sbatch;
    uint64_t gpu_surcharge_bytes; /* what a GPU's driver is allowed on top of the plan's */
    bool any_on_gpu;
    uint64_t largest_memory_bytes;
    task *tasks;
    uint32_t count;
    uint32_t *depth_after; /* by entry: 1 + its depth; 0 if it has no task */
    uint32_t *array_of;    /* by entry: 1 + its array; likewise */
    uint64_t largest_state_bytes;
    const char *unsure_device, *unsure_fit, *without_checkpoints; /* the first such job */
    exit_status status;
} gathering;

static uint64_t total_budget(const invocation *call, const job *j) {
    const budget_cap *caps[] = {&j->budget.parts[BUDGET_TOTAL],
                                &call->service.config.budget.parts[BUDGET_TOTAL]};
    uint64_t bytes = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        bytes = caps[i]->origin != NULL ? min_u64(bytes, caps[i]->bytes) : bytes;
    }
    return bytes;
}

/* A job with no budget takes only 80% of what its cgroup has, so it asks for that much more. */
static uint64_t memory_for(const gathering *g, const service_job *one, bool needs_gpu) {
    const plan *p = one->plan;
    uint64_t budget_bytes = total_budget(g->call, one->job);
    const budget_cap *build = &one->job->budget.parts[BUDGET_BUILD];
    bool buffers_are_apart = needs_gpu && !g->call->line->slurm.shared_memory;
    uint64_t more_bytes = needs_gpu || g->sbatch.sets_gpus ? g->gpu_surcharge_bytes : 0;
    uint64_t run_bytes = capped_add(buffers_are_apart ? p->host_bytes : p->total_bytes, more_bytes);
    uint64_t build_bytes = capped_add(p->build_bytes, 2 * more_bytes);
    uint64_t bytes =
        max_u64(min_u64(run_bytes, budget_bytes),
                min_u64(build_bytes, build->origin != NULL ? build->bytes : budget_bytes));
    return capped_add(bytes, (budget_bytes == UINT64_MAX ? bytes / 4 : 0) + SHELL_BYTES);
}

/* Only a guess at the driver may stand between a job and its budget. Then the node decides. */
static bool may_fit(const plan *p) {
    uint64_t guessed_bytes = 0;
    switch (p->deciding.scope) {
    case SCOPE_BUILD: return true;
    case SCOPE_TOTAL: guessed_bytes = capped_add(p->layout.driver_bytes, p->context_bytes); break;
    case SCOPE_HOST: guessed_bytes = p->layout.driver_bytes; break;
    case SCOPE_DEVICE: guessed_bytes = p->context_bytes; break;
    case SCOPE_RAM:
    case SCOPE_DISK:
    case SCOPE_BUFFER: return false;
    }
    return capped_sub(p->needed_bytes, guessed_bytes) < p->deciding.bytes;
}

static void note_first(const char **first, bool applies, const char *name) {
    *first = *first == NULL && applies ? name : *first;
}

static void place_in_chain(gathering *g, const service_job *one, task *t) {
    arena *a = g->call->arena;
    if (g->depth_after == NULL) {
        g->depth_after = ARENA_ARRAY(a, uint32_t, one->file->entry_count);
        g->array_of = ARENA_ARRAY(a, uint32_t, one->file->entry_count);
    }
    index_list needs = one->file->entries[one->entry].needs;
    uint32_t *copy = ARENA_ARRAY(a, uint32_t, needs.count);
    for (uint32_t i = 0; i < needs.count; i++) {
        copy[i] = needs.items[i];
        t->depth = (uint32_t)max_u64(t->depth, g->depth_after[copy[i]]);
    }
    t->needs = (index_list){copy, needs.count};
    g->depth_after[one->entry] = t->depth + 1;
}

static void gather(void *context, const service_job *one) {
    gathering *g = context;
    const job *j = one->job;
    if (one->not_admitted != NULL && !may_fit(one->plan)) {
        g->status = exit_status_combine(g->status, command_failure(g->call, one->not_admitted));
        return;
    }
    const char *chosen = one->device_wish;
    task *t = ARENA_PUSH(g->call->arena, g->tasks, g->count);
    *t = (task){.name = arena_string(g->call->arena, j->name),
                .entry = one->entry,
                .written = one->file->entries[one->entry].written,
                .needs_gpu = chosen != NULL && strcasecmp(chosen, "gpu") == 0,
                .resumes = j->checkpoint != CHECKPOINT_OFF};
    t->memory_bytes = memory_for(g, one, t->needs_gpu);
    g->largest_memory_bytes = max_u64(g->largest_memory_bytes, t->memory_bytes);
    g->any_on_gpu |= t->needs_gpu || g->sbatch.sets_gpus;
    for (uint64_t over = t->memory_bytes / SMALL_TASK_BYTES; over > 0; over /= 2) {
        t->size_class++;
    }
    place_in_chain(g, one, t);
    g->largest_state_bytes = max_u64(g->largest_state_bytes, one->plan->device_bytes);
    note_first(&g->unsure_device, !t->needs_gpu && (!chosen || strcasecmp(chosen, "cpu") != 0),
               t->name);
    note_first(&g->unsure_fit, one->not_admitted != NULL, t->name);
    note_first(&g->without_checkpoints, !t->resumes, t->name);
}

static uint64_t kind_of(const task *t) {
    return (uint64_t)t->depth << 16 | t->size_class << 2 | (t->needs_gpu ? 2U : 0U)
           | (t->resumes ? 1U : 0U);
}

static int by_kind_then_entry(const void *a, const void *b) {
    const task *x = a;
    const task *y = b;
    if (kind_of(x) != kind_of(y)) {
        return kind_of(x) < kind_of(y) ? -1 : 1;
    }
    return x->entry < y->entry ? -1 : 1;
}

static void wait_for(slurm_array *array, uint32_t earlier, arena *a) {
    for (uint32_t i = 0; i < array->after_count; i++) {
        if (array->after[i] == earlier) {
            return;
        }
    }
    *ARENA_PUSH(a, array->after, array->after_count) = earlier;
}

static void form_arrays(gathering *g, uint32_t most, slurm_request *request) {
    uint32_t points = 0; /* in the newest task */
    arena *a = g->call->arena;
    slurm_array *arrays = NULL;
    uint32_t count = 0;
    qsort(g->tasks, g->count, sizeof *g->tasks, by_kind_then_entry);
    for (const task *t = g->tasks; t < g->tasks + g->count; t++) {
        bool is_alike = count > 0 && kind_of(t) == kind_of(t - 1);
        bool joins =
            is_alike && t->written == t[-1].written && points < request->options->points_per_task;
        if (!is_alike || (!joins && arrays[count - 1].task_count == most)) {
            *ARENA_PUSH(a, arrays, count) =
                (slurm_array){.needs_gpu = t->needs_gpu, .resumes = t->resumes};
        }
        slurm_array *array = &arrays[count - 1];
        if (!joins) {
            *ARENA_PUSH(a, array->firsts, array->task_count) = array->jobs.count;
            request->task_count++;
        }
        points = joins ? points + 1 : 1;
        *ARENA_PUSH(a, array->jobs.items, array->jobs.count) = t->name;
        array->memory_bytes = max_u64(array->memory_bytes, t->memory_bytes);
        g->array_of[t->entry] = count;
        for (uint32_t i = 0; i < t->needs.count; i++) {
            if (g->array_of[t->needs.items[i]] > 0) {
                wait_for(array, g->array_of[t->needs.items[i]] - 1, a);
            }
        }
    }
    request->arrays = arrays;
    request->array_count = count;
}

static bool choose_grace(const gathering *g, slurm_options *options, error *err) {
    if (options->grace_ns == 0) {
        uint64_t writing_ns = capped_mul(g->largest_state_bytes / SLOW_DISK_BYTES_PER_S, SECOND_NS);
        options->grace_ns = min_u64(capped_add(DEFAULT_GRACE_NS, writing_ns),
                                    options->time_ns > 0 ? options->time_ns / 4 : LONGEST_GRACE_NS);
    }
    options->grace_ns = min_u64(options->grace_ns, LONGEST_GRACE_NS);
    if (options->time_ns > 0 && options->time_ns <= options->grace_ns + EARLY_SIGNAL_NS) {
        return fail(err, ERROR_INPUT,
                    "--time %s leaves no time to run: the checkpoint begins %s before the limit, "
                    "and Slurm may ask for it a minute sooner\n  Raise --time, or lower --grace.",
                    format_duration(options->time_ns).text,
                    format_duration(options->grace_ns).text);
    }
    return true;
}

static bool locate(const invocation *call, slurm_request *request, error *err) {
    char path[LIMIT_PATH_BYTES];
    if (realpath(".", path) == NULL) {
        return fail_errno(err, ERROR_SYSTEM, "cannot name the working folder");
    }
    request->folder = arena_string(call->arena, path);
    request->job_file = call->service.path;
    return own_path(call->arena, &request->program, err);
}

static void explain(const gathering *g, const slurm_request *request, size_t script_bytes) {
    const logger *log = g->call->service.log;
    uint64_t driver_bytes =
        request->options->driver_bytes + (g->any_on_gpu ? g->gpu_surcharge_bytes : 0);
    log_info(log,
             "%s task%s in %s array%s, with an allowance of %s for the driver and %s for the "
             "compiler; --driver-memory changes them",
             format_count(request->task_count).text, plural(request->task_count),
             format_count(request->array_count).text, plural(request->array_count),
             format_bytes(driver_bytes).text, format_bytes(capped_mul(driver_bytes, 2)).text);
    if (g->sbatch.sets_memory) {
        log_info(log, "--sbatch sets the memory; a task needs up to %s",
                 format_bytes(g->largest_memory_bytes).text);
    }
    if (g->unsure_device != NULL && !g->sbatch.sets_gpus) {
        log_warning(log,
                    "no GPU is requested for job \"%s\"; --device gpu requests one, and "
                    "--device cpu says that none is wanted",
                    g->unsure_device);
    }
    if (g->unsure_fit != NULL) {
        log_warning(log,
                    "job \"%s\" fits its budget only if the driver takes less than the "
                    "allowance; the node will measure it",
                    g->unsure_fit);
    }
    if (g->without_checkpoints != NULL) {
        log_warning(log, "job \"%s\" has checkpoints off, so it is not requeued at the time limit",
                    g->without_checkpoints);
    }
    if (script_bytes > SBATCH_SCRIPT_BYTES) {
        log_warning(log, "the script is larger than sbatch takes by default; run it with bash");
    }
}

exit_status command_slurm(const invocation *call) {
    error err;
    if (listing_is_folder(call->service.path)) {
        error_set(&err, ERROR_INPUT, "%s is a folder; `slurm` takes one job file",
                  call->service.path);
        return command_failure(call, &err);
    }
    slurm_options options = call->line->slurm;
    gathering g = {.call = call, .sbatch = sbatch_options_read(options.directives, call->arena)};
    if (options.driver_bytes == 0) {
        options.driver_bytes = DEFAULT_DRIVER_BYTES;
        g.gpu_surcharge_bytes = DEFAULT_GPU_DRIVER_BYTES - DEFAULT_DRIVER_BYTES;
    }
    service_options service = call->service;
    service.allowance = &(driver_share){.driver_bytes = options.driver_bytes,
                                        .build_bytes = capped_mul(options.driver_bytes, 2),
                                        .estimated = true};
    exit_status status = service_plan(&service, &(service_visitor){gather, &g});
    if (g.count == 0 || (status != EXIT_DONE && status != EXIT_REFUSED)) {
        return status;
    }
    const char *first = g.tasks[0].name;
    slurm_request request = {.title = arena_copy(call->arena, first, strcspn(first, "/")),
                             .words = call->line->for_tasks,
                             .options = &options,
                             .sbatch = g.sbatch};
    if (!choose_grace(&g, &options, &err) || !locate(call, &request, &err)) {
        return command_failure(call, &err);
    }
    form_arrays(&g, options.max_array > 0 ? options.max_array : DEFAULT_MAX_ARRAY, &request);
    text script = {.arena = call->arena};
    slurm_script_write(&request, &script);
    console_print_exactly(call->console, text_string(&script));
    explain(&g, &request, script.length);
    return g.status;
}
