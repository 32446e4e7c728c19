/* The text of one cell of a table as a number: "-12", "1.5", "1,5", "1.0D+03", "nan", "TRUE". */
#pragma once

#include "model/element.h"

#define CELL_TEXT_BYTES 400

typedef struct {
    number value;
    bool is_huge;   /* an integer that neither a long nor a ulong holds */
    char mark;      /* the decimal point or comma, or NUL */
    bool may_group; /* the mark could as well part thousands, as in "1,250" */
    bool overflows; /* it is finite, and too large for a double */
} cell_number;

/* `text` is shorter than CELL_TEXT_BYTES. False unless all of it is one number. */
MUST_USE bool cell_number_parse(const char *text, cell_number *out);

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline const char *skip_sign(const char *text) {
    return text + (*text == '-' || *text == '+');
}
