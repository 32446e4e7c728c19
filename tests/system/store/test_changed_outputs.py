"""Outputs that are added to results, removed from them and put back."""

import json
import os
import shutil

import numpy as np
import pytest

from harness import ROOT
from harness.disk import Disk, snapshot
from harness.trials import ITEMS, outputs_of, resumed_step, stirred, stirring

FINAL = {"final": {"buffer": "u"}}
FIRST = {"u": {"every": 3}} | FINAL
GRID = {"type": "uint", "shape": [6, 8]}


def write(runner, steps, outputs, *later, **keys):
    runner.jobs(stirring(steps, keys.pop("checkpoint", "10 steps"), outputs, **keys), *later)
    return runner.folder / "results" / "j"


def run(runner, steps, outputs, *options, **keys):
    write(runner, steps, outputs, **keys)
    result = runner.run("jobs.yaml", *options)
    runner.run("verify", "jobs.yaml")
    return result


def kill_before_checkpoint(runner, at):
    disk = Disk(runner, "die", match="create */checkpoint.part", at=at)
    runner.run("jobs.yaml", preload=disk, status=-9)


def check_frames(runner, name, steps):
    steps = list(steps)
    assert runner.load(f"j/{name}.steps.npy").tolist() == steps
    frames = runner.load(f"j/{name}.npy").reshape(-1, ITEMS)
    assert np.array_equal(frames, stirred(max(steps))[0][steps])


def identity(folder):
    return json.loads((folder / "job.json").read_text())["identity"]


@pytest.mark.parametrize("options", [["--no-tune"], ["--form", "group"]])
def test_added_outputs_begin_at_the_checkpoint(clrunner, options):
    folder = write(clrunner, 45, FIRST, buffers={"u": GRID, "v": GRID})
    kill_before_checkpoint(clrunner, 3)
    before = identity(folder)
    added = {
        "a": {"buffer": "u", "every": "gap"},
        "some": {"buffer": "u", "at": [3, 21], "last": True},
        "table": {"buffer": "u", "every": 15, "slice": "0, 1", "format": "csv"},
        "pictures": {"buffer": "u", "every": 10, "format": "png"},
        "z": {"buffer": "u", "reduce": "max"},
    }
    params = {"n": ITEMS, "salt": 5, "gap": 4}
    keys = {"buffers": {"u": GRID, "v": GRID}, "params": params}
    assert resumed_step(run(clrunner, 45, FIRST | added, *options, **keys).output) == 20
    states, final = stirred(45)
    check_frames(clrunner, "a", range(20, 45, 4))
    check_frames(clrunner, "some", [21, 45])
    rows = [f"{step},{states[step][1]}" for step in (30, 45)]
    assert (folder / "table.csv").read_text().split() == ["step,table", *rows]
    assert sorted(os.listdir(folder / "pictures")) == ["20.png", "30.png", "40.png"]
    assert clrunner.load("j/z.npy") == final.max()
    assert np.array_equal(clrunner.load("j/u.npy").reshape(-1, ITEMS), states[3::3])
    assert not (folder / "u.steps.npy").exists()
    assert identity(folder) == before
    assert clrunner.run("show", "--json", folder).json["jobs"][0]["identity"] == before

    run(clrunner, 53, FIRST | added, *options, **keys)
    check_frames(clrunner, "a", range(20, 53, 4))
    check_frames(clrunner, "some", [21, 53])
    run(clrunner, 53, FINAL, "--restart", **keys)
    assert sorted(outputs_of(folder)) == ["final.npy", "view.xmf2"]


@pytest.mark.parametrize("stops", [False, True])
def test_a_finished_job_runs_finish_again_and_no_step(clrunner, stops):
    job = stirring(1, "auto")
    keys = {"loop": job["loop"] + [{"stop": "step == 24"}] * stops}
    steps = 10**6 if stops else 25
    run(clrunner, steps, FIRST, **keys)
    folder = clrunner.folder / "results/j"
    before = outputs_of(folder)
    outputs = FIRST | {"again": {"buffer": "u"}, "late": {"buffer": "u", "every": 5}}
    write(clrunner, steps, outputs, **keys)
    assert [(j["state"], j["step"]) for j in clrunner.status()] == [("stopped", 25)]
    assert clrunner.plan()[0]["results_refused"] is None
    result = run(clrunner, steps, outputs, **keys)
    assert resumed_step(result.output) == 25
    assert np.array_equal(clrunner.load("j/again.npy"), stirred(25)[1])
    check_frames(clrunner, "late", [25])
    assert before.items() <= outputs_of(folder).items()
    assert clrunner.status()[0]["state"] == "done"
    assert "already done" in clrunner.run("jobs.yaml").stderr


def test_the_plan_counts_only_the_frames_that_will_be(clrunner):
    run(clrunner, 1000, FINAL, checkpoint="auto")
    outputs = FINAL | {"u": {"every": 1}}
    for _ in "before", "after":
        write(clrunner, 1004, outputs)
        (item,) = [i for i in clrunner.plan()[0]["items"] if i["name"] == "u.npy"]
        clrunner.run("jobs.yaml")
        assert item["note"].startswith("5 frames")
        files = (clrunner.folder / "results/j").glob("u.*")
        assert item["bytes"] == sum(path.stat().st_size for path in files)


def test_a_removed_output_stays_and_goes_on_when_it_is_put_back(clrunner):
    more = {"end": {"buffer": "u", "every": 7, "last": True}, "once": {"buffer": "u"}}
    run(clrunner, 10, FIRST | more)
    folder = clrunner.folder / "results/j"
    left = {k: v for k, v in outputs_of(folder).items() if k != "final.npy"}
    assert "already done" in run(clrunner, 10, FINAL).stderr
    assert resumed_step(run(clrunner, 30, FINAL).output) == 10
    assert left.items() < outputs_of(folder).items()
    assert "u.npy: 3 frames" in clrunner.run("show", folder).stdout

    (folder / "u.npy").write_bytes(left["u.npy"][:-1] + b"?")
    assert "u.npy" in clrunner.run("verify", "jobs.yaml", status=2).stderr
    (folder / "u.npy").write_bytes(left["u.npy"])

    assert resumed_step(run(clrunner, 40, FIRST | more).output) == 30
    check_frames(clrunner, "u", [3, 6, 9, 30, 33, 36, 39])
    check_frames(clrunner, "end", [7, 35, 40])
    assert np.array_equal(clrunner.load("j/once.npy"), stirred(40)[1])


def test_a_removed_outputs_file_may_be_deleted(clrunner):
    run(clrunner, 10, FIRST)
    (clrunner.folder / "results/j/u.npy").unlink()
    assert "already done" in run(clrunner, 10, FINAL).stderr
    assert "warning" not in run(clrunner, 20, FINAL).stderr
    run(clrunner, 25, FIRST)
    check_frames(clrunner, "u", [21, 24])


@pytest.mark.parametrize("has_copy", [True, False])
def test_a_bare_folder_knows_which_outputs_were_removed(clrunner, has_copy):
    folder = clrunner.folder / "results/j"
    run(clrunner, 10, FIRST)
    if not has_copy:
        shutil.rmtree(folder / ".clrunner/source")
        (folder / ".clrunner/sources").unlink()
    run(clrunner, 10, FINAL)
    frames = (folder / "u.npy").rename(clrunner.folder / "u.npy")
    clrunner.run("verify", "results")
    shown = clrunner.run("show", "results/j").stdout
    assert shown.startswith("j: done at step 10 of 10\n")
    assert " u.npy" not in shown

    frames.rename(folder / "u.npy")
    run(clrunner, 10, FIRST)
    (folder / "u.npy").unlink()
    assert "u.npy is missing" in clrunner.run("verify", "results", status=2).stderr


def test_an_older_checkpoint_may_have_other_outputs(clrunner):
    run(clrunner, 10, FIRST)
    outputs = FINAL | {"a": {"buffer": "u", "every": 2}}
    run(clrunner, 14, outputs)
    os.truncate(clrunner.folder / "results/j/.clrunner/checkpoint.2", 99)
    result = run(clrunner, 18, FIRST | outputs)
    assert resumed_step(result.output) == 10
    check_frames(clrunner, "a", range(10, 19, 2))
    assert np.array_equal(clrunner.load("j/u.npy"), stirred(18)[0][3::3])


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        (FINAL | {"u": {"every": 4}}, 'output "u" changed\n  To keep these results, rename'),
        (FINAL | {"a": {"buffer": "v"}}, 'output "a" changed\n  To keep these results, rename'),
        (FINAL | {"mine": {"buffer": "u"}}, "mine.npy is in the way"),
        (FINAL | {"b": {"buffer": "u", "every": 1}}, "b.steps.npy is in the way"),
    ],
)
def test_what_cannot_be_added_changes_nothing(clrunner, outputs, words):
    run(clrunner, 10, FIRST)
    run(clrunner, 20, FINAL | {"a": {"buffer": "u"}})
    for name in "mine.npy", "b.steps.npy":
        clrunner.write(f"results/j/{name}", b"mine")
    before = snapshot(clrunner.folder, "results")
    write(clrunner, 30, outputs)
    assert words in clrunner.plan()[0]["results_refused"]
    assert words in clrunner.run("jobs.yaml", status=2).stderr
    assert snapshot(clrunner.folder, "results") == before


def test_results_without_a_checkpoint_take_no_output(clrunner):
    run(clrunner, 10, FIRST, checkpoint="off")
    before = snapshot(clrunner.folder, "results")
    write(clrunner, 10, FIRST | {"v": {}}, checkpoint="off")
    assert 'output "v" cannot be added' in clrunner.run("jobs.yaml", status=2).stderr
    assert snapshot(clrunner.folder, "results") == before


def test_the_results_of_a_job_that_reads_from_it_stay_good(clrunner):
    def reader(output):
        buffers = {"u": {"file": {"job": "j", "output": output}}}
        return {"name": f"of-{output}", "buffers": buffers, "outputs": {"u": {}}}

    write(clrunner, 10, FIRST, reader("final"))
    clrunner.run("jobs.yaml")
    write(clrunner, 10, FINAL | {"a": {"buffer": "u"}}, reader("final"), reader("a"))
    assert 'job "of-final": already done' in clrunner.run("jobs.yaml").stderr
    assert np.array_equal(clrunner.load("of-a/u.npy"), stirred(10)[1])

    write(clrunner, 10, FIRST)
    clrunner.run("jobs.yaml", "--restart")
    write(clrunner, 10, FIRST | {"a": {"buffer": "v"}}, reader("a"))
    assert 'input file of buffer "u" changed' in clrunner.run("jobs.yaml", status=2).stderr


def test_another_job_cannot_count_on_frames_that_were_missed(clrunner):
    run(clrunner, 10, FINAL)
    for frame, status in (-1, 0), (1, 2):
        buffers = {"u": {"file": {"job": "j", "output": "u", "frame": frame}}}
        write(clrunner, 20, FIRST, {"name": f"at{frame}", "buffers": buffers, "outputs": {"u": {}}})
        said = clrunner.run("jobs.yaml", status=status).stderr
    assert "has only 3 of its 6 frames" in said
    assert np.array_equal(clrunner.load("at-1/u.npy"), stirred(18)[0][18])


def test_a_sweeps_summary_gains_the_column(clrunner):
    run(clrunner, 10, FINAL, sweep={"salt": [4, 5]})
    run(clrunner, 10, FINAL | {"top": {"buffer": "u", "reduce": "max"}}, sweep={"salt": [4, 5]})
    rows = (clrunner.folder / "results/j/summary.csv").read_text().split()
    assert (rows[0], rows[2]) == ("salt,state,top", f"5,done,{stirred(10)[1].max()}")


@pytest.mark.large
def test_the_stopped_run_of_format_1_takes_other_outputs(clrunner):
    shutil.copytree(ROOT / "tests" / "stopped" / "format-1", clrunner.folder, dirs_exist_ok=True)
    (clrunner.folder / "stored").rename(clrunner.folder / "results")
    clrunner.run("jobs.yaml", "--out", "unbroken")
    text = (clrunner.folder / "jobs.yaml").read_text()
    clrunner.write("jobs.yaml", text.replace("plain: {buffer: v,", "b: {buffer: v,"))
    assert resumed_step(clrunner.run("jobs.yaml").output) == 46
    clrunner.run("verify", "jobs.yaml")
    folder, unbroken = (clrunner.folder / name / "j" for name in ("results", "unbroken"))
    assert identity(folder) == identity(unbroken)
    assert clrunner.load("j/b.steps.npy").tolist() == list(range(48, 89, 4))
    found, expected = outputs_of(folder), outputs_of(unbroken)
    assert found["b.raw"] == expected.pop("plain.raw")[11 * ITEMS * 4 :]
    assert all(found[name] == expected[name] for name in expected if not name.endswith(".png"))
