/* What the user's own lines for sbatch ask for, so that ours do not contradict them. */
#pragma once

#include "cli/options.h"

typedef struct {
    bool sets_memory;       /* sbatch takes only one of --mem, --mem-per-cpu and --mem-per-gpu */
    bool sets_gpus;         /* how many, by any option; perhaps none */
    bool assumes_gpu;       /* with an option such as --cpus-per-gpu */
    const char *other_gres; /* the last --gres, the only one that counts, if it names no GPU */
} sbatch_options;

sbatch_options sbatch_options_read(string_list directives, arena *a);
