"""A started command and every process that descends from it."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

# Long, because a loaded machine must not fail a sound test.
PATIENCE_S = 240
SAMPLE_PERIOD_S = 0.01
FORKED_WITHOUT_EXEC = 0x40


def hand_down_default_signals():
    """A command inherits ignored and blocked signals, as from `nohup` or a shell's `&`, but no
    handler. So with one that does nothing, only the suite goes on ignoring them."""
    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


hand_down_default_signals()


def wait_until(condition, what="the condition", timeout=PATIENCE_S):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.005)
    return value


@dataclass
class Stat:
    name: str
    parent: int
    session: int
    has_executed: bool
    virtual_bytes: int


def stat_of(pid):
    """None for a process that has ended."""
    try:
        head, _, tail = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
    except OSError:
        return None
    fields = tail.split()
    # The first thread is a zombie while the others still hold the process's files.
    if not fields or (fields[0] in "ZX" and int(fields[17]) <= 1):
        return None
    return Stat(
        name=head.partition("(")[2],
        parent=int(fields[1]),
        session=int(fields[3]),
        has_executed=not int(fields[6]) & FORKED_WITHOUT_EXEC,
        virtual_bytes=int(fields[20]),
    )


def is_alive(pid):
    return stat_of(pid) is not None


def resident_bytes(pid):
    """Resident and swapped memory; 0 for a process that has ended."""
    try:
        status = Path(f"/proc/{pid}/status").read_text(errors="replace")
    except OSError:
        return 0
    return 1024 * sum(map(int, re.findall(r"^Vm(?:RSS|Swap):\s*(\d+)", status, re.MULTILINE)))


@dataclass
class Result:
    command: list
    status: int  # negative: the signal that ended it
    stdout: str
    stderr: str
    seconds: float
    samples: list = field(repr=False)  # (seconds, the tree's bytes, its processes' names)

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def peak_bytes(self):
        return max(size for _, size, _ in self.samples)

    def peak_bytes_with(self, name):
        """The tree's peak while a process of that name was in it."""
        return max(size for _, size, names in self.samples if name in names)

    def __str__(self):
        return f"{' '.join(self.command)}\nexit status {self.status}\n{self.output}"


class Process:
    """The command leads a new session, so its descendants are known even once it has gone."""

    def __init__(self, command, *, measure=False, inspect=None, **popen):
        self.command = [str(word) for word in command]
        self.samples = []
        self._inspect = inspect
        self._files = {name: tempfile.TemporaryFile() for name in ("stdout", "stderr")}  # noqa: SIM115
        self._result = None
        self._began = time.monotonic()
        options = {"stdin": subprocess.DEVNULL, **self._files, **popen}
        self.popen = subprocess.Popen(self.command, start_new_session=True, **options)
        self.pid = self.popen.pid
        self._ended = threading.Event()
        self._sampler = threading.Thread(target=self._sample if measure else None, daemon=True)
        self._sampler.start()

    def _read(self, name):
        if self._result:
            return getattr(self._result, name)
        descriptor = self._files[name].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    @property
    def stdout(self):
        return self._read("stdout")

    @property
    def stderr(self):
        return self._read("stderr")

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def running(self):
        return self.popen.poll() is None

    def _tree(self):
        stats = {int(pid): stat_of(pid) for pid in os.listdir("/proc") if pid.isdigit()}
        return {pid: stat for pid, stat in stats.items() if stat and stat.session == self.pid}

    def pids(self, name=None):
        """The tree's live processes, or those of one name, such as "clrunner-worker"."""
        return [pid for pid, stat in self._tree().items() if name in (None, stat.name)]

    def _memory(self):
        tree = self._tree()

        def borrows_memory(stat):  # the child of a vfork, until it executes
            parent = tree.get(stat.parent)
            return parent and not stat.has_executed and parent.virtual_bytes == stat.virtual_bytes

        size = sum(resident_bytes(pid) for pid, stat in tree.items() if not borrows_memory(stat))
        return size, [stat.name for stat in tree.values()]

    def memory_bytes(self):
        """The tree's summed resident and swapped memory."""
        return self._memory()[0]

    def _sample(self):
        while True:
            self.samples.append((time.monotonic() - self._began, *self._memory()))
            if self._ended.wait(SAMPLE_PERIOD_S):
                return

    def wait_until(self, condition, what="the condition", timeout=PATIENCE_S):
        """As the function, but fails at once if the command ends first."""

        def holds():
            was_running = self.running
            value = condition()
            assert value or was_running, f"ended before {what}:\n{self.output}"
            return value

        return wait_until(holds, what, timeout)

    def wait_for(self, pattern, timeout=PATIENCE_S):
        """Waits for a regular expression in the output, and returns the match."""
        return self.wait_until(lambda: re.search(pattern, self.output), repr(pattern), timeout)

    def send(self, number):
        """Signals the command alone."""
        self.popen.send_signal(number)

    def kill_tree(self):
        """SIGKILL to every process of the tree; returns once none is left."""
        while pids := self.pids():
            for pid in sorted(pids, key=lambda pid: pid != self.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)
        self.popen.wait()

    def finish(self, status=0, timeout=PATIENCE_S):
        """Waits for the end, and checks the exit status: a number, several, or None for any."""
        try:
            self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill_tree()
            raise AssertionError(f"still running after {timeout} s: {self._collect()}") from None
        result = self._collect()
        if self._inspect:
            self._inspect(result)
        expected = [status] if isinstance(status, int) else status
        assert expected is None or result.status in expected, f"expected {status}: {result}"
        return result

    def _collect(self):
        if self._result is None:
            seconds = time.monotonic() - self._began
            self._ended.set()
            self._sampler.join()
            self._result = Result(
                self.command, self.popen.returncode, self.stdout, self.stderr, seconds, self.samples
            )
            for file in self._files.values():
                file.close()
        return self._result

    def close(self):
        self.kill_tree()
        self._collect()
