/* A name as a cell of a table: quoted where it needs to be, and never a spreadsheet's formula. */
#pragma once

#include <string.h>

/* The longest name is all quotes. */
#define CSV_NAME_BYTES(length) (2 * (size_t)(length) + sizeof "\"'\"")

/* `suffix` needs no quotes of its own, and takes as much more room as it is long. Returns `out`. */
static inline char *csv_name(const char *name, const char *suffix, char *out) {
    const char *quote = strpbrk(name, ",\"\r\n") != NULL ? "\"" : "";
    char *end = stpcpy(stpcpy(out, quote), strspn(name, "=+-@\t\r") > 0 ? "'" : "");
    for (; *name != '\0'; name++) {
        end = stpcpy(end, *name == '"' ? "\"" : "");
        *end++ = *name;
    }
    stpcpy(stpcpy(end, suffix), quote);
    return out;
}
