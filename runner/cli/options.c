/* Not with getopt_long, which cannot be kept from taking "--res" for --restart, nor "--out --json"
 * for a folder. */
#include "cli/options.h"

#include "base/file.h"
#include "base/lookalike.h"
#include "base/suggest.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *const *words;
    uint32_t count, next;
    uint64_t given; /* a bit for each option */
    arena *arena;
    command_line *line;
} parser;

static const option_spec *find_option(const char *name) {
    for (const option_spec *option = OPTIONS; option->name != NULL; option++) {
        if (strcmp(name, option->name) == 0
            || (option->letter != '\0' && strcmp(name, (char[]){'-', option->letter, 0}) == 0)) {
            return option;
        }
    }
    return NULL;
}

static bool fail_unknown_option(const char *name, error *err) {
    suggestion nearest = {.word = name};
    for (const option_spec *option = OPTIONS; option->name != NULL; option++) {
        if (strlen(name) > 3 && strncmp(option->name, name, strlen(name)) == 0) {
            nearest.best = option->name;
            break;
        }
        suggestion_offer(&nearest, option->name);
    }
    error_set(err, ERROR_INPUT, "unknown option \"%s\"", name);
    return fail_suggesting(&nearest, "; `clrunner --help` lists the options", err);
}

/* "--name" of "--name=value". */
static const char *name_in(const char *word, arena *a) {
    return arena_copy(a, word, strcspn(word, "="));
}

/* From "--name=value" or the next word. A value that looks like one of our options is taken for
 * a forgotten one, but for sbatch's, which have like names. */
static bool read_value(parser *p, const option_spec *option, const char **value, error *err) {
    if (option->value == NULL) {
        return *value == NULL || fail(err, ERROR_INPUT, "%s takes no value", option->name);
    }
    if (*value == NULL && p->next < p->count
        && (find_option(name_in(p->words[p->next], p->arena)) == NULL
            || strcmp(option->name, "--sbatch") == 0)) {
        *value = p->words[p->next++];
    }
    return (*value != NULL && **value != '\0')
           || fail(err, ERROR_INPUT, "%s needs a value: %s %s", option->name, option->name,
                   option->value);
}

static bool read_option(parser *p, const char *word, error *err) {
    const char *name = name_in(word, p->arena);
    size_t name_length = strlen(name);
    const char *value = word[name_length] == '=' ? word + name_length + 1 : NULL;
    const option_spec *option = find_option(name);
    if (option == NULL) {
        return fail_unknown_option(name, err);
    }
    if (!read_value(p, option, &value, err)) {
        return false;
    }
    if (!option->take(&(option_value){value, (char *)p->line + option->offset, p->arena, err})) {
        return fail_within(err, "%s", option->name);
    }
    p->given |= UINT64_C(1) << (option - OPTIONS);
    if (option->for_tasks) {
        string_list *words = &p->line->for_tasks;
        *ARENA_PUSH(p->arena, words->items, words->count) =
            value ? arena_printf(p->arena, "%s=%s", option->name, value) : option->name;
    }
    return true;
}

static command_id find_command(const char *name) {
    command_id command = 0;
    while (command < COMMAND_COUNT && strcmp(name, COMMANDS[command].name) != 0) {
        command++;
    }
    return command;
}

static void read_operand(parser *p, const char *word, bool may_be_command) {
    command_line *line = p->line;
    may_be_command = may_be_command && !line->names_command && line->operands.count == 0;
    if (may_be_command && find_command(word) != COMMAND_COUNT) {
        line->command = find_command(word);
        line->names_command = true;
    } else if (may_be_command && strcmp(word, "help") == 0) {
        line->help = true;
    } else {
        *ARENA_PUSH(p->arena, line->operands.items, line->operands.count) = word;
    }
}

static bool read_words(parser *p, error *err) {
    bool options_ended = false;
    while (p->next < p->count) {
        const char *word = p->words[p->next++];
        size_t length = 0;
        if (!options_ended && lookalike_at(word, &length).plain == '-' && access(word, F_OK) != 0) {
            return fail(err, ERROR_INPUT, "\"%s\" begins with %s; type two hyphens in its place",
                        word, lookalike_at(word, &length).name);
        }
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            read_operand(p, word, !options_ended);
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!read_option(p, word, err)) {
            return false;
        }
    }
    return true;
}

/* A job may be called "selftest", "show" or "export". The empty file that `> selftest` makes is
 * none. */
static void prefer_job_to_command(command_line *line, arena *a) {
    const char *word = COMMANDS[line->command].name;
    bool may_be_a_job = line->command == COMMAND_SELFTEST || line->command == COMMAND_SHOW
                        || (line->command == COMMAND_EXPORT && line->export.to == NULL);
    struct stat facts;
    if (!may_be_a_job || line->operands.count > 0 || line->help || stat(word, &facts) != 0) {
        return;
    }
    if (S_ISDIR(facts.st_mode) ? line->service.watch || file_exists(path_join(a, word, "jobs.yaml"))
                               : facts.st_size > 0) {
        line->command = COMMAND_RUN;
        line->names_command = false;
        *ARENA_PUSH(a, line->operands.items, line->operands.count) = word;
    }
}

/* A bare word that names no file was meant for a command. */
static bool check_command(const command_line *line, error *err) {
    if (line->names_command || line->operands.count == 0) {
        return true;
    }
    suggestion nearest = {.word = line->operands.items[0]};
    if (strpbrk(nearest.word, "./") != NULL || strcmp(nearest.word, "-") == 0
        || access(nearest.word, F_OK) == 0) {
        return true;
    }
    for (command_id command = 0; command < COMMAND_COUNT; command++) {
        suggestion_offer(&nearest, COMMANDS[command].name);
    }
    error_set(err, ERROR_INPUT, "\"%s\" is neither a command nor a file", nearest.word);
    return fail_suggesting(&nearest, "; `clrunner --help` lists the commands", err);
}

static bool check_operands(const command_line *line, error *err) {
    const command_spec *command = &COMMANDS[line->command];
    if (line->operands.count < command->least_operands) {
        error_set(err, ERROR_INPUT, "no job file is given%s",
                  command->takes_results ? ", nor a folder of results" : "");
    } else if (line->operands.count > command->most_operands) {
        const char *extra = line->operands.items[command->most_operands];
        error_set(err, ERROR_INPUT, "\"%s\" is one argument too many", extra);
        if (strchr(extra, '=') != NULL) {
            error_append(err, "; did you mean --set %s?", extra);
        } else if (find_command(extra) != COMMAND_COUNT) {
            error_append(err, "; the command goes before the file");
            command = &COMMANDS[find_command(extra)];
        }
    } else {
        return true;
    }
    error_append(err, "\n  Usage: clrunner %s %s%s[options]", command->name, command->operands,
                 command->most_operands > 0 ? " " : "");
    return false;
}

static bool check_options(const parser *p, error *err) {
    const command_line *line = p->line;
    for (const option_spec *option = OPTIONS; option->name != NULL; option++) {
        if ((p->given >> (option - OPTIONS) & 1U) == 0 || option_suits(option, line->command)) {
            continue;
        }
        error_set(err, ERROR_INPUT, "`%s` does not take %s", COMMANDS[line->command].name,
                  option->name);
        const char *separator = ", which is for ";
        for (command_id command = 0; command < COMMAND_COUNT; command++) {
            if (option_suits(option, command)) {
                error_append(err, "%s`%s`", separator, COMMANDS[command].name);
                separator = ", ";
            }
        }
        return false;
    }
    if (line->command == COMMAND_EXPORT && line->export.to == NULL) {
        return fail(err, ERROR_INPUT, "`export` needs a folder to write to: --to DIR");
    }
    if (line->export.failed && line->export.step_after > 0) {
        return fail(err, ERROR_INPUT, "--failed and --step contradict each other; give one");
    }
    if (line->quiet && line->verbose) {
        return fail(err, ERROR_INPUT, "--quiet and --verbose contradict each other; give one");
    }
    if (line->service.no_tune && line->service.form != NULL) {
        return fail(err, ERROR_INPUT, "--no-tune and --form contradict each other; give one");
    }
    if (line->service.watch && line->service.restart) {
        return fail(err, ERROR_INPUT,
                    "--watch never deletes results, so it takes no --restart; "
                    "restart the job in a run of its own");
    }
    return true;
}

bool command_line_parse(const char *const *words, uint32_t count, arena *a, command_line *out,
                        error *err) {
    *out = (command_line){.command = COMMAND_RUN};
    parser p = {.words = words, .count = count, .arena = a, .line = out};
    if (!read_words(&p, err)) {
        return false;
    }
    prefer_job_to_command(out, a);
    job_overrides *overrides = &out->service.overrides;
    overrides->sets = out->sets.items;
    overrides->set_count = out->sets.count;
    overrides->only = out->only.items;
    overrides->only_count = out->only.count;
    out->service.keep_stdout = out->json || out->command == COMMAND_SLURM;
    return out->help || out->version
           || (check_command(out, err) && check_operands(out, err) && check_options(&p, err));
}
