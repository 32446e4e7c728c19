"""Buffers that start from values, a formula or random numbers."""

import numpy as np
import pytest

from harness.pages import random_recipe

CODE = "kernel void unused(global int *a) {}"
SEED = 0x9E3779B97F4A7C15
COUNT = 3001
RANDOM = [
    ("uniform", "float", np.float32, -1.5, 0.7),
    ("uniform", "half", np.float16, 0, 1),
    ("uniform", "float3", np.float32, -3, 0),
    ("uniform", "double2", np.float64, 1e-3, 1e9),
    ("normal", "double", np.float64, 0, 1),
    ("normal", "float4", np.float32, 10, 0.1),
    ("integers", "uchar", np.uint8, 0, 256),
    ("integers", "int3", np.int32, -5, 5),
    ("integers", "long", np.int64, -(2**62), 2**63 - 1),
    ("integers", "long2", np.int64, -(2**63), 2**63),
    ("integers", "ulong", np.uint64, 2**63 - 5, 2**64 - 1),
]


def run_buffers(clrunner, buffers, status=0):
    job = {"name": "j", "code": CODE, "buffers": buffers, "outputs": dict.fromkeys(buffers)}
    clrunner.jobs(job)
    return clrunner.run("jobs.yaml", status=status)


def test_random_contents_follow_the_documented_recipe(clrunner):
    buffers = {}
    for kind, name, _, a, b in RANDOM:
        random = {"normal" if kind == "normal" else "uniform": [a, b], "seed": SEED}
        buffers[f"a_{name}"] = {"type": name, "shape": COUNT, "random": random}
    run_buffers(clrunner, buffers)
    recipe = random_recipe()
    for kind, name, dtype, a, b in RANDOM:
        got = clrunner.load(f"j/a_{name}.npy").ravel()
        assert got.tobytes() == recipe[kind](SEED, got.size, a, b, dtype).tobytes(), name


@pytest.mark.large
def test_random_contents_have_their_distributions(clrunner):
    count = 3_000_000  # more than one staging block
    run_buffers(
        clrunner,
        {
            "bell": {"type": "double", "shape": count, "random": {"normal": [0, 1], "seed": 1}},
            "flat": {"type": "half", "shape": count, "random": {"uniform": [0, 1]}},
            "twin": {"type": "half", "shape": count, "random": {"uniform": [0, 1]}},
            "die": {"type": "char", "shape": count, "random": {"uniform": [1, 7]}},
        },
    )
    bell, flat, twin, die = (clrunner.load(f"j/{n}.npy") for n in ("bell", "flat", "twin", "die"))
    assert np.array_equal(bell, random_recipe()["normal"](1, count, 0, 1, np.float64))
    assert [np.mean(bell**k) for k in (1, 2, 3, 4)] == pytest.approx([0, 1, 0, 3], abs=0.02)
    assert np.mean(abs(bell) > 3) == pytest.approx(0.0027, rel=0.05)
    assert flat.min() >= 0
    assert flat.max() == np.nextafter(np.float16(1), np.float16(0))
    assert abs(np.corrcoef(flat, twin)[0, 1]) < 0.003
    assert np.bincount(die) / count == pytest.approx([0] + [1 / 6] * 6, abs=0.001)


@pytest.mark.large
def test_formulas_and_values(clrunner):
    shape = [7, 301, 203]
    run_buffers(
        clrunner,
        {
            "index": {"type": "long3", "shape": shape, "init": ["i0", "i1", "i2"]},
            "wave": {"type": "float", "shape": 100, "init": "sin(2 * pi * i0 / 100)"},
            "listed": {"type": "short", "shape": 3, "values": [1, "2 ** 10", -3]},
        },
    )
    assert np.array_equal(clrunner.load("j/index.npy"), np.moveaxis(np.indices(shape), 0, -1))
    wave = np.sin(2 * np.pi * np.arange(100) / 100)
    np.testing.assert_allclose(clrunner.load("j/wave.npy"), wave, atol=1e-7)
    assert clrunner.load("j/listed.npy").tolist() == [1, 1024, -3]


def test_a_formula_that_does_not_fit_names_the_element(clrunner):
    buffers = {"a": {"type": "uchar", "shape": [4, 100], "init": "100 * i0 + i1"}}
    assert "i0 = 2, i1 = 56" in run_buffers(clrunner, buffers, status=2).stderr
