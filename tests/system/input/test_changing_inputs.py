"""What a job reads is what was hashed, or the job ends and records none of it."""

import os
import signal

import numpy as np
import pytest

import congruential as lcg
from harness.preloads import Preload

ITEMS, PIECES = 65536, 160  # more than the blocks of a `read` stage hold
OLD = np.arange(ITEMS * PIECES, dtype=np.uint32).reshape(PIECES, ITEMS)
BUFFER = {"type": "uint", "shape": ITEMS}
SUMMING = {
    "name": "sum",
    "code": """kernel void add(global uint *sum, global const uint *x) {
        sum[get_global_id(0)] += x[get_global_id(0)];
    }""",
    "buffers": {"x": BUFFER, "sum": BUFFER},
    "steps": PIECES,
    "loop": [{"read": "in.npy", "to": "x"}, {"kernel": "add", "global": ITEMS}],
    "outputs": {"sum": {}},
    "checkpoint": "4 steps",
    "fuse": "off",
}


def paused(clrunner, launch):
    gate = clrunner.scratch()
    pause = Preload("pause_launch", {"PAUSE_LAUNCH": launch, "PAUSE_GATE": gate})
    process = clrunner.start("jobs.yaml", preload=pause)
    process.wait_until(gate.exists, f"launch {launch}")
    return process, gate


def write_in_place(path, array):
    with path.open("r+b") as file:
        np.save(file, array)


def write_by_rename(path, array):
    np.save(path.with_name("next.npy"), array)
    path.with_name("next.npy").replace(path)


def check_sum(clrunner):
    np.testing.assert_array_equal(clrunner.load("sum/sum.npy"), OLD.sum(0, dtype=np.uint32))


@pytest.mark.parametrize(
    ("write", "when"),
    [
        (write_in_place, "running"),
        (write_by_rename, "running"),
        (write_in_place, "between workers"),
        (write_by_rename, "waiting"),
    ],
)
def test_a_changed_input_ends_the_job_and_the_old_one_resumes_it(clrunner, write, when):
    path = clrunner.write("in.npy", OLD)
    clrunner.jobs(*([lcg.job(fuse="off")] if when == "waiting" else []), SUMMING)
    process, gate = paused(clrunner, 6)
    write(path, OLD + 1)
    if when == "between workers":
        os.kill(*process.pids("clrunner-worker"), signal.SIGKILL)
    gate.write_text("open")
    assert "in.npy has changed since it was checked" in process.finish(2).stderr
    assert not (clrunner.folder / "results/sum/sum.npy").exists()

    write(path, OLD)
    assert ("resuming from step" in clrunner.run("jobs.yaml").stderr) == (when != "waiting")
    check_sum(clrunner)


@pytest.mark.parametrize("how", ["touched", "restored", "replaced", "removed"])
def test_an_input_with_the_same_bytes_loses_nothing(clrunner, how):
    path = clrunner.write("in.npy", OLD)
    clrunner.jobs(SUMMING)
    process, gate = paused(clrunner, 6)
    if how == "restored":
        write_in_place(path, OLD + 1)
        write_in_place(path, OLD)
    elif how == "replaced":
        write_by_rename(path, OLD)
    else:
        (path.touch if how == "touched" else path.unlink)()
    gate.write_text("open")
    assert "warning" not in process.finish().stderr
    check_sum(clrunner)


@pytest.mark.parametrize("how", ["changed", "removed", "touched", "replaced"])
@pytest.mark.costly
def test_one_file_of_a_pattern_is_held_to_its_bytes(clrunner, how):
    for index, part in enumerate(np.split(OLD, 16)):
        path = clrunner.write(f"part{index}.npy", part)
    clrunner.jobs(SUMMING | {"loop": [{"read": "part*.npy", "to": "x"}, SUMMING["loop"][1]]})
    process, gate = paused(clrunner, 6)
    {
        "changed": lambda: write_in_place(path, part + 1),
        "replaced": lambda: write_by_rename(path, part),
        "removed": path.unlink,
        "touched": path.touch,
    }[how]()
    gate.write_text("open")
    if how in ("changed", "removed"):
        assert "part15.npy" in process.finish(2).stderr
        write_by_rename(path, part)
        assert "resuming from step" in clrunner.run("jobs.yaml").stderr
    else:
        assert "warning" not in process.finish().stderr
    check_sum(clrunner)


def test_an_earlier_jobs_damaged_output_is_not_read(clrunner):
    clrunner.jobs(lcg.job(), lcg.reader_of("walk"))
    clrunner.run("jobs.yaml", "--only=walk")
    path = clrunner.folder / "results/walk/x.npy"
    sound = path.read_bytes()
    path.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
    assert "results/walk/x.npy is damaged" in clrunner.run("jobs.yaml", status=2).stderr
    assert not (clrunner.folder / "results/reader").exists()

    path.write_bytes(sound)
    clrunner.run("jobs.yaml")
    np.testing.assert_array_equal(clrunner.load("reader/x.npy"), lcg.expected(20))


def test_an_earlier_jobs_output_must_still_be_that_jobs(clrunner):
    clrunner.jobs(lcg.job(fuse="off"), lcg.job("between", fuse="off"), lcg.reader_of("walk"))
    clrunner.run("jobs.yaml", "--only=walk")
    process, gate = paused(clrunner, 2)
    clrunner.run("jobs.yaml", "--only=walk", "--set=c=2", "--restart")
    gate.write_text("open")
    assert "results/walk no longer holds the finished results" in process.finish(2).stderr
