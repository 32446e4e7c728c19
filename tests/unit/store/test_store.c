/* The store without a device, where every byte of a record can be damaged in turn. */
#include "store_fixture.h"

#include "output/colormap.h"
#include "store/checksum.h"
#include "store/file_names.h"

#include <fcntl.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#undef fail
#include <cmocka.h>

/* Which byte is damaged makes no difference to the threads. */
#ifdef __SANITIZE_THREAD__
#define DAMAGE_STRIDE 31
#else
#define DAMAGE_STRIDE 1
#endif

/* The trials of power cuts are system tests. Here syncs would only take time. */
int fsync(int fd) {
    return fd < 0;
}

int fdatasync(int fildes) {
    return fildes < 0;
}

typedef struct {
    path_text root;
    arena arena;
    toy job;
    toy unbroken;
    logger log;
    char said[ERROR_TEXT_BYTES]; /* the last line logged */
    error err;
} fixture;

static void remember(void *context, log_level level, const char *message) {
    (void)level;
    fixture *f = context;
    snprintf(f->said, sizeof f->said, "%s", message);
}

static void run(fixture *f, toy *job) {
    if (!toy_run(job, &f->err)) {
        fail_msg("%s", f->err.message);
    }
}

static int set_up(void **state) {
    fixture *f = *state = calloc(1, sizeof *f);
    f->root = scratch_folder();
    f->log = (logger){remember, f};
    f->job = f->unbroken = (toy){.steps = 7, .every = 2, .log = &f->log};
    f->job.folder = path_join(&f->arena, f->root.text, "job");
    f->unbroken.folder = path_join(&f->arena, f->root.text, "unbroken");
    return toy_run(&f->unbroken, &f->err) ? 0 : -1;
}

static int tear_down(void **state) {
    fixture *f = *state;
    remove_tree(f->root.text);
    arena_free(&f->arena);
    free(f);
    return 0;
}

static unsigned char *contents(fixture *f, const toy *job, const char *name, uint64_t *size_bytes) {
    char *bytes = NULL;
    const char *path = path_join(&f->arena, job->folder, name);
    assert_true(file_read_all(path, MIB, &f->arena, &bytes, size_bytes, &f->err));
    return (unsigned char *)bytes;
}

static void overwrite(fixture *f, const char *name, const void *bytes, uint64_t size_bytes) {
    path_text path = path_format("%s/%s", f->job.folder, name);
    file out = {0};
    assert_true(file_create(&out, path.text, &f->err));
    assert_true(file_write_at(&out, bytes, size_bytes, 0, &f->err));
    file_close(&out);
}

static const char *const output_files[] = {
    "stack.npy", "stack.steps.npy", "plain.raw",      "table.csv",
    "final.npy", "pictures/1.png",  "pictures/7.png", ".clrunner/pictures.index"};

static void assert_same_outputs(fixture *f) {
    for (size_t i = 0; i < COUNT_OF(output_files); i++) {
        uint64_t size_bytes = 0;
        uint64_t expected_bytes = 0;
        const void *bytes = contents(f, &f->job, output_files[i], &size_bytes);
        const void *expected = contents(f, &f->unbroken, output_files[i], &expected_bytes);
        assert_int_equal(size_bytes, expected_bytes);
        assert_memory_equal(bytes, expected, size_bytes);
    }
}

static void stop_at(fixture *f, uint64_t step) {
    f->job.stop_at = step;
    run(f, &f->job);
    f->job.stop_at = 0;
}

static void frames_may_come_in_pieces_of_any_size(void **state) {
    fixture *f = *state;
    for (f->job.piece_values = 1; f->job.piece_values < TOY_VALUES; f->job.piece_values++) {
        remove_tree(f->job.folder);
        run(f, &f->job);
        assert_same_outputs(f);
    }
}

static void a_stop_at_any_step_resumes_from_the_checkpoint_before_it(void **state) {
    fixture *f = *state;
    for (uint64_t step = 1; step < f->job.steps; step++) {
        remove_tree(f->job.folder);
        stop_at(f, step);
        run(f, &f->job);
        assert_int_equal(f->job.first_step, step - step % 2);
        assert_same_outputs(f);
    }
    assert_string_equal(f->said, "");
}

static void any_flipped_or_lost_byte_of_a_checkpoint_leads_to_the_older_one(void **state) {
    fixture *f = *state;
    uint64_t size_bytes = 0;
    stop_at(f, 5);
    unsigned char *sound = contents(f, &f->job, ".clrunner/checkpoint.2", &size_bytes);
    for (uint64_t trial = 0; trial < 2 * size_bytes; trial += DAMAGE_STRIDE) {
        uint64_t at = trial / 2;
        unsigned char flip = (unsigned char)(trial % 2 << at % 8);
        sound[at] ^= flip;
        overwrite(f, ".clrunner/checkpoint.2", sound, flip != 0 ? size_bytes : at);
        sound[at] ^= flip;
        f->said[0] = '\0';
        stop_at(f, 4);
        assert_int_equal(f->job.first_step, 2);
        assert_non_null(strstr(f->said, "checkpoint.2"));
    }
    run(f, &f->job);
    assert_same_outputs(f);
}

static void verify_names_the_file_of_any_flipped_byte(void **state) {
    static const char *const records[] = {".clrunner/claim", ".clrunner/done",
                                          ".clrunner/checkpoint.3", ".clrunner/checkpoint.4"};
    fixture *f = *state;
    verify_report report;
    run(f, &f->job);
    for (size_t i = 0; i < COUNT_OF(output_files) + COUNT_OF(records); i++) {
        const char *name = i < COUNT_OF(records) ? records[i] : output_files[i - COUNT_OF(records)];
        uint64_t size_bytes = 0;
        unsigned char *bytes = contents(f, &f->job, name, &size_bytes);
        for (uint64_t at = 0; at < size_bytes; at += DAMAGE_STRIDE) {
            bytes[at] ^= (unsigned char)(1 << at % 8);
            overwrite(f, name, bytes, size_bytes);
            bytes[at] ^= (unsigned char)(1 << at % 8);
            assert_true(folder_verify(f->job.folder, NULL, &f->log, &report, &f->err));
            assert_int_equal(report.damaged_files, 1);
            assert_non_null(strstr(f->said, name));
        }
        overwrite(f, name, bytes, size_bytes);
    }
    assert_true(folder_verify(f->job.folder, NULL, &f->log, &report, &f->err));
    assert_int_equal(report.damaged_files, 0);
}

static bool has_generation(const fixture *f, uint64_t generation) {
    return file_exists_in(FOLDER_AT(f->job.folder), layout_checkpoint(generation).text);
}

static void checkpoints_at_one_step_keep_a_sound_one_of_an_earlier_step(void **state) {
    fixture *f = *state;
    run(f, &f->job); /* generations 3 and 4, at steps 6 and 7 */
    run(f, &f->job);
    assert_true(has_generation(f, 3) && !has_generation(f, 4) && has_generation(f, 5));

    uint64_t size_bytes = 0;
    unsigned char *bytes = contents(f, &f->job, ".clrunner/checkpoint.3", &size_bytes);
    overwrite(f, ".clrunner/checkpoint.3", bytes, size_bytes - 1);
    run(f, &f->job);
    assert_true(!has_generation(f, 3) && has_generation(f, 5) && has_generation(f, 6));
    assert_same_outputs(f);
}

static void a_checksum_is_as_documented_however_it_is_fed(void **state) {
    (void)state;
    static unsigned char bytes[2 * CHECKSUM_CHUNK_BYTES + 100];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (unsigned char)(i * i >> 3);
    }
    uint64_t pair[2] = {0};
    for (size_t at = 0; at < sizeof bytes; at += 4096) {
        pair[1] = XXH3_64bits(bytes + at, min_u64(4096, sizeof bytes - at));
        pair[0] = XXH3_64bits(pair, sizeof pair);
    }
    for (size_t split = 0; split <= sizeof bytes; split++) {
        checksum sum = {0};
        checksum_add(&sum, bytes, split);
        checksum_add(&sum, bytes + split, sizeof bytes - split);
        assert_int_equal(checksum_now(&sum).value, pair[0]);
    }
}

static double luminance(const unsigned char rgb[3]) {
    return 0.2126 * pow(rgb[0], 2.2) + 0.7152 * pow(rgb[1], 2.2) + 0.0722 * pow(rgb[2], 2.2);
}

static void colour_maps_grow_lighter_towards_their_peak(void **state) {
    (void)state;
    enum { STRIDE = 4, LAST = COLORMAP_LEVELS - 1 };
    colormap sequential;
    colormap diverging;
    colormap_compute(COLORMAP_SEQUENTIAL, &sequential);
    colormap_compute(COLORMAP_DIVERGING, &diverging);
    for (int level = STRIDE; level <= LAST; level++) {
        assert_true(luminance(sequential.rgb[level]) > luminance(sequential.rgb[level - STRIDE]));
    }
    for (int level = STRIDE; level <= LAST / 2; level++) {
        assert_true(luminance(diverging.rgb[level]) > luminance(diverging.rgb[level - STRIDE]));
        assert_true(luminance(diverging.rgb[LAST - level])
                    > luminance(diverging.rgb[LAST - level + STRIDE]));
    }
}

static void a_lock_is_seen_and_named_until_it_is_released(void **state) {
    fixture *f = *state;
    folder_lock first = {0};
    folder_lock second = {0};
    lock_holder holder;
    assert_false(lock_test(f->job.folder).is_held);
    assert_false(file_exists(f->job.folder));
    assert_true(lock_take(f->job.folder, &first, NULL, &f->err));
    assert_int_equal(lock_test(f->job.folder).pid, getpid());
    assert_false(lock_take(f->job.folder, &second, &holder, &f->err));
    assert_int_equal(holder.pid, getpid());

    int inherited = dup(first.descriptor);
    lock_release(&first);
    assert_false(lock_test(f->job.folder).is_held);
    close(inherited);
}

static void a_file_is_read_whole_up_to_its_limit(void **state) {
    fixture *f = *state;
    const char *path = path_join(&f->arena, f->root.text, "a/b/file");
    char *bytes = NULL;
    assert_true(file_make_folders(path_parent(path).text, &f->err));
    assert_true(file_replace(path, "12345", 5, FILE_DURABLE, &f->err));
    assert_true(file_read_all(path, 5, &f->arena, &bytes, NULL, &f->err));
    assert_string_equal(bytes, "12345");
    assert_false(file_read_all(path, 4, &f->arena, &bytes, NULL, &f->err));
    assert_non_null(strstr(f->err.message, "larger than the limit"));

    assert_true(file_read_all("/proc/self/smaps", MIB, &f->arena, &bytes, NULL, &f->err));
    assert_non_null(strstr(bytes, "[stack]"));

    assert_false(file_read_all(f->root.text, MIB, &f->arena, &bytes, NULL, &f->err));
    assert_non_null(strstr(f->err.message, "is a folder"));
    assert_true(file_remove(path, &f->err) && mkfifo(path, 0600) == 0);
    assert_false(file_read_all(path, MIB, &f->arena, &bytes, NULL, &f->err));
    assert_non_null(strstr(f->err.message, "is a pipe"));
}

static void paths_have_parents(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"a/b/c", "a/b"}, {"c", "."},     {"/c", "/"},
                                           {"/", "/"},       {"a//b/", "a"}, {"", "."}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(path_parent(cases[i][0]).text, cases[i][1]);
    }
}

#define WITH_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_FOLDER(frames_may_come_in_pieces_of_any_size),
        WITH_FOLDER(a_stop_at_any_step_resumes_from_the_checkpoint_before_it),
        WITH_FOLDER(any_flipped_or_lost_byte_of_a_checkpoint_leads_to_the_older_one),
        WITH_FOLDER(verify_names_the_file_of_any_flipped_byte),
        WITH_FOLDER(checkpoints_at_one_step_keep_a_sound_one_of_an_earlier_step),
        WITH_FOLDER(a_lock_is_seen_and_named_until_it_is_released),
        WITH_FOLDER(a_file_is_read_whole_up_to_its_limit),
        cmocka_unit_test(a_checksum_is_as_documented_however_it_is_fed),
        cmocka_unit_test(colour_maps_grow_lighter_towards_their_peak),
        cmocka_unit_test(paths_have_parents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
