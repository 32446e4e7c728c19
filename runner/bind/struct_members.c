#include "bind/struct_members.h"

#include "base/text.h"
#include "model/element.h"
#include "source/lexer.h"

#include <string.h>

/* Passes over attributes. */
static token next(lexer *l) {
    token t = lexer_next(l);
    while (token_is(t, "__attribute__")) {
        int depth = 0;
        do {
            t = lexer_next(l);
            depth += token_is(t, "(") - token_is(t, ")");
        } while (depth > 0 && t.kind != TOKEN_END);
        t = lexer_next(l);
    }
    return t;
}

/* `l` is behind the opening brace, and moves behind the closing one. */
static struct_members read_body(lexer *l, arena *a) {
    text names = {.arena = a};
    bool is_plain = true, is_certain = true;
    token last = {0};
    for (int depth = 1; depth > 0;) {
        token t = next(l);
        element_type unused;
        if (depth == 1 && last.kind == TOKEN_NAME && token_is_among(t, " ; , [ ")) {
            text_printf(&names, "%s ", token_spelling(last, a));
        } else if (depth == 1 && last.kind == TOKEN_NAME) {
            is_plain &= element_from_name(token_spelling(last, a), &unused)
                        || token_is_among(last, " unsigned signed const volatile ");
        }
        is_certain &= t.kind != TOKEN_DIRECTIVE && t.kind != TOKEN_END;
        depth += token_is_among(t, " { [ ( ") - token_is_among(t, " } ] ) ");
        depth = t.kind == TOKEN_END ? 0 : depth;
        last = t;
    }
    return (struct_members){is_certain ? text_string(&names) : "", is_certain && is_plain};
}

struct_members struct_members_find(const char *source, const char *type_name, arena *a) {
    const char *space = strrchr(type_name, ' ');
    const char *name = space != NULL ? space + 1 : type_name;
    struct_members found = {.names = ""};
    uint32_t count = 0;
    lexer l = lexer_start(source, strlen(source));
    for (token t = next(&l); t.kind != TOKEN_END; t = next(&l)) {
        if (!token_is(t, "struct")) {
            continue;
        }
        t = next(&l);
        bool is_tag = token_is(t, name);
        if (token_is(t.kind == TOKEN_NAME ? next(&l) : t, "{")) {
            struct_members members = read_body(&l, a);
            if (token_is(next(&l), name) || is_tag) {
                found = members;
                count++;
            }
        }
    }
    return count == 1 ? found : (struct_members){.names = ""};
}
