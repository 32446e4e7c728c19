/* What the tests of data files share: files in the working folder, and assertions on requests. */
#pragma once

#include "input/input.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#undef fail
#include <cmocka.h>

#define BYTES(literal) (literal), sizeof(literal) - 1

static void write_file(const char *path, const void *bytes, size_t size_bytes) {
    FILE *out = fopen(path, "wb");
    assert_non_null(out);
    assert_int_equal(fwrite(bytes, 1, size_bytes, out), size_bytes);
    assert_int_equal(fclose(out), 0);
}

static void assert_reads(data_request request, const void *expected, size_t size_bytes) {
    arena a = {0};
    error err;
    char message[ERROR_TEXT_BYTES];
    data_reader *reader = NULL;
    void *got = arena_alloc(&a, size_bytes, 1);
    uint64_t count = size_bytes / element_bytes(request.type);
    if (!data_check(&request, &(data_findings){0}, &err)
        || !data_reader_open(&request, &a, &reader, &err)
        || !data_reader_read(reader, got, count, &err)) {
        fail_msg("%s", error_format(&err, message));
    }
    assert_int_equal(data_reader_count(reader), count);
    assert_memory_equal(got, expected, size_bytes);
    data_reader_close(reader);
    arena_free(&a);
}

static void assert_refuses(data_request request, const char *part_of_message) {
    error err;
    char message[ERROR_TEXT_BYTES];
    if (data_check(&request, &(data_findings){0}, &err)) {
        fail_msg("accepted, where \"%s\" was expected", part_of_message);
    }
    assert_int_equal(err.kind, ERROR_INPUT);
    if (strstr(error_format(&err, message), part_of_message) == NULL) {
        fail_msg("\"%s\" is not in: %s", part_of_message, message);
    }
}
