"""Scratch buffers share memory exactly where their lifetimes allow."""

import random

import numpy as np
import pytest

ITEMS = 1024
BYTES = 4 * ITEMS
CODE = """
kernel void make(global uint *to, global const uint *from, uint k) {
    to[get_global_id(0)] = from[get_global_id(0)] * 3 + k;
}
kernel void fold(global uint *state, global const uint *s0) {
    state[get_global_id(0)] = state[get_global_id(0)] * 5 + s0[get_global_id(0)];
}
"""


def make(to, source="state", k=1):
    return {"kernel": "make", "global": ITEMS, "args": [to, source, k]}


def fold(source):
    return {"kernel": "fold", "global": ITEMS, "args": ["state", source]}


def job(count, loop):
    buffers = {f"s{i}": {"type": "uint", "shape": ITEMS, "scratch": True} for i in range(count)}
    buffers["state"] = {"type": "uint", "shape": ITEMS, "init": "i0"}
    return {
        "name": "j",
        "code": CODE,
        "buffers": buffers,
        "steps": 3,
        "loop": loop,
        "outputs": {"state": {}},
    }


def pool_bytes(clrunner):
    items = clrunner.plan()[0]["items"]
    return sum(item["bytes"] for item in items if item["name"].startswith("scratch pool"))


APART = [make("s0"), fold("s0"), make("s1"), fold("s1")]
BY_NAME = {"kernel": "fold", "global": ITEMS}


@pytest.mark.parametrize(
    ("loop", "buffers_held"),
    [
        (APART, 1),
        ([make("s0"), make("s1"), fold("s0"), fold("s1")], 2),
        ([{"repeat": 2, "do": APART}], 2),
        ([*APART, BY_NAME], 2),
        ([*APART, {"require": "s0[0] >= 0"}], 2),
    ],
    ids=["apart", "overlapping", "in a repeat", "bound by name", "read by an expression"],
)
def test_the_pool_is_as_large_as_what_lives_at_once(clrunner, loop, buffers_held):
    clrunner.jobs(job(2, loop))
    assert pool_bytes(clrunner) == buffers_held * BYTES


def test_plan_shows_the_sharing_and_the_saving(clrunner):
    clrunner.jobs(job(2, APART))
    shown = clrunner.run("plan", "jobs.yaml").stdout
    assert "of scratch pool 1" in shown
    assert "saves 4 KiB" in shown


def random_loop(rng, count):
    loop, written, unused = [], [], [f"s{i}" for i in range(count)]
    while unused or written:
        choice = rng.random()
        if unused and (choice < 0.45 or not written):
            name = unused.pop()
            loop.append(make(name, rng.choice(["state", *written]), rng.randrange(100)))
            written.append(name)
        elif choice < 0.55 and len(written) > 1:
            loop.append({"swap": rng.sample(written, 2)})
        else:
            loop.append(fold(written.pop(rng.randrange(len(written)))))
    return loop


@pytest.mark.parametrize("seed", range(5))
def test_seeded_lifetimes_give_the_results_of_separate_buffers(clrunner, seed):
    loop = random_loop(random.Random(seed), 14)
    clrunner.jobs(job(14, loop))
    clrunner.run("jobs.yaml")
    held = {"state": np.arange(ITEMS, dtype=np.uint32)}
    for stage in 3 * loop:
        if "swap" in stage:
            a, b = stage["swap"]
            held[a], held[b] = held[b], held[a]
        elif stage["kernel"] == "make":
            to, source, k = stage["args"]
            held[to] = held[source] * np.uint32(3) + np.uint32(k)
        else:
            held["state"] = held["state"] * np.uint32(5) + held[stage["args"][1]]
    np.testing.assert_array_equal(clrunner.load("j/state.npy"), held["state"])
    assert pool_bytes(clrunner) < 14 * BYTES
