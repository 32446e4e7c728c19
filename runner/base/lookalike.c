#include "base/lookalike.h"

#include "base/encoding.h"

#include <string.h>

lookalike lookalike_of(uint32_t character) {
    static const struct {
        uint32_t first, last;
        lookalike is;
    } known[] = {
        {0x00A0, 0x00A0, {"a non-breaking space", ' '}},
        {0x00AD, 0x00AD, {"an invisible hyphen", '\0'}},
        {0x2000, 0x200A, {"a typographic space", ' '}},
        {0x200B, 0x200F, {"a zero-width character", '\0'}},
        {0x2010, 0x2015, {"a typographic dash", '-'}},
        {0x2018, 0x201B, {"a curly quote", '\''}},
        {0x201C, 0x201F, {"a curly quote", '"'}},
        {0x202F, 0x202F, {"a non-breaking space", ' '}},
        {0x2060, 0x2060, {"a zero-width character", '\0'}},
        {0x2212, 0x2212, {"a typographic minus sign", '-'}},
        {0x3000, 0x3000, {"a typographic space", ' '}},
        {0xFEFF, 0xFEFF, {"a byte-order mark", '\0'}},
    };
    for (size_t i = 0; i < COUNT_OF(known) && character >= known[i].first; i++) {
        if (character <= known[i].last) {
            return known[i].is;
        }
    }
    return (lookalike){0};
}

lookalike lookalike_at(const char *string, size_t *length_bytes) {
    uint32_t character = 0;
    size_t size_bytes = max_u64(1, strnlen(string, ENCODING_MAX_CHARACTER_BYTES));
    *length_bytes = encoding_next(ENCODING_UTF8, string, size_bytes, &character);
    return lookalike_of(character);
}

bool lookalike_refuse(lookalike imitation, error *err) {
    if (imitation.plain == '\0') {
        return fail(err, ERROR_INPUT, "this is %s; delete it", imitation.name);
    }
    const char *quote = imitation.plain == '"' || imitation.plain == '\'' ? "" : "\"";
    return fail(err, ERROR_INPUT, "this is %s; type a plain %s%c%s in its place", imitation.name,
                quote, imitation.plain, quote);
}
