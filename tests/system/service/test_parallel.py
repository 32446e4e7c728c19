"""--parallel: jobs side by side under one budget, with the same bytes."""

import json
import re
import signal

import numpy as np
import pytest

from congruential import (
    ENDLESS,
    ITEMS,
    budget_for,
    driver_excess_bytes,
    expected,
    job,
    reader_of,
    visible_files,
)
from harness import GIB, KIB, MIB, leak

WORKER = "clrunner-worker"
TWO_DEVICES = {"POCL_DEVICES": "basic basic"}


def events(result):
    """("+", name) for each start and ("-", name) for each end, in order."""
    found = re.findall(r'job "([^"]+)": (running|done at)', result.stderr)
    return [("+" if word == "running" else "-", name) for name, word in found]


def most_at_once(result):
    return max(np.cumsum([1 if sign == "+" else -1 for sign, _ in events(result)]))


def sized(name, size_bytes, **keys):
    buffers = job()["buffers"] | {
        f"ballast{i}": {"type": "uchar", "shape": size_bytes // 4} for i in range(4)
    }
    return job(name, buffers=buffers, checkpoint="off", **keys)


@pytest.mark.pocl
@pytest.mark.unsanitized
def test_a_sweep_over_two_devices_equals_the_one_in_sequence(clrunner):
    clrunner.jobs(job(steps=200, sweep={"c": [1, 2, 3, 4, 5, 6], "k": [0, 1, 2, 3]}))
    clrunner.env |= TWO_DEVICES
    assert most_at_once(clrunner.run("jobs.yaml", "--out", "sequence")) == 1
    assert most_at_once(clrunner.run("jobs.yaml", "--parallel", "2")) == 2
    files = visible_files(clrunner.folder / "results")
    assert len(files) == 2 * 24 + 1
    assert files == visible_files(clrunner.folder / "sequence")
    assert np.array_equal(clrunner.load("walk/c=6,k=3/x.npy"), expected(200, c=6, k=3))


@pytest.mark.pocl
def test_auto_gives_each_device_one_job(clrunner):
    clrunner.jobs(job("a", 50000, device=0, fuse="off"), job("b", device=0), job("c"), job("d"))
    result = clrunner.run("jobs.yaml", "--parallel", "auto", env=TWO_DEVICES)
    assert most_at_once(result) == 2
    order = events(result)
    assert order[:2] == [("+", "a"), ("+", "c")]
    assert order.index(("-", "a")) < order.index(("+", "b"))
    assert re.search(r'job "c": running .* on device 1', result.stderr)


@pytest.mark.memory
@pytest.mark.large
def test_jobs_of_600_mebibytes_run_two_at_once_under_one_and_a_half_gibibytes(clrunner):
    budget = 3 * GIB // 2 + 2 * driver_excess_bytes(clrunner)
    clrunner.jobs(sized("big", 600 * MIB, steps=20000, sweep={"c": [1, 2, 3, 4]}), budget=budget)
    result = clrunner.run("jobs.yaml", "--parallel", "4", measure=True)
    assert most_at_once(result) == max(names.count(WORKER) for _, _, names in result.samples) == 2
    assert 600 * MIB < result.peak_bytes <= budget
    assert np.array_equal(clrunner.load("big/c=4/x.npy"), expected(20000, c=4))


@pytest.mark.memory
@pytest.mark.large
def test_small_jobs_do_not_pass_a_large_one_that_waits(clrunner):
    clrunner.jobs(job("first"), sized("large", 300 * MIB), job("a"), job("b"))
    large = clrunner.plan()[1]
    result = clrunner.run("jobs.yaml", "--parallel", "4", "--budget", large["total_bytes"] + MIB)
    assert events(result)[:4] == [("+", "first"), ("-", "first"), ("+", "large"), ("-", "large")]
    assert events(result)[4:6] == [("+", "a"), ("+", "b")]


@pytest.mark.memory
def test_jobs_that_leak_side_by_side_stay_inside_the_one_budget(clrunner):
    budget = budget_for(clrunner, 300 * MIB, workers=2)
    clrunner.jobs(job(steps=2000, fuse="off", sweep={"c": [1, 2]}), budget=budget)
    result = clrunner.run("jobs.yaml", "--parallel", "2", preload=leak(64 * KIB), measure=True)
    assert most_at_once(result) == 2
    assert result.peak_bytes <= budget["total"]
    assert all(one["replacements"] >= 2 for one in clrunner.status())
    assert np.array_equal(clrunner.load("walk/c=2/x.npy"), expected(2000, c=2))


@pytest.mark.memory
def test_workers_that_together_pass_the_budget_are_killed_before_either_does(clrunner):
    budget = 600 * MIB + 2 * driver_excess_bytes(clrunner)
    leaky = job(steps=ENDLESS, fuse="off", checkpoint="off", sweep={"c": [1, 2]})
    clrunner.jobs(leaky, budget=budget)
    process = clrunner.start("jobs.yaml", "--parallel", "2", preload=leak(KIB))
    allowed = process.wait_for(r"where the budget leaves it ([\d.]+) MiB, and was killed")
    assert float(allowed[1]) * MIB <= budget / 2
    process.send(signal.SIGTERM)
    process.finish(75)


def test_a_reader_waits_for_its_producer_and_others_pass_it(clrunner):
    clrunner.jobs(job("a"), reader_of("a", "b"), job("free"))
    order = events(clrunner.run("jobs.yaml", "--parallel", "3"))
    assert order[:2] == [("+", "a"), ("+", "free")]
    assert order.index(("-", "a")) < order.index(("+", "b"))
    assert np.array_equal(clrunner.load("b/x.npy"), expected(20))


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_every_job_of_an_interrupted_run_resumes_to_the_same_bytes(clrunner, ending):
    outputs = {"x": {}, "frames": {"buffer": "x", "every": 997}}
    interval = "100ms" if ending == "kill" else "1h"
    long = job(steps=10**9, sweep={"c": [1, 2]}, outputs=outputs, checkpoint=interval, fuse="off")
    clrunner.jobs(long)
    process = clrunner.start("jobs.yaml", "--parallel", "2")
    progress = "checkpoint_step" if ending == "kill" else "step"
    process.wait_until(lambda: all(one[progress] for one in clrunner.status()), "progress")
    if ending == "kill":
        process.kill_tree()
    else:
        process.send(signal.SIGTERM)
        process.finish(75)
    for c, status in enumerate(clrunner.status(), 1):
        assert status["state"] == "stopped"
        steps = status["step"] + 2000
        result = clrunner.run("jobs.yaml", "--only", status["name"], "--set", f"steps={steps}")
        assert f"resuming from step {status['step']:,}" in result.stderr
        assert np.array_equal(clrunner.load(f"walk/c={c}/x.npy"), expected(steps, c))
        frames = clrunner.load(f"walk/c={c}/frames.npy")
        assert frames.shape == (steps // 997, ITEMS)
        for i in [0, *range(len(frames))[-4:]]:
            assert np.array_equal(frames[i], expected(997 * (i + 1), c))
        report = json.loads((clrunner.folder / f"results/walk/c={c}/job.json").read_text())
        assert report["state"] == "done"


def test_a_worker_holds_no_other_jobs_lock(clrunner):
    clrunner.jobs(job("a", ENDLESS), job("b", ENDLESS))
    process = clrunner.start("jobs.yaml", "--parallel", "2")
    process.wait_until(lambda: all(one["step"] for one in clrunner.status()), "steps")
    folders = []
    for pid in process.pids(WORKER):
        links = [str(fd.resolve()) for fd in (clrunner.folder / f"/proc/{pid}/fd").iterdir()]
        folders.append(sorted(set(re.findall(r"results/(\w)/", " ".join(links)))))
    assert sorted(folders) == [["a"], ["b"]]
