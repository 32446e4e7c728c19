#include "store/data_number.h"

#include "base/checked.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define EXACT_IN_DOUBLE (UINT64_C(1) << 53)

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *skip_sign(const char *text) {
    return text + (*text == '-' || *text == '+');
}

static bool parse_word(const char *text, cell_number *out) {
    const char *word = skip_sign(text);
    if (strcasecmp(word, "nan") == 0 || strcasecmp(word, "nan(ind)") == 0) {
        out->value = real_number(NAN);
    } else if (strcasecmp(word, "inf") == 0 || strcasecmp(word, "infinity") == 0) {
        out->value = real_number(*text == '-' ? -INFINITY : INFINITY);
    } else if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        out->value = integer_number(strcasecmp(text, "true") == 0);
    } else {
        return false;
    }
    return true;
}

/* Adds digits to `value`, which sticks at UINT64_MAX. Returns how many there were. */
static int64_t take_digits(const char **at, uint64_t *value) {
    const char *start = *at;
    for (; is_digit(**at); ++*at) {
        *value = capped_add(capped_mul(*value, 10), (uint64_t)(**at - '0'));
    }
    return *at - start;
}

static bool take_exponent(const char **at, int64_t *exponent) {
    bool negative = (*at)[1] == '-';
    uint64_t size = 0;
    *at = skip_sign(*at + 1);
    bool has_digits = take_digits(at, &size) > 0;
    *exponent = (int64_t)min_u64(size, INT32_MAX) * (negative ? -1 : 1);
    return has_digits;
}

static double parse_slowly(const char *text) {
    char plain[CELL_TEXT_BYTES];
    size_t length = 0;
    for (; text[length] != '\0'; length++) {
        char c = text[length];
        plain[length] = (char)(c == ',' ? '.' : c > '9' ? 'e' : c);
    }
    plain[length] = '\0';
    return strtod(plain, NULL);
}

/* Where the digits and the power of ten are both exact doubles, one operation rounds rightly. */
static double real_value(const char *text, uint64_t digits, int64_t exponent) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits > EXACT_IN_DOUBLE || (uint64_t)llabs(exponent) >= COUNT_OF(powers)) {
        return parse_slowly(text);
    }
    double size =
        exponent < 0 ? (double)digits / powers[-exponent] : (double)digits * powers[exponent];
    return *text == '-' ? -size : size;
}

static void set_integer(const char *text, uint64_t digits, cell_number *out) {
    bool negative = *text == '-';
    if (negative ? digits - 1 <= INT64_MAX : digits <= INT64_MAX) { /* -0 is left to be a real */
        out->value = integer_number((int64_t)(negative ? -digits : digits));
        return;
    }
    const char *significant = skip_sign(text) + strspn(skip_sign(text), "0");
    bool is_exact = digits < UINT64_MAX || strcmp(significant, "18446744073709551615") == 0;
    if (!negative && is_exact) {
        out->value = unsigned_number(digits);
        return;
    }
    out->is_huge = digits > 0;
    out->value = real_number(parse_slowly(text));
}

bool cell_number_parse(const char *text, cell_number *out) {
    *out = (cell_number){0};
    const char *at = skip_sign(text);
    uint64_t digits = 0;
    int64_t whole_digits = take_digits(&at, &digits);
    uint64_t whole = digits;
    int64_t decimals = 0;
    bool has_fraction = false;
    if (*at == '.' || *at == ',') {
        out->mark = *at++;
        has_fraction = is_digit(at[strspn(at, "0")]);
        decimals = take_digits(&at, &digits);
    }
    if (whole_digits + decimals == 0) {
        return out->mark == '\0' && parse_word(text, out);
    }
    int64_t exponent = 0;
    bool has_exponent = *at != '\0';
    if (has_exponent
        && (strchr("eEdD", *at) == NULL || !take_exponent(&at, &exponent) || *at != '\0')) {
        return false;
    }
    bool outgrows_double = !has_fraction && whole > EXACT_IN_DOUBLE;
    if ((out->mark == '\0' || outgrows_double) && !has_exponent) {
        set_integer(text, whole, out);
    } else {
        out->value = real_number(real_value(text, digits, exponent - decimals));
    }
    out->may_group = decimals == 3 && whole_digits >= 1 && whole_digits <= 3 && !has_exponent
                     && *skip_sign(text) != '0';
    out->overflows = out->value.is_real && isinf(out->value.real);
    return true;
}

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

const char *cell_remedy(const char *text) {
    const char *digits = skip_sign(text);
    if (marks_missing_value(text)) {
        return "Write a missing value as nan";
    }
    if (is_digit(*digits) && digits[strspn(digits, DIGITS ".,' _")] == '\0') {
        return "Write numbers without thousands separators, and part all cells in the same way";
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
