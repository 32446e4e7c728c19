/* Sizes, durations and counts as people write and read them. */
#pragma once

#include "base/error.h"

/* Returned by value, so `format_bytes(n).text` can stand in an argument list. */
typedef struct {
    char text[40];
} unit_text;

/* "512MiB", "1.5 GB", "2g", "4096". */
MUST_USE bool parse_size(const char *written, uint64_t *bytes, error *err);

/* "500ms", "30s", "1h30min". */
MUST_USE bool parse_duration(const char *written, uint64_t *duration_ns, error *err);

unit_text format_bytes(uint64_t bytes);    /* "1.21 GiB", "512 MiB", "4 B" */
unit_text format_bytes_up(uint64_t bytes); /* never reads back as less: for a size to be typed in */
unit_text format_duration(uint64_t duration_ns); /* "340 ms", "12.5 s", "1 h 30 min" */
unit_text format_count(uint64_t count);          /* "1,000,000" */
