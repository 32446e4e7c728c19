"""`export` and `show`, and the commands that take results with no job file."""

import json
import random
import shutil
import signal

import numpy as np
import pytest

from harness import ROOT
from harness.disk import Disk, Volatile, lay_out, snapshot
from harness.trials import stirred, stirring

KINDS = {
    "name": "kinds",
    "vars": {"count": -3, "t": 0.5, "wild": "-inf"},
    "buffers": {
        "long": {"type": "float3", "shape": 40000, "init": ["i0", "-i0", 0.5]},
        "grid": {"type": "short2", "shape": [2, 3], "init": ["i0", "i1"]},
        "none": {"type": "half", "shape": [0, 2]},
        "bytes": {"type": "uchar", "values": [1, 2, 250]},
        "spare": {"type": "int", "shape": 4, "scratch": True},
    },
    "loop": [{"set": {"count": "count + 2", "t": "t * 3"}}],
    "steps": 4,
}
STATES, _ = stirred(10)


@pytest.fixture(scope="module")
def made(module_clrunner):
    scan = {"name": "scan", "sweep": {"a": [2, 10]}, "vars": {"x": "a"}, "outputs": {"x": None}}
    module_clrunner.jobs(stirring(10, "5 steps"), KINDS, scan)
    module_clrunner.run("jobs.yaml")
    return module_clrunner.folder


@pytest.fixture
def stored(clrunner, made):
    """Has the results, and no job file."""
    shutil.copytree(made / "results", clrunner.folder / "results")
    return clrunner


def state_in(folder):
    return json.loads((folder / "state.json").read_text())


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_kept_checkpoint_is_exported_without_a_device(stored):
    no_device = {"OCL_ICD_VENDORS": stored.folder / "none"}
    before = snapshot(stored.folder, "results")
    result = stored.run("export", "results/j", "--to", "a/new", env=no_device)
    assert "step 10, before `finish`" in result.stderr
    assert names_in(stored.folder / "a/new") == ["state.json", "u.npy", "v.npy"]
    assert np.array_equal(stored.load("new/u.npy", "a"), STATES[10])
    assert np.array_equal(stored.load("new/v.npy", "a"), STATES[9])
    assert "finish" not in stored.run("export", "results/j/", "--to=old", "--step=5").stderr
    assert np.array_equal(stored.load("u.npy", "old"), STATES[5])
    assert state_in(stored.folder / "old")["step"] == 5
    assert snapshot(stored.folder, "results") == before


def test_every_kind_of_buffer_and_var(stored):
    stored.run("export", "results/kinds", "--to", "out")
    index = np.arange(40000, dtype=np.float32)
    expected = {
        "long": np.stack([index, -index, np.full_like(index, 0.5)], axis=1),
        "grid": np.moveaxis(np.indices((2, 3), np.int16), 0, 2),
        "none": np.zeros((0, 2), np.float16),
        "bytes": np.array([1, 2, 250], np.uint8),
    }
    assert len(names_in(stored.folder / "out")) == len(expected) + 1
    for name, array in expected.items():
        found = stored.load(f"{name}.npy", "out")
        assert found.dtype == array.dtype
        assert np.array_equal(found, array)
    assert state_in(stored.folder / "out")["vars"] == {"count": 5, "t": 40.5, "wild": "-inf"}


def test_several_jobs_get_a_folder_each(stored, made):
    stored.run("export", made / "jobs.yaml", "--to", "all")
    assert names_in(stored.folder / "all") == ["j", "kinds", "scan"]
    assert state_in(stored.folder / "all/scan/a=10")["vars"] == {"x": 10}
    stored.run("export", "results/scan", "--to", "points")
    assert names_in(stored.folder / "points") == ["a=10", "a=2"]
    stored.run("export", "results", "--only", "scan/a=2", "--to", "one")
    assert state_in(stored.folder / "one")["vars"] == {"x": 2}
    result = stored.run("export", "results", "--step", "5", "--to", "some", status=2)
    assert 'job "kinds": results/kinds has no checkpoint at step 5' in result.stderr
    assert names_in(stored.folder / "some") == ["j"]


def flip_a_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


def test_what_cannot_be_exported_changes_nothing(stored):
    def refused(*words):
        before = snapshot(stored.folder, ".")
        said = stored.run("export", *words, status=2).stderr
        assert snapshot(stored.folder, ".") == before
        return said

    hidden = stored.folder / "results/j/.clrunner"
    (stored.folder / "empty").mkdir()
    stored.write("mine/u.npy", np.zeros(3))
    stored.write("theirs/state.json", "{}")
    assert "It keeps steps 5, 10." in refused("results/j", "--step", "7", "--to", "a/b")
    assert "no state at which a `require` failed" in refused("results/j", "--failed", "--to", "a")
    assert "no job of results holds" in refused("results", "--failed", "--to", "a")
    assert "empty holds no job file" in refused("empty", "--to", "a")
    assert "--set is for a job file" in refused("results", "--set", "n=1", "--to", "a")
    assert "holds no job of that name" in refused("results", "--only", "sca", "--to", "a")
    assert "mine/u.npy is in the way" in refused("results/j", "--to", "mine")
    assert "theirs/state.json is in the way" in refused("results/j", "--to", "theirs")
    assert "mine/u.npy" in refused("results/j", "--to", "mine/u.npy")
    assert "holds a job's results" in refused("results/j", "--to", "results/kinds")
    assert "holds a job's results" in refused("results/j", "--to", "results/j/.clrunner/")
    flip_a_byte(hidden / "checkpoint.2", -20)
    assert "do not match their checksum" in refused("results/j", "--to", "a/b")
    (hidden / "checkpoint.2").unlink()
    assert "checkpoint.2 is missing\n  It keeps step 5." in refused("results/j", "--to", "a")
    shutil.copy(stored.folder / "results/kinds/.clrunner/checkpoint.1", hidden / "checkpoint.2")
    assert "belongs to a different job" in refused("results/j", "--to", "a")
    for name in "checkpoint.1", "checkpoint.2", "newest":
        (hidden / name).unlink()
    assert "results/j has no checkpoint" in refused("results/j", "--to", "a")


def test_only_an_unchanged_export_is_replaced(stored):
    stored.write("out/notes.txt", "mine")
    stored.run("export", "results/kinds", "--to", "out")
    stored.run("export", "results/j", "--to", "out")
    assert names_in(stored.folder / "out") == ["notes.txt", "state.json", "u.npy", "v.npy"]
    stored.write("out/v.npy", stored.load("v.npy", "out") + 1)
    before = snapshot(stored.folder, "out")
    result = stored.run("export", "results/j", "--step", "5", "--to", "out", status=2)
    assert "out/v.npy is in the way: it has changed" in result.stderr
    assert snapshot(stored.folder, "out") == before


@pytest.mark.unsanitized
def test_a_run_and_an_export_leave_each_other_alone(clrunner):
    """The run deletes the checkpoint while the export is in the middle of it."""
    clrunner.jobs(stirring(10, "2 steps"))
    running = Disk(clrunner, "stall", match="create */checkpoint.part", at=2)
    run = clrunner.start("jobs.yaml", preload=running)
    running.wait_for_stall(run)
    exporting = Disk(clrunner, "stall", match="sync */.export.part.0")
    export = clrunner.start("export", "jobs.yaml", "--to", "out", preload=exporting)
    exporting.wait_for_stall(export)
    assert "another export" in clrunner.run("export", "results", "--to", "out", status=1).stderr
    running.release()
    run.finish(0)
    assert not (clrunner.folder / "results/j/.clrunner/checkpoint.1").exists()
    exporting.release()
    export.finish(0)
    assert np.array_equal(clrunner.load("v.npy", "out"), STATES[1])


def check_whole_and_of_one_step(folder):
    behind = {"u.npy": 0, "v.npy": 1}
    found = {name: np.load(folder / name) for name in behind if (folder / name).exists()}
    steps = [
        s for s in (5, 10) if all((a == STATES[s - behind[n]]).all() for n, a in found.items())
    ]
    assert steps
    if (folder / "state.json").exists():
        assert len(found) == len(behind)
        assert [state_in(folder)["step"]] == steps


def check_next_export(runner):
    runner.run("export", "results/j", "--to", "out")
    assert names_in(runner.folder / "out") == ["state.json", "u.npy", "v.npy"]
    assert np.array_equal(runner.load("u.npy", "out"), STATES[10])


@pytest.mark.unsanitized
def test_exports_under_failing_calls_and_power_cuts(stored, slow):
    def reset(files):
        shutil.rmtree(stored.folder / "out", ignore_errors=True)
        lay_out(files, stored.folder)

    rng, volatile, cuts = random.Random(1), Volatile(), {}
    fates = [lambda: True, lambda: False, *[lambda: rng.random() < 0.5] * 2]
    for step in "5", "10":
        words = ["export", "results/j", "--to", "out", "--step", step]
        before = snapshot(stored.folder, "out") if step == "10" else {}
        whole = Disk(stored)
        stored.run(*words, preload=whole)
        after = snapshot(stored.folder, "out")
        for call in whole.calls:
            volatile.apply(call)
            for files in (volatile.after_cut(name, data) for name in fates for data in fates):
                cuts[tuple(sorted(files.items()))] = files
        assert volatile.after_cut(fates[1], fates[1]) == after
        for at in range(1, len(whole.calls) + 1, 1 if slow else 3):
            for fault, status in ("fail", 1), ("die", -9):
                reset(before)
                stored.run(*words, preload=Disk(stored, fault, at=at), status=(0, status))
                check_whole_and_of_one_step(stored.folder / "out")
                assert fault == "die" or not list(stored.folder.glob("out/.export.part*"))
                check_next_export(stored)
        reset(after)
    for files in cuts.values() if slow else rng.sample(list(cuts.values()), 25):
        reset(files)
        check_whole_and_of_one_step(stored.folder / "out")
        check_next_export(stored)


def test_status_and_verify_need_no_job_file(stored):
    def states(path, **options):
        return [(j["name"], j["state"], j["steps"]) for j in stored.status(path, **options)]

    points = [("scan/a=2", "done", 1), ("scan/a=10", "done", 1)]
    stored.write("results/j/jobs.yaml", "not: a job file")
    assert states("results/j") == states(".", cwd="results/j") == [("j", "done", 10)]
    (stored.folder / "results/j/jobs.yaml").unlink()
    assert states("results") == [("j", "done", 10), ("kinds", "done", 4), *points]
    assert states("results/scan") == points
    assert states("results/scan/a=2") == points[:1]
    assert stored.run("verify", "results").stdout.count("sound") == 4
    flip_a_byte(stored.folder / "results/scan/a=2/x.npy", -1)
    assert "scan/a=2: 1 file is damaged" in stored.run("verify", "results", status=2).stdout


def test_show_says_what_the_results_are(stored):
    (shown,) = stored.run("show", "--json", "results/j").json["jobs"]
    assert (shown["state"], shown["step"], shown["checkpoints"]) == ("done", 10, [5, 10])
    assert shown["params"] == {"n": 48, "salt": 5}
    assert shown["buffers"]["v"] == {"type": "uint", "shape": [48]}
    u = {"file": "u.npy", "type": "uint", "shape": [48], "frames": 3}
    assert {key: shown["outputs"]["u"][key] for key in u} == u
    assert shown["source"] == "results/j/.clrunner/source/jobs.yaml"
    words = stored.run("show", "results").stdout
    for said in (
        shown["source"],
        shown["device"],
        "5, 10",
        "u.npy: 3 frames of uint[48]",
        "t: double",
    ):
        assert said in words


def test_the_releases_results_are_shown_and_exported(clrunner):
    shutil.copytree(ROOT / "tests/stopped/format-1/stored", clrunner.folder / "results")
    (shown,) = clrunner.run("show", "--json", "results").json["jobs"]
    assert (shown["checkpoints"], shown["source"], shown["steps"]) == ([23, 46], None, None)
    assert len(shown["inputs"]) == 2
    assert "46/?" in clrunner.run("status", "results").stdout
    assert "sound" in clrunner.run("verify", "results/j").stdout
    job_file = ROOT / "tests/stopped/format-1/jobs.yaml"
    for path in ["results/j"], [job_file, "--out", "results"]:
        clrunner.run("export", *path, "--to", "out")
        assert np.array_equal(
            clrunner.load("w.npy", "out")[1::2, 3], clrunner.load("j/chosen.npy")[1]
        )
        assert state_in(clrunner.folder / "out")["vars"]["clock"] == pytest.approx(4.6)


@pytest.mark.parametrize("word", ["show", "export"])
def test_a_job_may_be_called_as_a_command_is(clrunner, word):
    assert "no job file is given" in clrunner.run(word, status=2).stderr
    clrunner.write(f"{word}/jobs.yaml", {"jobs": [KINDS]})
    clrunner.run(word)
    assert clrunner.status(word)[0]["state"] == "done"


@pytest.mark.unsanitized
def test_ctrl_c_leaves_no_draft(stored):
    disk = Disk(stored, "stall", match="sync */.export.part.0")
    export = stored.start("export", "results/j", "--to", "out", preload=disk)
    disk.wait_for_stall(export)
    export.send(signal.SIGINT)
    disk.release()
    export.finish(-signal.SIGINT)
    assert not (stored.folder / "out").exists()
