"""Whose results a folder holds: what counts as a change, and what --restart may delete."""

import numpy as np
import pytest

from harness import fail_launch
from harness.disk import lay_out, snapshot
from harness.trials import ITEMS, KERNELS, outputs_of, resumed_step, stirring

GRID = {"type": "uint", "shape": [6, 8]}
START = np.arange(ITEMS, dtype=np.uint32).reshape(6, 8)
OUTPUTS = {"u": {"every": 2}, "pictures": {"buffer": "u", "at": [2, 4], "format": "png"}}
BUFFERS = {"u": {"file": "start.npy"}, "v": GRID}
JOB = stirring(4, "auto", OUTPUTS, buffers=BUFFERS)
LONGER = ("jobs.yaml", "--set", "steps=6")


def prepare(runner):
    runner.write("start.npy", START)
    runner.jobs(JOB)
    return runner.folder / "results" / "j"


@pytest.fixture(scope="module")
def finished_files(module_clrunner):
    prepare(module_clrunner)
    module_clrunner.run("jobs.yaml")
    return snapshot(module_clrunner.folder, "results")


@pytest.fixture
def folder(clrunner, finished_files):
    lay_out(finished_files, clrunner.folder)
    return prepare(clrunner)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"code": KERNELS.replace("3 * u", "5 * u")}, "kernel source changed"),
        ({"params": {"n": ITEMS, "salt": 6}}, 'param "salt" changed from 5 to 6'),
        ({"outputs": {"u": {"every": 3}}}, 'output "u" changed'),
        ({"finish": []}, "finish stage 1"),
        ("input", 'buffer "u"'),
    ],
)
def test_a_change_is_refused_by_name(clrunner, folder, change, named):
    before = outputs_of(folder)
    if change == "input":
        clrunner.write("start.npy", START + 1)
    else:
        clrunner.jobs(JOB | change)
    for command in ("jobs.yaml",), LONGER:
        message = clrunner.run(*command, status=2).stderr
        assert named in message
        assert "--restart" in message
    assert outputs_of(folder) == before


def test_what_does_not_decide_the_results_may_change(clrunner, folder):
    clrunner.write("elsewhere/first.npy", START)
    job = JOB | {
        "buffers": {"v": GRID, "u": {"file": "elsewhere/first.npy"}},
        "outputs": dict(reversed(OUTPUTS.items())),
        "checkpoint": "1 steps",
    }
    text = clrunner.jobs(job, budget="3GiB").read_text()
    clrunner.write("jobs.yaml", "# A comment.\n" + text)
    assert resumed_step(clrunner.run(*LONGER).output) == 4
    clrunner.run(*LONGER, "--out", "unbroken")
    assert outputs_of(folder) == outputs_of(clrunner.folder / "unbroken" / "j")


def test_a_job_that_stored_nothing_may_change(clrunner):
    folder = prepare(clrunner)
    clrunner.run("jobs.yaml", preload=fail_launch(1), status=(1, 4))
    clrunner.run("jobs.yaml", "--set", "salt=6")
    assert (folder / "u.npy").exists()


def test_restart_deletes_the_old_jobs_files_and_no_others(clrunner, folder):
    own = {"notes.txt": b"a", "other.npy": b"b", "pictures/film.gif": b"c", "pictures/02.png": b"d"}
    lay_out(own, folder)
    clrunner.jobs(JOB | {"outputs": {"v": {}}})
    clrunner.run("jobs.yaml", "--restart")
    left = outputs_of(folder)
    assert left.pop("v.npy")
    assert b"v.npy" in left.pop("view.xmf2")
    assert left == own


@pytest.mark.parametrize("name", ["u.npy", "pictures/2.png", "job.json"])
def test_a_file_that_no_job_wrote_is_never_overwritten(clrunner, name):
    prepare(clrunner)
    path = clrunner.write(f"results/j/{name}", b"precious")
    for options in [], ["--restart"]:
        assert "is in the way" in clrunner.run("jobs.yaml", *options, status=2).stderr
    assert path.read_bytes() == b"precious"


def test_restart_deletes_nothing_if_the_new_job_cannot_follow(clrunner, folder):
    clrunner.write("results/j/v.npy", b"precious")
    before = outputs_of(folder)
    clrunner.jobs(JOB | {"outputs": {"v": {}}})
    assert "v.npy is in the way" in clrunner.run("jobs.yaml", "--restart", status=2).stderr
    assert outputs_of(folder) == before


def turn_into_a_link(runner, path):
    """Moves it away, and gives a function that tells whether it is still as it was."""
    (runner.folder / "away").mkdir()
    path.symlink_to(path.rename(runner.folder / "away" / path.name))

    def kept():
        files = snapshot(runner.folder, "away")
        return {k: v for k, v in files.items() if not k.endswith(("lock", "status.json"))}

    before = kept()
    return lambda: kept() == before


@pytest.mark.parametrize("name", ["u.npy", "pictures", "pictures/2.png", "job.json"])
def test_restart_removes_a_link_and_not_what_it_leads_to(clrunner, folder, name):
    expected = outputs_of(folder)
    is_untouched = turn_into_a_link(clrunner, folder / name)
    clrunner.run("jobs.yaml", "--restart")
    assert is_untouched()
    assert not (folder / name).is_symlink()
    assert outputs_of(folder) == expected


@pytest.mark.parametrize("name", ["j", "j/.clrunner"])
def test_restart_refuses_a_folder_that_is_a_link(clrunner, folder, name):
    is_untouched = turn_into_a_link(clrunner, folder.parent / name)
    assert "is a link" in clrunner.run("jobs.yaml", "--restart", status=2).stderr
    assert is_untouched()


def test_restart_refuses_a_sweeps_folder_that_is_a_link(clrunner):
    job = {"name": "s", "sweep": {"k": [1]}, "vars": {"t": "k"}, "outputs": {"t": {}}}
    clrunner.jobs(job)
    clrunner.run("jobs.yaml")
    (clrunner.folder / "results/s").rename(clrunner.folder / "kept")
    (clrunner.folder / "results/s").symlink_to("../kept")
    clrunner.jobs(job | {"vars": {"t": "k + 1"}})
    assert "results/s is a link" in clrunner.run("jobs.yaml", "--restart", status=2).stderr
    assert clrunner.load("k=1/t.npy", results="kept") == 1


@pytest.mark.parametrize("way", ["own", "link", "other job", "include"])
def test_restart_deletes_nothing_that_a_job_needs(clrunner, folder, way):
    clrunner.jobs(JOB | {"outputs": OUTPUTS | {"v": {}}})
    clrunner.run("jobs.yaml", "--restart")
    (clrunner.folder / "link.npy").symlink_to("results/j/v.npy")
    path = "link.npy" if way == "link" else "results/j/v.npy"
    reader = JOB | {"buffers": {"u": {"file": path}, "v": GRID}}
    if way == "include":
        path = "results/j/.clrunner/mine.h"
        clrunner.write(path, "#define MINE 1\n")
        reader = JOB | {"code": f'#include "{path}"\n{KERNELS}'}
    clrunner.jobs(*([JOB, reader | {"name": "k"}] if way == "other job" else [reader]))
    before = snapshot(clrunner.folder, "results")
    message = clrunner.run("jobs.yaml", "--restart", "--only=j", status=2).stderr
    assert f"--restart would delete {path}" in message
    assert f'job "{"k" if way == "other job" else "j"}" needs it' in message
    assert snapshot(clrunner.folder, "results") == before


def test_restart_goes_ahead_where_the_input_stays(clrunner, folder):
    clrunner.jobs(JOB | {"outputs": {"v": {}}})
    clrunner.run("jobs.yaml", "--restart")
    (folder / "kept.npy").hardlink_to(folder / "v.npy")
    clrunner.jobs(JOB | {"buffers": {"u": {"file": "results/j/kept.npy"}, "v": GRID}})
    clrunner.run("jobs.yaml", "--restart")
    assert (folder / "kept.npy").exists()
    assert not (folder / "v.npy").exists()


@pytest.mark.parametrize("name", ["u.npy", "pictures"])
def test_an_output_behind_a_link_is_read_but_not_written(clrunner, folder, name):
    is_untouched = turn_into_a_link(clrunner, folder / name)
    clrunner.run("jobs.yaml")
    clrunner.run("verify", "jobs.yaml")
    assert "is a link" in clrunner.run(*LONGER, status=2).stderr
    assert is_untouched()
