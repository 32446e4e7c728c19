"""Stopping, resuming, extending and verifying, and results that are damaged, moved or locked."""

import ctypes.util
import json
import os
import shutil
import signal
import socket
import struct
from pathlib import Path

import numpy as np
import pytest

from harness import MIB, ROOT, wait_until
from harness.disk import Disk, lay_out, snapshot
from harness.trials import (
    check_same,
    everything,
    outputs_of,
    resumed_step,
    stirred,
    stirring,
)

FOREVER = 10**12
SELDOM = {"u": {"at": list(range(50, 1001, 50))}, "final": {"buffer": "u"}}


def folder_of(runner):
    return runner.folder / "results" / "j"


def checkpoints(runner):
    """The oldest first."""
    found = folder_of(runner).glob(".clrunner/checkpoint.[0-9]*")
    return sorted(found, key=lambda path: int(path.suffix[1:]))


def stored(runner):
    """Every file but those that only tell of the last run."""
    files = snapshot(runner.folder, "results")
    return {k: v for k, v in files.items() if Path(k).name not in ("lock", "status.json")}


def check_stirred(runner, steps, every=3, results="results"):
    states, final = stirred(steps)
    assert np.array_equal(runner.load("j/u.npy", results), states[every::every])
    assert np.array_equal(runner.load("j/final.npy", results), final)


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 4
    path.write_bytes(data)


def kill_at(runner, match, at=1, *options):
    disk = Disk(runner, "die", match=match, at=at)
    return runner.run("jobs.yaml", *options, preload=disk, status=-9)


@pytest.fixture(scope="module")
def killed_files(module_clrunner):
    module_clrunner.jobs(stirring(100, "25 steps"))
    kill_at(module_clrunner, "create */checkpoint.part", 3)
    return snapshot(module_clrunner.folder, "results")


@pytest.fixture
def killed(clrunner, killed_files):
    """A job of 100 steps with checkpoints at 25 and 50, and frames up to 75."""
    clrunner.jobs(stirring(100, "25 steps"))
    lay_out(killed_files, clrunner.folder)
    return clrunner


# Stopping


def start_endless(runner, **options):
    """Returns once steps are being taken."""
    runner.jobs(stirring(FOREVER, "auto", SELDOM))
    process = runner.start("jobs.yaml", **options)
    process.wait_until(lambda: runner.status()[0]["step"] > 0, "a first step")
    return process


def check_stopped_soundly(runner):
    """Takes the job a little further, and holds it to a run that was never stopped."""
    (job,) = runner.status()
    assert job["state"] == "stopped"
    further = ("jobs.yaml", "--set", f"steps={job['step'] + 101}")
    assert resumed_step(runner.run(*further).output) == job["step"] > 0
    runner.run(*further, "--out", "unbroken")
    check_same(folder_of(runner), runner.folder / "unbroken" / "j")


@pytest.mark.large
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU"])
def test_a_signal_ends_with_a_checkpoint(clrunner, name):
    clrunner.jobs(stirring(FOREVER, "1001 steps", SELDOM))
    process = clrunner.start("jobs.yaml")
    process.wait_until(lambda: checkpoints(clrunner), "a first checkpoint")
    process.send(signal.Signals[name])
    process.finish(75)
    assert len(clrunner.load("j/u.npy")) == 20
    assert not (folder_of(clrunner) / "final.npy").exists()
    check_stopped_soundly(clrunner)


@pytest.mark.large
def test_max_time_ends_with_a_checkpoint(clrunner):
    clrunner.jobs(stirring(FOREVER, "auto", SELDOM))
    clrunner.plan()
    for limit_ms in 300, 1000, 3000, 10000:  # a loaded machine may not reach step 1 in the first
        result = clrunner.run("jobs.yaml", "--max-time", f"{limit_ms}ms", status=75)
        assert result.seconds > limit_ms / 1000
        if checkpoints(clrunner):
            break
    check_stopped_soundly(clrunner)


def signal_during_the_checkpoint(runner, number):
    disk = Disk(runner, "stall", match="sync */checkpoint.part")
    process = start_endless(runner, preload=disk)
    process.send(number)
    disk.wait_for_stall(process)
    return process, disk


def has_taken_its_signals(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return "ShdPnd:\t0000000000000000" in status


@pytest.mark.large
def test_a_repeated_sigterm_does_not_cancel_the_checkpoint(clrunner):
    process, disk = signal_during_the_checkpoint(clrunner, signal.SIGTERM)
    for _ in range(3):
        process.send(signal.SIGTERM)
        process.wait_until(lambda: has_taken_its_signals(process))
    disk.release()
    process.finish(75)
    check_stopped_soundly(clrunner)


@pytest.mark.large
def test_a_second_ctrl_c_cancels_it_safely(clrunner):
    process, _ = signal_during_the_checkpoint(clrunner, signal.SIGINT)
    wait_until(lambda: process.send(signal.SIGINT) or not process.running, "the end")
    assert process.finish(None).status != 0
    assert not process.pids()
    assert not checkpoints(clrunner)
    clrunner.run("jobs.yaml", "--set", "steps=120")
    check_stirred(clrunner, 120, every=50)


@pytest.mark.large
@pytest.mark.threads
def test_a_running_job_shows_its_frames_and_holds_its_lock(clrunner):
    process = start_endless(clrunner)
    path = folder_of(clrunner) / "u.npy"
    process.wait_until(lambda: path.exists() and len(np.load(path, mmap_mode="r")) > 3, "frames")
    assert np.array_equal(np.load(path, mmap_mode="r")[:3], stirred(150)[0][50::50])

    for options in [], ["--restart"]:
        second = clrunner.run("jobs.yaml", *options, status=1)
        assert f"process {process.pid} on {socket.gethostname()}" in second.stderr
    assert clrunner.status()[0]["state"] == "running"
    clrunner.run("verify", "jobs.yaml")
    process.send(signal.SIGTERM)
    process.finish(75)
    clrunner.run("verify", "jobs.yaml")


# Resuming


def test_a_resume_says_from_where_and_a_finished_job_is_skipped(killed):
    assert killed.status()[0]["state"] == "stopped"
    result = killed.run("jobs.yaml")
    assert resumed_step(result.output) == 50
    assert "warning" not in result.stderr
    check_stirred(killed, 100)
    assert len(checkpoints(killed)) == 2

    before, count = stored(killed), killed.count()
    killed.run("jobs.yaml", preload=count)
    assert stored(killed) == before
    assert not count.workers


def test_old_frames_are_not_written_again(killed):
    disk = Disk(killed)
    killed.run("jobs.yaml", preload=disk)
    header_bytes, frame_bytes = 128, 48 * 4
    offsets = {call.number for call in disk.calls if str(call) == "write results/j/u.npy"}
    assert min(offsets - {0}) == header_bytes + 50 // 3 * frame_bytes


def test_many_restarts_keep_the_schedule_of_frames(clrunner):
    """Each run gets one checkpoint further, and most checkpoints fall between frames."""
    outputs = {"u": {"every": 5, "from": 2}, "some": {"buffer": "u", "at": [6, 7, 8, 30]}}
    clrunner.jobs(stirring(36, "7 steps", outputs))
    steps = [resumed_step(kill_at(clrunner, "create */checkpoint.part", 2).output) for _ in "1234"]
    assert [*steps, resumed_step(clrunner.run("jobs.yaml").output)] == [None, 7, 14, 21, 28]
    states, _ = stirred(36)
    assert np.array_equal(clrunner.load("j/u.npy"), states[2::5])
    assert np.array_equal(clrunner.load("j/some.npy"), states[[6, 7, 8, 30]])
    assert clrunner.load("j/some.steps.npy").tolist() == [6, 7, 8, 30]


@pytest.mark.parametrize("match", ["write */checkpoint.part", "rename */final.npy.part"])
def test_a_kill_in_the_last_checkpoint_or_after_it_does_not_look_finished(clrunner, match):
    clrunner.jobs(stirring(20, "auto"))
    kill_at(clrunner, match, 2 if "checkpoint" in match else 1)
    assert clrunner.status()[0]["state"] != "done"
    resumed = resumed_step(clrunner.run("jobs.yaml").output)
    assert resumed == (None if "checkpoint" in match else 20)
    check_stirred(clrunner, 20)


def test_results_can_be_moved_and_copied(killed):
    shutil.copytree(killed.folder / "results", killed.folder / "a copy")
    (killed.folder / "results").rename(killed.folder / "moved")
    for results in "a copy", "moved":
        assert resumed_step(killed.run("jobs.yaml", "--out", results).output) == 50
        check_stirred(killed, 100, results=results)


@pytest.mark.pocl
def test_resuming_on_another_device_warns(killed):
    other = "pthread" if killed.implementation.name == "basic" else "basic"
    result = killed.run("jobs.yaml", env={"POCL_DEVICES": other})
    assert "may differ from an unbroken run" in result.stderr
    check_stirred(killed, 100)


@pytest.mark.large
def test_the_stopped_run_of_format_1_resumes(clrunner):
    """These files stay as they are: every later version has to take them up."""
    shutil.copytree(ROOT / "tests" / "stopped" / "format-1", clrunner.folder, dirs_exist_ok=True)
    (clrunner.folder / "stored").rename(clrunner.folder / "results")
    clrunner.run("verify", "jobs.yaml")
    assert resumed_step(clrunner.run("jobs.yaml").output) == 46
    clrunner.run("verify", "jobs.yaml")
    clrunner.run("jobs.yaml", "--out", "unbroken")
    found, expected = outputs_of(folder_of(clrunner)), outputs_of(clrunner.folder / "unbroken/j")
    assert sorted(found) == sorted(expected)
    # Another zlib may have packed the stored pictures differently.
    assert all(found[name] == expected[name] for name in found if not name.endswith(".png"))


def test_job_json_says_how_the_results_were_made(killed):
    killed.run("jobs.yaml")
    made = json.loads((folder_of(killed) / "job.json").read_text())
    assert (made["state"], made["step"]) == ("done", 100)
    assert made["job"]["params"] == {"n": 48, "salt": 5}
    assert made["version"] in killed.run("--version").stdout
    assert made["device"] in killed.run("devices").stdout
    assert made["driver"]
    assert len(made["source_hash"]) == 32
    assert made["peak_memory_bytes"] > MIB
    assert made["started"] <= made["finished"]
    assert made["run_seconds"] > 0


# Extending


def test_raising_steps_equals_one_longer_run(clrunner):
    outputs = {"u": {"every": 3}, "end": {"buffer": "u", "last": True}, "final": {"buffer": "u"}}
    clrunner.jobs(stirring(1000, "auto", outputs))
    clrunner.run("jobs.yaml")
    assert clrunner.load("j/end.steps.npy").tolist() == [1000]
    assert resumed_step(clrunner.run("jobs.yaml", "--set", "steps=3000").output) == 1000
    check_stirred(clrunner, 3000)
    clrunner.run("jobs.yaml", "--set", "steps=3000", "--out", "unbroken")
    check_same(folder_of(clrunner), clrunner.folder / "unbroken" / "j")

    before = stored(clrunner)
    assert "reach step 3,000" in clrunner.run("jobs.yaml", status=2).stderr
    assert stored(clrunner) == before


def test_every_kind_of_output_extends_until_a_stop_ends_the_job(clrunner):
    clrunner.jobs(everything(clrunner, 100, "auto"))
    clrunner.run("jobs.yaml", "--out", "unbroken")
    for steps in 0, 41, 60, 100, 500:
        clrunner.run("jobs.yaml", "--set", f"steps={steps}")
    check_same(folder_of(clrunner), clrunner.folder / "unbroken" / "j")
    assert clrunner.load("j/pictures.steps.npy").tolist() == [41, 82, 89]


def test_a_job_without_checkpoints_starts_again_and_cannot_be_extended(clrunner):
    clrunner.jobs(stirring(30, "off"))
    kill_at(clrunner, "rename */u.npy.part")
    assert resumed_step(clrunner.run("jobs.yaml").output) is None
    assert not checkpoints(clrunner)
    assert "checkpoint: off" in clrunner.run("jobs.yaml", "--set", "steps=40", status=2).stderr
    check_stirred(clrunner, 30)


# Damage

DAMAGE = {
    "cut short": lambda path: os.truncate(path, path.stat().st_size - 20),
    "empty": lambda path: os.truncate(path, 0),
    "flipped in the header": lambda path: flip(path, 60),
    "flipped in the state": lambda path: flip(path, -30),
    "missing": Path.unlink,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_older(killed, damage):
    newest = checkpoints(killed)[-1]
    DAMAGE[damage](newest)
    assert newest.name in killed.run("verify", "jobs.yaml", status=2).stderr
    result = killed.run("jobs.yaml")
    assert "warning" in result.stderr
    assert newest.name in result.stderr
    assert resumed_step(result.output) == 25
    check_stirred(killed, 100)
    killed.run("verify", "jobs.yaml")


def test_a_short_output_gives_way_to_the_older_checkpoint(killed):
    os.truncate(folder_of(killed) / "u.npy", 128 + 10 * 192 + 7)
    result = killed.run("jobs.yaml")
    assert "u.npy is shorter than recorded" in result.stderr
    assert resumed_step(result.output) == 25
    check_stirred(killed, 100)


@pytest.mark.parametrize("damage", ["flipped in the state", "missing", "output", "claim"])
def test_with_nothing_sound_nothing_changes(killed, damage):
    if damage in DAMAGE:
        for path in checkpoints(killed):
            DAMAGE[damage](path)
    else:
        os.truncate(folder_of(killed) / {"output": "u.npy", "claim": ".clrunner/claim"}[damage], 99)
    before = stored(killed)
    assert "--restart" in killed.run("jobs.yaml", status=2).stderr
    assert stored(killed) == before
    killed.run("jobs.yaml", "--restart")
    check_stirred(killed, 100)


def test_a_finished_job_that_lost_its_single_array_makes_it_again(killed):
    killed.run("jobs.yaml")
    (folder_of(killed) / "final.npy").unlink()
    assert resumed_step(killed.run("jobs.yaml").output) == 100
    check_stirred(killed, 100)


def test_verify_names_a_flipped_bit_in_an_old_frame(killed):
    assert "sound" in killed.run("verify", "jobs.yaml").stdout
    flip(folder_of(killed) / "u.npy", 200)
    before = stored(killed)
    assert "results/j/u.npy" in killed.run("verify", "jobs.yaml", status=2).stderr
    assert stored(killed) == before


@pytest.mark.parametrize("name", ["claim", "checkpoint.2"])
def test_a_newer_format_is_refused_by_name(killed, name):
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    head = struct.pack("<8sI4sQ16s", b"clrunner", 7, b"what", 3, b"9.1.0") + b"new"
    record = head + struct.pack("<Q", xxh3(head, len(head)))
    (folder_of(killed) / ".clrunner" / name).write_bytes(record)
    before = stored(killed)
    for command in "run", "verify":
        assert "format 7, from clrunner 9.1.0" in killed.run(command, "jobs.yaml", status=2).stderr
    assert stored(killed) == before
