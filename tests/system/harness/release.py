"""The release that today's program is held to, built from the repository's history."""

import subprocess
from pathlib import Path

from .runner import ROOT, Runner

COMMIT = "b11e7ea"
FOLDER = ROOT / "build" / f"release-{COMMIT}"
SOURCE = FOLDER / "source"


def is_in_history():
    """False in a shallow clone, and in a copy that is no repository."""
    ask = ["git", "-C", ROOT, "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    return subprocess.run(ask, capture_output=True, check=False).returncode == 0


def build():
    """Returns the binary. It is unoptimised, since it has little to do."""
    script = ROOT / "tests" / "build-release"
    done = subprocess.run([script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip())


def runner(folder, implementation):
    """A Runner of the release's binary, which keeps its measurements apart from today's."""
    made = Runner(folder, implementation)
    made.binary = build()
    made.env["XDG_CACHE_HOME"] = FOLDER / "cache" / implementation.name
    return made
