"""A stop is prompt: little is queued, and a queue that hangs is abandoned if that is cheaper."""

import os
import re
import signal
import struct
import subprocess
import sys

import numpy as np
import pytest

from congruential import ENDLESS, ITEMS, expected, job
from harness import KIB, ROOT, Preload
from harness.disk import Disk

WORKER = "clrunner-worker"
ABANDONED = r"the (\w+) has slowed down, and finished nothing in (.+); .* and (.+) of work"
FRAME_BYTES = 4 * ITEMS


def seconds(words):
    units = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}
    return sum(float(n) * units[unit] for n, unit in re.findall(r"([\d.]+) ?([a-z]+)", words))


def paused_at(clrunner, launch, *preloads):
    gate = clrunner.scratch()
    pause = Preload("pause_launch", {"PAUSE_LAUNCH": launch, "PAUSE_GATE": gate})
    process = clrunner.start("jobs.yaml", preload=[pause, *preloads])
    process.wait_until(gate.exists, f"launch {launch}")
    return process


class FastClock(Preload):
    """Once started, the supervisor's clock races for as long as the worker lives."""

    def __init__(self, clrunner):
        self.mark, self.told = clrunner.scratch(), clrunner.scratch()
        self.told.write_bytes(bytes(8))
        super().__init__("hang", {"HANG_MARK": self.mark, "HANG_SKIP": 1, "HANG_TELL": self.told})

    @property
    def skipped_s(self):
        return struct.unpack("q", self.told.read_bytes())[0] / 1e9

    def start(self, process):
        (worker,) = process.pids(WORKER)
        self.mark.write_bytes(struct.pack("i", worker))
        return worker


def test_a_device_that_slows_down_is_left_with_its_queue(clrunner):
    clrunner.jobs(job(steps=ENDLESS, checkpoint="500 steps"))
    process = paused_at(clrunner, 900)
    process.send(signal.SIGTERM)
    said = process.finish(75).stderr
    assert re.search(ABANDONED, said)[1] == "device"
    assert "checkpoint at step 500" in said
    assert "resuming from step 500" in clrunner.run("jobs.yaml", "--set", "steps=1000").stderr
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(1000))


def test_one_step_is_waited_for_however_slow(clrunner):
    clrunner.jobs(job(steps=ENDLESS, stall_timeout="1h"))
    clock = FastClock(clrunner)
    process = paused_at(clrunner, 1, clock)
    process.send(signal.SIGTERM)
    process.wait_for("stopping")
    clock.start(process)
    said = process.finish(75).stderr
    assert "the device stalled" in said
    assert not re.search(ABANDONED, said)


def test_a_queue_is_waited_for_as_long_as_the_unsaved_work_took(clrunner):
    clrunner.jobs(job(steps=ENDLESS, stall_timeout="10000h"))
    clock = FastClock(clrunner)
    process = clrunner.start("jobs.yaml", preload=clock)
    process.wait_until(lambda: clrunner.status()[0]["step"] > 10000, "long batches")
    worker = clock.start(process)
    process.wait_until(lambda: clock.skipped_s > 20, "the clock to run ahead")
    step = clrunner.status()[0]["step"]
    process.wait_until(lambda: clrunner.status()[0]["step"] > step + 20000, "more steps")
    os.kill(worker, signal.SIGSTOP)
    process.send(signal.SIGTERM)
    _, waited, lost = re.search(ABANDONED, process.finish(75).stderr).groups()
    assert 10 < seconds(lost) <= seconds(waited)


def test_a_disk_that_has_shown_no_speed_gets_little(clrunner):
    clrunner.jobs(job(steps=10**6, fuse="off", outputs={"x": {"every": 1, "format": "raw"}}))
    disk, count = Disk(clrunner, "stall", match="write */x.*"), clrunner.count()
    process = clrunner.start("jobs.yaml", preload=[disk, count])
    disk.wait_for_stall(process)
    process.send(signal.SIGTERM)
    process.finish(75)
    assert 0 < count.worker["launches"] * FRAME_BYTES <= 8 * KIB


def test_a_disk_that_slows_down_is_left_with_its_queue(clrunner):
    outputs = {"x": {"every": 1}}
    clrunner.jobs(job(steps=10**6, fuse="off", outputs=outputs, checkpoint="500 steps"))
    disk = Disk(clrunner, "stall", match="write */x.npy", at=30)
    process = clrunner.start("jobs.yaml", preload=disk)
    disk.wait_for_stall(process)
    process.send(signal.SIGTERM)
    said = process.finish(75).stderr
    assert re.search(ABANDONED, said)[1] == "disk"
    steps = clrunner.status()[0]["checkpoint_step"] + 10
    clrunner.run("jobs.yaml", "--set", f"steps={steps}")
    assert np.array_equal(clrunner.load("walk/x.npy"), [expected(n) for n in range(1, steps + 1)])


@pytest.mark.parametrize("number", [signal.SIGUSR2, signal.SIGXCPU])
def test_a_schedulers_signal_to_every_process_leaves_a_checkpoint(clrunner, number):
    clrunner.jobs(job(steps=ENDLESS))
    process = clrunner.start("jobs.yaml")
    process.wait_until(lambda: clrunner.status()[0]["step"], "a step")
    for pid in *process.pids(WORKER), process.pid:
        os.kill(pid, number)
    assert "stopped with a checkpoint" in process.finish(75).stderr
    assert clrunner.status()[0]["replacements"] == 0


def test_the_suite_hands_down_no_signal_that_it_was_started_to_ignore_or_block():
    code = "import harness; print(harness.Process(['cat', '/proc/self/status']).finish().stdout)"
    deaf = ["env", "--ignore-signal=HUP,INT,TSTP", "--block-signal=TERM,USR1"]
    command = [*deaf, sys.executable, "-c", code]
    status = subprocess.check_output(command, cwd=ROOT / "tests" / "system", text=True)
    masks = re.findall(r"Sig(?:Blk|Ign):\t(\w+)", status)
    assert [int(mask, 16) & (2**31 - 1) for mask in masks] == [0, 0]
