#include "base/encoding.h"
#include "base/lookalike.h"
#include "base/safe_text.h"

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#undef fail
#include <cmocka.h>

#define BYTES(literal) (literal), sizeof(literal) - 1

static void assert_decodes(const char *bytes, size_t size_bytes, const char *expected) {
    arena a = {0};
    error err;
    const char *decoded = NULL;
    size_t length = 0;
    assert_true(encoding_decode("f", bytes, size_bytes, &a, &decoded, &length, &err));
    assert_string_equal(decoded, expected);
    assert_int_equal(length, strlen(expected));
    arena_free(&a);
}

static void every_encoding_gives_the_same_text(void **state) {
    (void)state;
    assert_decodes(BYTES("né\n€"), "né\n€");
    assert_decodes(BYTES("\xEF\xBB\xBFné\r\n€"), "né\n€");
    assert_decodes(BYTES("n\xE9\r\x80"), "né\n€");
    assert_decodes(BYTES("\xFF\xFEn\0\xE9\0\r\0\n\0\xAC\x20"), "né\n€");
    assert_decodes(BYTES("\xFE\xFF\0n\0\xE9\0\n\x20\xAC"), "né\n€");
    assert_decodes(BYTES("n\0\xE9\0\n\0\xAC\x20"), "né\n€");
    assert_decodes(BYTES("\xFF\xFE\0\0n\0\0\0\xAC\x20\0\0"), "n€");
    assert_decodes(BYTES("\xFF\xFE\x3D\xD8\x00\xDE"), "\U0001F600");
    assert_decodes(BYTES("\r\r\n\n"), "\n\n\n");
    assert_decodes(BYTES("é\xE9 \x81\xE2"), "éé \xC2\x81â");
    assert_decodes(BYTES(""), "");
}

static void text_that_grows_most_has_room(void **state) {
    (void)state;
    char euros[3000];
    char expected[3 * sizeof euros + 1] = "";
    memset(euros, 0x80, sizeof euros);
    for (size_t i = 0; i < sizeof euros; i++) {
        memcpy(expected + 3 * i, "€", sizeof "€");
    }
    assert_decodes(euros, sizeof euros, expected);
    assert_decodes(BYTES("\xFF\xFE\x00\x4E\x00\x4E\x00\x4E\x00\x4E"), "一一一一");
}

static void what_is_not_text_is_refused_at_its_place(void **state) {
    (void)state;
    arena a = {0};
    error err;
    const char *decoded = NULL;
    size_t length = 0;
    assert_false(encoding_decode("f", BYTES("ab\r\né\0"), &a, &decoded, &length, &err));
    assert_string_equal(err.place, "f:2:2");
    assert_false(encoding_decode("f", BYTES("\xFF\xFEx\0\x00\xD8"), &a, &decoded, &length, &err));
    assert_string_equal(err.place, "f:1:2");
    arena_free(&a);
}

static void lookalikes_are_named(void **state) {
    (void)state;
    size_t length = 0;
    assert_string_equal(lookalike_at("\u00A0x", &length).name, "a non-breaking space");
    assert_int_equal(length, 2);
    assert_int_equal(lookalike_at("”", &length).plain, '"');
    assert_int_equal(lookalike_at("−1", &length).plain, '-');
    assert_null(lookalike_at("é", &length).name);
    assert_null(lookalike_at("", &length).name);
}

static void unsafe_bytes_are_spelt_out(void **state) {
    (void)state;
    char out[64];
    const char *odd = "é\x1b[2J\xC2\x9B\xFF\xC0\xAF\n";
    assert_string_equal(encoding_make_safe(odd, SAFE_FOR_JSON, out, sizeof out),
                        "é\x1b[2J\xC2\x9B\\xff\\xc0\\xaf\n");
    assert_string_equal(encoding_make_safe(odd, SAFE_FOR_TERMINAL, out, sizeof out),
                        "é\\x1b[2J\\xc2\\x9b\\xff\\xc0\\xaf\n");
    assert_string_equal(encoding_make_safe("a\nb", SAFE_FOR_ONE_LINE, out, sizeof out), "a\\x0ab");
    assert_string_equal(encoding_make_safe("\xF4\x90\x80\x80", SAFE_FOR_JSON, out, sizeof out),
                        "\\xf4\\x90\\x80\\x80");
    assert_string_equal(encoding_make_safe("a€", SAFE_FOR_JSON, out, 4), "a");
}

int main(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_gives_the_same_text),
        cmocka_unit_test(text_that_grows_most_has_room),
        cmocka_unit_test(what_is_not_text_is_refused_at_its_place),
        cmocka_unit_test(lookalikes_are_named),
        cmocka_unit_test(unsafe_bytes_are_spelt_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
