"""The kernels that clrunner brings or generates, in their shapes for a GPU. Each must compile on
every driver, and give the right values on one that executes."""

import itertools

import numpy as np
import pytest

from harness import discrete_gpu, ptxas
from harness.preloads import Programs, as_gpu
from random_conditions import ConditionalLoop
from random_loops import Loop

INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
REALS = ["half", "float", "double"]
DTYPES = dict(
    zip(
        INTEGERS + REALS,
        ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"],
        strict=True,
    )
)
OPS = {
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "absmax": lambda x: abs(x).max(),
    "dot": lambda x: x @ x,
    "mean": np.mean,
    "norm2": np.linalg.norm,
}


@pytest.fixture
def build(clrunner, opencl):
    """Runs the job, or where nothing executes plans it, and sees that it built a kernel with this
    name. Gives the command's result."""
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()  # or an earlier run's findings would do
    clrunner.env["MESA_SHADER_CACHE_DIR"] = clrunner.binary.parent / "test-cache"
    gpu = discrete_gpu() if opencl.name == "oclgrind" else as_gpu()  # its own memory is too small

    def run(job, kernel, *options, status=0):
        programs = Programs(clrunner.scratch())
        clrunner.jobs(job)
        command = ["jobs.yaml"] if opencl.executes else ["plan", "jobs.yaml"]
        result = clrunner.run(*command, *options, preload=[programs, gpu], status=status)
        assert programs.having(kernel), str(result)
        if opencl.name == "ptxas":
            for program in programs.having(kernel):
                stacks = ptxas.assemble(*program)
                assert {stacks[name] for name in stacks if name.startswith("clr")} == {0}, stacks
        return result

    return run


@pytest.mark.compiles
def test_gathers_of_every_size_through_every_axis(clrunner, build, opencl):
    """No two axes of the slice can be merged. A vector's lanes are the ninth."""
    rng = np.random.default_rng(1)
    shape = (2, 3, 2, 2, 3, 2, 2, 3, 4)
    text = ", ".join(["::-1", ":"] * 4 + ["::-2"])
    arrays = {t: rng.integers(0, 127, shape).astype(DTYPES[t]) for t in INTEGERS[::2]}
    buffers = {
        f"a_{t}": {"type": f"{t}4", "file": clrunner.write(f"{t}.npy", array).name}
        for t, array in arrays.items()
    }
    outputs = {name: {"slice": text} for name in buffers}
    outputs["sums"] = {"buffer": "a_int", "slice": text, "reduce": "sum", "axis": 8}
    build({"name": "j", "buffers": buffers, "outputs": outputs}, "extract")
    if opencl.executes:
        cut = eval(f"np.s_[{text}]")
        for t, array in arrays.items():
            np.testing.assert_array_equal(clrunner.load(f"j/a_{t}.npy"), array[cut], strict=True)
        np.testing.assert_array_equal(clrunner.load("j/sums.npy"), arrays["int"][cut].sum(8))


def reductions_of(source):
    """Every pair of an operation and a result's type that a job may ask for."""
    return [
        (op, result)
        for op, result in itertools.product(OPS, DTYPES)
        if result in REALS or (source in INTEGERS and op not in ("mean", "norm2"))
    ]


SAMPLED = {
    "int": [("dot", "uchar"), ("mean", "half")],
    "float": [("norm2", "double"), ("min", "float")],
}
SOURCES = [
    *SAMPLED,
    *(pytest.param(t, marks=pytest.mark.slow) for t in [*INTEGERS, "half"] if t not in SAMPLED),
    pytest.param("double", marks=[pytest.mark.slow, pytest.mark.doubles]),
]


@pytest.mark.compiles
@pytest.mark.parametrize("source", SOURCES)
def test_reductions_from_and_to_every_type(clrunner, build, opencl, slow, source):
    """Whole results saturate. The terms are few and small, so that a half holds every result."""
    pairs = reductions_of(source) if slow else SAMPLED[source]
    x = np.random.default_rng(2).uniform(1 if source[0] == "u" else -14, 12, 600)
    x = x.astype(DTYPES[source])
    results = {f"{op}_{result}": {"type": result, "shape": 1} for op, result in pairs}
    job = {
        "name": "j",
        "buffers": {"x": {"file": clrunner.write("x.npy", x).name}} | results,
        "loop": [
            {"reduce": ["x", "x"] if op == "dot" else "x", "op": op, "to": f"{op}_{result}"}
            for op, result in pairs
        ],
        "outputs": {name: {} for name in results},
    }
    build(job, "extract")
    if not opencl.executes:
        return
    for op, result in pairs:
        (got,) = clrunner.load(f"j/{op}_{result}.npy")
        exact = OPS[op](x.astype(float))
        if result in REALS:
            close = max(np.finfo(got.dtype).eps, 2.0**-44)
            assert float(got) == pytest.approx(exact, rel=close), (op, result)
        else:
            limits = np.iinfo(got.dtype)
            assert got == np.clip(exact, limits.min, limits.max), (op, result)


@pytest.mark.compiles
def test_statistics_probes_and_columns(clrunner, build, opencl):
    if opencl.executes:
        pytest.skip("test_statistics.py and test_gathered_outputs.py run them")
    outputs = {op: {"buffer": "u", "reduce": op} for op in ("std", "argmax")}
    outputs |= {f"{op}_over": {"buffer": "u", "over": {"op": op}} for op in ("mean", "std", "min")}
    outputs |= {"u": {"points": [1, 5]}, "table": {"columns": {"a": "u[1]"}}}
    buffers = {"u": {"type": "float", "shape": 600}}
    build({"name": "j", "buffers": buffers, "outputs": outputs}, "extract")


@pytest.mark.compiles
def test_the_probe_of_types(clrunner, build, opencl):
    """Where it does not run, its answers are junk, which may refuse the job."""
    code = """
        typedef ushort2 pair;
        typedef struct { char small; long large; } both;
        kernel void add(global pair *u, pair p, both b) { u[0] = p + (ushort)(b.small * b.large); }
        """
    args = ["u", [1, 2], {"struct": ["char(3)", "long(5)"]}]
    job = {
        "name": "j",
        "code": code,
        "buffers": {"u": {"type": "ushort2", "shape": 1}},
        "loop": [{"kernel": "add", "global": 1, "args": args}],
        "outputs": {"u": {}},
    }
    build(job, "clrunner_probe", status=0 if opencl.executes else (0, 2))
    if opencl.executes:
        assert clrunner.load("j/u.npy").tolist() == [[16, 17]]


@pytest.mark.compiles
@pytest.mark.parametrize("form", ["wrapper", "group", "item"])
def test_generated_kernels(build, opencl, slow, form):
    if opencl.executes:
        pytest.skip("test_forms.py runs them")
    for seed in range(100, 105 if slow else 101):
        job = Loop(form, seed).job()
        assert "did not build" not in build(job, "clr_wrapper", "--form", form).output


@pytest.mark.compiles
@pytest.mark.parametrize("form", ["group", "ahead"])
def test_generated_kernels_with_conditions(build, opencl, form):
    if opencl.executes:
        pytest.skip("test_conditions.py runs them")
    job = ConditionalLoop(form, 100, doubles="doubles" not in opencl.skips).job()
    assert "did not build" not in build(job, "clr_number", "--form", form).output


@pytest.mark.large
@pytest.mark.parametrize("form", ["group", "item"])
def test_no_loop_is_cut_short(clrunner, form):
    """On llvmpipe a work-item's loops end silently after 65,535 turns."""
    job = {
        "name": "j",
        "code": "kernel void count(global uint *u) { u[get_global_id(0)]++; }",
        "buffers": {
            "u": {"type": "uint", "shape": 8},
            "ones": {"type": "uint", "shape": 65536, "fill": 1},
        },
        "steps": 1_000_000,
        "loop": [{"kernel": "count", "global": 8, "independent": True}],
        "outputs": {"u": {}, "ones": {"reduce": "sum"}},
    }
    clrunner.jobs(job)
    count = clrunner.count()
    clrunner.run("jobs.yaml", "--form", form, preload=count)
    assert count.worker["launches"] < 10_000
    assert clrunner.load("j/u.npy").tolist() == [1_000_000] * 8
    assert clrunner.load("j/ones.npy") == 65536


def test_a_kernel_with_a_loop_is_not_fused_where_loops_are_cut_short(clrunner, opencl):
    job = {
        "name": "j",
        "code": "kernel void spin(global uint *u) { for (uint i = 0; i < u[0]; i++) u[1] += i; }",
        "buffers": {"u": {"type": "uint", "shape": 2, "fill": 99}},
        "steps": 100,
        "loop": [{"kernel": "spin", "global": 1}],
        "outputs": {"u": {}},
    }
    clrunner.jobs(job)
    said = clrunner.run("plan", "jobs.yaml", "--form", "group").stdout
    assert ("cuts loops short after 65,535" in said) == opencl.name.startswith("rusticl")
