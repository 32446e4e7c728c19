/* The commands and options, and how each kind of value is read. */
#include "cli/options.h"

#include "base/file.h"
#include "base/suggest.h"
#include "base/units.h"
#include "load/settings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool take_switch(const option_value *v) {
    *(bool *)v->member = true;
    return true;
}

static bool take_text(const option_value *v) {
    *(const char **)v->member = v->written;
    return true;
}

/* No shell expands the ~ in --out=~/results. A folder that is really called so comes first. */
static bool take_path(const option_value *v) {
    const char *expanded = path_starts_at_home(v->written) && !file_exists("~")
                               ? path_from_home(v->arena, v->written)
                               : NULL;
    *(const char **)v->member = expanded != NULL ? expanded : v->written;
    return true;
}

static bool take_another(const option_value *v) {
    string_list *list = v->member;
    *ARENA_PUSH(v->arena, list->items, list->count) = v->written;
    return true;
}

static bool take_size(const option_value *v) {
    return parse_size(v->written, v->member, v->err)
           && (*(uint64_t *)v->member > 0 || fail(v->err, ERROR_INPUT, "the size must be above 0"));
}

static bool take_duration(const option_value *v) {
    return parse_duration(v->written, v->member, v->err)
           && (*(uint64_t *)v->member > 0 || fail(v->err, ERROR_INPUT, "the time must be above 0"));
}

static bool take_up_to(const option_value *v, uint64_t most, const char *or_else) {
    uint64_t count = strtoull(v->written, NULL, 10);
    *(uint32_t *)v->member = (uint32_t)count;
    return (v->written[strspn(v->written, DIGITS)] == '\0' && count > 0 && count <= most)
           || fail(v->err, ERROR_INPUT, "\"%s\" is not a whole number from 1 to %s%s", v->written,
                   format_count(most).text, or_else);
}

static bool take_count(const option_value *v) {
    return take_up_to(v, LIMIT_SWEEP_POINTS, "");
}

/* Also as the log writes it, "1,000", and as a job file may, "1_000" or "1e6". */
static bool take_step(const option_value *v) {
    char *plain = arena_alloc(v->arena, strlen(v->written) + 1, 1);
    char *end = plain;
    for (const char *at = v->written; *at != '\0'; at++) {
        if (*at != '_' && (*at != ',' || strspn(at + 1, DIGITS) != 3)) {
            *end++ = *at;
        }
    }
    (void)strtod(plain, &end);
    int64_t step = 0;
    bool is_step = strspn(plain, DIGITS) > 0 && *end == '\0'
                   && number_as_integer(number_from_format(plain), &step);
    *(uint64_t *)v->member = (uint64_t)step + 1;
    return is_step || fail(v->err, ERROR_INPUT, "\"%s\" is not a whole number from 0", v->written);
}

/* Their names must fit on one command line. */
static bool take_points(const option_value *v) {
    return take_up_to(v, 5000, "");
}

static bool take_parallel(const option_value *v) {
    *(uint32_t *)v->member = PARALLEL_AUTO;
    return strcmp(v->written, "auto") == 0 || take_up_to(v, LIMIT_PARALLEL, ", or \"auto\"");
}

static bool take_descriptor(const option_value *v) {
    if (!take_up_to(v, INT32_MAX, "")) {
        return false;
    }
    int flags = fcntl((int)*(uint32_t *)v->member, F_GETFL);
    return (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY)
           || fail(v->err, ERROR_INPUT, "descriptor %s is not open for writing; add %s>FILE",
                   v->written, v->written);
}

static bool take_form(const option_value *v) {
    form_kind kind = FORM_PLAIN;
    return form_from_name(v->written, &kind)
               ? take_text(v)
               : fail(v->err, ERROR_INPUT, "\"%s\" is not one of these forms:" FORM_NAMES,
                      v->written);
}

/* "1GiB", or one part of a budget: "build=1GiB". */
static bool take_budget(const option_value *v) {
    const char *equals = strchr(v->written, '=');
    suggestion nearest = {
        .word = equals ? arena_copy(v->arena, v->written, (size_t)(equals - v->written))
                       : budget_part_name(BUDGET_TOTAL)};
    for (budget_part part = 0; part < BUDGET_PART_COUNT; part++) {
        if (strcmp(nearest.word, budget_part_name(part)) == 0) {
            budget_cap *cap = &((budget *)v->member)->parts[part];
            cap->origin = "--budget";
            return take_size(
                &(option_value){equals ? equals + 1 : v->written, &cap->bytes, v->arena, v->err});
        }
        suggestion_offer(&nearest, budget_part_name(part));
    }
    error_set(v->err, ERROR_INPUT, "a budget has no part \"%s\"", nearest.word);
    return fail_suggesting(&nearest, "; its parts are total, device, host, disk and build", v->err);
}

/* A duration, or Slurm's own MM:SS, HH:MM:SS, D-HH, D-HH:MM and D-HH:MM:SS. */
static bool take_time_limit(const option_value *v) {
    static const struct {
        const char *separators;
        uint64_t unit_s[4];
    } forms[] = {{":", {60, 1}},
                 {"::", {3600, 60, 1}},
                 {"-", {86400, 3600}},
                 {"-:", {86400, 3600, 60}},
                 {"-::", {86400, 3600, 60, 1}}};
    char separators[5] = {0};
    uint64_t fields[4] = {0};
    option_value plain = *v;
    const char *at = v->written;
    for (size_t i = 0; i < COUNT_OF(fields) && *at != '\0'; i++) {
        size_t digits = strspn(at, DIGITS);
        if (digits == 0 || digits > 4) {
            break;
        }
        fields[i] = strtoull(at, NULL, 10);
        separators[i] = at[digits];
        at += digits + (at[digits] != '\0' && at[digits + 1] != '\0');
    }
    for (size_t form = 0; *at == '\0' && form < COUNT_OF(forms); form++) {
        if (strcmp(separators, forms[form].separators) == 0) {
            uint64_t seconds = 0;
            for (size_t i = 0; i < COUNT_OF(fields); i++) {
                seconds += fields[i] * forms[form].unit_s[i];
            }
            plain.written = arena_printf(v->arena, "%" PRIu64 "s", seconds);
        }
    }
    return take_duration(&plain);
}

static bool take_partition(const option_value *v) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_-.,+";
    return v->written[strspn(v->written, plain)] == '\0'
               ? take_text(v)
               : fail(v->err, ERROR_INPUT,
                      "\"%s\" is not a partition's name, or a list with commas", v->written);
}

static bool take_directive(const option_value *v) {
    return v->written[0] == '-' && strpbrk(v->written, "\r\n") == NULL
               ? take_another(v)
               : fail(v->err, ERROR_INPUT,
                      "give one line of sbatch's options, as in --sbatch=--account=physics");
}

const command_spec COMMANDS[COMMAND_COUNT] = {
    [COMMAND_RUN] = {"run", "JOBS.yaml", 1, 1,
                     "Run the jobs that fit; resume stopped ones, skip finished ones"},
    [COMMAND_PLAN] = {"plan", "JOBS.yaml", 1, 1,
                      "Check the file, build the kernels, itemise each job's memory"},
    [COMMAND_STATUS] = {"status", "PATH", 1, 1,
                        "Show each job's state, step, rate, time left and memory", true},
    [COMMAND_VERIFY] = {"verify", "PATH", 1, 1, "Check every stored byte against its checksum",
                        true},
    [COMMAND_SHOW] = {"show", "PATH", 1, 1, "Say what made some results, and what they hold", true},
    [COMMAND_EXPORT] = {"export", "PATH --to DIR", 1, 1,
                        "Write a checkpoint's buffers as .npy files, and its vars", true},
    [COMMAND_CHECK] = {"check", "JOBS.yaml", 1, 1,
                       "Find bad accesses, races and wrong values, under Oclgrind"},
    [COMMAND_DEVICES] = {"devices", "", 0, 0, "List the OpenCL devices and their limits"},
    [COMMAND_SELFTEST] = {"selftest", "", 0, 0,
                          "Prove a device in about a minute, and measure its speed"},
    [COMMAND_INIT] = {"init", "[EXAMPLE] [DIR]", 0, 2, "Copy an example to start from"},
    [COMMAND_SLURM] = {"slurm", "JOBS.yaml", 1, 1,
                       "Print a script for sbatch, with an array task for each job"},
};

enum {
    RUN = 1U << COMMAND_RUN,
    PLAN = 1U << COMMAND_PLAN,
    STATUS = 1U << COMMAND_STATUS,
    VERIFY = 1U << COMMAND_VERIFY,
    SHOW = 1U << COMMAND_SHOW,
    EXPORT = 1U << COMMAND_EXPORT,
    CHECK = 1U << COMMAND_CHECK,
    DEVICES = 1U << COMMAND_DEVICES,
    SELFTEST = 1U << COMMAND_SELFTEST,
    INIT = 1U << COMMAND_INIT,
    SLURM = 1U << COMMAND_SLURM,
    /* These take all that says which jobs are meant, so one set of options serves them all. */
    JOBS = RUN | PLAN | STATUS | VERIFY | SHOW | EXPORT | CHECK | SLURM,
    ALL = JOBS | DEVICES | SELFTEST | INIT,
};

#define INTO(how, member) .take = (how), .offset = offsetof(command_line, member)

const option_spec OPTIONS[] = {
    {"--out", "DIR", "Keep results in DIR, whatever the job file says",
     INTO(take_path, service.out), .commands = JOBS, .for_tasks = true},
    {"--budget", "SIZE", "Cap memory (2GiB), or one part of it (build=1GiB)",
     INTO(take_budget, service.overrides.budget), .commands = JOBS, .for_tasks = true},
    {"--device", "DEVICE", "Use auto, gpu, cpu, an index, or part of a name",
     INTO(take_text, service.overrides.device), .commands = JOBS | SELFTEST, .for_tasks = true},
    {"--set", "NAME=VALUE", "Change a param or `steps`; JOB.NAME is one job's",
     INTO(take_another, sets), .commands = JOBS, .for_tasks = true},
    {"--only", "NAME", "Take only this job, sweep or point; may be repeated",
     INTO(take_another, only), .commands = JOBS},
    {"--restart", NULL, "Delete the jobs' stored results, and start from step 0",
     INTO(take_switch, service.restart), .commands = RUN},
    {"--retry", NULL, "Try failed jobs again, from their last checkpoint",
     INTO(take_switch, service.retry), .commands = RUN | SLURM, .for_tasks = true},
    {"--max-time", "TIME", "Stop with a checkpoint after this long, as in 2h",
     INTO(take_duration, service.max_time_ns), .commands = RUN},
    {"--watch", NULL, "Stay up, and run what is added to the file or folder",
     INTO(take_switch, service.watch), .commands = RUN},
    {"--parallel", "N", "Run N jobs at once in one budget; auto is one a device",
     INTO(take_parallel, service.parallel), .commands = RUN},
    {"--no-tune", NULL, "Launch kernels as written, and try no faster forms",
     INTO(take_switch, service.no_tune), .commands = RUN | PLAN | SLURM, .for_tasks = true},
    {"--form", "FORM", "Prefer this form:" FORM_NAMES, INTO(take_form, service.form),
     .commands = RUN | PLAN | SLURM, .for_tasks = true},
    {"--profile", NULL, "Time each stage, the disk and checkpoints",
     INTO(take_switch, service.profile), .commands = RUN | SLURM, .for_tasks = true},
    {"--metrics", "FILE", "Keep the jobs' status in FILE, in Prometheus's text format",
     INTO(take_path, service.metrics_path), .commands = RUN | STATUS},
    {"--to", "DIR", "Write NAME.npy and state.json in this folder", INTO(take_path, export.to),
     .commands = EXPORT},
    {"--step", "N", "Take the checkpoint at this step, not the newest",
     INTO(take_step, export.step_after), .commands = EXPORT},
    {"--failed", NULL, "Take the state at which a `require` failed",
     INTO(take_switch, export.failed), .commands = EXPORT},
    {"--partition", "NAME", "Submit to this partition", INTO(take_partition, slurm.partition),
     .commands = SLURM},
    {"--time", "TIME", "Ask for this long at a time, as in 12h or 12:00:00",
     INTO(take_time_limit, slurm.time_ns), .commands = SLURM},
    {"--grace", "TIME", "Begin the last checkpoint this long before the limit",
     INTO(take_duration, slurm.grace_ns), .commands = SLURM},
    {"--sbatch", "OPTION", "Add the line #SBATCH OPTION; may be repeated",
     INTO(take_directive, slurm.directives), .commands = SLURM},
    {"--max-array", "N", "Put at most N tasks in one array (default 1000)",
     INTO(take_count, slurm.max_array), .commands = SLURM},
    {"--points-per-task", "N", "Run N points of a sweep in each task (default 1)",
     INTO(take_points, slurm.points_per_task), .commands = SLURM},
    {"--driver-memory", "SIZE", "Allow the driver this much (default 256MiB; GPU 512MiB)",
     INTO(take_size, slurm.driver_bytes), .commands = SLURM},
    {"--shared-memory", NULL, "The nodes' GPUs keep their buffers in the host's memory",
     INTO(take_switch, slurm.shared_memory), .commands = SLURM},
    {"--config", "FILE", "Read this in place of " CONFIG_DEFAULT_PATH, INTO(take_path, config_path),
     .commands = JOBS | DEVICES | SELFTEST, .for_tasks = true},
    {"--json", NULL, "Print the result as JSON", INTO(take_switch, json),
     .commands = RUN | PLAN | STATUS | VERIFY | SHOW | DEVICES | SELFTEST},
    {"--events", "FD", "Send the log and progress to this descriptor, as JSON",
     INTO(take_descriptor, events), .commands = ALL},
    {"--quiet", NULL, "Log only warnings and errors", INTO(take_switch, quiet), .commands = ALL,
     .letter = 'q'},
    {"--verbose", NULL, "Log details too, and show all points of a sweep",
     INTO(take_switch, verbose), .commands = ALL, .letter = 'v'},
    {"--help", NULL, "Show the help; after a command, on that command", INTO(take_switch, help),
     .commands = ALL, .letter = 'h'},
    {"--version", NULL, "Show the version", INTO(take_switch, version), .commands = ALL},
    {0},
};
