"""A small job under a disk that fails, fills or loses its power. By default each trial takes a
sample of the moments; with --slow it takes every one."""

import errno
import itertools
import random
import shutil

import numpy as np
import pytest

from harness.disk import Disk, Volatile, lay_out, snapshot
from harness.trials import check_loadable, check_same, resumed_step, stirring, with_viewed_outputs
from harness.viewed import viewed_frames

pytestmark = pytest.mark.unsanitized

GRID = {"type": "uint", "shape": [6, 8]}
JOB = stirring(
    10,
    "5 steps",
    buffers={"u": GRID, "v": GRID},
    outputs={
        "u": {"every": 2, "last": True},
        "table": {"buffer": "u", "every": 3, "format": "csv"},
        "pictures": {"buffer": "u", "every": 4, "format": "png"},
        "final": {"buffer": "u"},
    },
)
JOB = with_viewed_outputs(JOB, 1)
LONGER = ("--set", "steps=13")
OTHER = ("--set", "salt=6")
# Without three, and with two more.
REMOVED = ("table", "wide", "film")
CHANGED = {name: output for name, output in JOB["outputs"].items() if name not in REMOVED} | {
    "late": {"buffer": "u", "every": 2},
    "once": {"buffer": "u", "reduce": "max"},
}
# What the supervisor keeps for people to look at. A run goes on without it.
REMARKS = ("status", "job.json", "lock", "view.")


class Trial:
    def __init__(self, runner):
        self.runner = runner
        self.folder = runner.folder / "results" / "j"
        runner.jobs(JOB)
        for options in (), LONGER, OTHER:
            runner.run("jobs.yaml", "--out", self.unbroken(options).parent, *options)

    def unbroken(self, options):
        return self.runner.folder / "-".join(["unbroken", *options]) / "j"

    def reset(self, files=None):
        shutil.rmtree(self.folder.parent, ignore_errors=True)
        lay_out(files or {}, self.runner.folder)

    def files(self):
        return snapshot(self.runner.folder, "results")

    def run(self, *options, **keys):
        return self.runner.run("jobs.yaml", *options, **keys)

    def kill_before_second_checkpoint(self):
        """Leaves frames, counts and pictures that a resume has to take back."""
        disk = Disk(self.runner, "die", match="create */checkpoint.part", at=2)
        self.run(preload=disk, status=-9)
        return disk.calls

    def check_loadable(self):
        """An extension that has not begun yet leaves the shorter job's files."""
        check_loadable(self.folder, self.unbroken(()), self.unbroken(LONGER))

    def copy_in(self, folder):
        return snapshot(folder / ".clrunner", "source")

    def recover(self, options, what):
        try:
            result = self.run(*options)
            check_same(self.folder, self.unbroken(options))
            assert self.copy_in(self.folder) == self.copy_in(self.unbroken(options))
            if "already" not in result.stderr:
                assert not [*self.folder.rglob("*.tmp"), *self.folder.rglob("*.part")]
        except AssertionError as error:
            raise AssertionError(f"after {what}: {error}") from error
        return result

    def beginning(self, name):
        """Lays out what a run of that kind starts from. Gives its options, and its recovery's."""
        self.reset()
        if name == "resume":
            self.kill_before_second_checkpoint()
        elif name != "fresh":
            self.run()
        options = {"extension": LONGER, "restart": OTHER}.get(name, ())
        return (*options, *["--restart"] * (name == "restart")), options


@pytest.fixture(scope="module")
def trial(module_clrunner):
    return Trial(module_clrunner)


def sample(items, count, slow):
    items = list(items)
    return items if slow else random.Random(count).sample(items, min(count, len(items)))


def untouched(trial, before):
    claim = "results/j/.clrunner/claim"
    return trial.files().get(claim) == before.get(claim)


@pytest.mark.parametrize(
    ("name", "count"), [("fresh", 6), ("resume", 4), ("extension", 2), ("restart", 2)]
)
@pytest.mark.parametrize("fault", ["fail", "die"])
@pytest.mark.costly
def test_the_nth_call_fails_or_is_the_last(trial, slow, fault, name, count):
    options, afterwards = trial.beginning(name)
    before = trial.files() if name != "fresh" else {}
    whole = Disk(trial.runner)
    trial.run(*options, preload=whole)
    assert {"write", "sync", "rename"} <= {call.name for call in whole.calls}
    assert name not in ("resume", "extension") or "truncate" in {c.name for c in whole.calls}
    print(len(whole.calls), "calls")

    for at in sample(range(1, len(whole.calls) + 1), count, slow):
        trial.reset(before)
        disk = Disk(trial.runner, fault, at=at)
        result = trial.run(*options, preload=disk, status=(0, 1) if fault == "fail" else (0, -9))
        calls = disk.calls
        what = f"call {at}, {calls[min(at, len(calls)) - 1]}"
        if fault == "fail":
            check_failure(result, calls, what)
        if name == "restart" and untouched(trial, before):
            trial.run(*options)
        elif name != "restart":
            trial.check_loadable()
        trial.recover(afterwards, what)


def is_copying(calls):
    """Whether the last call is for the copy of the job, which a resumed run goes on without."""
    paths = [call.path for call in calls if not call.path.endswith("/.clrunner")]
    return "/source" in calls[-1].path or any("/source" in path for path in paths[-20:])


def check_failure(result, calls, what):
    failed = [index for index, call in enumerate(calls) if call.error == errno.EIO]
    if not failed:
        return
    call, later = calls[failed[0]], calls[failed[0] + 1 :]
    if result.status == 1:
        assert "Input/output error" in result.stderr, what
        assert "results" in result.stderr or call.path == ".", what
    else:
        is_tidying = call.name in ("mkdir", "remove")
        is_remark = any(word in call.path for word in REMARKS)
        is_remark |= "warning" in result.stderr and is_copying(calls[: failed[0] + 1])
        is_report = call.path == "results/j" and any(
            word in calls[failed[0] - 1].path for word in ("job.json", "view.")
        )
        assert is_tidying or is_remark or is_report, what
    if call.name == "sync" and call.path.endswith((".npy", ".part", ".csv", ".png", ".xyz")):
        assert not [c for c in later if c.name == "sync" and c.path == call.path], "tried again"


def test_the_disk_fills_and_space_is_freed(trial, slow):
    trial.reset()
    whole = Disk(trial.runner)
    trial.run(preload=whole)
    writes = [call for call in whole.calls if call.name == "write"]
    done = next(index for index, call in enumerate(writes) if "/.done." in call.path)
    needed = sum(len(call.data) for call in writes[:done])
    for room in sample(range(0, needed, 97), 4, slow):
        trial.reset()
        result = trial.run(preload=Disk(trial.runner, room=room), status=1)
        assert "No space left on device" in result.stderr
        assert not list(trial.folder.glob(".clrunner/*.part")), "drafts are left to fill the disk"
        trial.check_loadable()
        trial.recover((), f"a disk with room for {room} bytes")


def life_of_a_job(trial):
    """Yields each run's calls, and the options that would take up its work: a run that is killed,
    its resumption, an extension, and a restart as another job."""
    trial.reset()
    yield trial.kill_before_second_checkpoint(), ()
    for options, more in ((), ()), (LONGER, ()), (OTHER, ("--restart",)):
        disk = Disk(trial.runner)
        trial.run(*options, *more, preload=disk)
        yield disk.calls, options


def essentials(files):
    return tuple(sorted((k, v) for k, v in files.items() if not any(w in k for w in REMARKS)))


def test_the_power_is_cut_after_any_call(trial, slow):
    rng, disk, cuts = random.Random(4), Volatile(), {}

    def always():
        return True

    def never():
        return False

    def by_chance():
        return rng.random() < 0.5

    fates = [(never, never), (always, never), (never, always), *[(by_chance, by_chance)] * 2]
    for calls, options in life_of_a_job(trial):
        for index, call in enumerate(calls):
            disk.apply(call)
            for fate in fates:
                files = disk.after_cut(*fate)
                cuts.setdefault((essentials(files), options), (files, options, f"{index}, {call}"))
        assert disk.after_cut(always, always) == trial.files(), "the journal missed a call"
    print(len(cuts), "distinct states")

    for files, options, what in sample(cuts.values(), 20, slow):
        trial.reset(files)
        if options == OTHER:
            if trial.run(*options, status=(0, 2)).status == 2:
                trial.recover(LONGER, f"a cut before the restart began, at {what}")
                continue
        else:
            trial.check_loadable()
        assert "warning" not in trial.recover(options, f"a cut at call {what}").stderr, what


def test_what_a_run_has_announced_survives_a_cut(trial):
    def durable(calls):
        disk = Volatile()
        for call in calls:
            disk.apply(call)
        trial.reset(disk.after_cut(lambda: False, lambda: False))

    trial.reset()
    durable(trial.kill_before_second_checkpoint())
    assert resumed_step(trial.recover((), "a cut").output) == 5

    trial.reset()
    whole = Disk(trial.runner)
    trial.run(preload=whole)
    durable(whole.calls)
    check_same(trial.folder, trial.unbroken(()))
    assert trial.runner.status()[0]["state"] == "done"


def check_any_fault(trial, slow, history, options, count):
    """Fails a run at any of its calls, kills it there or cuts the power; the same command then ends
    with the files of a run that met no fault. `history` holds the calls of the runs before it."""
    before = trial.files()
    whole = Disk(trial.runner)
    trial.run(*options, preload=whole)
    expected = trial.runner.scratch()
    shutil.copytree(trial.folder.parent, expected)

    def recover(what):
        for path in trial.folder.parent.glob("*/*.npy"):
            np.load(path)
        assert "warning" not in trial.run(*options).stderr, what
        for folder in expected.iterdir():
            check_same(trial.folder.parent / folder.name, folder)
        trial.runner.run("verify", "jobs.yaml", *options)

    moments = itertools.product(["fail", "die"], range(1, len(whole.calls) + 1))
    for fault, at in sample(moments, count, slow):
        trial.reset(before)
        disk = Disk(trial.runner, fault, at=at)
        trial.run(*options, preload=disk, status=(0, 1) if fault == "fail" else (0, -9))
        recover(f"{fault} at call {at}")

    rng, disk, cuts = random.Random(5), Volatile(), {}
    for call in history:
        disk.apply(call)
    for call in whole.calls:
        disk.apply(call)
        for chances in (0, 0), (1, 0), (0, 1), (0.5, 0.5):
            files = disk.after_cut(*(lambda chance=c: rng.random() < chance for c in chances))
            cuts.setdefault(essentials(files), (files, call))
    for files, call in sample(cuts.values(), count, slow):
        trial.reset(files)
        recover(f"a cut at {call}")
    trial.reset(disk.after_cut(lambda: True, lambda: True))
    return [*history, *whole.calls]


@pytest.fixture
def another_job(trial):
    yield trial.runner.jobs
    trial.runner.jobs(JOB)


@pytest.mark.costly
def test_outputs_are_changed_and_put_back_under_any_fault(trial, another_job, slow):
    trial.reset()
    first = Disk(trial.runner)
    trial.run(preload=first)
    another_job(JOB | {"outputs": CHANGED})
    history = check_any_fault(trial, slow, first.calls, LONGER, 3)
    another_job(JOB | {"outputs": CHANGED | JOB["outputs"]})
    check_any_fault(trial, slow, history, ("--set", "steps=16"), 3)
    assert trial.runner.load("j/table.steps.npy").tolist() == [3, 6, 9, 15]
    assert viewed_frames(trial.folder)["wide.zarr/zarr.json step"].tolist() == [
        *range(1, 11),
        13,
        14,
        15,
        16,
    ]
    assert trial.runner.load("j/late.steps.npy").tolist() == [10, 12, 14, 16]


@pytest.mark.costly
def test_a_branch_starts_under_any_fault(trial, another_job, slow):
    trial.reset()
    first = Disk(trial.runner)
    trial.run(preload=first)
    another_job(JOB, JOB | {"name": "k", "start": {"job": "j", "step": 5}, "steps": 8})
    check_any_fault(trial, slow, first.calls, (), 2)
    unbroken = np.load(trial.unbroken(LONGER) / "final.npy")
    assert np.array_equal(trial.runner.load("k/final.npy"), unbroken)
