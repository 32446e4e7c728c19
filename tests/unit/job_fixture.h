/* Loads a job file from text, for the tests of the job layer. */
#pragma once

#include "load/job_file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    job_file *jobs;
    arena arena;
    uint32_t probes;
} loaded_file;

/* Every file is a float[5, 3], but for "complex.npy", whose floats are 5 complex numbers. */
static inline bool probe_made_up(void *context, const job_input *input, probed_data *out,
                                 error *err) {
    (void)err;
    bool is_complex = strcmp(input->path, "complex.npy") == 0;
    *out = (probed_data){SCALAR_FLOAT, {2, {5, is_complex ? 2 : 3}}, .is_complex = is_complex};
    ((loaded_file *)context)->probes++;
    return true;
}

static inline int open_fixture(void **state) {
    *state = test_calloc(1, sizeof(loaded_file));
    return 0;
}

static inline int close_fixture(void **state) {
    loaded_file *f = *state;
    job_file_close(f->jobs);
    arena_free(&f->arena);
    test_free(f);
    return 0;
}

#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, open_fixture, close_fixture)

static inline void load_file(loaded_file *f, const char *yaml, const job_overrides *overrides) {
    error err;
    job_file_close(f->jobs);
    if (!job_file_parse("jobs.yaml", yaml, strlen(yaml), overrides, &f->jobs, &err)) {
        assert_string_equal(err.message, "");
    }
}

static inline const job *resolve_entry(loaded_file *f, uint32_t entry) {
    const job *j = NULL;
    error err;
    if (!job_resolve(f->jobs, entry, &(data_prober){.probe = probe_made_up, .context = f},
                     &f->arena, &j, &err)) {
        assert_string_equal(err.message, "");
    }
    return j;
}

/* `keys` are those of the file's one job, in YAML's flow style. */
static inline const job *load_job(loaded_file *f, const char *keys) {
    load_file(f, arena_printf(&f->arena, "jobs: [{name: j, code: c, %s}]", keys), NULL);
    return resolve_entry(f, 0);
}
