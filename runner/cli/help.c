/* --help, from the tables. */
#include "cli/options.h"

#include "cli/table.h"

static void list_options(command_id command, text *out) {
    table rows = {.arena = out->arena, .indent = "  "};
    for (const option_spec *option = OPTIONS; option->name != NULL; option++) {
        if (option_suits(option, command)) {
            table_row(&rows);
            const char letter[] = {',', ' ', '-', option->letter, '\0'};
            table_cell(&rows, "%s%s%s%s", option->name, option->letter ? letter : "",
                       option->value ? " " : "", option->value ? option->value : "");
            table_cell(&rows, "%s", option->help);
        }
    }
    table_write(&rows, out);
}

static void list_commands(text *out) {
    table rows = {.arena = out->arena, .indent = "  "};
    for (command_id command = 0; command < COMMAND_COUNT; command++) {
        table_pair(&rows, COMMANDS[command].name, "%s", COMMANDS[command].help);
    }
    table_write(&rows, out);
}

void command_line_help(command_id command, text *out) {
    if (command != COMMAND_COUNT) {
        const command_spec *spec = &COMMANDS[command];
        text_printf(out, "Usage: clrunner %s %s%s[options]\n\n%s.\n\nOptions:\n", spec->name,
                    spec->operands, spec->most_operands > 0 ? " " : "", spec->help);
        list_options(command, out);
        return;
    }
    text_add(out, "Usage: clrunner [COMMAND] JOBS.yaml [options]\n\n"
                  "Runs long OpenCL simulations from a YAML job file, inside a memory budget.\n"
                  "To begin:  clrunner init heat && clrunner heat/jobs.yaml\n\n"
                  "Commands (the default is run):\n");
    list_commands(out);
    text_add(out, "\nOptions of run (for another command's, `clrunner COMMAND --help`):\n");
    list_options(COMMAND_RUN, out);
    text_add(out, "\nExit status:\n"
                  "  0  done       2  bad input   4  a job failed by itself\n"
                  "  1  try again  3  refused    75  stopped on request; run again to resume\n");
}
