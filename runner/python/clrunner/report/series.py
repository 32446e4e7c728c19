"""The few numbers of a job that a report shows, however many frames it has."""

import math
from dataclasses import dataclass

import numpy as np

from ..dataset import clock_of, time_holders
from ..frames import Array, Indices
from ..program import Json
from ..stack import Track
from ..stored import Variable, variables_of

MOST_IN_A_FRAME = 8
SPANS = 400
VALUES_AT_ONCE = 1 << 22


@dataclass
class Curve:
    label: str
    x: Array
    y: Array


def size_of(variable: Variable) -> int:
    return math.prod(variable.source.shape)


def read(track: Track, frames: Indices) -> Array:
    """A row for each frame."""
    values = track.source.read((frames, *map(np.arange, track.source.shape)))
    return values.reshape(len(frames), -1)


def outline(track: Track, spans: int) -> list[tuple[Indices, Array]]:
    """For each number of a frame: the first and last frame, and the least and greatest of each
    span, so that no spike is lost. A span of NaNs leaves a gap."""
    count = len(track.steps)
    width = min(-(-count // spans), VALUES_AT_ONCE)
    kept: list[dict[int, float]] = [{} for _ in range(math.prod(track.source.shape))]
    at_once = VALUES_AT_ONCE // width * width
    for first in range(0, count, at_once):
        rows = read(track, np.arange(first, min(first + at_once, count))).astype(float)
        for column, chosen in zip(rows.T, kept, strict=True):
            for start in range(0, len(column), width):
                span = column[start : start + width]
                is_finite = np.isfinite(span)
                low = int(np.where(is_finite, span, np.inf).argmin())
                high = int(np.where(is_finite, span, -np.inf).argmax())
                chosen |= {first + start + index: span[index] for index in (low, high)}
            ends = {first: column[0], first + len(column) - 1: column[-1]}
            chosen |= {index: value for index, value in ends.items() if index in (0, count - 1)}
    return [(np.array(sorted(each)), np.array([each[i] for i in sorted(each)])) for each in kept]


class Numbers:
    """A job's outputs whose frames are one real number, or a few."""

    def __init__(self, job: Json) -> None:
        self.job = job
        small = {
            name
            for name, output in job["outputs"].items()
            if math.prod(output["shape"]) <= MOST_IN_A_FRAME or output["format"] == "csv"
        }
        self._all = variables_of(job, small)
        self.variables = {
            label: each
            for label, each in self._all.items()
            if 0 < size_of(each) <= MOST_IN_A_FRAME
            and each.source.dtype.kind in "fiu"
            and len(each.steps) > 0
            and not job["outputs"][each.output]["companion"]
        }

    def last_values(self) -> dict[str, int | float]:
        return {
            label: read(each, np.array([len(each.steps) - 1])).item()
            for label, each in self.variables.items()
            if size_of(each) == 1
        }

    def series(self) -> list[str]:
        return [label for label, each in self.variables.items() if len(each.steps) > 1]

    def curves(self, label: str, spans: int = SPANS) -> tuple[str, list[Curve]]:
        """What lies along x, and a curve for each number of a frame."""
        variable = self.variables[label]
        clock = clock_of(self.job, self._all, variable.steps)
        if variable.output in time_holders(self.job) or (
            isinstance(clock, Track) and not variable.steps.isin(clock.steps).all()
        ):
            clock = None
        curves = []
        places = np.ndindex(variable.source.shape)
        for place, (frames, y) in zip(places, outline(variable, spans), strict=True):
            x = variable.steps[frames].to_numpy()
            if isinstance(clock, Track):
                x = read(clock, clock.steps.get_indexer(variable.steps[frames]))[:, 0]
            elif clock is not None:
                x = clock["start"] + clock["per_step"] * x
            curves.append(Curve(str(list(place)), x, y))
        return "step" if clock is None else self.job["time"]["name"], curves
