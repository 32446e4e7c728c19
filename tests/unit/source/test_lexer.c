#include "base/text.h"
#include "source/lexer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* The spellings with a | between them; a directive stands in { and }. */
static void assert_tokens(const char *source, const char *expected) {
    arena a = {0};
    text seen = {.arena = &a};
    lexer l = lexer_start(source, strlen(source));
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        text_add(&seen, seen.length > 0 ? "|" : "");
        text_add(&seen, t.kind == TOKEN_DIRECTIVE       ? "{"
                        : t.kind == TOKEN_DIRECTIVE_END ? "}"
                                                        : token_spelling(t, &a));
    }
    assert_string_equal(text_string(&seen), expected);
    arena_free(&a);
}

static void comments_and_quotes_hide_what_is_in_them(void **state) {
    (void)state;
    assert_tokens("a/* b */c // d\ne", "a|c|e");
    assert_tokens("\"/*\" x '\"' \"a\\\"b\" y", "\"/*\"|x|'\"'|\"a\\\"b\"|y");
    assert_tokens("/*/ a */ b // c \\\n d\ne", "b|e");
    assert_tokens("#error don't\nx", "{|error|don|'t|}|x");
}

static void splices_trigraphs_and_digraphs_are_seen_through(void **state) {
    (void)state;
    assert_tokens("bar\\\nri\\  \r\ner /\\\n* x *\\\n/ y", "barrier|y");
    assert_tokens("%:define J(a) a%:%:b <: :> <% %>", "{|define|J|(|a|)|a|##|b|[|]|{|}|}");
    assert_tokens("?\?=if a?\?/\nb\nc ?\?? d", "{|if|ab|}|c|?|?|?|d");
}

static void the_longest_token_is_taken(void **state) {
    (void)state;
    assert_tokens("a+++b<<=1e+5f-.5.x...0x1p-3", "a|++|+|b|<<=|1e+5f|-|.5.x...0x1p-3");
}

static void a_directive_begins_only_at_the_start_of_a_line(void **state) {
    (void)state;
    assert_tokens(" /* c */ # if /*\n*/ x\ny # z\n#", "{|if|x|}|y|#|z|{|}");
}

static void lines_count_splices_and_comments(void **state) {
    (void)state;
    const char source[] = "a\\\nb /*\r\n\r*/ c /* open";
    lexer l = lexer_start(source, sizeof source - 1);
    assert_int_equal(lexer_next(&l).line, 1);
    assert_int_equal(lexer_next(&l).line, 4);
    assert_int_equal(lexer_next(&l).kind, TOKEN_END);
    assert_string_equal(l.open_comment, "/* open");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_and_quotes_hide_what_is_in_them),
        cmocka_unit_test(splices_trigraphs_and_digraphs_are_seen_through),
        cmocka_unit_test(the_longest_token_is_taken),
        cmocka_unit_test(a_directive_begins_only_at_the_start_of_a_line),
        cmocka_unit_test(lines_count_splices_and_comments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
