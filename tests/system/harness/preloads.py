"""The libraries of tests/preload, as arguments for `preload=`. Each C file tells its variables."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

WORKER = "clrunner-worker"
# The real cards that discrete_gpu can stand in for, and whether each has doubles.
CARDS = {"h100": True, "rtx4090": True, "rx7900xtx": True, "iris-xe": False}


@dataclass
class Preload:
    name: str  # tests/preload/NAME.c
    env: dict = field(default_factory=dict)


def leak(bytes_a_launch):
    return Preload("leak", {"LEAK_BYTES": bytes_a_launch})


def fail_launch(number, *, once=None, error=None, late=False):
    """Fails each worker's Nth launch, from 1; with `once`, a path, only the first worker's.

    With `late`, the launch is accepted but never run, and the marker after it reports the error.
    """
    env = {"FAIL_LAUNCH": number, "FAIL_ONCE": once, "FAIL_ERROR": error, "FAIL_LATE": int(late)}
    return Preload("fail_launch", env)


def discrete_gpu(*, card=None, memory_bytes=None, free_bytes=None):
    """`memory_bytes` is what the device reports; past `free_bytes`, using a buffer fails."""
    env = {"DISCRETE_MEMORY_BYTES": memory_bytes, "DISCRETE_FREE_BYTES": free_bytes}
    return Preload("discrete_gpu", env | {"DISCRETE_CARD": card})


def as_gpu():
    return Preload("as_gpu")


class Programs(Preload):
    """Keeps the programs that build."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        super().__init__("programs", {"PROGRAMS_FOLDER": self.folder})

    def having(self, word):
        """The different ones with this in their source, each as (options, source)."""
        texts = {path.read_text() for path in self.folder.iterdir()}
        return [tuple(text.split("\n", 1)) for text in sorted(texts) if word in text]


class Count(Preload):
    """Counts OpenCL calls, in a dict for each process; tests/preload/count.c lists the keys."""

    SLOT = struct.Struct("56sQ")

    def __init__(self, folder, sample_at=()):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        samples = ",".join(map(str, sorted(sample_at)))
        super().__init__("count", {"COUNT_FOLDER": self.folder, "COUNT_SAMPLE_AT": samples})

    @property
    def processes(self):
        """Every process that has called OpenCL, oldest first. Readable while they run."""
        reports = [self._read(path) for path in self.folder.glob("[!.]*")]
        return sorted(reports, key=lambda report: report["began_ns"])

    @property
    def workers(self):
        return [report for report in self.processes if report["name"] == WORKER]

    @property
    def worker(self):
        (only,) = self.workers
        return only

    def total(self, key):
        return sum(report[key] for report in self.processes)

    def _read(self, path):
        name, _, pid = path.name.rpartition(".")
        slots = self.SLOT.iter_unpack(path.read_bytes())
        counts = {key.rstrip(b"\0").decode(): value for key, value in slots if key[0]}
        return {"name": name, "pid": int(pid), **counts}
