/* The text of a cell that is not a number: what it may have been meant as, and what to do. */
#pragma once

#include "base/common.h"

#define CELL_ERROR_BYTES 32
#define BEYOND_ASCII '\x7F'

/* Whether text that is not a number seems meant as a value, not as a name: "1.2.3", "NA". */
bool cell_resembles_value(const char *text);

/* Whether the text seems to be numbers whose fixed fields touch, as in "1.000-100.000". */
bool cell_runs_together(const char *text);

/* Whether the text begins as "12 500" does. */
bool cell_has_spaced_thousands(const char *text);

/* Whether a line goes on with a spreadsheet's error, such as "#DIV/0!" or "#WERT!;5", and not with
 * a comment. `ahead` starts at the #, and has BEYOND_ASCII for each such character. */
bool cell_is_spreadsheet_error(const char *ahead, bool has_one_column);

/* What to do about text that is not a number. */
const char *cell_remedy(const char *text);
