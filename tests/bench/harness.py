"""What every benchmark case uses: contenders, a race between them, and rows of the table.

A module in cases/ has a dict CASES from a case's name to a function, which takes a Bench and
yields Rows. It starts in an empty folder of its own, `bench.folder`.
"""

import hashlib
import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


class BenchError(Exception):
    """A contender failed, or its output differs from the others'."""


@dataclass
class Contender:
    """A whole process. `results` is emptied before each run; `outputs` are patterns inside it,
    whose files must hold the same bytes for everyone in a race who has any."""

    command: list
    results: Path
    outputs: tuple = ()
    env: dict = field(default_factory=dict)


@dataclass
class Row:
    """`theirs_s / ours_s` is how many times faster clrunner is, and should reach `target`."""

    work: str
    against: str
    ours_s: float
    theirs_s: float
    target: float | None = None
    unit: str = "s"  # for a row that counts something else

    @property
    def ratio(self):
        return self.theirs_s / self.ours_s

    @property
    def short(self):
        return self.target is not None and self.ratio < self.target


@dataclass
class Bench:
    binary: Path
    folder: Path
    cache: Path
    scale: float
    repeats: int

    def scaled(self, count):
        return max(1, round(count * self.scale))

    def clrunner(self, job_file, *options, outputs=(), env=None, to=None):
        results = to or self.folder / "results"
        command = [self.binary, job_file, "--out", results, "--quiet", *options]
        return Contender(command, results, outputs, env or {})

    @cached_property
    def release(self):
        """The release's binary: the one that CLRUNNER_RELEASE names, or else one that is built,
        optimised, from the history."""
        named = os.environ.get("CLRUNNER_RELEASE")
        path = named or self.call([ROOT / "tests" / "build-release", "--optimised"]).strip()
        return Path(path).resolve()

    def released(self, contender):
        """The same run of clrunner, made by the release with a cache of its own."""
        env = {"XDG_CACHE_HOME": str(self.cache / "release")} | contender.env
        return replace(contender, command=[self.release, *contender.command[1:]], env=env)

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path

    def start(self, command, env=None):
        """Starts a command with the benchmark's caches, and with pipes for what it prints."""
        caches = {"XDG_CACHE_HOME": str(self.cache), "POCL_CACHE_DIR": str(self.cache / "pocl")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        words = [str(word) for word in command]
        return subprocess.Popen(words, env=os.environ | caches | (env or {}), **pipes)

    def call(self, command, env=None):
        """Runs a command, and returns what it printed."""
        with self.start(command, env) as process:
            printed, log = process.communicate()
        if process.returncode != 0:
            raise BenchError(f"{' '.join(process.args)} ended with {process.returncode}:\n{log}")
        return printed

    def time(self, contender):
        """The seconds that one run takes, from start to exit."""
        shutil.rmtree(contender.results, ignore_errors=True)
        contender.results.mkdir(parents=True)
        sync_folder(contender.results.parent)
        start = time.perf_counter()
        self.call(contender.command, contender.env)
        return time.perf_counter() - start

    def race(self, *contenders, warm=True, repeats=None):
        """Runs the contenders in turn, several times, and returns the median seconds of each.
        With `warm`, each first runs once untimed, to fill the caches."""
        for contender in contenders if warm else ():
            self.time(contender)
        times, digests = [[] for _ in contenders], set()
        for turn in range(repeats or self.repeats):
            for contender, own in zip(contenders, times, strict=True):
                own.append(self.time(contender))
                if turn == 0 and contender.outputs:
                    digests.add(digest_outputs(contender))
                shutil.rmtree(contender.results)
        if len(digests) > 1:
            raise BenchError(f"the outputs differ among {[c.command for c in contenders]}")
        return [statistics.median(own) for own in times]


def sync_folder(folder):
    """Keeps one run from paying for the removal of another's files."""
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def digest_outputs(contender):
    files = [path for each in contender.outputs for path in sorted(contender.results.glob(each))]
    if not files:
        raise BenchError(f"{contender.command} wrote none of {contender.outputs}")
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
    return digest.digest()
