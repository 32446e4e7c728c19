"""--watch, on a job file and on a folder of them."""

import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from congruential import CODE, ENDLESS, expected, failing, job, too_large, visible_files
from harness import KIB, MIB, resident_bytes

WORKER = "clrunner-worker"


def watch_folder(clrunner, *arguments, **options):
    (clrunner.folder / "inbox").mkdir(exist_ok=True)
    process = clrunner.start("--watch", "inbox", "--out", "results", *arguments, **options)
    process.wait_for("watching inbox")
    return process


def drop(clrunner, name, *jobs):
    return clrunner.write(f"inbox/{name}", {"jobs": list(jobs)})


def job_with_source(source, **keys):
    return {key: value for key, value in job(source=source, **keys).items() if key != "code"}


def await_done(process, name, step=10):
    process.wait_for(f'job "{name}": done at step {step}\\b')


def stop(process, status):
    process.send(signal.SIGTERM)
    return process.finish(status)


def wakeups(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", status)))


def test_files_with_equal_job_names_get_their_own_folders(clrunner):
    drop(clrunner, "early.yaml", job(steps=3))
    process = watch_folder(clrunner)
    drop(clrunner, "late.yml", job(steps=4))
    drop(clrunner, "deep/jobs.yaml", job(steps=5))
    drop(clrunner, ".hidden.yaml", job())
    for label, steps in [("early", 3), ("late", 4), ("deep", 5)]:
        await_done(process, f"{label}/walk", steps)
        assert np.array_equal(clrunner.load(f"{label}/walk/x.npy"), expected(steps))
    assert [one["state"] for one in clrunner.status("inbox", "--out", "results")] == ["done"] * 3
    drop(clrunner, "early.yml", job(steps=30))
    process.wait_for(r"early\.yml.*would share the folder")
    assert "hidden" not in stop(process, 0).stderr


def test_a_watched_file_is_extended_and_added_to_but_never_overwritten(clrunner):
    clrunner.jobs(job())
    process = clrunner.start("--watch", "jobs.yaml")
    await_done(process, "walk")
    clrunner.jobs(job(steps=25))
    await_done(process, "walk", 25)
    before = visible_files(clrunner.folder / "results/walk")
    clrunner.jobs(job(steps=25, params={"c": 2, "k": 0}), job("added"))
    await_done(process, "added")
    assert re.search(r'param "c".*left alone', process.stderr, re.DOTALL)
    assert visible_files(clrunner.folder / "results/walk") == before
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(25))

    (clrunner.folder / "results/walk").rename(clrunner.folder / "old")
    process.send(signal.SIGHUP)
    process.wait_until(lambda: process.stderr.count("done at step 25") == 2, "a fresh run")
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(25, c=2))
    stop(process, 0)


def test_broken_and_changed_files_are_reported_and_disturb_nothing(clrunner):
    path = drop(clrunner, "long.yaml", job(steps=ENDLESS, checkpoint="100ms"))
    whole = path.read_text()
    process = watch_folder(clrunner)
    (worker,) = process.wait_until(lambda: process.pids(WORKER), "a worker")
    process.wait_until(
        lambda: clrunner.status("inbox", "--out", "results")[0]["checkpoint_step"], "a checkpoint"
    )
    path.write_text(whole[: len(whole) // 2])
    process.wait_for(r"long\.yaml:\d+")
    drop(clrunner, "other.yaml", job(stpes=3))
    process.wait_for(r'other\.yaml:\d+.*"stpes"')
    drop(clrunner, "long.yaml", job(steps=ENDLESS, params={"c": 2, "k": 0}))
    process.wait_for("left alone")
    process.send(signal.SIGHUP)
    process.wait_for("reading inbox again")
    assert process.pids(WORKER) == [worker]
    assert "stopped with a checkpoint" in stop(process, 75).stderr


def test_a_kernel_that_comes_after_its_job_file_is_noticed(clrunner):
    drop(clrunner, "needy.yaml", job_with_source("late.cl"))
    process = watch_folder(clrunner)
    process.wait_for(r"late\.cl")
    clrunner.write("inbox/late.cl", CODE)
    await_done(process, "needy/walk")


def test_a_finished_jobs_changed_kernel_is_reported(clrunner):
    clrunner.write("inbox/walk.cl", CODE)
    drop(clrunner, "a.yaml", job_with_source("walk.cl"))
    process = watch_folder(clrunner)
    await_done(process, "a/walk")
    clrunner.write("inbox/unrelated.txt", "")
    clrunner.write("inbox/walk.cl", CODE.replace("+ c", "- c"))
    process.wait_for(r"kernel source(.|\n)*left alone")
    assert "already done" not in stop(process, 0).stderr
    assert np.array_equal(clrunner.load("a/walk/x.npy"), expected(10))


def test_a_header_in_another_folder_is_noticed_when_it_comes_and_when_it_changes(clrunner):
    clrunner.write("inbox/walk.cl", '#include "deep/er/step.h"')
    clrunner.write("headers/other.h", "")
    drop(clrunner, "a.yaml", job_with_source("walk.cl", include="../headers"))
    process = watch_folder(clrunner)
    process.wait_for(r'cannot find "deep/er/step\.h"')
    clrunner.write("headers/deep/er/step.h", CODE)
    await_done(process, "a/walk")
    clrunner.write("headers/deep/er/unrelated.h", "")
    draft = clrunner.write("headers/deep/er/.step.h.new", CODE.replace("+ c", "- c"))
    draft.rename(draft.with_name("step.h"))
    process.wait_for(r"kernel source(.|\n)*left alone")
    assert "already done" not in stop(process, 0).stderr
    assert np.array_equal(clrunner.load("a/walk/x.npy"), expected(10))


@pytest.mark.parametrize("shape", [{}, {"type": "uint", "shape": 16}], ids=["probed", "given"])
def test_a_data_file_behind_a_link_is_noticed_when_it_is_mended_and_changed(clrunner, shape):
    data = clrunner.write("data/x.npy", "not an array")
    drop(clrunner, "a.yaml", job(buffers={"x": {"file": "x.npy", **shape}}))
    (clrunner.folder / "inbox/x.npy").symlink_to(data)
    process = watch_folder(clrunner)
    process.wait_for(r"x\.npy")
    np.save(data, np.arange(16, dtype=np.uint32))
    await_done(process, "a/walk")
    np.save(data, np.ones(16, dtype=np.uint32))
    process.wait_for(r"input file of buffer(.|\n)*left alone")
    stop(process, 0)
    assert np.array_equal(clrunner.load("a/walk/x.npy"), expected(10))


def test_a_refusal_does_not_hide_that_a_file_may_be_mended(clrunner):
    drop(clrunner, "a.yaml", too_large(), failing())
    process = watch_folder(clrunner)
    process.wait_for('"a/huge" refused')
    process.wait_for('"a/failing" failed')
    clrunner.write("inbox/neighbour.h", "")
    process.wait_for("has failed before")


@pytest.mark.memory
@pytest.mark.pocl
@pytest.mark.slow
def test_a_builder_waits_for_room_and_the_folder_is_watched_meanwhile(clrunner):
    def unbuilt():
        return job(code=f"{CODE} constant long unseen = {time.time_ns()};")

    clrunner.jobs(unbuilt())
    budget = clrunner.plan()[0]["build_bytes"] + 16 * MIB
    path = drop(clrunner, "a.yaml", job(steps=ENDLESS, fuse="off"))
    process = watch_folder(clrunner, "--parallel", "2", "--budget", budget)
    process.wait_for('"a/walk": running')
    drop(clrunner, "b.yaml", unbuilt())
    process.wait_for('"b/walk": its build waits for memory')
    path.unlink()
    await_done(process, "b/walk")
    assert re.search(r'"a/walk": stopped.*"b/walk": running', stop(process, 0).stderr, re.DOTALL)
    assert np.array_equal(clrunner.load("b/walk/x.npy"), expected(10))


@pytest.mark.costly
def test_a_removed_files_job_stops_with_a_checkpoint(clrunner):
    path = drop(clrunner, "a.yaml", job(steps=ENDLESS))
    drop(clrunner, "b.yaml", job())
    metrics = clrunner.folder / "inbox/jobs.prom"
    process = watch_folder(clrunner, "--metrics", metrics)
    process.wait_until(lambda: clrunner.status("inbox", "--out", "results")[0]["step"], "steps")
    path.unlink()
    await_done(process, "b/walk")
    assert 'job "a/walk": stopped with a checkpoint' in stop(process, 0).stderr
    assert '"b/walk"' in metrics.read_text()
    assert '"a/walk"' not in metrics.read_text()


@pytest.mark.pocl
@pytest.mark.slow
def test_a_device_that_comes_late_is_waited_for(clrunner, tmp_path):
    (tmp_path / "vendors").mkdir()
    drop(clrunner, "a.yaml", job())
    process = watch_folder(clrunner, env={"OCL_ICD_VENDORS": tmp_path / "vendors"})
    process.wait_for("will be tried again")
    clrunner.write("vendors/pocl.icd", Path("/etc/OpenCL/vendors/pocl.icd").read_bytes())
    await_done(process, "a/walk")


def test_watch_refuses_restart_and_a_path_that_is_not_there(clrunner):
    clrunner.jobs(job())
    assert "--restart" in clrunner.run("--watch", "jobs.yaml", "--restart", status=2).stderr
    assert "nowhere" in clrunner.run("--watch", "nowhere", status=2).stderr


@pytest.mark.memory
@pytest.mark.slow
def test_many_small_jobs_leave_the_supervisor_flat_and_idle(clrunner, slow):
    settled, total = (100, 1000) if slow else (10, 40)
    clrunner.write("inbox/walk.cl", CODE)
    process = watch_folder(clrunner)

    def run_files(first, end):
        for i in range(first, end):
            drop(clrunner, f"{i:04}.yaml", job_with_source("walk.cl", params={"c": i, "k": 0}))
            if i % 10 == 9:
                process.wait_until(lambda i=i: process.stderr.count("done at") > i, "ten jobs")
        return resident_bytes(process.pid), len(os.listdir(f"/proc/{process.pid}/fd"))

    early_bytes, early_descriptors = run_files(0, settled)
    late_bytes, late_descriptors = run_files(settled, total)
    print(f"supervisor: {early_bytes} B after {settled} jobs, {late_bytes} B after {total}")
    assert late_bytes - early_bytes < 768 * KIB
    assert late_descriptors == early_descriptors
    assert np.array_equal(clrunner.load(f"{total - 1:04}/walk/x.npy"), expected(10, c=total - 1))

    def sleeps_through_a_second():
        before = wakeups(process.pid)
        time.sleep(1.1)
        return wakeups(process.pid) == before

    process.wait_until(sleeps_through_a_second, "an idle second", timeout=30)
    stop(process, 0)
