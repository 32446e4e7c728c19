/* Kernel source: the lexer, include expansion, the scanner and the parser. Form feeds cut
 * the input into the files m.cl, a.h, b.h and c.h. */
#include "base/file.h"
#include "fusion/rewrite.h"
#include "fusion/straight.h"
#include "source/lexer.h"
#include "source/source.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void require(bool holds) {
    if (!holds) {
        abort();
    }
}

static void lex(const char *bytes, size_t size, arena *a) {
    lexer l = lexer_start(bytes, size);
    const char *reached = bytes;
    bool in_directive = false;
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        require(t.start >= reached && t.start + t.length <= bytes + size);
        require((t.length == 0) == (t.kind == TOKEN_DIRECTIVE_END));
        require(memchr(t.start, '\0', t.length) != NULL || token_is(t, token_spelling(t, a)));
        in_directive |= t.kind == TOKEN_DIRECTIVE;
        require(t.in_directive == in_directive);
        in_directive &= t.kind != TOKEN_DIRECTIVE_END;
        reached = t.start + t.length;
    }
    require(!in_directive);
}

/* An expanded text includes nothing, and its conditionals balance. */
static void check_expanded(const char *expanded) {
    int depth = 0;
    lexer l = lexer_start(expanded, strlen(expanded));
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        if (t.kind == TOKEN_DIRECTIVE) {
            token name = lexer_next(&l);
            require(!token_is(name, "include"));
            depth += token_is(name, "if") || token_is(name, "ifdef") || token_is(name, "ifndef");
            depth -= token_is(name, "endif");
            require(depth >= 0);
        }
    }
    require(depth == 0 && l.open_comment == NULL);
}

static void scan(const char *source, arena *a) {
    source_scan *found = scan_source(source, "-DOPTION=k -cl-std=CL2.0", a);
    uint32_t count = 0;
    const scanned_function *functions = scan_functions(found, &count);
    for (uint32_t i = 0; i < count; i++) {
        require(functions[i].start <= functions[i].name_start
                && functions[i].name_start < functions[i].end);
        scan_mark_calls(found, functions[i].name);
        (void)scan_observes_group(found, functions[i].name);
    }
    rewrite_source(found, source, &(text){.arena = a});
    program_source whole = {.text = source, .options = "-DOPTION=k"};
    kernel_list last = {count > 0 ? &functions[count - 1].name : NULL, count > 0};
    straight_code code;
    if (folding_is_harmless(&whole, last, FOLDING_ACROSS_KERNELS)
        && straighten(&whole, last, a, &code)) {
        require(code.operations <= STRAIGHT_MOST_OPERATIONS);
    }
}

static void expand(const char *bytes, size_t size, arena *a) {
    static const char *const names[] = {"m.cl", "a.h", "b.h", "c.h"};
    char folder[] = "/dev/shm/clrunner-fuzz-XXXXXX";
    require(mkdtemp(folder) != NULL);
    error err;
    const char *end = bytes + size;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *cut = memchr(bytes, '\f', (size_t)(end - bytes));
        size_t length = (size_t)((cut != NULL ? cut : end) - bytes);
        require(file_replace(path_join(a, folder, names[i]), bytes, length, FILE_QUICK, &err));
        bytes += length + (cut != NULL);
    }
    const job_source root = {.path = path_join(a, folder, names[0])};
    const job j = {.folder = folder, .sources = &root, .source_count = 1, .options = ""};
    program_source source;
    if (program_source_load(&j, a, &source, &err)) {
        check_expanded(source.text);
        scan(source.text, a);
    } else {
        require(err.kind == ERROR_INPUT && err.message[0] != '\0');
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        require(file_remove(path_join(a, folder, names[i]), &err));
    }
    require(rmdir(folder) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena a = {0};
    const char *terminated = arena_copy(&a, data, size);
    lex((const char *)data, size, &a);
    scan(terminated, &a);
    /* Without a slash, no #include names a file outside the folder. */
    char *confined = arena_copy(&a, data, size);
    for (size_t i = 0; i < size; i++) {
        bool may_be_comment = confined[i + 1] == '*' || (i > 0 && confined[i - 1] == '*');
        if (confined[i] == '/' && !may_be_comment) {
            confined[i] = '|';
        }
    }
    expand(confined, size, &a);
    arena_free(&a);
    return 0;
}
