"""Puts the outputs of a job or a sweep together, with names and coordinates."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .errors import BadInput
from .frames import Array
from .program import Json
from .stack import Cell, RecordedTime, Stack, SteadyTime, Steps, Track, all_steps
from .stored import Variable, variables_of

# Listed points that would leave a large grid nearly empty get none.
SMALL_GRID, CELLS_FOR_A_POINT = 1024, 16
# A coordinate with more values is worked out when it is used.
MOST_AT_ONCE = 1 << 22


def number_or_text(value: Any) -> Any:
    """JSON has a string for a number that it cannot hold."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and int(value) >= 2**63:
        return int(value)
    return float(value) if value in ("inf", "-inf", "nan") else value


def params_of(job: Json) -> Json:
    both = job["params"] | (job["point"] or {})
    texts = job["text_params"]
    return {name: each if name in texts else number_or_text(each) for name, each in both.items()}


class Builder:
    """Names are taken in this order: the sweep's, `step`, the outputs', and then all others."""

    def __init__(self) -> None:
        self.swept: list[str] = []
        self.sweep: dict[str, int] = {}  # its dimensions
        self.coords: dict[str, Any] = {}
        self.indexed = xr.Coordinates()
        self.taken: set[str] = set()
        self.axes: dict[str, tuple[int, dict[Cell, Json]]] = {}

    def free(self, *choices: str) -> str:
        name = next((each for each in choices if each not in self.taken), choices[-1])
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def place(self, jobs: list[Json], grid: bool | None) -> dict[Cell, Json]:
        """Makes a sweep's dimensions, and gives each point its cell."""
        names = self.swept = list(dict.fromkeys(name for job in jobs for name in job["point"]))
        self.taken.update(names)
        points = [(job, tuple(map(params_of(job).get, names))) for job in jobs]
        points = [(job, row) for job, row in points if job["outputs"] or None not in row]
        rows = [row for _, row in points]
        columns = [list(dict.fromkeys(column)) for column in zip(*rows, strict=True)]
        fits = len(set(rows)) == len(rows) and not any(None in column for column in columns)
        if grid and not fits:
            raise BadInput("these points are of different sweeps, and make no grid")
        if grid is None:
            most = max(SMALL_GRID, CELLS_FOR_A_POINT * len(rows))
            grid = fits and math.prod(map(len, columns)) <= most
        if not grid:
            dim = self.free("point")
            self.sweep[dim] = len(rows)
            for name, values in zip(names, zip(*rows, strict=True), strict=True):
                self.coords[name] = (dim, pd.Index(values).to_numpy())
            return {(index,): job for index, (job, _) in enumerate(points)}
        places = []
        for name, column in zip(names, columns, strict=True):
            if not any(isinstance(value, str) for value in column):
                column.sort()
            self.sweep[name], self.coords[name] = len(column), pd.Index(column).to_numpy()
            places.append({value: index for index, value in enumerate(column)})
        return {tuple(map(dict.__getitem__, places, row)): job for job, row in points}

    def by_cell(self, values: dict[Cell, Any], missing: float | str = np.nan) -> Array:
        kind = object if isinstance(missing, str) else float
        spread = np.full(tuple(self.sweep.values()), missing, kind)
        for cell, value in values.items():
            spread[cell] = value
        return spread

    def collapsed(self, values: Array, *dims: str) -> xr.Variable:
        """Without the sweep's dimensions along which nothing changes, so that a mean keeps it."""
        kept: list[str] = []
        for dim in self.sweep:
            low, high = np.fmin.reduce(values, len(kept)), np.fmax.reduce(values, len(kept))
            if np.array_equal(low, high, equal_nan=True):
                values = low
            else:
                kept.append(dim)
        return xr.Variable([*kept, *dims], values)

    def axis(self, label: str, variables: dict[Cell, Variable], index: int) -> tuple[str, int]:
        """A dimension and its length. Outputs share one if they agree on it in every point."""
        described: dict[Cell, Json] = {
            cell: each.axes[index] | {"size": each.source.shape[index]}
            for cell, each in variables.items()
        }
        for dim, (size, known) in self.axes.items():
            if all(known.get(cell) == axis for cell, axis in described.items()):
                return dim, size
        first, size = next(iter(described.values())), max(a["size"] for a in described.values())
        dim = self.free(first["name"], f"{label}_{first['name']}")
        self.axes[dim] = size, described
        attrs = {"units": first["units"]} if first["units"] else {}
        places = {
            cell: (axis["origin"], axis["spacing"])
            for cell, axis in described.items()
            if axis["origin"] is not None
        }
        if len(set(places.values())) == 1 and size > MOST_AT_ONCE:
            start, spacing = next(iter(places.values()))
            evenly = xr.indexes.RangeIndex.linspace(
                start, start + size * spacing, size, endpoint=False, dim=dim
            )
            self.indexed.update(xr.Coordinates.from_xindex(evenly))
            self.indexed[dim].attrs.update(attrs)
        elif places:
            origins, spacings = (
                self.collapsed(self.by_cell({cell: pair[which] for cell, pair in places.items()}))
                for which in (0, 1)
            )
            positions = origins + spacings * xr.Variable(dim, np.arange(size))
            self.coords[dim] = (positions.dims, positions.values, attrs)
        return dim, size

    def times(self, dim: str, steps: Steps, clocks: dict[Cell, Track | Json]) -> xr.Variable:
        """A job's clock is the output that recorded its time, or what `show` says of that."""
        steady = [each for each in clocks.values() if not isinstance(each, Track)]
        tracks = {
            cell: each
            if isinstance(each, Track)
            else Track(SteadyTime(each["start"], each["per_step"], steps), steps)
            for cell, each in clocks.items()
        }
        sweep = self.sweep
        if len(steady) == len(clocks) and all(each == steady[0] for each in steady):
            tracks, sweep = {(): next(iter(tracks.values()))}, {}
        stack = Stack(tracks, tuple(sweep.values()), steps, ())
        times = xr.Variable([*sweep, dim], stack.lazily())
        if times.size > MOST_AT_ONCE:
            return times
        return self.collapsed(times.values, dim) if sweep else times.load()

    def params(self, jobs: dict[Cell, Json]) -> Json:
        """Gives those that all points share. The other numbers become coordinates."""
        by_name: dict[str, dict[Cell, Any]] = {}
        for cell, job in jobs.items():
            for name, value in params_of(job).items():
                by_name.setdefault(name, {})[cell] = value
        shared = {}
        for name, values in by_name.items():
            if name in self.swept:
                continue
            if len(set(map(repr, values.values()))) == 1:
                shared[name] = next(iter(values.values()))
            elif not any(isinstance(value, str) for value in values.values()):
                self.coords[self.free(name, f"{name}_param")] = self.collapsed(self.by_cell(values))
        return shared


def clock_of(job: Json, variables: dict[str, Variable], steps: Steps) -> Track | Json | None:
    time: Json | None = job["time"]
    if time is None or time["per_step"] is not None:
        return time
    holders = [variables[name] for name in time_holders(job) if name in variables]
    if same := next((each for each in holders if each.steps.equals(steps)), None):
        return same
    is_known = np.zeros(len(steps), bool)
    for each in holders:
        is_known |= each.steps.get_indexer(steps) >= 0
    known = steps[is_known]
    return Track(RecordedTime(holders, known), known) if holders else None


def time_holders(job: Json) -> list[str]:
    """The outputs that record an uneven time, and then any others of its var, removed ones too."""
    time = job["time"]
    if time is None or time["per_step"] is not None:
        return []
    others = [
        name
        for name, each in job["outputs"].items()
        if each["var"] == time["name"] and each["frames"] is not None
    ]
    return list(dict.fromkeys(time["outputs"] + others))


def chosen_outputs(jobs: list[Json], name: str, outputs: Collection[str] | None) -> set[str]:
    known = {key for job in jobs for key, each in job["outputs"].items() if not each["companion"]}
    if not any(job["identity"] for job in jobs):
        raise BadInput(f'job "{name}" has no results yet')
    if unknown := sorted(set(outputs or ()) - known):
        raise BadInput(
            f'job "{name}" has no output "{unknown[0]}"; it has {", ".join(sorted(known))}'
        )
    return known if outputs is None else set(outputs)


def rank_of(label: str, variables: Collection[Variable]) -> tuple[int, int]:
    """Lowest for the output that most points still have, and then for the largest frames."""
    if len({len(each.source.shape) for each in variables}) > 1:
        raise BadInput(f'the points differ in how many axes "{label}" has; open them one by one')
    having = sum(not each.is_removed for each in variables)
    return -having, -max(math.prod(each.source.shape) for each in variables)


def by_schedule(by_label: dict[str, dict[Cell, Variable]]) -> list[list[str]]:
    """The variables that have frames, in groups that have them at the same steps."""
    groups: list[tuple[set[tuple[Cell, str]], list[str]]] = []
    for label, variables in by_label.items():
        if own := {(cell, each.schedule) for cell, each in variables.items() if each.schedule}:
            if not any(own <= schedules for schedules, _ in groups):
                groups.append((own, []))
            next(labels for schedules, labels in groups if own <= schedules).append(label)
    return [labels for _, labels in groups]


def open_shown(
    shown: list[Json], name: str, is_sweep: bool, outputs: Collection[str] | None, grid: bool | None
) -> xr.Dataset:
    """`shown` is what `show --json` prints of one job, or of the points of one sweep."""
    made = Builder()
    chosen = chosen_outputs(shown, name, outputs)
    jobs: dict[Cell, Json] = made.place(shown, grid) if is_sweep else {(): shown[0]}
    needed = chosen.union(*map(time_holders, shown))
    stored = {cell: variables_of(job, needed) for cell, job in jobs.items()}
    by_label: dict[str, dict[Cell, Variable]] = {}
    for cell, variables in stored.items():
        for label, variable in variables.items():
            if variable.output in chosen:
                by_label.setdefault(label, {})[cell] = variable

    made.taken.add("step")
    names = {label: made.free(label, f"{label}_output") for label in by_label}
    # Those that come first get the plain names for their dimensions.
    labels = sorted(by_label, key=lambda label: rank_of(label, by_label[label].values()))
    along: dict[str, tuple[str, Steps]] = {}
    for group in by_schedule({label: by_label[label] for label in labels}):
        leader = by_label[group[0]]
        prefix = f"{next(iter(leader.values())).output}_" if along else ""
        dim = made.free(f"{prefix}step") if prefix else "step"
        steps = all_steps([each for label in group for each in by_label[label].values()])
        made.coords[dim] = steps
        along |= dict.fromkeys(group, (dim, steps))
        found = {cell: clock_of(jobs[cell], stored[cell], steps) for cell in leader}
        if clocks := {cell: clock for cell, clock in found.items() if clock is not None}:
            made.coords[made.free(f"{prefix}time", f"{dim}_time")] = made.times(dim, steps, clocks)

    data = {}
    for label in labels:
        tracks = by_label[label]
        first = next(iter(tracks.values()))
        frame = dict(made.axis(label, tracks, axis) for axis in range(len(first.axes)))
        step_dim, own_steps = along.get(label, (None, None))
        stack = Stack(tracks, tuple(made.sweep.values()), own_steps, tuple(frame.values()))
        dims = [*made.sweep, *filter(None, [step_dim]), *frame]
        data[label] = xr.Variable(
            dims, stack.lazily(), {"units": first.units} if first.units else {}
        )

    attrs = made.params(jobs) | {"job": name}
    if is_sweep:
        states = made.by_cell({cell: job["state"] for cell, job in jobs.items()}, "pending")
        made.coords[made.free("state", "job_state")] = (list(made.sweep), states)
    else:
        attrs["job_state" if "state" in made.taken | set(attrs) else "state"] = shown[0]["state"]
    dataset = xr.Dataset({names[label]: data[label] for label in by_label}, made.coords, attrs)
    return dataset.assign_coords(made.indexed)
