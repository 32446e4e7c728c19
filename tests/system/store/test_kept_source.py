"""The job as it ran, which its results keep in .clrunner/source."""

import shutil

import pytest

from harness.disk import Disk, snapshot
from harness.trials import check_same, everything

COPY = ".clrunner/source"
KERNEL = "kernel void mark(global int *u) { u[0] = BESIDE + OPTION + INCLUDED; }"


def files_of(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def check_made_again(runner, name, is_same_job=True):
    """Runs the copy somewhere else. One that is the same job finds the first results done."""
    folder = runner.folder / "results" / name
    moved = shutil.copytree(folder / COPY, runner.scratch())
    runner.run(moved / "jobs.yaml")
    check_same(moved / "results" / name, folder)
    if is_same_job:
        before = snapshot(folder, COPY)
        again = runner.run(folder / COPY / "jobs.yaml", "--out", "results", "--only", name)
        assert "already done" in again.stderr
        assert snapshot(folder, COPY) == before
        assert files_of(moved / "results" / name / COPY) == files_of(folder / COPY)


def test_a_job_with_everything_and_its_settings(clrunner):
    job = everything(clrunner, 60, "25 steps")
    job["params"] |= {"length": 100, "unused": 0.1}
    clrunner.jobs(job | {"steps": "length"}, budget="2GiB")
    clrunner.run("jobs.yaml", "--set", "salt=n // 7", "--set", "steps=40")
    (clrunner.folder / "jobs.yaml").unlink()
    copy = clrunner.folder / "results/j" / COPY / "jobs.yaml"
    (hashed,) = clrunner.run("show", "results", "--json").json["jobs"][0]["inputs"].values()
    assert f"{clrunner.folder.resolve()}/pieces.npy: {hashed}" in copy.read_text()
    check_made_again(clrunner, "j")

    clrunner.run(copy, "--out", "results", "--set", "steps=45")
    assert "steps: 45\n" in copy.read_text()
    check_made_again(clrunner, "j")
    refusal = clrunner.run(copy, "--out", "results", "--restart", status=2)
    assert "--restart would delete" in refusal.stderr
    assert "warning" not in clrunner.run(copy, "--out", "same").stderr
    clrunner.write("pieces.npy", clrunner.load("pieces.npy", ".") + 1)
    assert "pieces.npy is not the file that" in clrunner.run(copy, "--out", "other").stderr


def test_a_point_keeps_the_jobs_that_it_reads_from(clrunner):
    clrunner.write("first.cl", "#define SECOND\n")
    clrunner.write("other/first.cl", "#define FIRST\n")
    first = {
        "name": "first",
        "source": "other/first.cl",
        "params": {"length": 4},
        "sweep": {"salt": [1, 2]},
        "steps": "length",
        "checkpoint": "length steps",
        "buffers": {"u": {"type": "int", "shape": 3}},
        "loop": [{"fill": "u", "value": "u[0] * 3 + salt"}],
        "outputs": {"final": {"buffer": "u"}},
    }
    second = first | {"name": "second", "source": "first.cl"}
    second["sweep"] = [{"salt": 2, "length": 3}, {"salt": 1}]
    second["buffers"] = {"u": {"file": {"job": "first", "output": "final"}}}
    both = {
        "name": "both",
        "buffers": {
            name: {"file": {"job": f"first/salt={salt}", "output": "final"}}
            for name, salt in (("a", 1), ("b", 2))
        },
        "outputs": {"a": None, "b": None},
    }
    clrunner.jobs(first, second, both)
    clrunner.run("jobs.yaml", "--set", "first/salt=2.steps=6")
    for name in "jobs.yaml", "first.cl", "other/first.cl":
        (clrunner.folder / name).unlink()
    check_made_again(clrunner, "second/salt=2,length=3")
    check_made_again(clrunner, "both", is_same_job=False)
    assert (clrunner.load("both/a.npy")[0], clrunner.load("both/b.npy")[0]) == (40, 728)


@pytest.mark.parametrize("reach", ["relative", "absolute"])
def test_headers_are_found_wherever_they_lay(clrunner, reach):
    far = "../far/kernels.h" if reach == "relative" else clrunner.folder / "far/kernels.h"
    clrunner.write("job/main.cl", f'#include "{far}"\n#include HEADER\n{KERNEL}')
    clrunner.write("far/kernels.h", '#include "same.h"\n#include <option.h>\n')
    clrunner.write("far/same.h", "#define BESIDE 1\n")
    clrunner.write("job/include/same.h", "#define INCLUDED 20\n")
    clrunner.write("job/by option/option.h", "#define OPTION 300\n")
    job = {
        "name": "j",
        "source": "main.cl",
        "include": "include",
        "options": '-I "by option"',
        "defines": {"HEADER": {"text": '"same.h"'}},
        "buffers": {"u": {"type": "int", "shape": 1}},
        "loop": [{"kernel": "mark", "global": 1}],
        "outputs": {"u": None},
    }
    clrunner.write("job/jobs.yaml", {"jobs": [job]})
    clrunner.run("job", "--out", "results")
    names = [
        "jobs.yaml",
        *(name for name in files_of(clrunner.folder) if name[-2:] in (".h", "cl")),
    ]
    kept = files_of(clrunner.folder / "results/j" / COPY)
    assert kept == sorted(name for name in names if not name.startswith("results"))
    shutil.rmtree(clrunner.folder / "job")
    shutil.rmtree(clrunner.folder / "far")
    check_made_again(clrunner, "j", is_same_job=reach == "relative")


def test_a_restart_takes_only_the_copy(clrunner):
    clrunner.write("old/a.cl", "// nothing\n")
    clrunner.jobs({"name": "j", "source": "old/a.cl", "vars": {"x": 1}, "outputs": {"x": None}})
    clrunner.run("jobs.yaml")
    clrunner.write(f"results/j/{COPY}/notes.txt", "mine")
    clrunner.jobs({"name": "j", "vars": {"x": 2}, "outputs": {"x": None}})
    clrunner.run("jobs.yaml", "--restart")
    left = sorted(path.name for path in (clrunner.folder / "results/j" / COPY).iterdir())
    assert left == ["jobs.yaml", "notes.txt"]
    (clrunner.folder / "results/j" / COPY / "notes.txt").unlink()
    check_made_again(clrunner, "j")


@pytest.mark.unsanitized
def test_a_points_copy_costs_no_sync_and_is_mended(clrunner):
    clrunner.jobs({"name": "s", "sweep": {"a": [1]}, "vars": {"x": "a"}, "outputs": {"x": None}})
    disk = Disk(clrunner)
    clrunner.run("jobs.yaml", preload=disk)
    assert {call.name for call in disk.calls if "source" in call.path} >= {"write", "rename"}
    assert not [call for call in disk.calls if "source" in call.path and call.name == "sync"]
    hidden = clrunner.folder / "results/s/a=1/.clrunner"
    whole = snapshot(hidden, "source")
    for torn in "source/jobs.yaml", "sources":
        (hidden / torn).write_text("")
        assert torn in clrunner.run("verify", "results", status=2).stderr
        assert torn in clrunner.run("show", "results").stderr
        clrunner.run("jobs.yaml")
        assert snapshot(hidden, "source") == whole
        clrunner.run("verify", "results")
