"""Runs the binary under test in one test's own folder."""

import json
import os
import re
import shutil
import tempfile
import textwrap
from pathlib import Path

import numpy as np

from .preloads import Count
from .process import PATIENCE_S, Process

ROOT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("CLRUNNER", ROOT / "build" / "clrunner")).resolve()
BUILD = BINARY.parent if (BINARY.parent / "CMakeCache.txt").exists() else ROOT / "build"

# What the caller's own service manager, cluster or settings would otherwise hand down.
FOREIGN = re.compile(
    r"NOTIFY_SOCKET|WATCHDOG_|JOURNAL_STREAM|INVOCATION_ID|\w+_DIRECTORY$|SLURM_|POCL_|OCL_ICD_"
)
SANITIZER_REPORT = r"(ERROR|WARNING): \w+Sanitizer|\.[ch]:\d+:\d+: runtime error:"
SANITIZER_OPTIONS = {
    # A kernel's wild write has to end its worker as it does without a sanitizer, and a large
    # quarantine of freed memory would look like a leaking driver.
    "ASAN_OPTIONS": "verify_asan_link_order=0:handle_segv=0:handle_sigbus=0:use_sigaltstack=0"
    ":quarantine_size_mb=1:malloc_context_size=8",
    "LSAN_OPTIONS": f"suppressions={ROOT}/tests/system/harness/leaks.supp:print_suppressions=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": f"suppressions={ROOT}/tests/system/harness/races.supp:handle_segv=0",
}


def sanitizer():
    """The build's CLRUNNER_SANITIZE, or ""."""
    cache = BINARY.parent / "CMakeCache.txt"
    found = cache.exists() and re.search(r"CLRUNNER_SANITIZE:\w+=(\w+)", cache.read_text())
    return found[1] if found else ""


def shared_cache(implementation):
    """The driver's cache outlives a rebuild. What clrunner measured of itself does not."""
    stamp = BINARY.stat().st_mtime_ns if BINARY.exists() else 0
    return {
        "POCL_CACHE_DIR": ROOT / "build" / "test-cache" / "pocl",
        "XDG_CACHE_HOME": BUILD / "test-cache" / implementation.name / str(stamp),
    }


class Runner:
    """`folder` is the working folder of every command, and `env` is added to every command's."""

    def __init__(self, folder, implementation):
        self.folder = Path(folder)
        self.binary = BINARY
        self.implementation = implementation
        self.env = shared_cache(implementation)
        self._processes = []
        self._scratch = Path(tempfile.mkdtemp(prefix="clrunner-test-"))

    def write(self, name, content):
        """Writes text (dedented), bytes, an array (as .npy) or a dict (as YAML). Gives the path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            with path.open("wb") as file:
                np.save(file, content)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, dict):
            path.write_text(json.dumps(content, indent=2, ensure_ascii=False), encoding="utf-8")
        else:
            path.write_text(textwrap.dedent(content).removeprefix("\n"), encoding="utf-8")
        return path

    def jobs(self, *jobs, **top_level):
        """Writes jobs.yaml from a dict for each job."""
        return self.write("jobs.yaml", {**top_level, "jobs": list(jobs)})

    def example(self, name):
        """Copies an example's files into the folder, and gives the path of its job file."""
        ignore = shutil.ignore_patterns("results")
        shutil.copytree(ROOT / "jobs" / name, self.folder, ignore=ignore, dirs_exist_ok=True)
        return self.folder / "jobs.yaml"

    def load(self, name, results="results"):
        """An output, such as "heat/u.npy"."""
        return np.load(self.folder / results / name)

    def scratch(self):
        """A path that does not exist yet, outside the working folder."""
        return Path(tempfile.mkdtemp(dir=self._scratch)) / "scratch"

    def cold_cache(self):
        """From here on, commands use a new, empty cache. Gives its folder."""
        folder = self.scratch()
        self.env.update(POCL_CACHE_DIR=None, XDG_CACHE_HOME=folder)
        return folder

    def count(self, sample_at=()):
        return Count(self.scratch(), sample_at)

    def environment(self, env=None, preload=()):
        """The whole environment of a command. A value of None removes a variable."""
        preloads = [*preload] if isinstance(preload, list | tuple) else [preload]
        preloads += [p for p in self.implementation.preloads if p.name not in names(preloads)]
        merged = {key: value for key, value in os.environ.items() if not FOREIGN.match(key)}
        merged |= SANITIZER_OPTIONS | self.implementation.env | self.env
        for library in preloads:
            merged |= library.env
        if preloads:
            paths = [BUILD / "preload" / f"lib{name}.so" for name in names(preloads)]
            assert all(path.exists() for path in paths), "build the target `preloads` first"
            merged["LD_PRELOAD"] = ":".join(map(str, paths))
        merged |= env or {}
        return {key: str(value) for key, value in merged.items() if value is not None}

    def start(self, *arguments, env=None, preload=(), wrap=(), cwd=None, **options):
        """Starts `WRAP... clrunner ARGUMENTS...`. `measure=True` samples the tree's memory;
        other options go to Popen. Whatever still runs at the test's end is killed."""
        process = Process(
            [*wrap, self.binary, *arguments],
            env=self.environment(env, preload),
            cwd=self.folder / (cwd or ""),
            inspect=self._inspect,
            **options,
        )
        self._processes.append(process)
        return process

    def run(self, *arguments, status=0, timeout=PATIENCE_S, **options):
        """Starts the command, waits for it and checks its exit status."""
        return self.start(*arguments, **options).finish(status, timeout)

    def plan(self, *arguments, **options):
        """The list of jobs that `plan --json` prints."""
        return self.run("plan", "--json", *(arguments or ["jobs.yaml"]), **options).json["jobs"]

    def status(self, *arguments, **options):
        """The list of jobs that `status --json` prints."""
        return self.run("status", "--json", *(arguments or ["jobs.yaml"]), **options).json["jobs"]

    def _inspect(self, result):
        for pattern in filter(None, [SANITIZER_REPORT, self.implementation.complaint]):
            assert not re.search(pattern, result.stderr, re.MULTILINE), str(result)

    def close(self):
        for process in self._processes:
            process.close()
        shutil.rmtree(self._scratch)


def names(preloads):
    return [library.name for library in preloads]
