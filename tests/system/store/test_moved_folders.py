"""A job keeps to its own folder, wherever that is moved while it runs."""

import fcntl
import json
import os
import signal
import struct

import numpy as np
import pytest

import congruential as lcg
from harness.disk import snapshot
from harness.preloads import Preload

PICTURES = {"buffer": "grid", "every": 5, "format": "png"}


def walk(**keys):
    job = lcg.job(steps=20, checkpoint="5 steps", fuse="off", **keys)
    job["buffers"]["grid"] = {"type": "uchar", "shape": [2, 2]}
    job["outputs"] |= {"frames": {"buffer": "x", "every": 1}, "pictures": PICTURES}
    return job


def paused(clrunner, launch):
    gate = clrunner.scratch()
    pause = Preload("pause_launch", {"PAUSE_LAUNCH": launch, "PAUSE_GATE": gate})
    process = clrunner.start("jobs.yaml", preload=pause)
    process.wait_until(gate.exists, f"launch {launch}")
    return process, gate


def run_another(clrunner):
    clrunner.run("jobs.yaml", "--set=k=1")
    return snapshot(clrunner.folder, "results")


@pytest.mark.parametrize("worker_dies", [False, True])
def test_a_moved_folder_takes_its_job_along(clrunner, worker_dies):
    clrunner.jobs(walk())
    process, gate = paused(clrunner, 8)
    (clrunner.folder / "results").rename(clrunner.folder / "old")
    others = run_another(clrunner)
    if worker_dies:
        (worker,) = process.pids("clrunner-worker")
        os.kill(worker, signal.SIGKILL)
    gate.write_text("open")
    assert "results/walk was moved" in process.finish().stderr
    assert snapshot(clrunner.folder, "results") == others

    frames = clrunner.load("walk/frames.npy", results="old")
    np.testing.assert_array_equal(frames[-20:], [lcg.expected(n) for n in range(1, 21)])
    assert (clrunner.folder / "old/walk/pictures/20.png").exists()
    assert json.loads((clrunner.folder / "old/walk/job.json").read_text())["state"] == "done"
    clrunner.run("verify", "jobs.yaml", "--out=old")


def test_a_job_whose_folder_is_emptied_writes_no_more_there(clrunner):
    clrunner.jobs(walk())
    process, gate = paused(clrunner, 2)
    (clrunner.folder / "old").mkdir()
    for path in list((clrunner.folder / "results/walk").iterdir()):
        path.rename(clrunner.folder / "old" / path.name)
    others = run_another(clrunner)
    gate.write_text("open")
    assert "nothing more is written there" in process.finish(1).stderr
    assert snapshot(clrunner.folder, "results") == others


def test_a_moved_sweep_leaves_the_new_summary_alone(clrunner):
    clrunner.jobs(walk(sweep={"c": [1, 2]}))
    process, gate = paused(clrunner, 28)
    (clrunner.folder / "results").rename(clrunner.folder / "old")
    others = run_another(clrunner)
    gate.write_text("open")
    process.finish()
    summary = "results/walk/summary.csv"
    assert (clrunner.folder / summary).read_bytes() == others[summary]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_waiting_for_a_summary_holds_up_nothing_else(clrunner, is_stopped):
    clrunner.write("jobs/a.yaml", clrunner.jobs(lcg.job(sweep={"c": [1]})).read_text())
    results = clrunner.folder / "out"
    with clrunner.write("out/a/walk/.clrunner/lock", "").open("r+b") as lock:
        fcntl.fcntl(lock, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
        process = clrunner.start("--watch", "jobs", "--out=out")
        process.wait_for('walk/c=1": done')
        clrunner.write("jobs/b.yaml", clrunner.jobs(lcg.job("later")).read_text())
        process.wait_for('later": done')
        assert not (results / "a/walk/summary.csv").exists()
        if is_stopped:
            process.send(signal.SIGTERM)
            assert "holds a sweep's summary" in process.finish((0, 75)).stderr
            return
    process.wait_until((results / "a/walk/summary.csv").exists, "the summary")
