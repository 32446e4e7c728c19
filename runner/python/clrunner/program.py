"""Finds the program, runs one of its commands, and reads what it says."""

import codecs
import contextlib
import json
import os
import re
import select
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypedDict

from .errors import BY_STATUS, Error, Stopped, TryAgain
from .job_text import plain
from .progress import ProgressBar

Json = dict[str, Any]
AnyPath = str | os.PathLike[str]

BUNDLED = Path(__file__).parent / "bin" / "clrunner"
NO_LOADER = """\
the OpenCL loader, libOpenCL.so.1, is not installed. Install it with your GPU's driver, or with \
PoCL to run on the CPU
  Debian and Ubuntu: sudo apt install ocl-icd-libopencl1 pocl-opencl-icd
  Fedora and Arch: the packages ocl-icd and pocl"""


class Options(TypedDict, total=False):
    """The command's options: `max_time="2h"` is `--max-time 2h`. A list repeats an option."""

    set: Mapping[str, Any] | None
    only: str | Collection[str] | None
    out: AnyPath | None
    budget: int | str | Mapping[str, int | str] | None
    device: int | str | None
    config: AnyPath | None
    restart: bool
    retry: bool
    max_time: str | None
    parallel: int | str | None
    no_tune: bool
    form: str | None
    profile: bool
    metrics: AnyPath | None
    verbose: bool


def find() -> str:
    """The one that CLRUNNER names, else the one that pip installed, else the one on the PATH."""
    named = os.environ.get("CLRUNNER")
    found = shutil.which(named or (BUNDLED if BUNDLED.exists() else "clrunner"))
    if found is None:
        raise TryAgain(
            f"CLRUNNER is {named}, which is no program"
            if named
            else "the clrunner program is not installed; name it in the variable CLRUNNER"
        )
    return found


def lacks_loader(status: int, stderr: str) -> bool:
    return status == 127 and "libOpenCL" in stderr


def main() -> NoReturn:
    """The `clrunner` command that pip installs. It becomes the program."""
    trial = subprocess.run([BUNDLED, "--version"], capture_output=True, check=False)
    if lacks_loader(trial.returncode, os.fsdecode(trial.stderr)):
        sys.exit(f"clrunner: {NO_LOADER}")
    os.execv(BUNDLED, ["clrunner", *sys.argv[1:]])


def flags(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, given in options.items():
        flag, value = "--" + name.replace("_", "-"), plain(given)
        if isinstance(value, Mapping):
            words += [f"{flag}={key}={as_word(each)}" for key, each in value.items()]
        elif isinstance(value, list):
            if not value:
                raise ValueError(f"{name} is empty; None stands for no such option")
            words += [f"{flag}={as_word(each)}" for each in value]
        elif value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={value}")
    return words


def as_word(value: object) -> str:
    value = plain(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


class Call:
    """One run of the program: what it has printed and logged so far."""

    def __init__(self, bar: ProgressBar, is_talkative: bool) -> None:
        self.bar, self.is_talkative = bar, is_talkative
        self.results = ""
        self.stdout = bytearray()
        self.errors: list[Json] = []
        self.last_news = self.last_warning = ""
        self.unshown = ""  # it ends up in the exception, unless the run goes on
        self._errors_shown = 0
        self._has_spoken = False
        self._line = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def take_stderr(self, data: bytes) -> None:
        """What kernels and drivers print; before any event, why the program could not begin."""
        self.unshown += self._decoder.decode(data)
        if self._has_spoken:
            self.show_unshown()

    def show_unshown(self) -> None:
        text, self.unshown = self.unshown, ""
        self.bar.write(text)

    def take_events(self, data: bytes) -> None:
        *lines, self._line = (self._line + data).split(b"\n")
        for line in lines:
            self._has_spoken = True
            with contextlib.suppress(json.JSONDecodeError):  # Ctrl-C may have lost a piece
                self._take_event(json.loads(line))

    def _take_event(self, event: Json) -> None:
        if event["event"] == "begin":
            self.results = event["results"]
            self.bar.job_count = event["jobs"]
        elif event["event"] == "progress":
            self.bar.show(event["ended"], event["running"])
            if self.bar.is_shown and any(job["steps_per_second"] for job in event["running"]):
                self._show_errors()
        elif event["level"] == "error":
            self.errors.append(event)
        elif event["level"] == "warning":
            self.last_warning = event["message"]
            self.bar.write(f"clrunner: warning: {event['message']}\n")
        else:
            self.last_news = event["message"]
            if self.is_talkative:
                self.bar.write(f"clrunner: {event['message']}\n")

    def _show_errors(self) -> None:
        """The other jobs may take hours."""
        for event in self.errors[self._errors_shown :]:
            self.bar.write(f"clrunner: {event['message']}\n")
        self._errors_shown = len(self.errors)

    def printed(self) -> Json:
        try:
            whole: Json = json.loads(self.stdout)
        except json.JSONDecodeError:
            return {"jobs": []}
        return whole

    def failure(self, status: int) -> Error:
        if lacks_loader(status, self.unshown):
            return TryAgain(NO_LOADER)
        kind = BY_STATUS.get(status, Error)
        lines = [event["message"] for event in self.errors]
        lines.append(self.last_news if kind is Stopped else "")
        lines.append(self.unshown.removeprefix("clrunner: ").rstrip())
        if kind is Error:
            lines.append(
                f"clrunner ended with {'signal' if status < 0 else 'status'} {abs(status)}"
            )
        error = kind("\n".join(filter(None, lines)) or self.last_warning)
        error.place = self.errors[0]["place"] if self.errors else None
        error.jobs = self.printed()["jobs"]
        named = {flag.replace("-", "_") for flag in re.findall(r" --([a-z-]+)", str(error))}
        keywords = [
            f"{name}={'True' if of_type is bool else '...'}"
            for name, of_type in Options.__annotations__.items()
            if name in named
        ]
        if keywords:
            error.add_note(f"In Python, options are keywords: {', '.join(keywords)}")
        return error


def pump(takers: dict[int, Callable[[bytes], None]]) -> None:
    """Reads each pipe to its end, and takes it off the list."""
    waited = select.poll()
    for descriptor in takers:
        waited.register(descriptor, select.POLLIN)
    while takers:
        for descriptor, _ in waited.poll():
            if data := os.read(descriptor, 1 << 16):
                takers[descriptor](data)
            else:
                waited.unregister(descriptor)
                del takers[descriptor]


def converse(words: list[str], text: bytes, said: Call) -> int:
    """Gives the exit status. The program does not outlive this call."""
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0):
        try:
            process = subprocess.Popen(
                [find(), f"--events={writing}", *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[writing],
            )
        finally:
            os.close(writing)
        assert process.stdin and process.stdout and process.stderr
        takers: dict[int, Callable[[bytes], None]] = {
            reading: said.take_events,
            process.stdout.fileno(): said.stdout.extend,
            process.stderr.fileno(): said.take_stderr,
        }
        with process:
            try:
                with contextlib.suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(text)
                pump(takers)
                return process.wait()
            except BaseException as interruption:
                # A terminal's Ctrl-C has reached the program too, so another SIGINT would count
                # as the second, which gives up the checkpoint.
                process.terminate()
                said.is_talkative = isinstance(interruption, KeyboardInterrupt)
                pump(takers)
                process.wait()
                raise
            finally:
                process.kill()
                process.wait()


def call(
    command: str,
    path: AnyPath,
    options: Mapping[str, object],
    *,
    text: bytes = b"",
    progress: bool = False,
    accepted: Collection[int] = (0,),
) -> Call:
    """Runs `clrunner COMMAND PATH --json`, with `text` on its standard input. Raises the exception
    of an exit status that is not accepted."""
    words = [command, "--json", *flags(options), "--", os.path.expanduser(path)]
    with contextlib.closing(ProgressBar(progress)) as bar:
        said = Call(bar, is_talkative=bool(options.get("verbose") or options.get("profile")))
        status = converse(words, text, said)
        if status not in accepted or not said.stdout:
            raise said.failure(status)
        said.show_unshown()
        bar.complete()
    return said
