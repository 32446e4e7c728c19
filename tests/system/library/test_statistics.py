"""`std`, `argmin`, `argmax` and a stage's `axis` against NumPy."""

import numpy as np
import pytest
from test_reductions import reduce  # noqa: F401

# ruff: noqa: F811

OPS = {"std": np.std, "argmin": np.argmin, "argmax": np.argmax}
TYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float16"]


def check(got, op, terms, axis=None):
    if op == "std":
        with np.errstate(invalid="ignore"):
            wide = terms.astype(np.longdouble)
            exact = np.std(wide - wide.min(axis, keepdims=True), axis).astype(np.float64)
        assert (got.dtype, got.shape) == (exact.dtype, exact.shape)
        np.testing.assert_allclose(got, exact, rtol=1e-11)
    else:
        np.testing.assert_array_equal(got, OPS[op](terms, axis), strict=True)


def check_all(reduce, arrays, axes=(None,), ops=OPS, but=None):
    outputs = {
        f"{name}_{op}_{axis}": {"buffer": name, "reduce": op}
        | ({} if axis is None else {"axis": axis})
        for name, array in arrays.items()
        for op in ops
        for axis in axes
        if (axis or 0) < array.ndim and (name, op) != but
    }
    for name, got in reduce(arrays, outputs).items():
        how = outputs[name]
        check(got, how["reduce"], arrays[how["buffer"]], how.get("axis"))


@pytest.mark.parametrize(
    "reduce", ["plain", pytest.param("no doubles", marks=pytest.mark.costly)], indirect=True
)
def test_ties_nan_and_a_large_mean(reduce):
    rng = np.random.default_rng(1)
    odd = rng.integers(-3, 4, (6, 601)).astype(np.float32)
    odd[0, [77, 300]] = odd[1, 600] = np.nan
    odd[2, 5] = odd[2, 9] = odd[3, 600] = np.inf
    odd[2, 400] = -np.inf
    odd[4] = np.where(np.arange(601) % 2, -0.0, 0.0)
    odd[5] = -np.inf
    outlier = rng.normal(0, 1, 1009).astype(np.float32)
    outlier[0] = 1e9
    arrays = {
        "odd": odd,
        "far": (1e7 + rng.integers(0, 4, (5, 3, 67))).astype(np.float32),
        "outlier": outlier,
        "same": np.full(997, 0.1, np.float32),
        "one": np.float32([3]),
    }
    check_all(reduce, arrays, axes=(None, 0, 1, 2))


@pytest.mark.doubles
@pytest.mark.large
@pytest.mark.costly
def test_std_of_doubles_keeps_its_digits_over_many_chunks(reduce):
    rng = np.random.default_rng(2)
    far = 1e15 + rng.integers(0, 9, (3, 70_001)).astype(np.float64)
    lone = rng.normal(0, 1, 200_003)
    lone[0] = 1e12
    check_all(reduce, {"far": far, "lone": lone}, axes=(None, 1), ops=["std", "argmax"])


@pytest.mark.large
@pytest.mark.slow
@pytest.mark.parametrize("reduce", ["plain", "no doubles"], indirect=True)
def test_over_2_to_the_24_terms(reduce):
    u = (1e6 + np.random.default_rng(3).integers(1, 99, 2**24 + 43)).astype(np.float32)
    u[[2**24 + 1, 2**24 + 7]] = 1e6
    check_all(reduce, {"u": u})


@pytest.mark.slow
@pytest.mark.parametrize("reduce", ["plain", "no doubles"], indirect=True)
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(reduce, dtype):
    limits = np.finfo(dtype) if dtype == "float16" else np.iinfo(dtype)
    values = np.array([limits.min, limits.max, limits.max - 1, 0, 1, limits.min + 1], dtype)
    x = np.random.default_rng(4).choice(values, (31, 7))
    x[0], x[1] = limits.max, limits.min
    if x.itemsize == 8:  # without doubles, squares have only a float's range
        check_all(reduce, {"x": x, "less": x // 256}, (None, 0, 1), but=("x", "std"))
    else:
        check_all(reduce, {"x": x}, (None, 0, 1))


@pytest.mark.costly
def test_a_stage_reduces_along_axes(reduce):
    rng = np.random.default_rng(5)
    a, b = rng.integers(-9, 9, (2, 4, 5, 3)).astype(np.float32)
    cases = {
        "rows": ({"reduce": "a", "op": "sum", "axis": -1}, "float", [4, 5], a.sum(-1)),
        "flat": ({"reduce": "a", "op": "sum", "axis": [0]}, "float", 15, a.sum(0).ravel()),
        "middle": ({"reduce": "a", "op": "sum", "axis": [2, 0]}, "float", 5, a.sum((0, 2))),
        "vectors": ({"reduce": "p", "op": "sum", "axis": 1}, "float3", 4, a.sum(1)),
        "lanes": ({"reduce": "p", "op": "sum", "axis": 1}, "float", [4, 3], a.sum(1)),
        "dots": ({"reduce": ["a", "b"], "op": "dot", "axis": 1}, "float", [4, 3], (a * b).sum(1)),
        "where": ({"reduce": "a", "op": "argmax", "axis": 1}, "uchar", [4, 3], a.argmax(1)),
        "first": ({"reduce": "p", "op": "argmax"}, "uchar", 1, [a.argmax()]),
        "spread": ({"reduce": "a", "op": "std", "axis": 0}, "float", [5, 3], a.std(0)),
    }
    buffers = {name: {"type": kind, "shape": shape} for name, (_, kind, shape, _) in cases.items()}
    got = reduce(
        {"a": a, "b": b},
        {name: {} for name in cases},
        buffers=buffers | {"p": {"type": "float3", "file": "a.npy"}},
        loop=[case[0] | {"to": name} for name, case in cases.items()],
    )
    for name, (*_, expected) in cases.items():
        assert got[name].shape == np.shape(expected)
        np.testing.assert_allclose(got[name], expected, rtol=3e-7, err_msg=name)


def test_an_axis_that_is_named_twice_counts_once_as_in_the_first_release(clrunner):
    buffers = {"a": {"type": "float", "values": [[1, 2, 3], [4, 5, 6]]}}
    outputs = {"a": {"reduce": "sum", "axis": [1, -1]}}
    clrunner.jobs({"name": "j", "buffers": buffers, "outputs": outputs})
    clrunner.run("jobs.yaml")
    assert clrunner.load("j/a.npy").tolist() == [6, 15]
