#include "job_fixture.h"

#include "base/text.h"
#include "job/job_identity.h"

/* It has every kind of part, and every key that goes into one. */
static const char JOB[] =
    "params: {n: 4, alpha: 0.5, end: 10, count: end / alpha, bound: 3},"
    "steps: count * bound, checkpoint: 1s, fuse: auto, budget: 1g, options: -Werror,"
    "defines: {A: 1, B: {text: int}}, vars: {t: 0.0, s: 0},"
    "buffers: {u: {type: float, shape: [n, n], init: i0 + 1}, v: {type: float, shape: [n, n], "
    "fill: 2},"
    "  r: {type: float, values: [3]}, f: {type: int, shape: 2, file: {path: a.npy, frame: 1}},"
    "  z: {type: int, shape: 2, random: {uniform: [0, 9], seed: 5}}, w: {type: int, shape: 2, "
    "scratch: true},"
    "  g: {type: float, shape: 2, random: {normal: [0, 1]}}},"
    "setup: [{copy: u, to: v}, {fill: r, value: 6}, {read: b.npy, to: f, wrap: true}],"
    "loop: [{kernel: k, global: u, local: [2, 2], offset: [0, 1], independent: true, every: 7,"
    "        args: {x: float(t), y: [1, 2], p: {struct: [int(s)]}, l: {local_bytes: 8}}},"
    "  {repeat: 2, as: i, do: [{reduce: u, op: sum, to: r}, {break: 'r[0] < i <= 2 or not s'}]},"
    "  {swap: [u, v], when: step % 2 if s else -t}, {set: {t: t + alpha}}, {stop: t > 1}],"
    "finish: [{require: s == 0}, {kernel: k, global: 1, args: [u, v]}],"
    "outputs: {u: {every: 2, from: 0, format: png, range: [0, 1], colormap: grey},"
    "  t: {at: [1, 5], last: true}, m: {buffer: v, slice: '1:', reduce: max, axis: 0, when: s}}";

static bool mentions(const void *context, const char *name) {
    (void)context;
    return strcmp(name, "bound") == 0;
}

static identity identity_of(loaded_file *f, const char *keys) {
    identity parts = {0};
    job_identity_add(load_job(f, keys), &(source_names){mentions, NULL}, &f->arena, &parts);
    return parts;
}

static const char *value_of(identity parts, const char *name) {
    for (uint32_t i = 0; i < parts.count; i++) {
        if (strcmp(parts.parts[i].name, name) == 0) {
            return parts.parts[i].value;
        }
    }
    return "";
}

/* The names of the parts that differ once `before` is replaced with `after`. */
static const char *changed_by(loaded_file *f, const char *before, const char *after) {
    const char *at = strstr(JOB, before);
    assert_non_null(at);
    identity old = identity_of(f, JOB);
    identity new = identity_of(
        f, arena_printf(&f->arena, "%.*s%s%s", (int)(at - JOB), JOB, after, at + strlen(before)));
    assert_int_equal(old.count, new.count);
    text names = {.arena = &f->arena};
    for (uint32_t i = 0; i < old.count; i++) {
        if (strcmp(old.parts[i].value, value_of(new, old.parts[i].name)) != 0) {
            text_printf(&names, "%s%s", names.length > 0 ? ", " : "", old.parts[i].name);
        }
    }
    return text_string(&names);
}

static void what_decides_no_result_changes_no_part(void **state) {
    static const char *const edits[][2] = {
        {"end: 10", "end: 20"},
        {"count * bound", "2 * count * bound"},
        {"checkpoint: 1s, fuse: auto, budget: 1g", "checkpoint: off, fuse: off, device: cpu"},
        {"n: 4, alpha: 0.5", "alpha: 1 / 2, n: 0x4"},
        {"t: 0.0, s: 0", "s: 0, t: 0.0"},
        {"i0 + 1", "(i0)+(3 - 2)"},
        {"a.npy", "elsewhere/c.npy"},
        {"normal: [0, 1]", "normal: [0.0, 1.0]"},
        {"global: u", "global: [n, 4]"},
        {"independent: true", "independent: false"},
        {"x: float(t), y: [1, 2]", "y: [1, 2], x: float32( t )"},
        {"at: [1, 5]", "at: [5, 1, 1]"},
        {"'1:'", "'-3:n, ...'"},
        {"u: {type: float, shape: [n, n], init: i0 + 1}, v: {type: float, shape: [n, n], fill: 2}",
         "v: {type: float32, shape: [4, 4], fill: 2.0}, u: {type: float, shape: [n, n], init: i0 + "
         "1}"},
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        assert_string_equal(changed_by(*state, edits[i][0], edits[i][1]), "");
    }
}

static void each_other_change_is_named(void **state) {
    static const char *const edits[][3] = {
        {"alpha: 0.5", "alpha: 0.25", "param \"alpha\", loop stage 4"},
        {"bound: 3", "bound: 4", "param \"bound\""},
        {"t: 0.0", "t: 1.0", "var \"t\""},
        {"A: 1", "A: 1.0", "define \"A\""},
        {"-Werror", "-w", "compiler options"},
        {"i0 + 1", "i1 + 1", "buffer \"u\""},
        {"fill: 2", "fill: 3", "buffer \"v\""},
        {"values: [3]", "values: [4]", "buffer \"r\""},
        {"frame: 1", "frame: 0", "buffer \"f\""},
        {"seed: 5", "seed: 6", "buffer \"z\""},
        {"scratch: true", "scratch: false", "buffer \"w\""},
        {"normal:", "uniform:", "buffer \"g\""},
        {"copy: u, to: v", "copy: v, to: u", "setup stage 1"},
        {"value: 6", "value: 7", "setup stage 2"},
        {"wrap: true", "wrap: false", "setup stage 3"},
        {"local: [2, 2]", "local: [2, 1]", "loop stage 1"},
        {"offset: [0, 1]", "offset: [1, 0]", "loop stage 1"},
        {"every: 7", "every: 8", "loop stage 1"},
        {"float(t)", "double(t)", "loop stage 1"},
        {"repeat: 2", "repeat: 3", "loop stage 2"},
        {"op: sum", "op: max", "loop stage 2.1"},
        {"r[0] < i <= 2", "(r[0] < i) <= 2", "loop stage 2.2"},
        {"step % 2 if s", "s if step % 2", "loop stage 3"},
        {"{t: t + alpha}", "{s: t + alpha}", "loop stage 4"},
        {"{stop:", "{require:", "loop stage 5"},
        {"args: [u, v]", "args: [v, u]", "finish stage 2"},
        {"from: 0", "from: 1", "output \"u\""},
        {"colormap: grey", "colormap: diverging", "output \"u\""},
        {"at: [1, 5]", "at: [1, 6]", "output \"t\""},
        {"last: true", "last: false", "output \"t\""},
        {"'1:'", "':3'", "output \"m\""},
        {"axis: 0", "axis: 1", "output \"m\""},
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        assert_string_equal(changed_by(*state, edits[i][0], edits[i][1]), edits[i][2]);
    }
}

/* The value is what the first version stored. If this fails, no stored run can be resumed. */
static void the_identity_is_that_of_the_first_version(void **state) {
    identity parts = identity_of(*state, JOB);
    assert_string_equal(digest_hex(identity_digest(&parts)).text,
                        "2a7122af76516304400b3ea9d0f96dc7");
}

static void a_large_integer_is_not_the_negative_one_with_its_bits(void **state) {
    identity large = identity_of(*state, "loop: [{stop: step == 0xFFFFFFFFFFFFFFFF}]");
    identity negative = identity_of(*state, "loop: [{stop: step == -1}]");
    assert_string_not_equal(value_of(large, "loop stage 1"), value_of(negative, "loop stage 1"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        JOB_TEST(what_decides_no_result_changes_no_part),
        JOB_TEST(each_other_change_is_named),
        JOB_TEST(the_identity_is_that_of_the_first_version),
        JOB_TEST(a_large_integer_is_not_the_negative_one_with_its_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
