#include "data_fixture.h"

#include "input/convert.h"
#include "output/output_format.h"

#include <math.h>
#include <stdlib.h>

static void write_npy(const char *header, const void *values, size_t size_bytes) {
    arena a = {0};
    size_t length = strlen(header);
    char *bytes = arena_alloc(&a, 10 + length + size_bytes, 1);
    char *end = mempcpy(bytes, "\x93NUMPY\1", 8);
    *end++ = (char)length;
    memcpy(mempcpy(end + 1, header, length), values, size_bytes);
    write_file("array.npy", bytes, 10 + length + size_bytes);
    arena_free(&a);
}

static data_request request_for(scalar_type type, uint32_t lanes, shape s) {
    return (data_request){.path = "array.npy", .type = {type, lanes}, .shape = s};
}

/* Each value is its own index in C order. */
static void write_counting(const shape *s, bool fortran_order) {
    arena a = {0};
    uint64_t count = shape_count(s);
    int32_t *values = ARENA_ARRAY(&a, int32_t, count);
    const char *extents = "";
    for (uint32_t axis = 0; axis < s->rank; axis++) {
        extents = arena_printf(&a, "%s%" PRIu64 ", ", extents, s->extent[axis]);
    }
    for (uint64_t position = 0; position < count; position++) {
        uint64_t index = 0;
        uint64_t rest = position;
        for (uint32_t axis = 0; axis < s->rank; rest /= s->extent[axis++]) {
            index = index * s->extent[axis] + rest % s->extent[axis];
        }
        values[position] = (int32_t)(fortran_order ? index : position);
    }
    write_npy(arena_printf(&a, "{'shape': (%s), 'descr': '<i4', 'fortran_order': %s}", extents,
                           fortran_order ? "True" : "False"),
              values, count * sizeof *values);
    arena_free(&a);
}

static void assert_any_range_counts(const shape *s, unsigned short seed[3]) {
    arena a = {0};
    error err;
    data_reader *reader = NULL;
    data_request request = request_for(SCALAR_DOUBLE, 1, *s);
    assert_true(data_reader_open(&request, &a, &reader, &err));
    assert_true(a.held_bytes <= DATA_READER_BYTES);
    uint64_t total = shape_count(s);
    double *got = ARENA_ARRAY(&a, double, total);
    arena_seal(&a);
    for (int trial = 0; trial < 8; trial++) {
        uint64_t first = trial == 0 ? 0 : (uint64_t)(erand48(seed) * (double)total);
        uint64_t count = trial == 0 ? total : (uint64_t)(erand48(seed) * (double)(total - first));
        assert_true(data_reader_seek(reader, first, &err));
        assert_true(data_reader_read(reader, got, count, &err));
        for (uint64_t i = 0; i < count; i++) {
            assert_int_equal((uint64_t)got[i], first + i);
        }
    }
    assert_false(data_reader_seek(reader, total + 1, &err));
    data_reader_close(reader);
    arena_free(&a);
}

static void either_order_reads_in_c_order(void **state) {
    (void)state;
    static const shape shapes[] = {
        {0, {0}},        {2, {3, 4}},      {4, {1, 5, 1, 2}}, {2, {3, 70001}},
        {2, {70001, 3}}, {2, {2503, 101}}, {3, {41, 67, 73}}, {5, {7, 1, 31, 11, 59}},
    };
    unsigned short seed[3] = {4, 5, 6};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        write_counting(&shapes[i / 2], i % 2);
        assert_any_range_counts(&shapes[i / 2], seed);
    }
}

static void axes_may_be_split_or_joined_but_not_crossed(void **state) {
    (void)state;
    int32_t counting[24];
    for (int32_t i = 0; i < 24; i++) {
        counting[i] = i;
    }
    write_counting(&(shape){2, {4, 6}}, false);
    assert_reads(request_for(SCALAR_INT, 1, (shape){1, {24}}), counting, sizeof counting);
    assert_reads(request_for(SCALAR_INT, 2, (shape){2, {4, 3}}), counting, sizeof counting);
    assert_refuses(request_for(SCALAR_INT, 1, (shape){2, {6, 4}}), "transposed");
    assert_refuses(request_for(SCALAR_INT, 4, (shape){1, {6}}), "transposed");
    assert_refuses(request_for(SCALAR_INT, 1, (shape){2, {4, 5}}), "24 values where 20");

    data_request pieces = request_for(SCALAR_INT, 1, (shape){2, {2, 6}});
    pieces.in_pieces = true;
    assert_reads(pieces, counting, sizeof counting);
    pieces.shape = (shape){1, {12}};
    assert_reads(pieces, counting, sizeof counting);
    pieces.shape = (shape){1, {4}};
    assert_refuses(pieces, "transposed");
    pieces.shape = (shape){2, {3, 6}};
    assert_refuses(pieces, "whole pieces of 18");
}

static void frames_of_outputs(void **state) {
    (void)state;
    static const double stored[] = {1, 2, 3, 0, 4, 5, 6, 0};
    static const float last[] = {4, 5, 6, 0};
    output_spec spec = {.name = "u",
                        .format = &raw_format,
                        .scalar = SCALAR_DOUBLE,
                        .shape = {2, {1, 4}},
                        .framed = true};
    data_request request = {.path = "array.raw",
                            .type = {SCALAR_FLOAT, 3},
                            .shape = {1, {1}},
                            .has_frame = true,
                            .frame = -1,
                            .written_as = &spec};
    error err;
    write_file(request.path, stored, sizeof stored);
    assert_true(data_check_planned(&request, 1, &(data_findings){0}, &err));
    assert_reads(request, last, sizeof last);
    request.frame = 2;
    assert_refuses(request, "no frame 2: the file has 2 frames");
    request.frame = -3;
    assert_refuses(request, "no frame -3");
    request.shape.extent[0] = 2;
    assert_false(data_check_planned(&request, 1, &(data_findings){0}, &err));

    write_counting(&(shape){3, {3, 1, 3}}, true);
    request = request_for(SCALAR_FLOAT, 3, (shape){1, {1}});
    request.has_frame = true;
    request.frame = 1;
    assert_reads(request, (float[]){3, 4, 5, 0}, sizeof last);
}

static void damaged_headers_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}", "cut short"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}",
         "cut short"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "damaged"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1 2)}", "damaged"},
        {"{'descr': '<f4', 'shape': (2,)}", "damaged"},
        {"{'descr': '<f4", "damaged"},
        {"'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", "does not begin with {"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (2,)", "does not end with }"},
        {"{'descr': '<f4' 'fortran_order': False, 'shape': (2,)}", "damaged"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (2,), 'strides': (8,)}", "unknown"},
        {"{'descr': '<f4', 'fortran_order': False, 'reshape': (2,)}", "unknown"},
        {"{'descr': '', 'fortran_order': False, 'shape': (2,)}", "damaged"},
        {"{'descr': '<c8', 'fortran_order': False, 'shape': (1,1,1,1,1,1,1,1,1)}", "too many axes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_npy(cases[i][0], (float[]){1, 2}, 2 * sizeof(float));
        assert_refuses(request_for(SCALAR_FLOAT, 1, (shape){1, {2}}), cases[i][1]);
    }
}

static void assert_block_converts_as_one_does(scalar_type from, scalar_type to, number value) {
    enum { COUNT = 130 };
    uint8_t in[COUNT * 8];
    uint8_t out[COUNT * 8];
    uint8_t expected[8];
    for (size_t i = 0; i < COUNT; i++) {
        if (!scalar_store(from, value, in + i * scalar_bytes(from))) {
            return;
        }
    }
    bool fits = from == to || scalar_store(to, scalar_load(from, in), expected);
    assert_int_equal(convert_scalars(from, in, to, out, COUNT), fits ? COUNT : 0);
    assert_true(fits || !convert_always_fits(from, to));
    if (fits) {
        assert_memory_equal(out, from == to ? in : expected, scalar_bytes(to));
    }
}

static void blocks_convert_as_single_values_do(void **state) {
    (void)state;
    static const double reals[] = {-0.0, 0.5, -1.5, 1e-40, 1e39, 0x1p63, NAN, -INFINITY};
    for (uint32_t pair = 0; pair < SCALAR_TYPE_COUNT * SCALAR_TYPE_COUNT; pair++) {
        scalar_type from = pair / SCALAR_TYPE_COUNT;
        scalar_type to = pair % SCALAR_TYPE_COUNT;
        for (size_t i = 0; i < COUNT_OF(reals); i++) {
            assert_block_converts_as_one_does(from, to, real_number(reals[i]));
        }
        for (int i = 0; i < 63 * 3; i++) {
            int64_t near_power = (INT64_C(1) << i / 3) + i % 3 - 1;
            assert_block_converts_as_one_does(from, to, integer_number(near_power));
            assert_block_converts_as_one_does(from, to, integer_number(-near_power));
        }
    }
}

static void the_digest_covers_every_byte(void **state) {
    (void)state;
    static uint8_t bytes[600000];
    error err;
    digest before;
    digest after;
    write_file("array.raw", bytes, sizeof bytes);
    assert_true(data_digest("array.raw", &before, &err));
    write_file("array.bin", bytes, sizeof bytes);
    assert_true(data_digest("array.bin", &after, &err));
    assert_true(digest_equal(before, after));
    for (size_t at = 0; at < sizeof bytes; at += sizeof bytes - 1) {
        bytes[at] = 1;
        write_file("array.bin", bytes, sizeof bytes);
        assert_true(data_digest("array.bin", &after, &err));
        assert_false(digest_equal(before, after));
        bytes[at] = 0;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_order_reads_in_c_order),
        cmocka_unit_test(axes_may_be_split_or_joined_but_not_crossed),
        cmocka_unit_test(frames_of_outputs),
        cmocka_unit_test(damaged_headers_are_refused),
        cmocka_unit_test(blocks_convert_as_single_values_do),
        cmocka_unit_test(the_digest_covers_every_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
