#include "job_fixture.h"

#include "base/text.h"
#include "job/job_json.h"

static void assert_buffer(const job_buffer *b, const char *expected) {
    assert_string_equal(array_name(b->type, &b->shape).text, expected);
}

static void defaults_hold_where_nothing_is_given(void **state) {
    const job *j = load_job(*state, "buffers: {u: {type: int, shape: []}}, outputs: {u: }");
    assert_int_equal(j->steps, 1);
    assert_int_equal(j->checkpoint, CHECKPOINT_AUTO);
    assert_int_equal(j->stall_timeout_ns, 3600 * SECOND_NS);
    assert_true(j->fuse);
    assert_null(j->device);
    assert_null(j->budget.parts[BUDGET_TOTAL].origin);
    assert_int_equal(j->buffers[0].bytes, 4);
    assert_false(j->outputs[0].spec.framed);
}

static void checkpoints_take_every_form(void **state) {
    static const struct {
        const char *keys;
        checkpoint_mode mode;
        uint64_t interval;
    } cases[] = {{"checkpoint: False", CHECKPOINT_OFF, 0},
                 {"checkpoint: AUTO", CHECKPOINT_AUTO, 0},
                 {"checkpoint: 1 step", CHECKPOINT_BY_STEPS, 1},
                 {"params: {n: 5}, checkpoint: 1e3 * n steps", CHECKPOINT_BY_STEPS, 5000},
                 {"params: {n: 5, nsteps: 70}, checkpoint: nsteps", CHECKPOINT_BY_STEPS, 70},
                 {"checkpoint: 1min30s", CHECKPOINT_BY_TIME, 90 * SECOND_NS}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const job *j = load_job(*state, cases[i].keys);
        assert_int_equal(j->checkpoint, cases[i].mode);
        assert_int_equal(j->checkpoint_interval, cases[i].interval);
    }
}

static void the_lower_budget_holds_part_by_part(void **state) {
    job_overrides overrides = {.budget.parts[BUDGET_TOTAL] = {900, "--budget"}, .device = "1"};
    load_file(*state,
              "budget: {total: 100, disk: 50, host: 70}\n"
              "jobs: [{name: j, device: gpu, budget: {total: 1000, disk: 20, build: 5}}]",
              &overrides);
    const job *j = resolve_entry(*state, 0);
    const budget_cap expected[] = {{900, "--budget"},
                                   {0, NULL},
                                   {70, "jobs.yaml:1"},
                                   {20, "jobs.yaml:2, the job's own"},
                                   {5, "jobs.yaml:2"}};
    for (int part = 0; part < BUDGET_PART_COUNT; part++) {
        budget_cap cap = j->budget.parts[part];
        assert_int_equal(cap.bytes, expected[part].bytes);
        assert_string_equal(cap.origin != NULL ? cap.origin : "",
                            expected[part].origin != NULL ? expected[part].origin : "");
    }
    assert_string_equal(j->device, "1");
}

static void defines_are_written_as_c(void **state) {
    const job *j =
        load_job(*state, "params: {n: 10, a: 0.2}, defines: {A: n // 4, B: a, C: float(a), "
                         "D: 2.0, E: float32(n), F: uint(n), G: uchar(n), H: long(1e3), "
                         "I: {text: unsigned int}, J: , K: float(1e20), L: -inf}");
    static const char *const expected[] = {
        "2",           "0.2",   "0.2f",         "2.0", "10.0f",  "10U",
        "((uchar)10)", "1000L", "unsigned int", "1",   "1e+20f", "(-INFINITY)"};
    assert_int_equal(j->define_count, COUNT_OF(expected));
    for (uint32_t i = 0; i < j->define_count; i++) {
        assert_string_equal(j->defines[i].text, expected[i]);
    }
}

static void a_file_gives_what_a_buffer_leaves_out(void **state) {
    const job *j =
        load_job(*state, "params: {n: 'dim(a, 0)'}, buffers: {a: {file: a.npy}, "
                         "b: {type: double3, file: a.npy}, c: {file: complex.npy}, "
                         "d: {file: {path: a.npy, frame: -1}}, e: {shape: 3 * n, file: a.npy}, "
                         "f: {type: int, shape: 7, file: a.bin}}");
    static const char *const expected[] = {"float[5, 3]", "double3[5]", "float2[5]",
                                           "float[3]",    "float[15]",  "int[7]"};
    for (uint32_t i = 0; i < COUNT_OF(expected); i++) {
        assert_buffer(&j->buffers[i], expected[i]);
    }
    assert_int_equal(((loaded_file *)*state)->probes, 5);
}

static void values_may_be_nested_or_flat(void **state) {
    const job *j = load_job(*state, "buffers: {a: {type: char3, values: [[1, 2, 3], [4, 4, 4]]}, "
                                    "b: {type: char3, shape: 2, values: [1, 2, 3, 4, 4, 4]}, "
                                    "c: {type: char3, shape: [2, 1], values: [[1, 2, 3], [4]]}, "
                                    "d: {type: char3, shape: 2, values: [[1, 2, 3], 4]}}");
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        assert_int_equal(j->buffers[i].bytes, 8);
        assert_memory_equal(j->buffers[i].data, ((char[]){1, 2, 3, 0, 4, 4, 4, 0}), 8);
    }
}

static void stages_know_their_place(void **state) {
    const job *j = load_job(
        *state, "vars: {t: 0}, buffers: {a: {type: int, shape: [2, 3]}, r: {type: int, shape: 1}}, "
                "setup: [[{fill: r}]], loop: [{stop: t}, {repeat: 2, as: k, do: "
                "[{kernel: f, global: a, args: [a, k, 'r[0] + r[0]']}]}]");
    const job_stage *launch = j->stages[3];
    assert_int_equal(j->stage_count, 4);
    assert_string_equal(launch->label, "loop stage 2.1 (kernel f)");
    assert_ptr_equal(launch->parent, j->stages[2]);
    assert_string_equal(expr_text(launch->kernel.global[0]), "3");

    job_argument given;
    arena *a = &((loaded_file *)*state)->arena;
    assert_true(job_argument_by_name(j, launch, "k", a, &given));
    assert_int_equal(expr_uses(given.scalars[0].value), EXPR_USES_COUNTER);
    assert_false(job_argument_by_name(j, launch, "step", a, &given));
}

static void a_constant_condition_drops_the_side_that_it_skips(void **state) {
    const job *j =
        load_job(*state, "params: {debug: 0}, buffers: {r: {type: int, shape: 1}}, loop: ["
                         "{stop: 'debug and r[0]'}, {stop: 'r[0] if debug else step'}]");
    assert_int_equal(expr_uses(j->stages[0]->condition), 0);
    assert_true(expr_is_bare_step(j->stages[1]->condition));
}

static void what_derives_from_a_swept_param_is_swept(void **state) {
    const job *j = load_job(*state, "sweep: {n: [4]}, params: {m: 2 * n, c: 3}, "
                                    "buffers: {u: {type: int, shape: m}}, loop: [{stop: m}, "
                                    "{stop: size(u)}, {stop: c}]");
    assert_true(expr_is_swept(j->stages[0]->condition));
    assert_true(expr_is_swept(j->stages[1]->condition));
    assert_false(expr_is_swept(j->stages[2]->condition));
}

static void a_reduction_merges_the_axes_that_follow_each_other(void **state) {
    const job *j = load_job(*state, "buffers: {u: {type: short4, shape: [5, 6]}, "
                                    "v: {type: float3, shape: [5, 6]}}, outputs: "
                                    "{u: {reduce: absmax}, v: {reduce: sum}}");
    const extract *whole = &j->outputs[0].how;
    assert_int_equal(whole->result, SCALAR_USHORT);
    assert_true(shape_equal(&whole->along.shape, &(shape){1, {120}}));
    assert_true(view_is_contiguous(&whole->along));
    const extract *padded = &j->outputs[1].how;
    assert_int_equal(padded->result, SCALAR_DOUBLE);
    assert_true(shape_equal(&padded->along.shape, &(shape){2, {30, 3}}));
    assert_false(view_is_contiguous(&padded->along));
}

static void a_schedule_agrees_with_counting_step_by_step(void **state) {
    const job *j = load_job(*state, "vars: {t: 0}, outputs: "
                                    "{t: {every: 4, from: 3, at: [9, 0, 7, 9], last: true}}");
    uint64_t frames = 0;
    for (uint64_t step = 0; step < 30; step++) {
        bool is_due = step % 4 == 3 || step == 0 || step == 9;
        frames += is_due;
        assert_int_equal(output_next_frame(j->outputs, step) == step, is_due);
        assert_int_equal(output_frame_bound(j->outputs, step), frames + !is_due);
    }
    assert_int_equal(output_next_frame(j->outputs, 12), 15);
}

static void a_long_chain_of_jobs_is_resolved_once(void **state) {
    enum { LENGTH = 3000 };
    loaded_file *f = *state;
    text yaml = {.arena = &f->arena};
    text_add(&yaml,
             "jobs:\n- {name: j0, buffers: {u: {type: float3, file: a.npy}}, outputs: {u: }}\n");
    for (int i = 1; i < LENGTH; i++) {
        text_printf(&yaml,
                    "- {name: j%d, buffers: {u: {file: {job: j%d, output: u, frame: -1}}}, "
                    "outputs: {u: {every: 1, format: raw}}}\n",
                    i, i - 1);
    }
    load_file(f, text_string(&yaml), NULL);
    assert_buffer(resolve_entry(f, LENGTH - 1)->buffers, "float3[5]");
    assert_int_equal(resolve_entry(f, LENGTH / 2)->buffers[0].input.entry, LENGTH / 2 - 1);
    assert_int_equal(f->probes, 1);
}

static digest digest_of_first(loaded_file *f, const char *yaml, const char *set) {
    load_file(f, yaml, &(job_overrides){.sets = &set, .set_count = set != NULL});
    return job_entry_digest(f->jobs, 0);
}

static void an_entrys_digest_follows_only_its_own_text(void **state) {
    const char *first = "jobs: [{name: a, params: {n: 1}}]";
    digest before = digest_of_first(*state, first, NULL);
    assert_true(digest_equal(
        before,
        digest_of_first(*state,
                        "jobs:\n- name: a # here\n  params: {n: '1'}\n- {name: b, params: {m: 1}}",
                        "m=2")));
    assert_false(digest_equal(before, digest_of_first(*state, first, "n=2")));
    assert_false(
        digest_equal(before, digest_of_first(*state, "jobs: [{name: a, params: {n: 2}}]", NULL)));
}

static void json_has_values_for_constants_and_text_for_the_rest(void **state) {
    json_t *found = job_to_json(load_job(
        *state,
        "params: {n: 2 * 3, x: nan}, loop: [{kernel: f, global: n, args: {k: int(step + n)}}]"));
    json_t *params = json_loads("{\"n\": 6, \"x\": \"nan\"}", 0, NULL);
    json_t *loop = json_loads(
        "[{\"kernel\": \"f\", \"global\": [6], \"args\": {\"k\": {\"int\": \"step + n\"}}}]", 0,
        NULL);
    assert_true(json_equal(json_object_get(found, "params"), params));
    assert_true(json_equal(json_object_get(found, "loop"), loop));
    json_decref(found);
    json_decref(params);
    json_decref(loop);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        JOB_TEST(defaults_hold_where_nothing_is_given),
        JOB_TEST(checkpoints_take_every_form),
        JOB_TEST(the_lower_budget_holds_part_by_part),
        JOB_TEST(defines_are_written_as_c),
        JOB_TEST(a_file_gives_what_a_buffer_leaves_out),
        JOB_TEST(values_may_be_nested_or_flat),
        JOB_TEST(stages_know_their_place),
        JOB_TEST(a_constant_condition_drops_the_side_that_it_skips),
        JOB_TEST(what_derives_from_a_swept_param_is_swept),
        JOB_TEST(a_reduction_merges_the_axes_that_follow_each_other),
        JOB_TEST(a_schedule_agrees_with_counting_step_by_step),
        JOB_TEST(a_long_chain_of_jobs_is_resolved_once),
        JOB_TEST(an_entrys_digest_follows_only_its_own_text),
        JOB_TEST(json_has_values_for_constants_and_text_for_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
