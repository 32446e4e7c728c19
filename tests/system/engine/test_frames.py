"""Frames on their way through the staging blocks, on the mapped and the pinned path."""

import random

import numpy as np
import pytest

from harness import discrete_gpu

CODE = "kernel void count(global uint *a) { size_t i = get_global_id(0); a[i] += 2 * i + 1; }"

PATHS = pytest.mark.parametrize("path", [[], [discrete_gpu()]], ids=["mapped", "pinned"])


def job(items, steps, outputs, **keys):
    return {
        "name": "j",
        "code": CODE,
        "buffers": {"a": {"type": "uint", "shape": items}},
        "vars": {"t": 0},
        "steps": steps,
        "loop": [{"kernel": "count", "global": "a"}, {"set": {"t": "t + 3"}}],
        "outputs": outputs,
        **keys,
    }


def frames(items, steps):
    return np.outer(np.array(steps, np.uint32), 2 * np.arange(items, dtype=np.uint32) + 1)


def random_schedule(rng, total):
    """An output's keys, and the steps at which they ask for a frame."""
    every, start, divisor = rng.randint(1, 9), rng.randint(0, 12), rng.randint(2, 5)
    at = sorted(rng.sample(range(total + 10), 4))
    keys, steps = rng.choice(
        [
            ({"every": every}, range(every, total + 1, every)),
            ({"every": every, "from": start}, range(start, total + 1, every)),
            ({"at": at}, [step for step in at if step <= total]),
            ({"when": f"step % {divisor} == 1"}, range(1, total + 1, divisor)),
            (
                {"every": every, "when": f"t % {2 * divisor} == 0"},
                [s for s in range(every, total + 1, every) if 3 * s % (2 * divisor) == 0],
            ),
        ]
    )
    if rng.random() < 0.4:
        return {**keys, "last": True}, sorted({*steps, total})
    return keys, list(steps)


@PATHS
@pytest.mark.parametrize("seed", range(3))
def test_seeded_schedules_of_many_outputs(clrunner, path, seed):
    rng = random.Random(seed)
    total = rng.randint(30, 60)
    schedules = {f"o{i}": random_schedule(rng, total) for i in range(16)}
    sources = {name: rng.choice([{"buffer": "a"}, {"var": "t"}]) for name in schedules}
    clrunner.jobs(job(24, total, {n: keys | sources[n] for n, (keys, _) in schedules.items()}))
    clrunner.run("jobs.yaml", preload=path)
    for name, (keys, steps) in schedules.items():
        expected = frames(24, steps) if "buffer" in sources[name] else 3 * np.array(steps)
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.npy"), expected, err_msg=str(keys))
        if keys.keys() & {"at", "when", "last"}:
            assert clrunner.load(f"j/{name}.steps.npy").tolist() == steps


@PATHS
@pytest.mark.large
def test_frames_larger_than_a_block_arrive_whole(clrunner, path):
    items = 5 * 2**20 + 4096
    outputs = {
        "a": {"every": 2},
        "thin": {"buffer": "a", "slice": "::-3", "at": [1, 3], "last": True},
        "end": {"buffer": "a"},
        "again": {"buffer": "a", "format": "raw"},
    }
    clrunner.jobs(job(items, 4, outputs))
    clrunner.run("jobs.yaml", preload=path)
    assert np.array_equal(clrunner.load("j/a.npy"), frames(items, [2, 4]))
    assert np.array_equal(clrunner.load("j/thin.npy"), frames(items, [1, 3, 4])[:, ::-3])
    assert np.array_equal(clrunner.load("j/end.npy"), frames(items, [4])[0])
    assert (clrunner.folder / "results/j/again.raw").read_bytes() == frames(items, [4]).tobytes()


@PATHS
@pytest.mark.large
def test_100_000_small_frames_take_at_most_200_transfers(clrunner, path):
    count = clrunner.count()
    clrunner.jobs(job(256, 100_000, {"a": {"every": 1}}, fuse="off"))
    clrunner.run("jobs.yaml", preload=[count, *path])
    worker = count.worker
    assert worker["launches"] == 100_000
    assert 0 < worker["reads"] + worker["maps"] <= 200
    assert worker["reads"] > worker["maps"] or not path
    assert worker["most_events_held"] == 1
    assert worker["late_buffers"] == 0
    assert np.array_equal(clrunner.load("j/a.npy"), frames(256, range(1, 100_001)))


@pytest.mark.large
@pytest.mark.threads
def test_more_listed_steps_and_vars_than_a_block_holds(clrunner):
    outputs = {
        "t": {"when": "step > 0"},
        "one": {"buffer": "a", "slice": "1", "every": 1, "last": True},
    }
    clrunner.jobs(job(24, 70_000, outputs))
    clrunner.run("jobs.yaml")
    steps = np.arange(1, 70_001)
    for name in outputs:
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.npy"), 3 * steps)
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.steps.npy"), steps)


def test_no_frames_gives_an_empty_first_axis(clrunner):
    clrunner.jobs(job(24, 5, {"a": {"every": 6}}))
    clrunner.run("jobs.yaml")
    assert clrunner.load("j/a.npy").shape == (0, 24)


@pytest.mark.large
@pytest.mark.unsanitized
def test_a_block_that_is_slow_to_fill_reaches_the_file(clrunner):
    clrunner.jobs(job(24, 1e15, {"a": {"at": [5]}}, checkpoint="off", fuse="off"))
    running = clrunner.start("jobs.yaml")
    file = clrunner.folder / "results/j/a.npy"
    running.wait_until(lambda: file.exists() and len(np.load(file)) == 1, "the frame")
    np.testing.assert_array_equal(np.load(file), frames(24, [5]))
