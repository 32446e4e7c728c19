/* Holds every row of the table of formats to what the store relies on. */
#include "output/output_format.h"

#include "model/data_options.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 700, COLUMNS = 3, VALUES = ROWS * COLUMNS };

static output_spec sample_of(const output_format *format) {
    return (output_spec){.name = "u",
                         .format = format,
                         .scalar = SCALAR_DOUBLE,
                         .shape = {2, {ROWS, COLUMNS}},
                         .frame_bytes = VALUES * sizeof(double),
                         .framed = true};
}

static void each_row_has_the_name_of_its_format(void **state) {
    (void)state;
    const char *words = OUTPUT_FORMAT_WORDS;
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        size_t length = strcspn(words, " ");
        assert_int_equal(strlen(output_formats[i]->name), length);
        assert_memory_equal(output_formats[i]->name, words, length);
        words += length + 1;
    }
}

static void each_format_has_the_operations_that_its_traits_need(void **state) {
    (void)state;
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        const output_format *f = output_formats[i];
        output_spec output = sample_of(f);
        bool needs_whole = output_has(&output, FORMAT_NEEDS_WHOLE_FRAMES);
        assert_true((f->header == NULL) == (f->header_frames == NULL));
        assert_true((f->encode == NULL) == (f->encoded_bytes == NULL));
        assert_true(f->encode != NULL || (f->begin == NULL && !needs_whole));
        assert_true(strstr(DATA_FORMAT_WORDS, f->name) || !output_has(&output, FORMAT_IS_READABLE));
        assert_true(f->stop.size_bytes == 0 || needs_whole);
        assert_true(f->prepare == NULL || f->workspace_bytes != NULL);
        assert_true(!output_has(&output, FORMAT_IS_FOLDER) || (needs_whole && f->header == NULL));
    }
}

static void a_header_keeps_its_size_and_gives_its_count_back(void **state) {
    (void)state;
    static const uint64_t counts[] = {0, 1, 10, INT32_MAX, INT64_MAX};
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        const output_format *f = output_formats[i];
        output_spec output = sample_of(f);
        for (size_t k = 0; f->header != NULL && k < COUNT_OF(counts); k++) {
            format_header header = f->header(&output, counts[k]);
            assert_int_equal(header.size_bytes, f->header(&output, 0).size_bytes);
            bool is_too_many = f == &apng_format && counts[k] > INT32_MAX;
            assert_true(is_too_many || f->header_frames(header.bytes) == counts[k]);
        }
    }
}

/* A file of one frame, whose values are as long as any in print. */
static size_t encode_in_parts(const output_spec *output, uint64_t part_bytes, char **bytes) {
    const output_format *f = output->format;
    double values[VALUES];
    for (int i = 0; i < VALUES; i++) {
        values[i] = -1e-300 / (3 + i * i % 1009);
    }
    void *workspace = calloc(1, f->workspace_bytes != NULL ? f->workspace_bytes(output) : 1);
    size_t size_bytes = 0;
    FILE *out = open_memstream(bytes, &size_bytes);
    if (f->prepare != NULL) {
        f->prepare(workspace);
    }
    if (f->begin != NULL) {
        f->begin(output, out);
    }
    for (uint64_t at = 0; at < sizeof values; at += part_bytes) {
        frame_part part = {output, INT64_MAX, at, part_bytes,
                           .bytes = (unsigned char *)values + at};
        error err;
        assert_true(f->encode(&part, workspace, out, &err));
    }
    fclose(out);
    free(workspace);
    return size_bytes;
}

static void encoding_keeps_its_bound_however_a_frame_is_cut(void **state) {
    (void)state;
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        const output_format *f = output_formats[i];
        output_spec output = sample_of(f);
        error err;
        if (f->encode == NULL) {
            continue;
        }
        assert_true(f->check == NULL || f->check(&output, &err));
        bool needs_whole = output_has(&output, FORMAT_NEEDS_WHOLE_FRAMES);
        char *whole = NULL;
        char *cut = NULL;
        size_t size_bytes = encode_in_parts(&output, output.frame_bytes, &whole);
        assert_in_range(size_bytes, 1, f->encoded_bytes(&output, 1));
        assert_int_equal(
            encode_in_parts(&output, needs_whole ? output.frame_bytes : sizeof(double), &cut),
            size_bytes);
        assert_memory_equal(cut, whole, size_bytes);
        free(whole);
        free(cut);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_has_the_name_of_its_format),
        cmocka_unit_test(each_format_has_the_operations_that_its_traits_need),
        cmocka_unit_test(a_header_keeps_its_size_and_gives_its_count_back),
        cmocka_unit_test(encoding_keeps_its_bound_however_a_frame_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
