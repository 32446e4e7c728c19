#include "expr/expr_lexer.h"

#include "base/lookalike.h"
#include "expr/operation.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What people bring from C, from Fortran and from web pages. */
static const struct {
    const char *written;
    const char *advice;
} STRAYS[] = {
    {"&&", "write \"and\" for \"&&\""},
    {"||", "write \"or\" for \"||\""},
    {"!", "write \"not\" for \"!\""},
    {"?", "write \"a if condition else b\" for \"condition ? a : b\""},
    {"=", "write \"==\" to compare"},
    {"\u00D7", "this is a typographic times sign; write \"*\""},
    {"\u03C0", "write \"pi\""},
    {"$", "an expression cannot read the environment; pass a value with --set NAME=VALUE"},
};

static int byte_at(const written_text *text, size_t offset) {
    return offset < text->length ? (unsigned char)text->bytes[offset] : 0;
}

static bool is_name_byte(int byte) {
    return isalnum(byte) || byte == '_';
}

static bool starts_with(const written_text *text, size_t offset, const char *prefix) {
    size_t length = strlen(prefix);
    return text->length - offset >= length
           && strncasecmp(text->bytes + offset, prefix, length) == 0;
}

bool is_identifier(const char *name) {
    const char *at = name;
    while (is_name_byte((unsigned char)*at)) {
        at++;
    }
    return at > name && *at == '\0' && !isdigit((unsigned char)name[0]);
}

bool is_expr_keyword(const char *name) {
    static const char *const keywords[] = {"and", "or", "not", "if", "else"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (strcmp(name, keywords[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void take_text(const written_text *text, expr_token *token, expr_token_kind kind,
                      size_t length) {
    token->kind = kind;
    token->end = token->start + length;
    memcpy(token->text, text->bytes + token->start, length);
    token->text[length] = '\0';
}

static bool read_name(const written_text *text, expr_token *token, error *err) {
    size_t length = 0;
    while (is_name_byte(byte_at(text, token->start + length))) {
        length++;
    }
    if (length > LIMIT_NAME_BYTES) {
        return fail(err, ERROR_INPUT, "a name is longer than the limit of %d bytes",
                    LIMIT_NAME_BYTES);
    }
    take_text(text, token, EXPR_TOKEN_NAME, length);
    if (is_expr_keyword(token->text)) {
        token->kind = EXPR_TOKEN_SYMBOL;
    }
    return true;
}

static int base_of(const written_text *text, size_t start) {
    if (byte_at(text, start) != '0') {
        return 10;
    }
    switch (tolower(byte_at(text, start + 1))) {
    case 'x': return 16;
    case 'o': return 8;
    case 'b': return 2;
    default: return 10;
    }
}

/* Takes all that looks like part of the number, less each `_` between two digits. */
static bool gather_digits(const written_text *text, expr_token *token, int base,
                          char digits[LIMIT_NUMBER_BYTES + 1], error *err) {
    size_t count = 0;
    size_t at = token->start + (base == 10 ? 0 : 2);
    int (*is_digit)(int) = base == 16 ? isxdigit : isdigit;
    for (int last = 0;; last = byte_at(text, at++)) {
        int byte = byte_at(text, at);
        bool signs_exponent = base == 10 && (byte == '+' || byte == '-') && tolower(last) == 'e';
        if (!is_name_byte(byte) && byte != '.' && !signs_exponent) {
            break;
        }
        if (count == LIMIT_NUMBER_BYTES) {
            return fail(err, ERROR_INPUT, "this number has more characters than the limit of %d",
                        LIMIT_NUMBER_BYTES);
        }
        if (byte != '_' || !is_digit(last) || !is_digit(byte_at(text, at + 1))) {
            digits[count++] = (char)byte;
        }
    }
    digits[count] = '\0';
    token->end = at;
    return true;
}

static bool refuse_number(const written_text *text, const expr_token *token, const char *rest,
                          error *err) {
    error_set(err, ERROR_INPUT, "\"%.*s\" is not a number", (int)(token->end - token->start),
              text->bytes + token->start);
    if (rest[0] != '\0' && strspn(rest, "fFuUlL") == strlen(rest)) {
        error_append(err, "; leave out the \"%s\": it takes the type of what it is given to", rest);
    } else if (tolower((unsigned char)rest[0]) == 'd' && !isalpha((unsigned char)rest[1])) {
        error_append(err, "; an exponent is written with \"e\"");
    } else if (isalpha((unsigned char)rest[0])) {
        error_append(err, "; a product needs its \"*\", and a count has no unit");
    }
    return false;
}

static bool convert_integer(const char *digits, int base, expr_token *token, error *err) {
    if (base == 10 && digits[0] == '0' && digits[1] != '\0') {
        return fail(err, ERROR_INPUT,
                    "\"%s\" has a leading zero, which may mean octal; leave it out, or write 0o "
                    "for octal. Thousands are written 1000 or 1_000, with no comma or space",
                    digits);
    }
    errno = 0;
    uint64_t value = strtoull(digits, NULL, base);
    token->value = unsigned_number(value);
    return errno == 0
           || fail(err, ERROR_INPUT,
                   "this number overflows a 64-bit integer; " INTEGER_RANGE_ADVICE "%s",
                   base == 10 ? ". For a double, write it with \".0\"" : "");
}

static bool read_number(const written_text *text, expr_token *token, error *err) {
    char digits[LIMIT_NUMBER_BYTES + 1];
    int base = base_of(text, token->start);
    if (!gather_digits(text, token, base, digits, err)) {
        return false;
    }
    token->kind = EXPR_TOKEN_NUMBER;
    size_t whole = 0;
    while (base == 16 ? isxdigit((unsigned char)digits[whole])
                      : digits[whole] >= '0' && digits[whole] < '0' + base) {
        whole++;
    }
    if (whole > 0 && digits[whole] == '\0') {
        return convert_integer(digits, base, token, err);
    }
    char *rest = digits + whole;
    if (base == 10) {
        token->value = real_number(strtod(digits, &rest));
    }
    if (base != 10 || *rest != '\0') {
        return refuse_number(text, token, rest, err);
    }
    return isfinite(token->value.real) || fail(err, ERROR_INPUT, "this number overflows a double");
}

static bool refuse_stray(const written_text *text, size_t start, error *err) {
    for (size_t i = 0; i < COUNT_OF(STRAYS); i++) {
        if (starts_with(text, start, STRAYS[i].written)) {
            return fail(err, ERROR_INPUT, "%s", STRAYS[i].advice);
        }
    }
    size_t length = 0;
    lookalike imitation = lookalike_at(text->bytes + start, &length);
    if (imitation.name != NULL) {
        return lookalike_refuse(imitation, err);
    }
    return fail(err, ERROR_INPUT, "\"%.*s\" has no meaning in an expression", (int)length,
                text->bytes + start);
}

static bool read_symbol(const written_text *text, expr_token *token, error *err) {
    int first = byte_at(text, token->start);
    int second = byte_at(text, token->start + 1);
    bool doubled = first == second;
    if (first == 0 || (doubled && strchr("&|", first) != NULL)) {
        return refuse_stray(text, token->start, err);
    }
    if ((doubled && strchr("*/<>", first) != NULL)
        || (second == '=' && strchr("<>=!", first) != NULL)) {
        take_text(text, token, EXPR_TOKEN_SYMBOL, 2);
        return true;
    }
    take_text(text, token, EXPR_TOKEN_SYMBOL, 1);
    return strchr("+-*/%<>&|^~()[],", first) != NULL || refuse_stray(text, token->start, err);
}

static bool read_token(const written_text *text, expr_token *token, error *err) {
    int first = byte_at(text, token->start);
    if (isdigit(first) || (first == '.' && isdigit(byte_at(text, token->start + 1)))) {
        return read_number(text, token, err);
    }
    if (is_name_byte(first)) {
        return read_name(text, token, err);
    }
    bool infinite = first == '.' && starts_with(text, token->start, ".inf");
    if (infinite || (first == '.' && starts_with(text, token->start, ".nan"))) { /* as in YAML */
        take_text(text, token, EXPR_TOKEN_NUMBER, strlen(".inf"));
        token->value = real_number(infinite ? INFINITY : NAN);
        return true;
    }
    return read_symbol(text, token, err);
}

bool expr_token_next(const written_text *text, expr_token *token, error *err) {
    while (isspace(byte_at(text, token->end))) {
        token->end++;
    }
    token->start = token->end;
    token->kind = EXPR_TOKEN_END;
    token->text[0] = '\0';
    return token->start == text->length || read_token(text, token, err)
           || fail_near(err, written_place(text, token->start));
}
