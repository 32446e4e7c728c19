/* One data file, opened in the format that it has. */
#pragma once

#include "input/input_format.h"

typedef struct {
    data_file input;
    const input_format *format;
    const char *format_name;
    bool is_bare;
    void *state; /* the format's */
    data_description found;
} opened_file;

/* Describes the request's file. Close it, whether that succeeds or not. The path must outlive
 * it, and it must not move. */
MUST_USE bool opened_file_open(opened_file *f, const data_request *request, arena *a, error *err);

/* Takes the memory for reading, which `found.room` has told of. */
void opened_file_ready(opened_file *f);

/* Takes one of zeros. */
void opened_file_close(opened_file *f);
