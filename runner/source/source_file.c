#include "source/source_file.h"

#include "base/lookalike.h"
#include "base/safe_text.h"
#include "base/utf8.h"

#include <string.h>

/* Places ------------------------------------------------------------------------------------- */

source_place source_file_place(const source_file *f, const char *at, arena *a) {
    source_place place = {.file = f->path, .line_text = f->text, .line = f->first_line};
    for (const char *p = f->text; (p = memchr(p, '\n', (size_t)(at - p))) != NULL;) {
        place.line++;
        place.line_text = ++p;
    }
    place.column =
        f->indent + 1 + (uint32_t)utf8_count(place.line_text, (size_t)(at - place.line_text));
    if (f->indent > 0) {
        place.line_text = arena_printf(a, "%*s%.*s", (int)f->indent, "",
                                       (int)strcspn(place.line_text, "\n"), place.line_text);
    }
    return place;
}

const char *source_file_byte_at(const source_file *f, uint32_t line, uint32_t column_bytes) {
    const char *start = f->text;
    for (uint32_t n = f->first_line; n < line && strchr(start, '\n') != NULL; n++) {
        start = strchr(start, '\n') + 1;
    }
    return start + min_u64(column_bytes > 0 ? column_bytes - 1 : 0, strcspn(start, "\n"));
}

/* Text from a web page ----------------------------------------------------------------------- */

/* Our lexer takes every character past ASCII for a letter, where a compiler sees a space in some.
 * Strings and comments stay as they are. */
static void take_text(source_file *f, const char *decoded, size_t length, arena *a) {
    f->text = decoded;
    f->length = length;
    if (!lookalike_has_blank(decoded)) {
        return;
    }
    char *to = arena_alloc(a, length + 1, 1);
    f->text = to;
    const char *from = decoded;
    lexer l = lexer_start(decoded, length);
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        if (t.kind == TOKEN_NAME || t.kind == TOKEN_NUMBER) {
            to = mempcpy(to, from, (size_t)(t.start - from));
            for (from = t.start; from < t.start + t.length;) {
                to += lookalike_copy_plainly(&from, to, false);
            }
        }
    }
    f->length = (size_t)(stpcpy(to, from) - f->text);
}

/* No byte of it needs an escape in a string. */
static const char *mark_of(const char *path, arena *a) {
    char *mark = arena_string(a, encoding_safe_copy(path, SAFE_FOR_ONE_LINE, a));
    for (char *at = mark; (at = strpbrk(at, "\"\\?")) != NULL;) {
        *at = '_';
    }
    return mark;
}

/* Meaning ------------------------------------------------------------------------------------ */

/* Stored results are recognised by this digest, so what goes into it must never change. The only
 * space that counts is the one that tells `#define F (x)` from `#define F(x)`. */
static digest digest_tokens(const source_file *f, arena *a) {
    digest tokens = {0};
    token before_last = {0};
    token last = {0};
    lexer l = lexer_start(f->text, f->length);
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        if (t.in_directive && t.after_space && token_is(t, "(")
            && token_is(before_last, "define")) {
            tokens = digest_add_string(tokens, " ");
        }
        char spelling[256];
        size_t length = token_spell(t, spelling, sizeof spelling);
        tokens =
            digest_add(tokens, length < sizeof spelling ? spelling : token_spelling(t, a), length);
        before_last = last;
        last = t;
    }
    return tokens;
}

/* Directives --------------------------------------------------------------------------------- */

static bool kind_of(token name, token operand, directive_kind *kind) {
    static const struct {
        const char *name;
        directive_kind kind;
    } known[] = {
        {"include", DIRECTIVE_INCLUDE}, {"if", DIRECTIVE_IF},         {"ifdef", DIRECTIVE_IF},
        {"ifndef", DIRECTIVE_IF},       {"else", DIRECTIVE_ELSE},     {"elif", DIRECTIVE_ELSE},
        {"elifdef", DIRECTIVE_ELSE},    {"elifndef", DIRECTIVE_ELSE}, {"endif", DIRECTIVE_ENDIF},
        {"define", DIRECTIVE_MACRO},    {"undef", DIRECTIVE_MACRO},   {"pragma", DIRECTIVE_ONCE},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (token_is(name, known[i].name)) {
            *kind = known[i].kind;
            return *kind != DIRECTIVE_ONCE || token_is(operand, "once");
        }
    }
    return false;
}

static bool read_directive(lexer *l, source_directive *d) {
    token name = lexer_next(l);
    d->operand = name.kind == TOKEN_DIRECTIVE_END ? name : lexer_next(l);
    for (d->end = d->operand; d->end.kind != TOKEN_DIRECTIVE_END;) {
        d->end = lexer_next(l);
    }
    return kind_of(name, d->operand, &d->kind);
}

static bool ends_branch(const source_directive *d) {
    return d->kind == DIRECTIVE_ELSE || d->kind == DIRECTIVE_ENDIF;
}

static bool list_directives(source_file *f, arena *a, error *err) {
    uint32_t depth = 0;
    const char *outermost = NULL;
    lexer l = lexer_start(f->text, f->length);
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        source_directive d = {.opening = t};
        if (t.kind != TOKEN_DIRECTIVE || !read_directive(&l, &d)) {
            continue;
        }
        if (depth == 0 && ends_branch(&d)) {
            return fail_at(err, source_file_place(f, t.start, a),
                           "this directive has no #if before it in its file");
        }
        outermost = depth == 0 ? t.start : outermost;
        d.depth = depth - ends_branch(&d);
        depth = d.depth + (d.kind == DIRECTIVE_IF || d.kind == DIRECTIVE_ELSE);
        *ARENA_PUSH(a, f->directives, f->directive_count) = d;
    }
    f->last_line = f->first_line + l.line - 1;
    if (l.open_comment != NULL) {
        return fail_at(err, source_file_place(f, l.open_comment, a),
                       "this comment is never closed; end it with */");
    }
    return depth == 0
           || fail_at(err, source_file_place(f, outermost, a),
                      "this #if has no #endif in its file");
}

/* Guards ------------------------------------------------------------------------------------- */

static bool take_if(lexer *l, const char *spelling) {
    lexer ahead = *l;
    bool matches = token_is(lexer_next(&ahead), spelling);
    *l = matches ? ahead : *l;
    return matches;
}

/* NAME, if the text opens with `#ifndef NAME` or `#if !defined(NAME)` and then `#define NAME`. */
static const char *opening_guard(lexer l, arena *a) {
    if (!take_if(&l, "#")
        || !(take_if(&l, "ifndef")
             || (take_if(&l, "if") && take_if(&l, "!") && take_if(&l, "defined")))) {
        return NULL;
    }
    bool is_bracketed = take_if(&l, "(");
    token name = lexer_next(&l);
    const char *guard = token_spelling(name, a);
    bool is_defined = name.kind == TOKEN_NAME && (!is_bracketed || take_if(&l, ")"))
                      && lexer_next(&l).kind == TOKEN_DIRECTIVE_END && take_if(&l, "#")
                      && take_if(&l, "define") && take_if(&l, guard);
    return is_defined ? guard : NULL;
}

static void find_guard(source_file *f, arena *a) {
    const char *guard = opening_guard(lexer_start(f->text, f->length), a);
    if (guard == NULL) {
        return;
    }
    source_directive *last = &f->directives[1];
    while (last->depth > 0) {
        last++;
    }
    lexer rest = lexer_start(last->end.start, (size_t)(f->text + f->length - last->end.start));
    if (last->kind == DIRECTIVE_ENDIF && lexer_next(&rest).kind == TOKEN_END) {
        f->guard = guard;
    }
}

bool source_file_parse(source_file *f, const char *decoded, size_t length, arena *a, error *err) {
    f->mark = mark_of(f->path, a);
    take_text(f, decoded, length, a);
    if (!list_directives(f, a, err)) {
        return false;
    }
    find_guard(f, a);
    for (uint32_t i = 0; i < f->directive_count; i++) {
        bool is_once = f->directives[i].kind == DIRECTIVE_ONCE;
        f->has_once |= is_once;
        f->is_always_once |= is_once && f->directives[i].depth == (f->guard != NULL);
    }
    f->token_digest = digest_tokens(f, a);
    return true;
}
