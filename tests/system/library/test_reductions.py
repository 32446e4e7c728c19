"""Slices and reductions against NumPy, with and without doubles on the device."""

import math

import numpy as np
import pytest

from harness import discrete_gpu

OPS = {
    "sum": np.sum,
    "mean": np.mean,
    "min": np.min,
    "max": np.max,
    "absmax": lambda x, axis=None: np.max(np.abs(x), axis),
    "norm2": lambda x, axis=None: np.sqrt(np.sum(x * x, axis)),
}


ALSO_WITHOUT_DOUBLES = pytest.mark.parametrize("reduce", ["plain", "no doubles"], indirect=True)


@pytest.fixture
def reduce(request, clrunner):
    """Runs a job of buffers from arrays, and gives its outputs by name."""
    is_plain = getattr(request, "param", "plain") == "plain"
    if not is_plain and clrunner.implementation.name not in ("pocl", "oclgrind"):
        pytest.skip("the simulated GPU stands on the system's PoCL, or on Oclgrind to find races")

    def run(arrays, outputs, buffers=None, **keys):
        files = {
            name: {"file": clrunner.write(f"{name}.npy", a).name} for name, a in arrays.items()
        }
        clrunner.jobs({"name": "j", "buffers": files | (buffers or {}), "outputs": outputs, **keys})
        clrunner.run("jobs.yaml", preload=() if is_plain else discrete_gpu())
        return {name: clrunner.load(f"j/{name}.npy") for name in outputs}

    return run


def every_op(buffer, **keys):
    return {f"{buffer}_{op}": {"buffer": buffer, "reduce": op, **keys} for op in OPS}


def assert_rounded(got, exact):
    """To the last bit but one of the result's type, or to 44 bits where it has more."""
    assert got.shape == np.shape(exact)
    if got.dtype.kind == "f":
        np.testing.assert_allclose(got, exact, rtol=max(np.finfo(got.dtype).eps, 2.0**-44))
    else:
        np.testing.assert_array_equal(got, exact)


def random_slice(rng, shape):
    parts = []
    for extent in shape[: rng.integers(1, len(shape) + 1)]:
        low, high = sorted(rng.choice(extent + 1, 2, replace=False))
        step = rng.integers(1, 4)
        choices = [f"{low - extent}", ":", f"{low}:{high}", f"{low}::{step}", f"{low}::-{step}"]
        parts.append(choices[rng.integers(len(choices))])
    return ", ".join(parts)


def cut(array, text):
    return array[eval(f"np.s_[{text}]")]


@ALSO_WITHOUT_DOUBLES
def test_seeded_slices(reduce):
    rng = np.random.default_rng(1)
    shapes = {"uint8": (301,), "int16": (9, 31), "float32": (7, 6, 23), "int64": (4, 5, 3, 6)}
    arrays = {f"a_{t}": rng.integers(0, 250, s).astype(t) for t, s in shapes.items()}
    outputs = {
        f"{name}_{i}": {"buffer": name, "slice": random_slice(rng, array.shape)}
        for name, array in arrays.items()
        for i in range(15)
    }
    for name, got in reduce(arrays, outputs).items():
        expected = cut(arrays[outputs[name]["buffer"]], outputs[name]["slice"])
        np.testing.assert_array_equal(got, expected, err_msg=str(outputs[name]), strict=True)


@ALSO_WITHOUT_DOUBLES
@pytest.mark.costly
def test_seeded_reductions_of_slices_and_along_axes(reduce):
    rng = np.random.default_rng(2)
    u = rng.uniform(-1, 3, (9, 37, 40)).astype(np.float32)
    outputs = {}
    for i in range(60):
        text = random_slice(rng, u.shape)
        axis = int(rng.integers(-1, cut(u, text).ndim))
        outputs[f"o{i}"] = {"buffer": "u", "slice": text, "reduce": [*OPS][i % len(OPS)]}
        outputs[f"o{i}"] |= {"axis": axis} if axis >= 0 else {}
    for name, got in reduce({"u": u}, outputs).items():
        how = outputs[name]
        terms = cut(u, how["slice"]).astype(np.float64)
        assert_rounded(got, OPS[how["reduce"]](terms, axis=how.get("axis")))


@pytest.mark.large
def test_counts_around_the_edges_of_lanes_and_chunks(reduce):
    u = np.random.default_rng(3).uniform(0, 1, 17_000_003).astype(np.float32)
    counts = [1, 2, 31, 32, 33, 4095, 4096, 4097, 65536, 65537, 81921, 2**24, len(u)]
    outputs = {f"n{n}": {"buffer": "u", "slice": f":{n}", "reduce": "sum"} for n in counts}
    outputs["strided"] = {"buffer": "u", "slice": "::-3", "reduce": "sum"}
    outputs["gathered"] = {"buffer": "u", "slice": "::-3"}
    got = reduce({"u": u}, outputs)
    for n in counts:
        assert_rounded(got[f"n{n}"], u[:n].sum(dtype=np.float64))
    assert_rounded(got["strided"], u[::-3].sum(dtype=np.float64))
    np.testing.assert_array_equal(got["gathered"], u[::-3])


@pytest.mark.large
def test_long_axes_and_many_results(reduce):
    rng = np.random.default_rng(4)
    shapes = {"tall": (70_001, 5), "wide": (3, 2_200_000), "square": (700, 900)}
    arrays = {name: rng.uniform(0, 1, shape).astype(np.float32) for name, shape in shapes.items()}
    outputs = {
        f"{name}{axis}": {"buffer": name, "reduce": "sum", "axis": axis}
        for name in arrays
        for axis in (0, 1)
    }
    for name, got in reduce(arrays, outputs).items():
        assert_rounded(got, arrays[name[:-1]].sum(int(name[-1]), dtype=np.float64))


@ALSO_WITHOUT_DOUBLES
@pytest.mark.costly
def test_nan_and_infinity_come_through(reduce):
    u = np.tile(np.arange(-300, 300, dtype=np.float32), (6, 1))
    u[0, 0] = u[1, 599] = u[2, 77] = np.nan
    u[3, 5] = u[4, 9] = np.inf
    u[4, 400] = u[5, 3] = -np.inf
    got = reduce({"u": u}, every_op("u", axis=1))
    for op, function in OPS.items():
        with np.errstate(invalid="ignore"):
            assert_rounded(got[f"u_{op}"], function(u.astype(np.float64), axis=1))


@pytest.mark.costly
def test_integers_are_reduced_in_64_bits(reduce):
    k = np.random.default_rng(5).integers(0, 2**31, 3000).astype(np.int32)
    k[7] = -(2**31)
    got = reduce({"k": k}, every_op("k"))
    assert got["k_sum"].dtype == np.int64
    for op, function in OPS.items():
        exact = function(k.astype(np.float64 if op == "norm2" else np.int64))
        assert_rounded(got[f"k_{op}"], exact)


INTEGERS = ["int8", "uint8", "int16", "uint16", "uint32", "int64", "uint64"]
SLOWLY = [pytest.param(name, marks=pytest.mark.slow) for name in INTEGERS]


@pytest.mark.parametrize("dtype", ["float16", *SLOWLY])
@pytest.mark.costly
def test_every_type(reduce, dtype, slow):
    rng = np.random.default_rng(6)
    most = 4 if dtype == "float16" else min(np.iinfo(dtype).max, 2**50)
    x = rng.uniform(0 if dtype[0] == "u" else -most / 2, most, 1000).astype(dtype)
    ops = OPS if slow else ["sum", "max"]
    got = reduce({"x": x}, {op: {"buffer": "x", "reduce": op} for op in ops})
    for op in ops:
        is_real = dtype == "float16" or op in ("mean", "norm2")
        assert_rounded(got[op], OPS[op](x.astype(np.float64 if is_real else np.int64)))


@ALSO_WITHOUT_DOUBLES
@pytest.mark.costly
def test_a_stage_keeps_more_than_a_floats_precision(reduce):
    rng = np.random.default_rng(7)
    a, b = rng.uniform(0, 1, (2, 70_000)).astype(np.float32)
    k = np.array([2**62, 1, 2**9, 0], dtype=np.int64)
    stages = {
        "total": {"reduce": "a", "op": "sum"},
        "product": {"reduce": ["a", "b"], "op": "dot"},
        "whole": {"reduce": "k", "op": "sum"},
    }
    got = reduce(
        {"a": a, "b": b, "k": k},
        {name: {} for name in stages},
        buffers={name: {"type": "double", "shape": 1} for name in stages},
        loop=[stage | {"to": name} for name, stage in stages.items()],
    )
    assert_rounded(got["total"], [math.fsum(a)])
    assert_rounded(got["product"], [math.fsum(a.astype(np.float64) * b)])
    assert got["whole"][0] == float(2**62 + 513)


def test_a_three_vector_leaves_out_its_padding(reduce):
    points = np.random.default_rng(8).uniform(1, 2, (50, 3)).astype(np.float32)
    outputs = {"p": {}, "least": {"buffer": "p", "reduce": "min", "axis": 0}}
    outputs["lowest"] = {"buffer": "p", "reduce": "min"}
    got = reduce({"p": points}, outputs, buffers={"p": {"type": "float3", "file": "p.npy"}})
    np.testing.assert_array_equal(got["p"], points)
    np.testing.assert_array_equal(got["least"], points.min(0))
    assert got["lowest"] == points.min()


def sum_every_step(clrunner, kind, count):
    buffers = {"u": {"type": kind, "shape": count, "fill": 2}, "total": {"type": kind, "shape": 1}}
    job = {"name": "j", "buffers": buffers, "steps": 50, "outputs": {"total": {}}}
    clrunner.jobs(job | {"loop": [{"reduce": "u", "op": "sum", "to": "total"}]})


@pytest.mark.large
def test_a_small_reduction_is_one_launch(clrunner):
    sum_every_step(clrunner, "float", 65536)
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=count)
    assert clrunner.load("j/total.npy")[0] == 2 * 65536
    assert 50 <= count.worker["launches"] <= 52  # two may load the kernel


@pytest.mark.pocl
def test_doubles_on_a_device_without_them_are_refused(clrunner):
    sum_every_step(clrunner, "double", 10)
    assert (
        "no double precision" in clrunner.run("jobs.yaml", status=3, preload=discrete_gpu()).stderr
    )
