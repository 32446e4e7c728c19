"""Leaks, device errors, crashes, stalls and kills: the job ends right, or fails with a reason."""

import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest

from congruential import CODE, ENDLESS, ITEMS, budget_for, expected, failing, job
from harness import GIB, KIB, MIB, Preload, discrete_gpu, fail_launch, leak, wait_until

WORKER = "clrunner-worker"
TROUBLE = """
kernel void wild(global uint *x, long now, long at) {
    if (now == at)
        x[(ulong)1 << 44] = 1;
}
kernel void endless(volatile global uint *x, long now, long at) {
    while (now == at && x[0] == x[0]) {}
}
"""


def troubled(kernel, at, **keys):
    loop = [
        {"kernel": "advance", "global": ITEMS},
        {"kernel": kernel, "global": 1, "args": {"now": "step"}},
    ]
    params = {"c": 1, "k": 0, "at": at}
    return job("troubled", 1000, code=CODE + TROUBLE, params=params, loop=loop, fuse="off", **keys)


def status_of(clrunner):
    return clrunner.status()[0]


def stepping_worker(clrunner, process, past=0):
    process.wait_until(lambda: status_of(clrunner)["step"] > past, "steps")
    (worker,) = process.pids(WORKER)
    return worker


@pytest.mark.memory
@pytest.mark.costly
def test_a_leak_of_two_gibibytes_stays_inside_400_mebibytes(clrunner):
    steps = 2 * GIB // (64 * KIB)
    budget = budget_for(clrunner, 400 * MIB)
    clrunner.jobs(job(steps=steps, fuse="off"), budget=budget)
    result = clrunner.run("jobs.yaml", preload=leak(64 * KIB), measure=True)
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(steps))
    assert result.peak_bytes <= budget["total"]
    leaks = re.findall(r"([\d,]+) bytes a launch", result.stderr)
    assert len(leaks) == status_of(clrunner)["replacements"] >= 5
    rates = [int(n.replace(",", "")) for n in leaks]
    assert rates == pytest.approx([64 * KIB] * len(rates), rel=0.1)


@pytest.mark.memory
def test_a_leak_stays_inside_a_budget_with_nothing_to_spare(clrunner):
    clrunner.jobs(job(steps=400, fuse="off"))
    (plan,) = clrunner.plan()
    budget = {"total": plan["total_bytes"], "build": plan["build_bytes"]}
    clrunner.jobs(job(steps=400, fuse="off"), budget=budget)
    result = clrunner.run("jobs.yaml", preload=leak(64 * KIB), measure=True)
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(400))
    assert result.peak_bytes_with(WORKER) <= plan["total_bytes"]


@pytest.mark.memory
@pytest.mark.costly
def test_a_worker_that_cannot_be_replaced_is_killed_at_the_cap(clrunner):
    budget = budget_for(clrunner, 300 * MIB)
    clrunner.jobs(job(steps=ENDLESS, fuse="off", checkpoint="off"), job("next"), budget=budget)
    result = clrunner.run("jobs.yaml", status=4, preload=leak(4 * KIB))
    assert re.search(r"failed: the worker held \d.* MiB where the budget leaves it", result.stderr)
    assert [one["state"] for one in clrunner.status()] == ["failed", "done"]


@pytest.mark.parametrize(
    "late", [False, pytest.param(True, marks=pytest.mark.flagged)], ids=["at-once", "at-the-marker"]
)
def test_a_launch_that_fails_once_costs_a_worker(clrunner, late):
    clrunner.jobs(job(steps=1000, fuse="off", checkpoint="300 steps"))
    fault = fail_launch(700, once=clrunner.scratch(), late=late)
    result = clrunner.run("jobs.yaml", preload=fault)
    assert "CL_OUT_OF_RESOURCES" in result.stderr
    assert "resuming from step 600" in result.stderr
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(1000))
    assert status_of(clrunner)["replacements"] == 1


def test_deaths_with_progress_between_them_never_fail_a_job(clrunner):
    clrunner.jobs(job(steps=500, fuse="off", checkpoint="100 steps"))
    clrunner.run("jobs.yaml", preload=fail_launch(150))
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(500))
    assert status_of(clrunner)["replacements"] == 4


def test_a_launch_that_always_fails_fails_the_job_until_retry(clrunner):
    clrunner.jobs(job(fuse="off"))
    count = clrunner.count()
    clrunner.run("jobs.yaml", status=4, preload=[count, fail_launch(5)])
    assert len(count.workers) == 3
    again = clrunner.run("jobs.yaml", status=4, preload=(count := clrunner.count()))
    assert re.search(r"--retry.*CL_OUT_OF_RESOURCES", again.stderr, re.DOTALL)
    assert not count.processes
    clrunner.run("jobs.yaml", "--retry")
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10))


def test_a_failure_ends_with_a_change_to_the_job_but_not_to_its_neighbour(clrunner):
    clrunner.jobs(failing())
    assert "has failed before" not in clrunner.run("jobs.yaml", status=4).stderr
    clrunner.jobs(job("new"), failing())
    assert "has failed before" in clrunner.run("jobs.yaml", status=4).stderr
    clrunner.jobs(job("new"), job("failing"))
    clrunner.run("jobs.yaml")


def test_a_killed_worker_is_replaced(clrunner):
    clrunner.jobs(job(steps=ENDLESS, checkpoint="100ms"))
    process = clrunner.start("jobs.yaml")
    process.wait_until(lambda: status_of(clrunner)["checkpoint_step"], "a checkpoint")
    os.kill(stepping_worker(clrunner, process), signal.SIGKILL)
    process.wait_for(r"SIGKILL(.|\n)*resuming from step [1-9]")
    process.send(signal.SIGTERM)
    process.finish(75)
    steps = status_of(clrunner)["step"] + 10
    clrunner.run("jobs.yaml", "--set", f"steps={steps}")
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(steps))


def test_a_killed_supervisor_leaves_no_process(clrunner):
    clrunner.jobs(job(steps=ENDLESS))
    process = clrunner.start("jobs.yaml")
    stepping_worker(clrunner, process)
    process.send(signal.SIGKILL)
    process.finish(-signal.SIGKILL)
    wait_until(lambda: not process.pids(), "the worker to end", timeout=60)


@pytest.mark.crashes
def test_a_wild_pointer_fails_its_job_and_names_the_stage(clrunner):
    clrunner.jobs(troubled("wild", at=456), job("next"))
    said = clrunner.run("jobs.yaml", status=4).stderr
    assert re.search(r"failed: .*SIGSEGV.* loop stage 2 \(kernel wild\) .*at step 456", said)
    assert "clrunner check jobs.yaml" in said
    assert [one["state"] for one in clrunner.status()] == ["failed", "done"]
    assert np.array_equal(clrunner.load("next/x.npy"), expected(10))


@pytest.mark.pocl
@pytest.mark.unsanitized
@pytest.mark.slow
def test_a_kernel_that_wrecks_the_drivers_heap_is_blamed_and_not_the_machine(clrunner):
    code = "kernel void advance(global uint *x) { for (int i = 0; i < 20000; i++) x[i] = ~0u; }"
    clrunner.jobs(job(code=code, stall_timeout="500ms", checkpoint="off", fuse="off"))
    assert "clrunner check" in clrunner.run("jobs.yaml", status=4).stderr


@pytest.mark.crashes
@pytest.mark.unsanitized
@pytest.mark.costly
def test_an_endless_kernel_fails_its_job_after_the_stall_timeout(clrunner):
    clrunner.jobs(troubled("endless", at=3, stall_timeout="500ms"), job("next"))
    said = clrunner.run("jobs.yaml", status=4).stderr
    assert re.search(r"failed: .*stalled.*500 ms", said)
    assert "(kernel endless)" in said
    assert [one["state"] for one in clrunner.status()] == ["failed", "done"]


@pytest.mark.crashes
def test_a_second_ctrl_c_ends_a_stop_that_hangs(clrunner):
    clrunner.jobs(troubled("endless", at=100, checkpoint="100 steps"))
    process = clrunner.start("jobs.yaml")
    process.wait_until(lambda: status_of(clrunner)["checkpoint_step"] == 100, "the checkpoint")
    process.send(signal.SIGINT)
    process.wait_for("second Ctrl-C")
    process.send(signal.SIGINT)
    assert "checkpoint at step 100" in process.finish(75).stderr


def hang(process_name, mark, *, skip_waits, late=False):
    env = {"HANG_IN": process_name, "HANG_MARK": mark}
    return Preload("hang", env | {"HANG_SKIP": int(skip_waits), "HANG_LATE": int(late)})


def test_a_driver_that_hangs_in_a_worker_is_the_machines_trouble(clrunner):
    clrunner.jobs(job(stall_timeout="1s"))
    fault = hang(WORKER, clrunner.scratch(), skip_waits=True)
    said = clrunner.run("jobs.yaml", status=1, preload=fault).stderr
    assert re.search(r"driver did not answer in 2 min.*3 times.*\n.*stall_timeout", said)
    clrunner.run("jobs.yaml")
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10))


def test_a_driver_that_hangs_when_it_is_closed_leaves_the_job_done(clrunner):
    clrunner.jobs(job(stall_timeout="1min"))
    fault = hang(WORKER, clrunner.scratch(), skip_waits=True, late=True)
    assert "the driver hung" in clrunner.run("jobs.yaml", preload=fault).stderr
    assert status_of(clrunner)["state"] == "done"
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10))


def test_a_driver_that_hangs_in_a_builder_is_given_up(clrunner):
    clrunner.cold_cache()
    clrunner.jobs(job())
    fault = hang("clrunner-build", clrunner.scratch(), skip_waits=True)
    said = clrunner.run("jobs.yaml", status=1, preload=fault).stderr
    assert "still building the kernels after 1 h" in said


def test_a_stop_does_not_wait_for_a_worker_that_is_starting(clrunner):
    clrunner.jobs(job())
    mark = clrunner.scratch()
    process = clrunner.start("jobs.yaml", preload=hang(WORKER, mark, skip_waits=False))
    process.wait_until(mark.exists, "the hang")
    process.send(signal.SIGTERM)
    assert "stopped with no checkpoint yet" in process.finish(75).stderr


@pytest.mark.pocl
def test_a_device_that_is_lost_does_not_fail_the_job(clrunner, tmp_path):
    vendor = clrunner.write("vendors/pocl.icd", Path("/etc/OpenCL/vendors/pocl.icd").read_bytes())
    clrunner.jobs(job(steps=ENDLESS))
    process = clrunner.start("jobs.yaml", env={"OCL_ICD_VENDORS": tmp_path / "vendors"})
    worker = stepping_worker(clrunner, process)
    vendor.unlink()
    os.kill(worker, signal.SIGKILL)
    assert "no OpenCL platform" in process.finish(1).stderr
    assert status_of(clrunner)["state"] == "stopped"


@pytest.mark.pocl
def test_a_device_that_has_no_room_for_the_buffers_does_not_fail_the_job(clrunner):
    clrunner.jobs(
        job(
            buffers={
                "x": {"type": "uint", "shape": ITEMS},
                "big": {"type": "uchar", "shape": 64 * MIB},
            }
        )
    )
    clrunner.run("jobs.yaml", status=1, preload=discrete_gpu(free_bytes=32 * MIB))
    assert status_of(clrunner)["state"] == "stopped"
    clrunner.run("jobs.yaml", preload=discrete_gpu())


def is_suspended(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def test_ctrl_z_suspends_the_worker_too(clrunner):
    clrunner.jobs(job(steps=ENDLESS))
    process = clrunner.start("jobs.yaml")
    worker = stepping_worker(clrunner, process)
    process.send(signal.SIGTSTP)
    process.wait_until(lambda: is_suspended(worker) and is_suspended(process.pid), "suspension")
    step = status_of(clrunner)["step"]
    process.send(signal.SIGCONT)
    assert stepping_worker(clrunner, process, past=step) == worker
    process.wait_until(lambda: not is_suspended(worker), "the worker to go on")


def test_under_nohup_a_hangup_stops_nothing(clrunner):
    clrunner.jobs(job(steps=ENDLESS))
    process = clrunner.start("jobs.yaml", wrap=["nohup"])
    stepping_worker(clrunner, process)
    process.send(signal.SIGHUP)
    process.send(signal.SIGTERM)
    assert "stopping: got SIGTERM" in process.finish(75).stderr
