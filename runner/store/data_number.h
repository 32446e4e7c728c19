/* The text of one cell of a table as a number: "-12", "1.5", "1,5", "1.0D+03", "nan", "TRUE". */
#pragma once

#include "base/element.h"

#define CELL_TEXT_BYTES 400
#define CELL_ERROR_BYTES 32

typedef struct {
    number value;
    bool is_huge;   /* an integer that neither a long nor a ulong holds */
    char mark;      /* the decimal point or comma, or NUL */
    bool may_group; /* the mark could as well part thousands, as in "1,250" */
    bool overflows; /* it is finite, and too large for a double */
} cell_number;

/* `text` is shorter than CELL_TEXT_BYTES. False unless all of it is one number. */
MUST_USE bool cell_number_parse(const char *text, cell_number *out);

/* Whether text that is not a number seems meant as a value, not as a name: "1.2.3", "NA". */
bool cell_resembles_value(const char *text);

/* Whether the text seems to be numbers whose fixed fields touch, as in "1.000-100.000". */
bool cell_runs_together(const char *text);

/* Whether the text begins as "12 500" does. */
bool cell_has_spaced_thousands(const char *text);

/* Whether a line goes on with a spreadsheet's error, such as "#DIV/0!" or "#WERT!;5", and not with
 * a comment. `ahead` starts at the #, and has 0x7F for each character beyond ASCII. */
bool cell_is_spreadsheet_error(const char *ahead, bool has_one_column);

/* What to do about text that is not a number. */
const char *cell_remedy(const char *text);
