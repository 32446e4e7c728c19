#include "input/table_words.h"

#include "input/table_number.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static bool marks_missing_value(const char *text) {
    static const char *const marks[] = {"na",   "n/a",  "null", "none", "<na>", "n.a.",
                                        "n.d.", "k.a.", "-",    "--",   "?",    "."};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strcasecmp(text, marks[i]) == 0) {
            return true;
        }
    }
    return text[0] == '#' || text[0] == '*'; /* a spreadsheet's errors, and Fortran's overflow */
}

/* As a program prints a list: '1', [1, 2] and np.float64(1.5). */
static bool is_wrapped_number(const char *text) {
    const char *opening = strncmp(text, "np.", 3) == 0 ? strchr(text, '(') : NULL;
    const char *start = opening != NULL ? opening : text;
    start += strspn(start, "'[({");
    size_t length = strcspn(start, "'])}");
    char inner[CELL_TEXT_BYTES] = "";
    memcpy(inner, start, length);
    cell_number ignored;
    return start[length + strspn(start + length, "'])},")] == '\0'
           && cell_number_parse(inner, &ignored);
}

/* The points of a date or a version are closer together than those of two numbers. */
bool cell_runs_together(const char *text) {
    const char *point = strchr(text, '.');
    if (point == NULL || strchr(point + 1, '.') == NULL || strpbrk(text, DIGITS) == NULL
        || text[strspn(text, DIGITS ".+-eEdD")] != '\0') {
        return false;
    }
    for (const char *next; (next = strchr(point + 1, '.')) != NULL; point = next) {
        if (next - point <= 3 && strcspn(point, "+-") > (size_t)(next - point)) {
            return false;
        }
    }
    return true;
}

bool cell_resembles_value(const char *text) {
    const char *first = text + strspn(text, "+-.($<>");
    bool is_wide_digit = strncmp(first, "\uFF10", 3) >= 0 && strncmp(first, "\uFF19", 3) <= 0;
    return is_digit(*first) || is_wide_digit || marks_missing_value(text)
           || is_wrapped_number(text);
}

bool cell_has_spaced_thousands(const char *text) {
    const char *digits = skip_sign(text);
    size_t length = strspn(digits, DIGITS);
    return length >= 1 && length <= 3 && digits[length] == ' '
           && strspn(digits + length + 1, DIGITS) == 3;
}

static size_t match_any(const char *text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strncmp(text, words[i], strlen(words[i])) == 0) {
            return strlen(words[i]);
        }
    }
    return 0;
}

/* In most languages an error is capitals and a ! or a ?, except for "not available". */
static size_t foreign_error_length(const char *text) {
    static const char *const unavailable[] = {"#NV",   "#N/D",    "#N/B", "#ND",       "#I/T",
                                              "#BRAK", "#SAKNAS", "#YOK", "#\x7F/\x7F"};
    size_t capitals = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/_0\x7F");
    return capitals >= 2 && (text[1 + capitals] == '!' || text[1 + capitals] == '?')
               ? capitals + 2
               : match_any(text, unavailable, COUNT_OF(unavailable));
}

/* A comment can look like the rarer errors, so they count only where a cell would stand. */
bool cell_is_spreadsheet_error(const char *ahead, bool has_one_column) {
    static const char *const english[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                          "#NUM!", "#NAME?",  "#NULL!"};
    if (match_any(ahead, english, COUNT_OF(english)) > 0) {
        return true;
    }
    size_t length = foreign_error_length(ahead);
    if (length > 0 && ahead[length] == '\0') {
        return has_one_column;
    }
    size_t hashes = strspn(ahead, "#"); /* a number in too narrow a column */
    length = hashes >= 3 ? hashes : length;
    return length > 0 && strspn(ahead + length, ";,\t") == 1
           && strspn(ahead + length + 1, DIGITS "+-.#\"") > 0;
}

/* As in 0.25-100, for 0.25E-100. */
static bool lacks_exponent_letter(const char *digits) {
    size_t length = strspn(digits, DIGITS ".");
    const char *exponent = skip_sign(digits + length);
    return memchr(digits, '.', length) != NULL && exponent > digits + length
           && strspn(exponent, DIGITS) == 3 && exponent[3] == '\0';
}

const char *cell_remedy(const char *text) {
    const char *digits = skip_sign(text);
    if (marks_missing_value(text)) {
        return "Write a missing value as nan";
    }
    if (is_digit(*digits) && digits[strspn(digits, DIGITS ".,' _")] == '\0') {
        return "Write numbers without thousands separators, and part all cells in the same way";
    }
    if (lacks_exponent_letter(digits)) {
        return "Fortran leaves the E out of an exponent of three digits: write it with a format "
               "such as ES24.16E3";
    }
    if (cell_runs_together(text)) {
        return "Its numbers touch: write them in wider fields, or with a space between them";
    }
    if (is_wrapped_number(text)) {
        return "Write plain numbers, with no brackets, single quotes or type names";
    }
    if (cell_resembles_value(text)) {
        return "Write plain numbers, with no units, percentages, dates or times";
    }
    return "A table holds only numbers below its header: remove the text, or start its line with #";
}
