/* Text by the columns that it takes on a terminal. */
#pragma once

#include "base/text.h"

/* Of valid UTF-8. */
size_t display_width(const char *string);

/* Adds exactly `width` columns: the string padded, or with its middle cut out. */
void display_fit(const char *string, size_t width, text *out);
