"""One output of a job, or of all points of a sweep, as an array that xarray reads on demand."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from xarray.backends import BackendArray
from xarray.core import indexing

from .frames import Array, Indices, outer

Cell = tuple[int, ...]
"""A point's place along the dimensions of its sweep. A job alone has ()."""

Steps: TypeAlias = "pd.Index[int]"
ONE_FRAME: Steps = pd.RangeIndex(1)


class Source(Protocol):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def read(self, key: tuple[Indices, ...]) -> Array: ...


@dataclass
class Track:
    """One job's frames, and the step of each."""

    source: Source
    steps: Steps


class SteadyTime:
    def __init__(self, start: float, per_step: float, steps: Steps) -> None:
        self.shape: tuple[int, ...] = ()
        self.dtype: np.dtype[Any] = np.dtype(float)
        self.start, self.per_step, self.steps = start, per_step, steps

    def read(self, key: tuple[Indices, ...]) -> Array:
        times: Array = self.start + self.per_step * self.steps[key[0]].to_numpy()
        return times


class RecordedTime:
    """From the first of these outputs that has each step, since outputs come and go."""

    def __init__(self, holders: Sequence[Track], steps: Steps) -> None:
        self.shape: tuple[int, ...] = ()
        self.dtype: np.dtype[Any] = np.dtype(float)
        self.holders, self.steps = holders, steps

    def read(self, key: tuple[Indices, ...]) -> Array:
        steps, times = self.steps[key[0]], np.full(len(key[0]), np.nan)
        for holder in self.holders:
            frames = holder.steps.get_indexer(steps)
            if (is_new := (frames >= 0) & np.isnan(times)).any():
                times[is_new] = holder.source.read((frames[is_new],))
        return times


def all_steps(tracks: list[Track]) -> Steps:
    steps = tracks[0].steps
    for track in tracks:
        steps = steps if steps.equals(track.steps) else steps.union(track.steps)
    return steps


class Stack(BackendArray):
    """Its axes are the sweep's, the steps unless those are None, and a frame's. What no job has
    written is NaN, so integers then become reals."""

    def __init__(
        self,
        tracks: Mapping[Cell, Track],
        sweep: tuple[int, ...],
        steps: "Steps | None",
        frame: tuple[int, ...],
    ) -> None:
        self.tracks, self.sweep_rank = tracks, len(sweep)
        self.has_steps, self.steps = steps is not None, ONE_FRAME if steps is None else steps
        self.shape = (*sweep, *[len(self.steps)] * self.has_steps, *frame)
        self.has_gaps = (
            len(tracks) < math.prod(sweep)
            or any(track.source.shape != frame for track in tracks.values())
            or any(len(track.steps) != len(self.steps) for track in tracks.values())
        )
        dtypes = {track.source.dtype for track in tracks.values()}
        self.dtype = np.result_type(*dtypes, *[np.float32] * self.has_gaps)

    def lazily(self) -> Any:
        lazy: Any = indexing.LazilyIndexedArray(self)
        return indexing.CopyOnWriteArray(lazy)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[int | slice | Indices, ...]) -> Array:
        axes = [
            np.arange(*each.indices(size)) if isinstance(each, slice) else np.atleast_1d(each)
            for each, size in zip(key, self.shape, strict=True)
        ]
        shape = [len(axis) for axis, each in zip(axes, key, strict=True) if not np.isscalar(each)]
        if not self.has_steps:
            axes.insert(self.sweep_rank, np.zeros(1, np.intp))
        values = np.empty(tuple(map(len, axes)), self.dtype)
        if self.dtype.kind in "fc":
            values.fill(np.nan)
        sweep, (frames, *within) = axes[: self.sweep_rank], axes[self.sweep_rank :]
        steps = self.steps[frames]
        cells = itertools.product(*(axis.tolist() for axis in sweep))
        for place, cell in zip(np.ndindex(values.shape[: len(sweep)]), cells, strict=True):
            if track := self.tracks.get(cell):
                wanted = [track.steps.get_indexer(steps), *within]
                sizes = len(track.steps), *track.source.shape
                held = [(at >= 0) & (at < size) for at, size in zip(wanted, sizes, strict=True)]
                if all(mask.any() for mask in held):
                    part = tuple(at[mask] for at, mask in zip(wanted, held, strict=True))
                    values[place][outer(tuple(map(np.flatnonzero, held)))] = track.source.read(part)
        return values.reshape(shape)
