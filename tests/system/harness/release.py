"""The release that today's program is held to, built from the repository's history."""

import fcntl
import shutil
import subprocess

from .runner import ROOT, Runner

COMMIT = "b11e7ea"
FOLDER = ROOT / "build" / f"release-{COMMIT}"
SOURCE, BINARY = FOLDER / "source", FOLDER / "build" / "clrunner"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, check=False, **options)
    assert done.returncode == 0, f"{command}:\n{(done.stdout + done.stderr).decode()}"
    return done.stdout


def is_in_history():
    """False in a shallow clone, and in a copy that is no repository."""
    ask = ["git", "-C", ROOT, "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    return subprocess.run(ask, capture_output=True, check=False).returncode == 0


def build():
    """Once, however many processes ask. Unoptimised, since it has little to do."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if BINARY.exists():
            return
        draft = FOLDER / "draft"
        for folder in (SOURCE, draft):
            shutil.rmtree(folder, ignore_errors=True)
        SOURCE.mkdir()
        call("tar", "-x", "-C", SOURCE, input=call("git", "-C", ROOT, "archive", COMMIT))
        call("cmake", "-S", SOURCE, "-B", draft, "-DCMAKE_BUILD_TYPE=None", "-DCLRUNNER_TESTS=OFF")
        call("cmake", "--build", draft, "--parallel", "2", "--target", "clrunner")
        draft.rename(BINARY.parent)


def runner(folder, implementation):
    """A Runner of the release's binary, which keeps its measurements apart from today's."""
    build()
    made = Runner(folder, implementation)
    made.binary = BINARY
    made.env["XDG_CACHE_HOME"] = FOLDER / "cache" / implementation.name
    return made
