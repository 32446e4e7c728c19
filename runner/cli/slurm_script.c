#include "cli/slurm_script.h"

#include "base/checked.h"
#include "base/shell.h"

#include <ctype.h>

#define SUBMITTER_MEMORY_BYTES (64 * MIB)

/* A trapped signal ends `wait` early, so it is repeated. The last task of an array has the array's
 * own job id, with which scontrol would requeue every task. */
static const char RUN_AND_WAIT[] =
    "runner=$!\n"
    "[ -z \"$signal\" ] || pass_on \"$signal\"\n"
    "while :; do\n"
    "    wait \"$runner\"\n"
    "    status=$?\n"
    "    [ \"$status\" -gt 128 ] && kill -0 \"$runner\" 2>/dev/null || break\n"
    "done\n"
    "[ \"$status\" -le 128 ] || { wait \"$runner\"; status=$?; }\n";

static const char REQUEUE[] =
    "\n# 75 is a stop with a checkpoint; 138 is a SIGUSR1 that came before the run began.\n"
    "if [ \"$signal\" = USR1 ] && { [ \"$status\" = 75 ] || [ \"$status\" = 138 ]; }; then\n"
    "    scontrol requeue \"${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}_${SLURM_ARRAY_TASK_ID:-0}\"\n"
    "fi\n";

/* sbatch has quoting rules of its own, so only plain characters stand in a directive. */
static void add_title(const char *title, text *out) {
    text_add(out, "#SBATCH --job-name=");
    for (const char *at = title; *at != '\0'; at++) {
        bool plain = isalnum((unsigned char)*at) || *at == '-' || *at == '.';
        text_add_bytes(out, plain ? at : "_", 1);
    }
    text_add(out, "\n");
}

/* The user's lines come last, so they override ours. Only a --gres with no GPU must not. */
static void add_directives(const slurm_request *request, uint64_t memory_bytes, bool needs_gpu,
                           text *out) {
    const slurm_options *options = request->options;
    const sbatch_options *sbatch = &request->sbatch;
    bool adds_gpu = needs_gpu && !sbatch->sets_gpus;
    text_printf(out, "%s#SBATCH --nodes=1\n#SBATCH --ntasks=1\n",
                adds_gpu && sbatch->other_gres == NULL ? "#SBATCH --gres=gpu:1\n" : "");
    if (!sbatch->sets_memory) {
        text_printf(out, "#SBATCH --mem=%" PRIu64 "M\n", divide_up(memory_bytes, MIB));
    }
    if (options->partition != NULL) {
        text_printf(out, "#SBATCH --partition=%s\n", options->partition);
    }
    if (options->time_ns > 0) {
        uint64_t minutes = divide_up(options->time_ns, 60 * SECOND_NS);
        text_printf(out, "#SBATCH --time=%02" PRIu64 ":%02" PRIu64 ":00\n", minutes / 60,
                    minutes % 60);
    }
    for (uint32_t i = 0; i < options->directives.count; i++) {
        text_printf(out, "#SBATCH %s\n", options->directives.items[i]);
    }
    if (adds_gpu && sbatch->other_gres != NULL) {
        text_printf(out, "#SBATCH --gres=%s,gpu:1\n", sbatch->other_gres);
    }
}

static void add_command(const slurm_request *request, const char *selection, text *out) {
    arena *a = out->arena;
    text_printf(out, "cd %s || exit 1\nclrunner=%s\n", shell_quote(request->folder, a),
                shell_quote(request->program, a));
    text_add(out,
             "\n# PoCL would otherwise start a thread for every core of the node.\n"
             "if [ -n \"${SLURM_CPUS_ON_NODE:-}\" ]; then\n"
             "    export POCL_MAX_PTHREAD_COUNT=${POCL_MAX_PTHREAD_COUNT:-$SLURM_CPUS_ON_NODE}\n"
             "fi\n\n"
             "\"${CLRUNNER:-$clrunner}\" run ");
    text_add(out, selection);
    for (uint32_t i = 0; i < request->words.count; i++) {
        text_printf(out, " %s", shell_quote(request->words.items[i], a));
    }
    text_printf(out, " -- %s &\n", shell_quote(request->job_file, a));
}

/* Gives the words that select a task's jobs. */
static const char *add_selection(const slurm_array *array, text *out) {
    if (array->task_count == array->jobs.count) {
        return "\"--only=${jobs[${SLURM_ARRAY_TASK_ID:-0}]}\"";
    }
    text_add(out, "firsts=(");
    for (uint32_t i = 0; i < array->task_count; i++) {
        text_printf(out, "%" PRIu32 " ", array->firsts[i]);
    }
    text_printf(out,
                "%" PRIu32 ")\n"
                "task=${SLURM_ARRAY_TASK_ID:-0}\n"
                "own=(\"${jobs[@]:firsts[task]:firsts[task + 1] - firsts[task]}\")\n",
                array->jobs.count);
    return "\"${own[@]/#/--only=}\"";
}

static void add_array(const slurm_request *request, const slurm_array *array, text *out) {
    text_add(out, "#!/bin/bash\n");
    add_title(request->title, out);
    text_printf(out, "#SBATCH --array=0-%" PRIu32 "\n", array->task_count - 1);
    if (array->resumes) {
        text_printf(out, "#SBATCH --signal=B:USR1@%" PRIu64 "\n#SBATCH --requeue\n",
                    divide_up(request->options->grace_ns, SECOND_NS));
    }
    text_add(out, "#SBATCH --open-mode=append\n");
    add_directives(request, array->memory_bytes, array->needs_gpu, out);
    text_add(out,
             "\n# USR1 warns of the time limit. TERM is scancel, or an end that Slurm handles.\n"
             "signal='' runner=''\n"
             "pass_on() {\n"
             "    [ \"$signal\" = TERM ] || signal=$1\n"
             "    [ -z \"$runner\" ] || kill -s \"$1\" \"$runner\" 2>/dev/null\n"
             "}\n"
             "trap 'pass_on USR1' USR1\n"
             "trap 'pass_on TERM' TERM\n\n"
             "jobs=(\n");
    for (uint32_t i = 0; i < array->jobs.count; i++) {
        text_printf(out, "    %s\n", shell_quote(array->jobs.items[i], out->arena));
    }
    text_add(out, ")\n");
    add_command(request, add_selection(array, out), out);
    text_printf(out, "%s%sexit \"$status\"\n", RUN_AND_WAIT, array->resumes ? REQUEUE : "");
}

/* A job whose input is not done ends by itself, so one failed point holds back no other's reader,
 * as it would with afterok. */
static void add_submitter(const slurm_request *request, text *out) {
    text_add(out, "#!/bin/bash\n");
    add_title(request->title, out);
    add_directives(request, SUBMITTER_MEMORY_BYTES, request->sbatch.assumes_gpu, out);
    text_printf(out,
                "\n# Submits %" PRIu32 " arrays. Give it to sbatch, or run it with bash.\n"
                "ids=()\n"
                "submit() {\n"
                "    local id\n"
                "    id=$(sbatch --parsable \"$@\") || exit 1\n"
                "    ids+=(\"${id%%%%;*}\")\n"
                "    echo \"Submitted batch job ${id%%%%;*}\"\n"
                "}\n",
                request->array_count);
    for (uint32_t i = 0; i < request->array_count; i++) {
        const slurm_array *array = &request->arrays[i];
        text_add(out, "\nsubmit");
        for (uint32_t k = 0; k < array->after_count; k++) {
            text_printf(out, "%s:${ids[%" PRIu32 "]}%s", k == 0 ? " \"--dependency=afterany" : "",
                        array->after[k], k + 1 == array->after_count ? "\"" : "");
        }
        text_add(out, " <<'END_OF_ARRAY'\n");
        add_array(request, array, out);
        text_add(out, "END_OF_ARRAY\n");
    }
}

void slurm_script_write(const slurm_request *request, text *out) {
    if (request->array_count == 1) {
        add_array(request, &request->arrays[0], out);
    } else {
        add_submitter(request, out);
    }
}
