"""Kernel arguments: every kind reaches the kernel, and every mistake is named."""

import numpy as np
import pytest

from harness import discrete_gpu

KERNELS = """
typedef float real;
typedef real alias;
typedef unsigned char byte;
typedef uint2 pair;
typedef enum { RED, GREEN, BLUE } colour;
typedef struct { char tag; long count; short small; float weight; } record;
struct point { float x, y; };

kernel void scalars(global long *out, char a, unsigned char b, short c, ushort d, int e,
                    unsigned f, long g, ulong h) {
    out[0] = a; out[1] = b; out[2] = c; out[3] = d;
    out[4] = e; out[5] = f; out[6] = g; out[7] = h;
}
kernel void vectors(global float *out, float3 a, short2 b, float16 c) {
    vstore3(a, 0, out); out[3] = b.x; out[4] = b.y; vstore16(c, 0, out + 5);
}
kernel void typedefs(global alias *out, alias x, byte b, pair p, colour c) {
    out[0] = x; out[1] = b; out[2] = p.x; out[3] = p.y; out[4] = c == BLUE;
}
kernel void records(global float *out, record r, global const struct point *points) {
    out[0] = r.tag; out[1] = r.count >> 32; out[2] = r.small; out[3] = r.weight;
    out[4] = points[1].y;
}
kernel void reverse(global float *out, constant float *table, local float *shared) {
    size_t i = get_local_id(0);
    shared[i] = table[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[get_local_size(0) - 1 - i];
}
kernel void bits(global uint *out, global const uint4 *in) { vstore4(in[0], 0, out); }
kernel void mix(global float *trace, float gain, float t, int length, long step) {
    trace[step * 3 + length] = gain * t + length;
}
kernel void scale(global float *u, float factor, int n) { u[get_global_id(0)] *= factor * n; }
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fours(global float *u) {
    u[get_global_id(0)] = get_local_size(0) * 100 + get_local_id(0);
}
kernel void picture(read_only image1d_t pixels) {}
kernel void clocked(long step) {}
float helper(float x) { return x; }
"""


def launch(kernel, args=None, **keys):
    return {"kernel": kernel, "global": 1, **({} if args is None else {"args": args}), **keys}


def floats(count, **keys):
    return {"type": "float", "shape": count, **keys}


@pytest.fixture(scope="module")
def passed(module_clrunner):
    """What the kernels saw, from one run."""
    extremes = [-128, 255, -32768, 65535, "-2**31", "2**32 - 1", "-2**62", "2**62 + 1"]
    record = {"struct": ["char(-3)", "long(7 << 32)", "short(300)", "float(gain)"]}
    outputs = {
        "integers": {"type": "long", "shape": 8},
        "lanes": floats(21),
        "aliased": floats(5),
        "fields": floats(5),
        "reversed": floats(4),
        "raw": {"type": "uint", "shape": 4},
        "trace": floats([4, 3]),
        "cast": floats(1, fill=1),
        "grouped": floats(8),
    }
    module_clrunner.write("k.cl", KERNELS)
    module_clrunner.jobs(
        {
            "name": "j",
            "source": "k.cl",
            "params": {"gain": 0.1},
            "vars": {"t": 0.0},
            "buffers": {**outputs, "table": floats(4, values=[1, 2, 3, 4])},
            "setup": [
                launch("scalars", ["integers", *extremes]),
                launch("vectors", ["lanes", [1, 2, "gain"], [-4, 5], list(range(16))]),
                launch("typedefs", {"out": "aliased", "c": 2, "p": [8, 9], "b": 200, "x": "gain"}),
                launch("records", ["fields", record, "table"]),
                launch("reverse", {"out": "reversed", "shared": {"local_bytes": "4 * 4"}})
                | {"global": 4, "local": 4},
                launch("bits", ["raw", {"reinterpret": "table"}]),
                launch("scale", ["cast", "int(6 / 2)", "float(2**24 + 1)"]),
                launch("fours", ["grouped"]) | {"global": 8},
            ],
            "steps": 4,
            "loop": [
                {"set": {"t": "t + 10"}},
                {"repeat": 3, "as": "length", "do": [launch("mix", {"step": "step"})]},
            ],
            "outputs": {name: {} for name in outputs},
        }
    )
    module_clrunner.run("jobs.yaml")
    return {name: module_clrunner.load(f"j/{name}.npy") for name in outputs}


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "integers": [-128, 255, -32768, 65535, -(2**31), 2**32 - 1, -(2**62), 2**62 + 1],
        "lanes": np.float32([1, 2, 0.1, -4, 5, *range(16)]),
        "aliased": np.float32([0.1, 200, 8, 9, 1]),
        "fields": np.float32([-3, 7, 300, 0.1, 4]),
        "reversed": [4, 3, 2, 1],
        "raw": np.float32([1, 2, 3, 4]).view(np.uint32),
        "cast": [3 * 2**24],
        "grouped": [400, 401, 402, 403] * 2,
    }.items(),
)
def test_every_kind_of_argument_arrives(passed, name, expected):
    np.testing.assert_array_equal(passed[name], expected)


def test_buffers_params_vars_and_counters_bind_by_name(passed):
    """The kernel and two of its arguments have the names of OpenCL's functions."""
    np.testing.assert_allclose(passed["trace"], np.arange(1, 5)[:, None] + np.arange(3), rtol=1e-6)


def job_with(clrunner, stage, steps=1):
    clrunner.write("k.cl", KERNELS)
    clrunner.write(
        "jobs.yaml",
        f"""
        jobs:
          - name: j
            source: k.cl
            params: {{n: 8, factr: 2}}
            buffers:
              u: {{type: float, shape: n}}
              counts: {{type: int, shape: n}}
              huge: {{type: float, shape: 2**22}}
            steps: {steps}
            loop:
              - {stage}
        """,
    )


MISTAKES = [
    ("kernel: scael", "scael", 'unknown kernel "scael"; did you mean "scale"?'),
    ("kernel: zzzzzzzz", "zzzzzzzz", "the source has "),
    ("kernel: helper", "helper", 'is it declared "kernel void"'),
    (
        "kernel: scale, args: [u, 2]",
        "[u",
        "takes 3 arguments, but is given 2: scale(global float *u",
    ),
    ("kernel: scale, args: {factro: 2}", None, 'no argument "factro"; did you mean "factor"?'),
    ("kernel: scale", None, 'nothing for its argument "float factor"'),
    ("kernel: scale", None, 'did you mean "factr"?'),
    ("kernel: clocked", None, "args: {step: step}"),
    ("kernel: reverse, args: {out: u, table: u}", None, "args: {shared: {local_bytes: SIZE}}"),
    ("kernel: scale, args: [counts, 2, n]", "counts", 'but the buffer "counts" holds int'),
    ("kernel: scale, args: [n, 2, 3]", "n, 2", 'takes a buffer, but is given the number "n"'),
    ("kernel: scale, args: [u, counts, n]", "counts", "takes a number, but is given the buffer"),
    ("kernel: scale, args: [u, 2, 2.5]", "2.5", 'argument "int n" of kernel "scale"'),
    ("kernel: scale, args: [u, 2, 4294967296]", "4294967296", "int"),
    ("kernel: scale, args: [u, 1e39, 1]", "1e39", "float"),
    ("kernel: typedefs, args: [counts, 1, 1, [1, 1], 1]", "counts", "it points to float"),
    ("kernel: typedefs, args: [u, 1, 256, [1, 1], 1]", "256", 'argument "byte b"'),
    ("kernel: typedefs, args: [u, 1, 1, [1, 2, 3], 1]", "[1, 2", "list of 2 numbers"),
    ("kernel: records, args: [u, 7, u]", "7", "takes a struct"),
    ("kernel: records, args: [u, {struct: [int(1)]}, u]", None, "takes 24 bytes, but the fields"),
    ("kernel: reverse, args: [u, u, 16]", "16", "{local_bytes: "),
    ("kernel: reverse, args: [u, u, {local_bytes: 0}]", "0}", "must be above 0"),
    ("kernel: picture, args: [u]", "picture", "which a job cannot give"),
    ("kernel: fours, local: 2", "2", "reqd_work_group_size"),
    ("kernel: scale, args: [u, 1, 1], local: 3", "3", "not a multiple"),
]


@pytest.mark.parametrize(("stage", "culprit", "words"), MISTAKES)
def test_a_mistake_is_named_at_its_place(clrunner, stage, culprit, words):
    job_with(clrunner, f"{{{stage}, global: 8}}")
    said = clrunner.run("jobs.yaml", status=2).stderr
    line = (clrunner.folder / "jobs.yaml").read_text().splitlines()[10]
    assert words in said
    assert (f"jobs.yaml:11:{line.index(culprit) + 1}: " if culprit else "jobs.yaml:11:") in said
    assert not (clrunner.folder / "results" / "j").exists()


@pytest.mark.parametrize(
    ("stage", "words"),
    [
        ("kernel: reverse, global: 8, args: [u, u, {local_bytes: 2**30}]", "of local memory left"),
        ("kernel: reverse, global: 8, args: [u, huge, {local_bytes: 32}]", "of constant memory"),
        ("kernel: scale, args: [huge, 1, 1], global: 2**20, local: 2**20", "at most"),
    ],
)
def test_past_the_devices_limits_is_a_refusal(clrunner, stage, words):
    job_with(clrunner, f"{{{stage}}}")
    assert words in clrunner.run("jobs.yaml", status=3).stderr


@pytest.mark.pocl
@pytest.mark.parametrize(("second", "left"), [("8192 * (step + 1)", 16384), (20000, 29152)])
def test_local_arguments_that_grow_share_the_devices_memory(clrunner, second, left):
    """The simulated device has 48 KiB."""
    args = [{"local_bytes": "8192 * (step + 1)"}, {"local_bytes": second}]
    code = "kernel void both(local int *a, local int *b) { a[0] = b[0] = 1; }"
    loop = [{"kernel": "both", "global": 1, "args": args}]
    clrunner.jobs({"name": "j", "code": code, "loop": loop, "steps": 4})
    said = clrunner.run("jobs.yaml", preload=discrete_gpu(), status=3).stderr
    assert "at step 3" in said
    assert f"local_bytes is 32,768, and the device has {left:,} of local memory left" in said


def test_a_value_that_stops_fitting_ends_the_job(clrunner):
    job_with(clrunner, "{kernel: typedefs, global: 1, args: [u, 1, step + 250, [1, 1], 1]}", 10)
    result = clrunner.start("jobs.yaml").finish(None)
    assert result.status in (2, 4)
    assert 'argument "b"' in result.stderr
    assert "256" in result.stderr


@pytest.mark.doubles
def test_types_are_seen_through_macros_that_rename_them(clrunner):
    code = """
        #define float double
        typedef float real;
        typedef half stored;
        kernel void k(global real *u, global const stored *h, real x) {
            u[0] = x + vload_half(0, h);
        }
    """
    buffers = {"u": {"type": "double", "shape": 1}, "h": {"type": "half", "shape": 1, "fill": 2}}
    job = {"name": "j", "code": code, "params": {"x": 0.1}, "buffers": buffers}
    clrunner.jobs(job | {"loop": [launch("k")], "outputs": {"u": {}}})
    clrunner.run("jobs.yaml")
    assert clrunner.load("j/u.npy")[0] == 2.1
