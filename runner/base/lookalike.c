#include "base/lookalike.h"

#include "base/utf8.h"

#include <string.h>

lookalike lookalike_at(const char *string, size_t *length_bytes) {
    static const struct {
        const char *first, *last; /* UTF-8 sorts as its characters do */
        lookalike is;
    } known[] = {
        {"\u00A0", "\u00A0", {"a non-breaking space", ' '}},
        {"\u00AD", "\u00AD", {"an invisible hyphen", '\0'}},
        {"\u2000", "\u200A", {"a typographic space", ' '}},
        {"\u200B", "\u200F", {"a zero-width character", '\0'}},
        {"\u2010", "\u2015", {"a typographic dash", '-'}},
        {"\u2018", "\u201B", {"a curly quote", '\''}},
        {"\u201C", "\u201F", {"a curly quote", '"'}},
        {"\u202F", "\u202F", {"a non-breaking space", ' '}},
        {"\u2060", "\u2060", {"a zero-width character", '\0'}},
        {"\u2212", "\u2212", {"a typographic minus sign", '-'}},
        {"\u3000", "\u3000", {"a typographic space", ' '}},
        {"\uFEFF", "\uFEFF", {"a byte-order mark", '\0'}},
    };
    size_t length = *length_bytes = utf8_length(string);
    for (size_t i = 0; length > 1 && i < COUNT_OF(known); i++) {
        if (length == strlen(known[i].first) && memcmp(string, known[i].first, length) >= 0
            && memcmp(string, known[i].last, length) <= 0) {
            return known[i].is;
        }
    }
    return (lookalike){0};
}

static bool is_blank(lookalike like) {
    return like.name != NULL && (like.plain == ' ' || like.plain == '\0');
}

bool lookalike_has_blank(const char *string) {
    size_t length = 0;
    while (*string != '\0' && !is_blank(lookalike_at(string, &length))) {
        string += length;
    }
    return *string != '\0';
}

size_t lookalike_copy_plainly(const char **from, char *to, bool keeps_invisible) {
    size_t length = 0;
    lookalike like = lookalike_at(*from, &length);
    const char *start = *from;
    *from += length;
    if (is_blank(like) && (like.plain == ' ' || !keeps_invisible)) {
        *to = like.plain;
        return like.plain == ' ';
    }
    memcpy(to, start, length);
    return length;
}

bool lookalike_refuse(lookalike imitation, error *err) {
    if (imitation.plain == '\0') {
        return fail(err, ERROR_INPUT, "this is %s; delete it", imitation.name);
    }
    const char *quote = imitation.plain == '"' || imitation.plain == '\'' ? "" : "\"";
    return fail(err, ERROR_INPUT, "this is %s; type a plain %s%c%s in its place", imitation.name,
                quote, imitation.plain, quote);
}

bool lookalike_append(const char *line, size_t size_bytes, error *err) {
    for (size_t at = 0, length = 0; at < size_bytes; at += length) {
        lookalike like = lookalike_at(line + at, &length);
        if (like.name != NULL && !is_blank(like)) {
            error_append(err, "; the line has %s, where it needs a plain %c", like.name,
                         like.plain);
            return true;
        }
    }
    return false;
}
