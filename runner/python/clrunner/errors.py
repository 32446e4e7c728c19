"""An exception for each exit status of the program."""

from collections.abc import Sequence
from typing import Any


class Error(Exception):
    """The message is the program's own, with the quoted line and its caret."""

    place: str | None = None
    """Where the first fault lies, as in "jobs.yaml:7:9"."""

    jobs: Sequence[dict[str, Any]] = ()
    """What --json printed of each job. One job's trouble does not stop the others."""


class TryAgain(Error):
    """Another try may succeed: no device, too little free RAM or disk, locked results."""


class BadInput(Error):
    """A fault in an option, the job, a kernel or a data file; or results of a different job."""


class Refused(Error):
    """A job is over its budget, or over the device's limits."""


class Failed(Error):
    """A job failed by itself: a `require`, or a kernel that keeps crashing."""


class Stopped(Error):
    """`max_time` or a signal stopped the run, with a checkpoint. The same call resumes it."""


BY_STATUS = {1: TryAgain, 2: BadInput, 3: Refused, 4: Failed, 75: Stopped}
