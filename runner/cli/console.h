/* Where the program's words go: the log and the progress bar to standard error, which may be a
 * terminal, a file or the journal, and a command's result to standard output. Users' bytes are
 * made safe here. A reader that has gone away ends nothing. */
#pragma once

#include "base/json.h"
#include "base/log.h"
#include "report/status.h"

typedef struct {
    logger log;
    log_level most;
    bool is_terminal, is_journal;
    bool has_colour, has_unicode;
    bool shows_bar;         /* the cursor stands at the bar's beginning */
    uint64_t began_ns;      /* when a job was first seen stepping, or 0 */
    uint64_t report_due_ns; /* off a terminal, when progress is next logged */
    int output_errno;       /* of the first result that could not be written */
    const char *list_key;   /* of a result in JSON, {"jobs": [...]}; NULL for any other */
    uint64_t item_count;
    int events;           /* the descriptor that takes the log and the progress as JSON, or 0 */
    uint64_t ended_count; /* of jobs */
} console;

/* Also gives closed standard descriptors a harmless file, so that no result takes their place.
 * The console must not move afterwards. */
void console_open(console *c);

/* Shows the running jobs; a count of 0 takes the bar away. */
void console_progress(console *c, const job_status *running, uint32_t count);

/* A line for --events, if that was given. Takes its reference. With no reader left, this process
 * gets SIGTERM: the program that drove it has died. */
void console_event(console *c, json_t *event);

/* Part of the command's result: for people, or as it stands. */
void console_print(console *c, const char *string);
void console_print_exactly(console *c, const char *string);

/* An item of the list, on a line of its own. Takes its reference. */
void console_print_item(console *c, json_t *item);

/* Ends the list, if there is one. A command that failed before its first item prints nothing. */
void console_end_list(console *c, exit_status status);

/* Fails if some of the result was lost, unless its reader had left. */
MUST_USE bool console_close(console *c, error *err);
