"""PoCL compiles a kernel anew for each `local`. Only a builder may do that."""

import numpy as np
import pytest

from harness import MIB
from harness.preloads import WORKER

# The order of the launches shows in the result, and so does one that is made twice.
CODE = """
kernel void mix(global uint *u) {
    size_t i = get_global_id(0);
    u[i] = u[i] * 3 + get_local_size(0);
}
kernel void next(global uint *width, uint prime) { width[0] = width[0] * 5 % prime; }
"""
ITEMS = 997
NEXT = {"kernel": "next", "global": 1}
MIX = {"kernel": "mix", "global": "width[0]", "local": "width[0]"}
REBUILT = "building again"

pytestmark = pytest.mark.pocl


def by(width):
    return {"kernel": "mix", "global": width, "local": width}


def job(**keys):
    buffers = {
        "u": {"type": "uint", "shape": ITEMS},
        "width": {"type": "uint", "shape": 1, "fill": 7},
    }
    keys = {"params": {"prime": ITEMS}, **keys}
    return {"name": "j", "code": CODE, "buffers": buffers, "outputs": {"u": {}}, **keys}


def mixed(widths):
    u = np.zeros(ITEMS, np.uint32)
    for width in widths:
        u[:width] = u[:width] * 3 + width
    return u


def drawn(first, count, prime=ITEMS):
    return [7 * 5**k % prime for k in range(first, first + count)]


@pytest.mark.memory
def test_foreseen_variants_need_no_second_worker(clrunner):
    keys = job(
        vars={"w": 20},
        steps=3,
        setup=[{"repeat": 2, "do": [{"set": {"w": "w + 1"}}, by("w")]}],
        loop=[by("2 ** step")],
        finish=[by("step")],
    )
    clrunner.cold_cache()
    clrunner.jobs(keys)
    result = clrunner.run("jobs.yaml", measure=True)
    assert REBUILT not in result.stderr
    assert result.peak_bytes_with(WORKER) <= clrunner.plan()[0]["total_bytes"]
    assert np.array_equal(clrunner.load("j/u.npy"), mixed([21, 22, 1, 2, 4, 3]))


@pytest.mark.memory
@pytest.mark.costly
def test_a_variant_from_data_is_compiled_inside_the_budget(clrunner):
    keys = job(steps=2, loop=[MIX, NEXT])
    keys["buffers"]["ballast"] = {"type": "uchar", "shape": 160 * MIB}
    clrunner.cold_cache()
    clrunner.jobs(keys, budget=300 * MIB)
    result = clrunner.run("jobs.yaml", measure=True)
    assert result.peak_bytes <= 300 * MIB
    assert "resuming from step 1 " in result.stderr
    assert np.array_equal(clrunner.load("j/u.npy"), mixed(drawn(0, 2)))


@pytest.mark.parametrize("checkpoint", ["auto", "off"])
@pytest.mark.costly
def test_variants_met_in_setup_inside_a_step_and_in_finish(clrunner, checkpoint):
    pair = [NEXT, MIX]
    keys = job(steps=2, setup=pair, loop=pair, finish=pair, checkpoint=checkpoint)
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()  # no variant has been met
    keys["outputs"]["frames"] = {"buffer": "u", "every": 1, "from": 1}
    clrunner.jobs(keys)
    assert clrunner.run("jobs.yaml").stderr.count(REBUILT) == 4
    assert np.array_equal(clrunner.load("j/u.npy"), mixed(drawn(1, 4)))
    assert np.array_equal(clrunner.load("j/frames.npy"), [mixed(drawn(1, n)) for n in (2, 3)])
    assert REBUILT not in clrunner.run("jobs.yaml", "--restart").stderr


@pytest.mark.slow
def test_many_variants_from_data_end_few_workers(clrunner):
    clrunner.cold_cache()
    clrunner.jobs(job(steps=60, loop=[NEXT, MIX], checkpoint="off", params={"prime": 47}))
    assert clrunner.run("jobs.yaml", timeout=300).stderr.count(REBUILT) <= 23  # of 46
    assert np.array_equal(clrunner.load("j/u.npy"), mixed(drawn(1, 60, 47)))
