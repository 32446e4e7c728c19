"""<clrunner/random.h> against Random123's answers, the distributions, and plain launches."""

import math
import re
import shutil

import numpy as np
import pytest

from harness import discrete_gpu
from harness.pages import random_recipe
from harness.trials import check_same

HEADER = "#include <clrunner/random.h>\n"
DRAW = """
kernel void draw(global const ulong3 *asked, global uint4 *bits, global REAL *uniform,
                 global REAL *normal) {
    size_t i = get_global_id(0);
    bits[i] = clr_bits(asked[i].x, asked[i].y, asked[i].z);
    uniform[i] = UNIFORM(asked[i].x, asked[i].y, asked[i].z);
    normal[i] = NORMAL(asked[i].x, asked[i].y, asked[i].z);
}
"""
# Random123's known answers for Philox4x32-10: (seed, step, item), and the four words.
KNOWN = {
    (0, 0, 0): [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
    (2**64 - 1,) * 3: [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
    (0x299F31D0A4093822, 0x0370734413198A2E, 0x85A308D3243F6A88): [
        *(0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)
    ],
}


def reals(mark_of_double):
    return ["float", pytest.param("double", marks=[pytest.mark.doubles, mark_of_double])]


def drawing(clrunner, asked, real):
    suffix = "_double" * (real == "double")
    names = {"REAL": real, "UNIFORM": f"clr_uniform{suffix}", "NORMAL": f"clr_normal{suffix}"}
    clrunner.write("asked.npy", np.array(asked, np.uint64))
    types = {"bits": "uint4", "uniform": real, "normal": real}
    job = {
        "name": "j",
        "code": HEADER + DRAW,
        # A job's macros come before the header, and must not reach into it.
        "defines": {name: {"text": text} for name, text in names.items()} | {"seed": 1, "a": 2},
        "buffers": {"asked": {"type": "ulong3", "file": "asked.npy"}}
        | {name: {"type": kind, "shape": len(asked)} for name, kind in types.items()},
        "setup": [{"kernel": "draw", "global": "bits"}],
        "steps": 0,
        "outputs": {name: {} for name in types},
    }
    clrunner.jobs(job)


def draw(clrunner, asked, real, **start):
    drawing(clrunner, asked, real)
    assert "warning" not in clrunner.run("jobs.yaml", **start).stderr
    return [clrunner.load(f"j/{name}.npy") for name in ("bits", "uniform", "normal")]


@pytest.mark.parametrize("real", reals(pytest.mark.costly))
def test_values_follow_the_published_generator(clrunner, real):
    count = 997
    bits, uniform, normal = draw(clrunner, [*KNOWN, *((7, 0, i) for i in range(count))], real)
    assert bits[:3].tolist() == list(KNOWN.values())
    words = bits.astype(np.uint64)
    first, second = (words[:, k] << np.uint64(32) | words[:, k + 1] for k in (0, 2))
    assert np.array_equal([first[3:], second[3:]], random_recipe()["philox"](7, count))

    digits, used = (24, 32) if real == "float" else (53, 64)
    assert np.array_equal(uniform, (first >> np.uint64(64 - digits)) * 2.0**-digits)
    rest, turn = (
        (half >> np.uint64(64 - used) | np.uint64(odd)).astype(np.longdouble) / 2.0**used
        for half, odd in ((~first, 1), (second, 0))
    )
    expected = np.sqrt(-2 * np.log(rest)) * np.sin(4 * np.arctan(np.longdouble(1)) * (turn - 0.5))
    np.testing.assert_allclose(normal, expected, rtol=6 * np.finfo(normal.dtype).eps)


@pytest.mark.large
@pytest.mark.costly
@pytest.mark.parametrize("real", reals(pytest.mark.slow))
def test_distributions_and_independence(clrunner, real):
    """Each bound is five standard deviations, or for Kolmogorov's distance a chance of 1e-5."""
    shape = (8, 64, 512)
    _, uniform, normal = draw(clrunner, np.indices(shape).reshape(3, -1).T, real)
    n = uniform.size
    assert 0 <= uniform.min() < uniform.max() < 1
    for chances in uniform, (1 + np.vectorize(math.erf)(normal / np.sqrt(2))) / 2:
        assert abs(np.sort(chances) - np.arange(n) / n).max() < 2.5 / np.sqrt(n)
    for power, mean, variance in (1, 0, 1), (2, 1, 2), (3, 0, 15), (4, 3, 96):
        assert abs(np.mean(normal.astype(float) ** power) - mean) < 5 * np.sqrt(variance / n)
    beyond = n * math.erfc(3.5 / np.sqrt(2))
    assert abs((abs(normal) > 3.5).sum() - beyond) < 5 * np.sqrt(beyond)
    for axis in range(3):  # neighbouring seeds, steps and items, as pairs in 16 x 16 bins
        along = np.moveaxis(uniform.reshape(shape), axis, 0)
        counts = np.histogram2d(along[::2].ravel(), along[1::2].ravel(), 16, [[0, 1]] * 2)[0]
        assert abs(counts.var() / counts.mean() * 256 - 255) < 5 * np.sqrt(2 * 255)


@pytest.mark.pocl
@pytest.mark.slow
def test_a_device_without_doubles_has_the_floats(clrunner):
    card = discrete_gpu(card="iris-xe")
    assert draw(clrunner, list(KNOWN), "float", preload=card)[0].tolist() == list(KNOWN.values())
    drawing(clrunner, list(KNOWN), "double")
    said = clrunner.run("jobs.yaml", "--restart", preload=card, status=3).stderr
    assert "compute in double precision" in said


def wandering(clrunner, real="float", **keys):
    suffix = "_double" * (real == "double")
    clrunner.write("kernels/noise.h", "#pragma once\n" + HEADER)
    clrunner.write(
        "kernels/wander.cl",
        f"""
        #include "noise.h"
        {HEADER}
        kernel void wander(global {real} *x, ulong now, {real} kick) {{
            size_t i = get_global_id(0);
            if (clr_uniform{suffix}(2, now, i) < 0.75f)
                x[i] += kick * clr_normal{suffix}(1, now, i);
        }}
        """,
    )
    stage = {"kernel": "wander", "global": "x", "args": {"now": "step", "kick": 0.1}}
    job = {
        "name": "j",
        "source": "kernels/wander.cl",
        "buffers": {"x": {"type": real, "shape": 256}},
        "steps": 400,
        "loop": [stage | {"independent": True, "halo": 0}],
        "outputs": {"x": {}},
    }
    clrunner.jobs(job | keys)


def forms():
    yield pytest.param("item", "float", marks=pytest.mark.costly)
    yield pytest.param("item", "double", marks=[pytest.mark.slow, pytest.mark.doubles])
    for form in "group", "wrapper":
        yield pytest.param(form, "float", marks=pytest.mark.slow)
    yield pytest.param("halo", "float", marks=[pytest.mark.slow, pytest.mark.pocl])


@pytest.mark.large
@pytest.mark.parametrize(("form", "real"), list(forms()))
def test_its_callers_are_fused(clrunner, opencl, form, real):
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()  # a cached tuning would have no trials
    wandering(clrunner, real, buffers={"x": {"type": real, "shape": 16384}})
    clrunner.run("jobs.yaml", "--no-tune", "--out", "plain")
    trials = clrunner.run("plan", "jobs.yaml", "--form", form, "--verbose").output
    assert f"form {form} runs" in trials
    assert ": declined" not in trials
    if opencl.name == "pocl":
        assert "not specialised" not in trials
        assert form != "item" or re.search("carried [1248]", trials)
    clrunner.run("jobs.yaml", "--form", form)
    check_same(clrunner.folder / "results/j", clrunner.folder / "plain/j")
    assert clrunner.load("j/x.npy").var() == pytest.approx(400 * 0.75 * 0.01, rel=0.06)


@pytest.mark.costly
def test_the_kept_source_needs_no_copy_of_it(clrunner):
    wandering(clrunner, steps=5)
    clrunner.run("jobs.yaml")
    kept = shutil.copytree(clrunner.folder / "results/j/.clrunner/source", clrunner.scratch())
    assert sorted(path.name for path in kept.rglob("*.*")) == ["jobs.yaml", "noise.h", "wander.cl"]
    assert "already done" in clrunner.run(kept / "jobs.yaml", "--out", "results").stderr
    clrunner.run(kept / "jobs.yaml")
    check_same(kept / "results/j", clrunner.folder / "results/j")


@pytest.mark.pocl
@pytest.mark.costly
def test_check_agrees_with_the_device(clrunner):
    wandering(clrunner, "double")
    assert "Its values agree" in clrunner.run("check", "jobs.yaml").stdout


@pytest.mark.parametrize(
    ("first_line", "words"),
    [("", "it needs #include <clrunner/random.h>"), ("#include <random.h>", "own header is")],
)
def test_a_missing_include_is_named(clrunner, first_line, words):
    code = f"{first_line}\nkernel void k(global float *u) {{ u[0] = clr_normal(1, 2, 3); }}"
    buffers = {"u": {"type": "float", "shape": 1}}
    loop = [{"kernel": "k", "global": 1}]
    clrunner.jobs({"name": "j", "code": code, "buffers": buffers, "steps": 1, "loop": loop})
    assert words in clrunner.run("jobs.yaml", status=2).stderr
