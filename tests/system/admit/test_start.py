"""Jobs that start from another's stored state."""

import ctypes.util
import os
import shutil
import struct

import numpy as np
import pytest

from harness import ROOT
from harness.disk import Disk, snapshot
from harness.trials import ITEMS, everything, outputs_of, resumed_step, stirred, stirring

OF_JOB = {"job": "j"}
OF_FOLDER = {"results": "results/j"}
BOTH = pytest.mark.parametrize("start", [OF_JOB, OF_FOLDER], ids=["job", "results"])
PARENT = stirring(12, "6 steps")


def child(start, steps=10, **keys):
    return stirring(steps, "4 steps", name="k", start=start, **keys)


def after_parent(runner, *children):
    runner.jobs(PARENT)
    runner.run("jobs.yaml")
    runner.jobs(PARENT, *children)


def check_child(runner, first, last, name="k"):
    states, final = stirred(last)
    steps = [step for step in range(first + 1, last + 1) if step % 3 == 0]
    assert runner.load(f"{name}/u.steps.npy").tolist() == steps
    assert np.array_equal(runner.load(f"{name}/u.npy"), states[steps])
    assert np.array_equal(runner.load(f"{name}/final.npy"), final)


def kill_child(runner, at):
    disk = Disk(runner, "die", match="create */k/.clrunner/checkpoint.part", at=at)
    runner.run("jobs.yaml", preload=disk, status=-9)


def refusal(runner, *options):
    """Of a run that changes nothing."""
    (runner.folder / "results").mkdir(exist_ok=True)
    before = snapshot(runner.folder, "results")
    message = runner.run("jobs.yaml", *options, status=2).stderr
    assert snapshot(runner.folder, "results") == before
    return message


@BOTH
@pytest.mark.parametrize(("step", "first"), [({}, 12), ({"step": 6}, 6)])
def test_a_branch_goes_on_as_one_unbroken_run(clrunner, start, step, first):
    after_parent(clrunner, child(start | step))
    assert clrunner.plan()[1]["steps"] == clrunner.status()[1]["steps"] == first + 10
    clrunner.run("jobs.yaml")
    check_child(clrunner, first, first + 10)
    clrunner.run("jobs.yaml", "--set", "k.steps=15")
    check_child(clrunner, first, first + 15)
    clrunner.run("verify", "jobs.yaml")
    assert (
        f"step {first} of {start.get('job', 'results/j')}\n"
        in clrunner.run("show", "results/k").stdout
    )


def check_rest(runner, name, first, single):
    """Holds each array of a branch to the unbroken run's, from that step on."""
    folder = runner.folder / "results" / name
    assert np.array_equal(np.load(folder / "final.npy"), runner.load("j/final.npy", "unbroken"))
    for output in "u", "sometimes":
        frames, whole = (
            np.load(folder / f"{output}.npy"),
            runner.load(f"j/{output}.npy", "unbroken"),
        )
        assert np.load(folder / f"{output}.steps.npy").min() > first
        assert np.array_equal(frames, whole[-len(frames) :])
    found, expected = outputs_of(folder), outputs_of(runner.folder / "unbroken/j")
    assert found["clock.csv"].split()[-1] == expected["clock.csv"].split()[-1]
    assert all(found[name] == expected[name] for name in single)


@pytest.mark.large
def test_vars_and_read_positions_come_along(clrunner):
    whole = everything(clrunner, 100, "auto")
    clrunner.jobs(whole)
    clrunner.run("jobs.yaml", "--out", "unbroken")
    middle = whole | {"name": "k", "start": OF_JOB, "steps": 20}
    clrunner.jobs(whole | {"steps": 31}, middle, whole | {"name": "l", "start": {"job": "k"}})
    clrunner.run("jobs.yaml")
    check_rest(clrunner, "l", 51, ["portrait/89.png"])
    assert clrunner.load("l/chosen.steps.npy").tolist() == [51]


@pytest.mark.large
def test_the_stopped_run_of_format_1_is_a_parent(clrunner):
    shutil.copytree(ROOT / "tests" / "stopped" / "format-1", clrunner.folder, dirs_exist_ok=True)
    clrunner.run("jobs.yaml", "--out", "unbroken")
    before = snapshot(clrunner.folder, "stored")
    text = (clrunner.folder / "jobs.yaml").read_text()
    clrunner.write("jobs.yaml", text + "    start: {results: stored/j}\n")
    clrunner.run("jobs.yaml")
    check_rest(clrunner, "j", 46, [])
    assert snapshot(clrunner.folder, "stored") == before


def test_what_the_parent_lacks_gets_its_own_contents(clrunner):
    buffers = {
        "a": {"type": "int", "shape": 3, "init": "i0 + 1"},
        "u": {"type": "uint", "shape": ITEMS, "fill": 1},
        "v": {"type": "float", "shape": 2, "scratch": True},
    }
    outputs = {"a": {}, "u": {}, "t": {}}
    other = {"name": "k", "start": OF_JOB, "vars": {"t": 4}, "buffers": buffers, "steps": 0}
    clrunner.jobs(PARENT, other | {"outputs": outputs})
    clrunner.run("jobs.yaml")
    assert (clrunner.load("k/a.npy").tolist(), clrunner.load("k/t.npy")) == ([1, 2, 3], 4)
    assert np.array_equal(clrunner.load("k/u.npy"), stirred(12)[0][-1])


@pytest.mark.parametrize("options", [[], ["--parallel=2"]])
def test_a_sweep_starts_where_a_stop_ended_its_parent(clrunner, options):
    parent = PARENT | {"loop": [*PARENT["loop"], {"stop": "step == 16"}], "steps": 1000}
    clrunner.jobs(parent, child(OF_JOB, sweep={"salt": [4, 5, 6]}))
    assert "10 steps from step 1,000 at most" in clrunner.run("plan", "jobs.yaml").stdout
    assert not (clrunner.folder / "results").exists()
    clrunner.run("jobs.yaml", *options)
    check_child(clrunner, 17, 27, "k/salt=5")
    assert len({clrunner.load(f"k/salt={salt}/final.npy")[0] for salt in (4, 5, 6)}) == 3
    shutil.rmtree(clrunner.folder / "results/j")
    clrunner.run("jobs.yaml", "--only", "k", "--set", "k.steps=14", *options)
    check_child(clrunner, 17, 31, "k/salt=5")


@pytest.mark.parametrize("options", [[], ["--parallel=2"]])
def test_a_branch_is_not_done_once_a_parent_that_may_stop_goes_further(clrunner, options):
    parent = PARENT | {"loop": [*PARENT["loop"], {"stop": "step == 16"}]}
    clrunner.jobs(parent, child(OF_JOB))
    clrunner.run("jobs.yaml")
    message = clrunner.run("jobs.yaml", "--set", "j.steps=30", *options, status=2).stderr
    assert "starting state changed from step 12 to step 17" in message
    check_child(clrunner, 12, 22)


@BOTH
def test_a_child_with_a_checkpoint_needs_no_parent(clrunner, start):
    after_parent(clrunner, child(start))
    kill_child(clrunner, 2)
    shutil.rmtree(clrunner.folder / "results/j")
    before = outputs_of(clrunner.folder / "results/k")
    clrunner.run("jobs.yaml", "--only", "k", "--restart", status=1 if start == OF_JOB else 2)
    assert outputs_of(clrunner.folder / "results/k") == before
    result = clrunner.run("jobs.yaml", "--only", "k", "--form", "group", "--verbose")
    assert resumed_step(result.output) == 16
    assert "form group agreed" in result.output
    check_child(clrunner, 12, 22)
    assert not (clrunner.folder / "results/j").exists()


@pytest.mark.parametrize("checkpoint", ["auto", "off"])
def test_trials_and_spot_checks_load_the_parents_state_again(clrunner, checkpoint):
    clrunner.jobs(PARENT, child(OF_JOB, 200) | {"checkpoint": checkpoint})
    result = clrunner.run("jobs.yaml", "--form", "group", "--verbose")
    assert 'job "k": form group agreed with plain launches in steps 13 to' in result.output
    check_child(clrunner, 12, 212)


@BOTH
def test_the_parents_state_is_part_of_the_identity(clrunner, start):
    after_parent(clrunner, child(start))
    clrunner.run("jobs.yaml")
    outputs = {"v": {}, "final": {"buffer": "u"}}
    clrunner.jobs(PARENT | {"outputs": outputs}, child(OF_FOLDER if start == OF_JOB else OF_JOB))
    assert 'job "k": already done' in clrunner.run("jobs.yaml").stderr

    clrunner.run("jobs.yaml", "--only", "j", "--set", "j.steps=30")
    clrunner.jobs(PARENT | {"steps": 30}, child(start))
    message = refusal(clrunner, "--only", "k")
    assert "starting state changed from step 12 to step 30" in message
    assert '"step: 12"' in message
    clrunner.jobs(PARENT | {"steps": 30}, child(start | {"step": 12}, 11))
    clrunner.run("jobs.yaml", "--only", "k")
    check_child(clrunner, 12, 23)
    assert "no checkpoint at step 12" in refusal(clrunner, "--only", "k", "--restart")
    if start == OF_JOB:
        again = "results/k/.clrunner/source/jobs.yaml", "--out", "again"
        assert "no checkpoint at step 12" in clrunner.run(*again, status=2).stderr
        clrunner.run(*again, "--set", "j.steps=12")
        assert outputs_of(clrunner.folder / "again/k") == outputs_of(clrunner.folder / "results/k")

    clrunner.jobs(PARENT)
    clrunner.run("jobs.yaml", "--restart", "--set", "salt=6")
    clrunner.jobs(PARENT, child(start, 11))
    assert "starting state changed\n" in refusal(clrunner, "--only", "k", "--set", "j.salt=6")


def change_last_element(checkpoint):
    """As another device might have computed it: the checkpoint stays sound."""
    whole = bytearray(checkpoint.read_bytes())
    head = 48 + int.from_bytes(whole[16:24], "little")
    whole[-12] ^= 1
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    state = bytes(whole[head:-8])
    pair = struct.pack("<QQ", 0, xxh3(state, len(state)))
    checkpoint.write_bytes(whole[:-8] + struct.pack("<Q", xxh3(pair, len(pair))))


@BOTH
def test_the_parents_bytes_count_but_not_its_outputs(clrunner, start):
    after_parent(clrunner, child(start))
    kill_child(clrunner, 2)
    other = PARENT | {"outputs": {"v": {"every": 5}}}
    clrunner.jobs(other)
    clrunner.run("jobs.yaml", "--restart")
    clrunner.jobs(other, child(start))
    assert resumed_step(clrunner.run("jobs.yaml").output) == 16

    change_last_element(clrunner.folder / "results/j/.clrunner/checkpoint.2")
    clrunner.run("verify", "results/j")
    assert "at step 12, results/j holds other bytes" in refusal(clrunner)
    clrunner.run("jobs.yaml", "--only", "k", "--restart")
    assert 'job "k": already done' in clrunner.run("jobs.yaml").stderr


@BOTH
@pytest.mark.parametrize(
    ("buffer", "named"),
    [({"type": "int", "shape": 48}, "int[48]"), ({"type": "uint", "shape": [6, 8]}, "uint[6, 8]")],
)
def test_a_buffer_that_differs_is_named_on_both_sides(clrunner, start, buffer, named):
    other = {"name": "k", "start": start, "buffers": {"v": buffer}}
    if start == OF_JOB:
        clrunner.jobs(PARENT, other)
    else:
        after_parent(clrunner, other)
    holder = 'job "j"' if start == OF_JOB else "results/j"
    assert f'buffer "v" is {named} here, and uint[48] in {holder}' in refusal(clrunner)


@pytest.mark.parametrize(
    ("parent", "start", "words"),
    [
        ({}, {"job": "jj"}, 'did you mean "j"?'),
        ({}, {"job": "k"}, "starts from itself"),
        ({}, {"step": 3}, "needs one of these keys: job, results"),
        ({}, OF_JOB | OF_FOLDER, "cannot have both"),
        ({}, OF_JOB | {"step": 13}, 'job "j" ends at step 12'),
        ({}, OF_JOB | {"step": 7}, "leaves no checkpoint at step 7"),
        ({"checkpoint": "3 steps"}, OF_JOB | {"step": 6}, "leaves no checkpoint at step 6"),
        ({}, {"results": "nowhere"}, "nowhere has no checkpoint: there is no such folder"),
        ({}, {"results": "nowhere", "step": 2**63 - 1}, "would not fit a long"),
        ({"checkpoint": "off"}, OF_JOB, "leaves no state"),
        ({"vars": {"t": 0.5}}, OF_JOB, 'var "t" is an integer here, and a real in job "j"'),
        ({"sweep": {"salt": [1, 2]}}, OF_JOB, 'name one point, such as "j/salt=1"'),
    ],
)
def test_a_bad_start_runs_nothing(clrunner, parent, start, words):
    clrunner.jobs(PARENT | parent, {"name": "k", "start": start, "vars": {"t": 0}})
    assert words in refusal(clrunner)


def test_a_read_cannot_go_on_inside_a_piece(clrunner):
    def reader(name, count, **keys):
        buffers = {"b": {"type": "int", "shape": count, "scratch": True}}
        return {"name": name, "buffers": buffers, "loop": [{"read": "a.npy", "to": "b"}], **keys}

    clrunner.write("a.npy", np.arange(6, dtype=np.int32))
    clrunner.jobs(reader("j", 2), reader("k", 3, start=OF_JOB))
    assert "no whole number of pieces of int[3]" in clrunner.run("jobs.yaml", status=2).stderr


def test_a_damaged_parent_gives_no_result_and_costs_none(clrunner):
    after_parent(clrunner, child(OF_FOLDER))
    clrunner.run("jobs.yaml")
    with (clrunner.folder / "results/j/.clrunner/checkpoint.2").open("r+b") as file:
        file.seek(-20, os.SEEK_END)
        file.write(b"damage")
    assert "checkpoint.2 is damaged" in refusal(clrunner, "--only", "k", "--restart")
    shutil.rmtree(clrunner.folder / "results/k")
    assert "checkpoint.2 is damaged" in clrunner.run("jobs.yaml", status=2).stderr
    assert outputs_of(clrunner.folder / "results/k") == {}


def test_restart_deletes_no_folder_that_a_job_starts_from(clrunner):
    after_parent(clrunner, child(OF_FOLDER))
    assert 'job "k" needs it' in refusal(clrunner, "--restart")
    clrunner.jobs(PARENT | {"start": OF_FOLDER})
    assert 'job "j" needs it' in refusal(clrunner, "--restart")
    clrunner.jobs(PARENT, child(OF_JOB))
    for _ in "first", "again":
        clrunner.run("jobs.yaml", "--restart")
        check_child(clrunner, 12, 22)


def test_the_kept_job_names_the_step_that_it_started_from(clrunner):
    after_parent(clrunner, child(OF_FOLDER))
    clrunner.run("jobs.yaml")
    clrunner.run("jobs.yaml", "--only", "j", "--set", "j.steps=13")
    copy = "results/k/.clrunner/source/jobs.yaml"
    assert f"The job that made them is {copy};" in clrunner.run("results/k", status=2).stderr
    clrunner.run(copy, "--out", "again")
    assert outputs_of(clrunner.folder / "again/k") == outputs_of(clrunner.folder / "results/k")
