"""The points of a sweep share a worker, and nothing else."""

import fcntl
import os
import random
import re
import shutil
import signal

import numpy as np
import pytest

from congruential import CODE, ITEMS, expected, job
from harness import KIB, MIB, Preload, fail_launch, leak
from harness.disk import Disk, Volatile, lay_out

WORKER = "clrunner-worker"
STEPS = 10


def sweep(points=4, **keys):
    keys = {"sweep": {"c": list(range(1, points + 1))}, "outputs": {"x": {}}} | keys
    return job(steps=STEPS, **keys)


def assert_right(clrunner, points=4):
    for c in range(1, points + 1):
        assert np.array_equal(clrunner.load(f"walk/c={c}/x.npy"), expected(STEPS, c=c))


def pause_in_second_point(clrunner, *arguments):
    gate = clrunner.scratch()
    pause = Preload("pause_launch", {"PAUSE_LAUNCH": STEPS + 5, "PAUSE_GATE": gate})
    process = clrunner.start("jobs.yaml", *arguments, preload=pause)
    process.wait_until(gate.exists, "the second point")
    return process, gate


@pytest.mark.memory
@pytest.mark.parametrize("parallel", [1, 2])
def test_a_sweep_takes_one_worker_for_each_place(clrunner, parallel):
    clrunner.jobs(sweep(8))
    count = clrunner.count()
    clrunner.run("jobs.yaml", "--parallel", parallel, preload=count)
    assert len(count.workers) == parallel
    assert sum(worker["launches"] for worker in count.workers) == 8 * STEPS
    assert_right(clrunner, 8)


@pytest.mark.memory
def test_points_with_other_kernels_share_a_worker_and_other_jobs_do_not(clrunner):
    code = CODE.replace("+ c;", "+ C;").replace(", uint c", "")
    clrunner.jobs(sweep(2, code=code, defines={"C": "c"}), job("next"), job("last"))
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=count)
    assert len(count.workers) == 3
    assert_right(clrunner, 2)


@pytest.mark.memory
def test_each_point_has_its_own_peak_and_gives_its_buffers_back(clrunner):
    buffers = job()["buffers"] | {"ballast": {"type": "uchar", "shape": "size"}}
    params = job()["params"] | {"size": 1}
    sizes = {"size": [64 * MIB, 1]}
    clrunner.jobs(sweep(buffers=buffers, params=params, sweep=sizes, checkpoint="off"))
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=count)
    assert len(count.workers) == 1
    large, small = (one["peak_memory_bytes"] for one in clrunner.status())
    assert 56 * MIB < large - small < 96 * MIB


@pytest.mark.memory
def test_a_worker_holds_only_the_lock_of_its_present_point(clrunner):
    clrunner.jobs(sweep())
    process, gate = pause_in_second_point(clrunner)
    (pid,) = process.pids(WORKER)
    links = " ".join(str(fd.resolve()) for fd in (clrunner.folder / f"/proc/{pid}/fd").iterdir())
    assert set(re.findall(r"walk/(c=\d)", links)) == {"c=2"}
    assert "c=2/.clrunner/lock" in links
    gate.write_text("go")
    process.finish()
    assert_right(clrunner)


@pytest.mark.memory
def test_a_point_whose_kernel_has_changed_on_disk_is_not_run_from_the_new_text(clrunner):
    clrunner.write("k.cl", CODE)
    one = sweep(source="k.cl")
    del one["code"]
    clrunner.jobs(one)
    process, gate = pause_in_second_point(clrunner)
    clrunner.write("k.cl", CODE.replace("+ c;", "- c;"))
    gate.write_text("go")
    process.finish()
    assert_right(clrunner)


@pytest.mark.memory
def test_a_device_error_costs_the_worker_and_only_its_point_knows(clrunner):
    clrunner.jobs(sweep())
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=[count, fail_launch(STEPS + 5, once=clrunner.scratch())])
    assert len(count.workers) == 2
    assert [one["replacements"] for one in clrunner.status()] == [0, 1, 0, 0]
    assert_right(clrunner)


@pytest.mark.memory
def test_a_point_that_fails_fails_alone(clrunner):
    loop = [{"kernel": "advance", "global": ITEMS}, {"require": "c != 2"}]
    clrunner.jobs(sweep(loop=loop))
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=count, status=4)
    assert len(count.workers) == 2
    assert [one["state"] for one in clrunner.status()] == ["done", "failed", "done", "done"]
    assert np.array_equal(clrunner.load("walk/c=4/x.npy"), expected(STEPS, c=4))


@pytest.mark.memory
def test_a_worker_that_has_grown_takes_no_other_point(clrunner):
    clrunner.jobs(sweep(3), budget="1GiB")
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=[count, leak(1024 * KIB)])
    assert len(count.workers) == 3
    assert [one["replacements"] for one in clrunner.status()] == [0, 0, 0]
    assert_right(clrunner, 3)


@pytest.mark.memory
@pytest.mark.slow
def test_an_idle_worker_gives_way_to_a_builder(clrunner):
    buffers = {"x": {"type": "uint", "shape": f"{ITEMS} * c", "init": "i0"}}
    clrunner.jobs(sweep(2, buffers=buffers, loop=[{"kernel": "advance", "global": "x"}]))
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()  # so each size is tuned when its turn comes
    result = clrunner.run("jobs.yaml", "--form", "wrapper", measure=True)
    seen = [{WORKER, "clrunner-build"} & set(names) for _, _, names in result.samples]
    assert {"clrunner-build"} in seen[seen.index({WORKER}) :]
    assert {WORKER, "clrunner-build"} not in seen


def test_no_worker_waits_in_a_watcher_that_has_nothing_to_do(clrunner):
    clrunner.jobs(sweep(2))
    process = clrunner.start("jobs.yaml", "--watch")
    process.wait_for(r'c=2": done')
    process.wait_until(lambda: not process.pids(WORKER), "the worker's end")
    process.send(signal.SIGTERM)
    process.finish()


@pytest.mark.memory
def test_a_worker_builds_its_programs_for_the_first_point_alone(clrunner):
    builds = []
    for points in 1, 5:
        clrunner.jobs(sweep(points, outputs=job()["outputs"]))
        count = clrunner.count()
        clrunner.run("jobs.yaml", "--restart", preload=count)
        builds.append([worker["builds"] for worker in count.workers])
    assert builds == [[2], [2]], "the kernels, and the sum"
    assert_right(clrunner, 5)


@pytest.mark.memory
@pytest.mark.large
def test_short_points_are_tuned_for_the_length_of_their_sweep(clrunner):
    steps = 100_000
    clrunner.jobs(sweep(40) | {"steps": steps})
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()
    assert "too short" in clrunner.run("plan", "jobs.yaml", "--only", "walk/c=1").stdout
    count = clrunner.count()
    result = clrunner.run("jobs.yaml", "--verbose", preload=count)
    assert result.stderr.count("of faster forms took") == 1
    assert sum(worker["launches"] for worker in count.workers) < steps
    for c in range(1, 41):
        assert np.array_equal(clrunner.load(f"walk/c={c}/x.npy"), expected(steps, c=c))


# The point after a short one is opened ahead ---------------------------------------------------


def open_third_point_ahead(clrunner):
    """The second point is held up. Gives the run once the third has been opened."""
    clrunner.jobs(sweep())
    process, gate = pause_in_second_point(clrunner)
    third = clrunner.folder / "results/walk/c=3"
    process.wait_until((third / ".clrunner/claim").exists, "the third point's claim")
    return process, gate, third


@pytest.mark.memory
def test_a_stop_leaves_the_point_that_was_opened_ahead_pending(clrunner):
    process, gate, _ = open_third_point_ahead(clrunner)
    process.send(signal.SIGTERM)
    process.wait_for("stopping")
    gate.write_text("go")
    assert 'c=3"' not in process.finish(75).stderr
    states = [one["state"] for one in clrunner.status()]
    assert states[0] == "done" and states[2:] == ["pending", "pending"]
    clrunner.run("jobs.yaml")
    assert_right(clrunner)


@pytest.mark.memory
def test_a_point_that_waits_long_lets_go_of_its_folder(clrunner):
    process, gate, third = open_third_point_ahead(clrunner)
    with (third / ".clrunner/lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
    clrunner.run("jobs.yaml", "--only", "walk/c=3")
    gate.write_text("go")
    assert "1 point is already done" in process.finish().stderr
    assert_right(clrunner)


@pytest.mark.memory
def test_the_points_go_on_in_a_fresh_worker_after_a_crash(clrunner):
    process, gate, _ = open_third_point_ahead(clrunner)
    (pid,) = process.pids(WORKER)
    os.kill(pid, signal.SIGKILL)
    gate.write_text("go")
    process.finish()
    assert [one["replacements"] for one in clrunner.status()] == [0, 1, 0, 0]
    assert_right(clrunner)


@pytest.mark.memory
def test_the_power_is_cut_while_points_overlap(clrunner, slow):
    clrunner.jobs(sweep(5))
    watched = Disk(clrunner)
    clrunner.run("jobs.yaml", preload=watched)
    rng, disk, cuts = random.Random(1), Volatile(), []
    for call in watched.calls:
        disk.apply(call)
        if "c=3" in call.path or "c=4" in call.path:
            cuts.append(disk.after_cut(lambda: rng.random() < 0.5, lambda: rng.random() < 0.5))
    durable = disk.after_cut(lambda: False, lambda: False)
    for files in [durable, *(cuts if slow else rng.sample(cuts, 3))]:
        shutil.rmtree(clrunner.folder / "results")
        lay_out(files, clrunner.folder)
        said = clrunner.run("jobs.yaml").stderr
        assert "warning" not in said
        assert files is not durable or "5 points are already done" in said
        assert_right(clrunner, 5)
