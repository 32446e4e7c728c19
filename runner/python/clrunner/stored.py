"""What one job has written so far, from what `show` says and from the ends of its files."""

import contextlib
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .frames import Frames, frames_of
from .program import Json
from .stack import ONE_FRAME, Steps, Track

SCHEDULE = "every", "from", "at", "when", "last"


@dataclass
class Variable(Track):
    """An output, or one of its columns or fields."""

    output: str
    axes: list[Json]
    units: str | None
    is_removed: bool
    schedule: str | None
    """Outputs with the same one have their frames at the same steps. None for a single array."""


def steps_of(folder: Path, output: Json, frames: Frames, is_done: bool) -> Steps:
    """The steps are read last, since their file may be ahead of the frames, and never behind."""
    count = output["frames"] if is_done or 0 in frames.shape else frames.count()
    last = frames.last_step() if count is None else 0
    if output["steps_file"]:
        listed = np.load(folder / output["steps_file"])
        steps: Steps = pd.Index(listed[listed <= last] if count is None else listed[:count])
        return steps
    first, every = output["from"], output["every"]
    return pd.RangeIndex(first, last + 1 if count is None else first + count * every, every)


def is_readable(output: Json) -> bool:
    """Without job.json, only listed steps are known."""
    return bool(output["frames"] is None or output["steps_file"] or output["every"])


def schedule_of(name: str, output: Json) -> str | None:
    keys = [output[key] for key in SCHEDULE]
    return None if output["frames"] is None else repr(keys if any(keys) else name)


def axes_of(label: str, described: list[Json], rank: int) -> list[Json]:
    """A field's own axes have no names, and nor have any in the results of older versions."""
    unplaced = dict.fromkeys(("origin", "spacing", "units"))
    rest = [unplaced | {"name": f"{label}_i{axis}"} for axis in range(len(described), rank)]
    return described[:rank] + rest


def cut_to_the_slowest(variables: dict[str, Variable], checkpoint: int) -> None:
    """A run shows its outputs' new frames one after another. The last step should have them all."""
    reached: dict[str | None, int] = {}
    running = [v for v in variables.values() if not v.is_removed and 0 not in v.source.shape]
    for each in running:
        last = max(checkpoint, each.steps[-1] if len(each.steps) else -1)
        reached[each.schedule] = min(last, reached.get(each.schedule, last))
    for each in running:
        if each.schedule is not None and len(each.steps):
            each.steps = each.steps[: each.steps.slice_locs(end=reached[each.schedule])[1]]


def variables_of(job: Json, wanted: set[str]) -> dict[str, Variable]:
    folder, is_done = Path(job["folder"]).absolute(), job["state"] == "done"
    variables = {}
    for name, output in job["outputs"].items():
        found = frames_of(folder, name, output) if name in wanted else {}
        if found and not is_readable(output):
            lack = f"{folder / 'job.json'} does not give the steps of {name!r}, so it is left out"
            warnings.warn(f"{lack}; if the job still has it, run that again", stacklevel=1)
            continue
        schedule = schedule_of(name, output)
        for label, frames in found.items():
            steps = ONE_FRAME if schedule is None else pd.RangeIndex(0)
            if schedule is not None:
                with contextlib.suppress(*[] if is_done else [FileNotFoundError]):
                    steps = steps_of(folder, output, frames, is_done)
            elif not frames.exists():
                continue
            axes = axes_of(label, output["axes"] or [], len(frames.shape))
            while label in variables or (label != name and label in job["outputs"]):
                label += "_"  # noqa: PLW2901
            variables[label] = Variable(
                frames, steps, name, axes, output["units"], output["removed"], schedule
            )
    if not is_done:
        cut_to_the_slowest(variables, max(job["checkpoints"], default=-1))
    return variables
