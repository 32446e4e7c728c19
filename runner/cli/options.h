/* The command line. One table of commands and one of options drive parsing, checking, suggestions
 * and --help; tests hold the manual, the man page and the completions to them. */
#pragma once

#include "service/service.h"

typedef enum {
    COMMAND_RUN,
    COMMAND_PLAN,
    COMMAND_STATUS,
    COMMAND_VERIFY,
    COMMAND_SHOW,
    COMMAND_EXPORT,
    COMMAND_CHECK,
    COMMAND_DEVICES,
    COMMAND_SELFTEST,
    COMMAND_INIT,
    COMMAND_SLURM,
    COMMAND_COUNT,
} command_id;

typedef struct {
    const char *name;
    const char *operands; /* as the usage line shows them */
    uint32_t least_operands, most_operands;
    const char *help;
    bool takes_results; /* in place of a job file */
} command_spec;

typedef struct {
    const char **items;
    uint32_t count;
} string_list;

typedef struct {
    const char *partition;
    uint64_t time_ns;
    uint64_t grace_ns;
    uint64_t driver_bytes;
    uint32_t max_array;
    uint32_t points_per_task;
    bool shared_memory;
    string_list directives;
} slurm_options;

typedef struct {
    const char *to;
    uint64_t step_after; /* 1 + the step, or 0 for the newest */
    bool failed;
} export_options;

typedef struct {
    command_id command;
    bool names_command; /* otherwise it is `run` by default */
    string_list operands;
    service_options service; /* all but its path, configuration, log and progress */
    string_list sets, only;
    const char *config_path;
    uint32_t events; /* a descriptor, or 0 */
    bool json, quiet, verbose, help, version;
    slurm_options slurm;
    export_options export;
    string_list for_tasks; /* the words that a Slurm task must be given too */
} command_line;

typedef struct {
    const char *written; /* NULL for a switch */
    void *member;
    arena *arena;
    error *err;
} option_value;

typedef struct {
    const char *name;  /* "--out" */
    const char *value; /* its name in the help; NULL for a switch */
    const char *help;
    /* Reads the value into the member of a `command_line` at `offset`. */
    bool (*take)(const option_value *v);
    size_t offset;
    uint32_t commands; /* a bit for each command that takes it */
    char letter;       /* of its short form, or NUL */
    bool for_tasks;
} option_spec;

extern const command_spec COMMANDS[COMMAND_COUNT];
extern const option_spec OPTIONS[]; /* ends with a NULL name */

static inline bool option_suits(const option_spec *option, command_id command) {
    return (option->commands >> command & 1U) != 0;
}

/* `words` leaves out the program's name, and must outlive the result. */
MUST_USE bool command_line_parse(const char *const *words, uint32_t count, arena *a,
                                 command_line *out, error *err);

/* The help on one command, or with COMMAND_COUNT on all. */
const char *command_line_help(command_id command, arena *a);
