#include "source/image_calls.h"

#include "source/lexer.h"

#include <string.h>

#define MOST_DEPTH 32

typedef struct {
    const source_scan *scan;
    arena *arena;
    name_table followed;
    image_calls calls;
} search;

static bool note_call(search *s, token callee) {
    static const char *const spellings[PIXEL_KIND_COUNT] = {
        [PIXELS_REAL] = " read_imagef write_imagef read_imageh write_imageh ",
        [PIXELS_SIGNED] = " read_imagei write_imagei ",
        [PIXELS_UNSIGNED] = " read_imageui write_imageui "};
    for (pixel_kind kind = 0; callee.kind == TOKEN_NAME && kind < PIXEL_KIND_COUNT; kind++) {
        if (token_is_among(callee, spellings[kind])) {
            const char **name = &s->calls.names[kind];
            *name = *name != NULL ? *name : token_spelling(callee, s->arena);
            return true;
        }
    }
    return false;
}

static void follow(search *s, const char *function, uint32_t argument, uint32_t depth);

/* In a function's head the parameter is the last name of its place; in the body it is looked for.
 */
static void follow_in(search *s, const scanned_function *f, uint32_t argument, uint32_t depth) {
    struct {
        token callee;
        uint32_t argument;
    } open[MOST_DEPTH] = {0};
    uint32_t level = 0;
    bool in_body = false;
    token previous = {0};
    const char *name = "";
    lexer l = lexer_start(f->name_start, (size_t)(f->end - f->name_start));
    for (token t = lexer_next(&l); t.kind != TOKEN_END; previous = t, t = lexer_next(&l)) {
        uint32_t top = level % MOST_DEPTH;
        in_body = in_body || token_is(t, "{");
        if (token_is(t, "(")) {
            top = ++level % MOST_DEPTH;
            open[top].callee = previous;
            open[top].argument = 0;
        } else if (token_is(t, ")") || token_is(t, ",")) {
            open[top].argument++;
            level -= level > 0 && token_is(t, ")");
        } else if (t.kind == TOKEN_NAME && !in_body) {
            bool is_parameter = level == 1 && open[top].argument == argument;
            name = is_parameter ? token_spelling(t, s->arena) : name;
        } else if (t.kind == TOKEN_NAME && level > 0 && token_is(t, name)
                   && !note_call(s, open[top].callee)) {
            follow(s, token_spelling(open[top].callee, s->arena), open[top].argument, depth + 1);
        }
    }
}

static void follow(search *s, const char *function, uint32_t argument, uint32_t depth) {
    const char *key = arena_printf(s->arena, "%s %" PRIu32, function, argument);
    if (depth > MOST_DEPTH || name_table_add(&s->followed, key, 0) != NO_INDEX) {
        return;
    }
    uint32_t count = 0;
    const scanned_function *functions = scan_functions(s->scan, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(functions[i].name, function) == 0) {
            follow_in(s, &functions[i], argument, depth);
        }
    }
}

/* The calls in the whole text; with `name`, those on an image of that name. */
static void guess(search *s, const char *text, const char *name) {
    s->calls.is_guess = true;
    lexer l = lexer_start(text, strlen(text));
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        lexer ahead = l;
        if (name == NULL
            || (token_is(lexer_next(&ahead), "(") && token_is(lexer_next(&ahead), name))) {
            note_call(s, t);
        }
    }
}

static bool has_found(const search *s) {
    return s->calls.names[PIXELS_REAL] != NULL || s->calls.names[PIXELS_SIGNED] != NULL
           || s->calls.names[PIXELS_UNSIGNED] != NULL;
}

image_calls image_calls_find(const program_source *source, const char *kernel, uint32_t argument,
                             const char *argument_name, arena *a) {
    search s = {program_source_scan(source), a, .followed = {.arena = a}};
    follow(&s, kernel, argument, 0);
    if (!has_found(&s)) {
        guess(&s, source->text, argument_name);
    }
    if (!has_found(&s)) {
        guess(&s, source->text, NULL);
    }
    return s.calls;
}
