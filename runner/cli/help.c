/* --help, from the tables. */
#include "cli/options.h"

#include "cli/table.h"

static const char *options_of(command_id command, arena *a) {
    table rows = {.arena = a, .indent = "  "};
    for (const option_spec *option = OPTIONS; option->name != NULL; option++) {
        const char letter[] = {',', ' ', '-', option->letter, '\0'};
        if (option_suits(option, command)) {
            table_pair(&rows,
                       arena_printf(a, "%s%s%s%s", option->name, option->letter ? letter : "",
                                    option->value ? " " : "", option->value ? option->value : ""),
                       "%s", option->help);
        }
    }
    return table_text(&rows);
}

const char *command_line_help(command_id command, arena *a) {
    if (command != COMMAND_COUNT) {
        const command_spec *spec = &COMMANDS[command];
        return arena_printf(a, "Usage: clrunner %s %s%s[options]\n\n%s.\n\nOptions:\n%s",
                            spec->name, spec->operands, spec->most_operands > 0 ? " " : "",
                            spec->help, options_of(command, a));
    }
    table commands = {.arena = a, .indent = "  "};
    for (const command_spec *spec = COMMANDS; spec < COMMANDS + COMMAND_COUNT; spec++) {
        table_pair(&commands, spec->name, "%s", spec->help);
    }
    return arena_printf(
        a,
        "Usage: clrunner [COMMAND] JOBS.yaml [options]\n\n"
        "Runs long OpenCL simulations from a YAML job file, inside a memory budget.\n"
        "To begin:  clrunner init heat && clrunner heat/jobs.yaml\n\n"
        "Commands (the default is run):\n%s\n"
        "Options of run (for another command's, `clrunner COMMAND --help`):\n%s\n"
        "Exit status:\n"
        "  0  done       2  bad input   4  a job failed by itself\n"
        "  1  try again  3  refused    75  stopped on request; run again to resume\n",
        table_text(&commands), options_of(COMMAND_RUN, a));
}
