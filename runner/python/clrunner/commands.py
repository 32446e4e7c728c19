"""The functions that the module offers."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from .errors import BadInput
from .job_text import job_text
from .program import AnyPath, Call, Json, Options, call
from .progress import is_watched

if TYPE_CHECKING:
    import xarray

Jobs = AnyPath | Mapping[str, Any]
"""A job file, or a dict of what it would hold, or a dict of one job."""

REFUSED = 3


class Results:
    """What `run` gives. As a path, it is the folder of results."""

    def __init__(self, folder: Path, jobs: list[Json]) -> None:
        self.folder = folder
        self.jobs = jobs
        """The status of each job and point, as `run --json` prints it."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        count = f"{len(self.jobs):,} job{'' if len(self.jobs) == 1 else 's'}"
        return f"<clrunner.Results: {count} done, in {self.folder}>"

    def open(self, job: str | None = None, **how: Any) -> "xarray.Dataset":
        """As `clrunner.open`. Of a sweep's folder, it takes only the points of this run."""
        return open(self, job, **how)


def call_with(command: str, jobs: Jobs, options: Options, **how: Any) -> Call:
    if not isinstance(jobs, Mapping):
        return call(command, "./-" if os.fspath(jobs) == "-" else jobs, options, **how)
    if command == "run":
        results = Path(options.get("out") or jobs.get("results") or "results").expanduser()
        return call(command, "-", options, text=job_text(jobs, results / ".arrays"), **how)
    import tempfile

    with tempfile.TemporaryDirectory(prefix="clrunner-") as folder:
        return call(command, "-", options, text=job_text(jobs, Path(folder)), **how)


def run(jobs: Jobs, *, progress: bool | None = None, **options: Unpack[Options]) -> Results:
    """Runs the jobs, resumes stopped ones and skips finished ones. Returns when all are done, and
    otherwise raises a `clrunner.Error`. Ctrl-C waits for a checkpoint; a second does not.

    In a dict, paths start at the working folder, and a buffer's `file` may be a NumPy array.
    The options are the command's: `set={"alpha": 0.1}`, `out="runs"`, `restart=True`.
    By default there is a progress bar in a terminal or a notebook.
    """
    said = call_with("run", jobs, options, progress=is_watched() if progress is None else progress)
    return Results(Path(said.results).absolute(), said.printed()["jobs"])


def plan(jobs: Jobs, **options: Unpack[Options]) -> Json:
    """What `clrunner plan --json` prints. A job that does not fit has `admitted` false."""
    return call_with("plan", jobs, options, accepted=(0, REFUSED)).printed()


def status(path: Jobs, **options: Unpack[Options]) -> Json:
    """What `clrunner status --json` prints, of jobs or of a folder of results."""
    return call_with("status", path, options).printed()


def show(path: Jobs, **options: Unpack[Options]) -> Json:
    """What `clrunner show --json` prints, of jobs or of a folder of results."""
    return call_with("show", path, options).printed()


def open(
    path: Jobs,
    job: str | None = None,
    *,
    outputs: str | Collection[str] | None = None,
    grid: bool | None = None,
    **options: Unpack[Options],
) -> "xarray.Dataset":
    """The outputs of a job or a sweep as they are now, finished or not. Values are read when they
    are used, and no file is held open.

    `path` is the folder of a job or a sweep; or a job file or a folder of results, of which `job`
    names one. `outputs` takes only these. With `grid=False`, a sweep's points lie along one
    dimension, `point`.
    """
    from .dataset import open_shown

    if isinstance(path, Results):
        ran = {each["name"] for each in path.jobs}
        job = job or only_name([name.partition("/")[0] for name in sorted(ran)])
        shown = show(path.folder / job, **options)["jobs"]
        shown = [each for each in shown if each["name"] in ran] or shown
    else:
        shown = show(path, **(options | {"only": job} if job else options))["jobs"]
    first = shown[0]
    is_named = first["name"] == job or (
        not isinstance(path, Mapping) and Path(first["folder"]) == Path(path).expanduser()
    )
    is_sweep = first["point"] is not None and not is_named
    name = only_name(
        [os.path.dirname(each["name"]) if each["point"] else each["name"] for each in shown]
    )
    names = [outputs] if isinstance(outputs, str) else outputs
    return open_shown(shown, name if is_sweep else first["name"], is_sweep, names, grid)


def only_name(names: list[str]) -> str:
    first, *others = dict.fromkeys(names)
    if others:
        listed = ", ".join([first, *others[:19]]) + (", ..." if len(others) > 19 else "")
        raise BadInput(f"there are several jobs: {listed}. Choose one, as in job={first!r}")
    return first
