"""`keep`, and the state at which a `require` failed."""

import json
import random
import shutil

import numpy as np
import pytest

from harness.disk import Disk, Volatile, lay_out, snapshot
from harness.trials import STIR, stirred, stirring

STATES, _ = stirred(60)


def keeping(keep, every="10 steps"):
    return stirring(60, {"every": every, "keep": keep})


def shown(runner):
    return runner.run("show", "--json", "results").json["jobs"][0]


def exported(runner, *options):
    runner.run("export", "results", "--to", "out", *options)
    return runner.load("u.npy", "out")


def stored_bytes(runner):
    hidden = runner.folder / "results/j/.clrunner"
    return sum(
        path.stat().st_size for path in [*hidden.glob("checkpoint.*"), *hidden.glob("failed")]
    )


def disk_items(runner):
    return {i["name"]: i["bytes"] for i in runner.plan()[0]["items"] if i["where"] == "disk"}


@pytest.mark.parametrize(
    ("keep", "along_the_way"),
    [
        (2, [[3], [3, 7], [30, 33], [33, 35], [50, 60]]),
        (4, [[3], [3, 7], [10, 20, 30, 33], [10, 20, 30, 35], [30, 40, 50, 60]]),
        ("all", [[3], [3, 7], [10, 20, 30, 33], [10, 20, 30, 35], [10, 20, 30, 40, 50, 60]]),
    ],
)
def test_stops_push_out_no_checkpoint_that_was_asked_for(clrunner, keep, along_the_way):
    clrunner.jobs(keeping(keep))
    for kept in along_the_way:
        clrunner.run("jobs.yaml", "--set", f"steps={kept[-1]}")
        assert shown(clrunner)["checkpoints"] == kept
    for step in kept:
        assert np.array_equal(exported(clrunner, "--step", str(step)), STATES[step])
    each = stored_bytes(clrunner) / len(kept)
    assert disk_items(clrunner)["checkpoints"] >= (len(kept) + 1) * each


def test_keep_may_change_and_may_go_by_the_clock(clrunner):
    for steps, keep, every, kept in [
        (40, "all", "10 steps", [10, 20, 30, 40]),
        (50, 3, "10 steps", [30, 40, 50]),
        (52, "all", "1h", [30, 52]),
    ]:
        clrunner.jobs(keeping(keep, every))
        clrunner.run("jobs.yaml", "--set", f"steps={steps}")
        assert shown(clrunner)["checkpoints"] == kept


def test_spot_checks_leave_no_checkpoint(clrunner):
    job = keeping("all", "20 steps")
    clrunner.jobs(job)
    clrunner.run("jobs.yaml", "--form", "group", "--set", "steps=7")
    assert "agreed with plain" in clrunner.run("jobs.yaml", "--form", "group", "-v").stderr
    assert shown(clrunner)["checkpoints"] == [20, 40, 60]


def test_what_is_kept_counts_towards_the_disk_budget(clrunner):
    job = {"name": "j", "buffers": {"u": {"type": "uchar", "shape": 10**6}}, "steps": 100}
    for checkpoint, status in [
        ({"every": "10 steps", "keep": 5}, 0),
        ({"every": "10 steps", "keep": 6}, 3),
        ({"every": "50 steps", "keep": "all"}, 0),
        ({"every": "10 steps", "keep": "all"}, 3),
        ({"keep": "all"}, 3),
    ]:
        clrunner.jobs(job | {"checkpoint": checkpoint}, budget={"disk": "6.5MB"})
        result = clrunner.run("plan", "jobs.yaml", status=status)
        assert ("`keep`" in result.output) == (status == 3)
    clrunner.jobs(job | {"steps": 10**15, "checkpoint": {"keep": "all"}})
    clrunner.run("plan", "jobs.yaml")


@pytest.mark.parametrize(
    ("checkpoint", "message"),
    [
        ({"keep": 1}, "keep"),
        ({"keep": "some"}, "keep"),
        ({"keep": 10001}, "write all"),
        ({"every": "off", "keep": 3}, "none to keep"),
        ({"every": 500}, "5000 steps"),
        ({"keeps": 3}, 'did you mean "keep"?'),
    ],
)
def test_a_bad_checkpoint_is_named(clrunner, checkpoint, message):
    clrunner.jobs({"name": "j", "checkpoint": checkpoint})
    assert message in clrunner.run("jobs.yaml", status=2).stderr
    assert not (clrunner.folder / "results").exists()


def failing(checkpoint):
    """Fails in step 34, once `v` has its new values and before the swap."""
    holds = f"v[0] != {STATES[34][0]}"
    loop = [STIR, {"set": {"t": "t + 1"}}, {"require": holds}, {"swap": ["u", "v"]}]
    return stirring(60, checkpoint, loop=loop, vars={"t": 0})


def check_failed_state(runner):
    assert np.array_equal(exported(runner, "--failed"), STATES[33])
    assert np.array_equal(runner.load("v.npy", "out"), STATES[34])
    state = json.loads((runner.folder / "out/state.json").read_text())
    assert (state["step"], state["failed"], state["vars"]) == (33, True, {"t": 34})


@pytest.mark.parametrize("form", [["--no-tune"], ["--form", "group"]])
def test_the_state_that_failed_is_kept_apart(clrunner, form):
    clrunner.jobs(failing("10 steps"))
    said = clrunner.run("jobs.yaml", "-v", *form, status=4).stderr
    assert "--failed" in said
    assert ("form group agreed" in said) == ("group" in form)
    check_failed_state(clrunner)
    assert np.array_equal(exported(clrunner), STATES[30])
    assert (shown(clrunner)["checkpoints"], shown(clrunner)["failed_step"]) == ([20, 30], 33)
    assert stored_bytes(clrunner) <= disk_items(clrunner)["checkpoints"]
    clrunner.run("verify", "results")
    with (clrunner.folder / "results/j/.clrunner/failed").open("r+b") as file:
        file.seek(-20, 2)
        file.write(b"damage")
    assert "failed is damaged" in clrunner.run("verify", "results", status=2).stderr
    again = clrunner.run("jobs.yaml", "--retry", "--set", "steps=32")
    assert "resuming from step 30" in again.stderr
    clrunner.run("export", "results", "--failed", "--to", "out", status=2)


def test_without_checkpoints_it_is_kept_if_the_budget_allows(clrunner):
    clrunner.jobs(failing("off"))
    items = disk_items(clrunner)
    clrunner.run("jobs.yaml", status=4)
    check_failed_state(clrunner)
    assert 0 < stored_bytes(clrunner) <= items["failed state"]
    assert "--failed gives" in clrunner.run("export", "results", "--to", "x", status=2).stderr
    tight = f"disk={sum(items.values()) - 1}"
    assert (
        "--failed" not in clrunner.run("jobs.yaml", "--retry", "--budget", tight, status=4).stderr
    )
    assert stored_bytes(clrunner) == 0


@pytest.mark.unsanitized
def test_they_outlast_failing_calls_and_power_cuts(clrunner, slow):
    """From a stop at step 13, up to the failure."""

    def reset(files):
        shutil.rmtree(clrunner.folder / "results")
        lay_out(files, clrunner.folder)

    def check_and_recover():
        if shown(clrunner)["failed_step"] is not None:
            check_failed_state(clrunner)
        clrunner.run("jobs.yaml", "--retry", status=4)
        assert shown(clrunner)["checkpoints"] == [10, 20, 30]
        check_failed_state(clrunner)
        clrunner.run("verify", "results")

    clrunner.jobs(failing({"every": "10 steps", "keep": 3}))
    rng, volatile, cuts = random.Random(2), Volatile(), {}
    first, second = Disk(clrunner), Disk(clrunner)
    clrunner.run("jobs.yaml", "--set", "steps=13", preload=first)
    before = snapshot(clrunner.folder, "results")
    clrunner.run("jobs.yaml", preload=second, status=4)
    for call in first.calls:
        volatile.apply(call)
    for call in second.calls:
        volatile.apply(call)
        files = volatile.after_cut(lambda: rng.random() < 0.5, lambda: rng.random() < 0.5)
        cuts[tuple(sorted(files.items()))] = files
    reset(volatile.after_cut(lambda: False, lambda: False))
    check_failed_state(clrunner)
    for files in cuts.values() if slow else rng.sample(list(cuts.values()), 3):
        reset(files)
        check_and_recover()
    count = sum("checkpoint" in call.path for call in second.calls)
    faults = [(fault, at) for fault in ("fail", "die") for at in range(1, count + 1)]
    for fault, at in faults if slow else [*rng.sample(faults, 2), ("fail", count - 1)]:
        reset(before)
        disk = Disk(clrunner, fault, at=at, match="* */checkpoint.*")
        clrunner.run("jobs.yaml", preload=disk, status=(1, 4, -9))
        check_and_recover()
