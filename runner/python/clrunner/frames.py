"""Reads part of an output's file. Each read opens the file anew, so none is held or mapped."""

import csv
import itertools
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import TryAgain
from .program import Json

Array = NDArray[Any]
Indices = NDArray[np.intp]

# fmt: off
SCALARS = {"char": "i1", "uchar": "u1", "short": "<i2", "ushort": "<u2", "int": "<i4",
           "uint": "<u4", "long": "<i8", "ulong": "<u8", "half": "<f2", "float": "<f4",
           "double": "<f8"}
# fmt: on


def as_slice(indices: Indices) -> slice | Indices:
    """A slice, where the indices rise evenly."""
    stride = int(indices[1] - indices[0]) if len(indices) > 1 else 1
    is_even = stride > 0 and bool((np.diff(indices) == stride).all())
    return slice(int(indices[0]), int(indices[-1]) + 1, stride) if is_even else indices


def outer(key: tuple[Indices, ...]) -> tuple[Any, ...]:
    """Takes each axis by itself. With slices alone, that copies nothing."""
    slices = tuple(map(as_slice, key))
    return slices if sum(not isinstance(each, slice) for each in slices) <= 1 else np.ix_(*key)


def lines_from_the_end(path: Path, count: int) -> list[bytes]:
    """The last so many whole lines, or all."""
    with path.open("rb") as file:
        size, wanted = file.seek(0, os.SEEK_END), 4096
        while True:
            start = file.seek(max(0, size - wanted))
            lines = file.read(size - start).split(b"\n")[1 if start else 0 : -1]
            if len(lines) >= count or start == 0:
                return lines[-count:]
            wanted *= 4


@dataclass
class Frames:
    """A file as a stack of frames. A single array is a stack of one."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_single: bool

    def exists(self) -> bool:
        return self.path.exists()

    def count(self) -> int | None:
        """How many frames are whole; None if only `last_step` tells."""
        return None

    def last_step(self) -> int:
        """That of the last whole frame, or -1."""
        raise NotImplementedError

    def read(self, key: tuple[Indices, ...]) -> Array:
        """`key` has sorted indices for each axis, the frames' first, and at least one for each."""
        raise NotImplementedError

    def changed(self) -> TryAgain:
        return TryAgain(f"{self.path} has changed since it was opened; open it again")

    def check(self, whole: Any, key: tuple[Indices, ...]) -> None:
        has_frames = self.is_single or key[0][-1] < whole.shape[0]
        shape = whole.shape if self.is_single else whole.shape[1:]
        if not has_frames or shape != self.shape or whole.dtype != self.dtype:
            raise self.changed()


class Npy(Frames):
    def whole(self) -> Array:
        array: Array = np.load(self.path, mmap_mode="r")
        return array

    def count(self) -> int:
        return len(self.whole())

    def read(self, key: tuple[Indices, ...]) -> Array:
        whole = self.whole()
        self.check(whole, key)
        part: Array = (whole[np.newaxis] if self.is_single else whole)[outer(key)]
        return part


class Raw(Npy):
    def count(self) -> int:
        return self.path.stat().st_size // (math.prod(self.shape) * self.dtype.itemsize)

    def whole(self) -> Array:
        if (count := self.count()) == 0:
            raise self.changed()
        shape = self.shape if self.is_single else (count, *self.shape)
        return np.memmap(self.path, self.dtype, "r", shape=shape)


class Zarr(Frames):
    def exists(self) -> bool:
        return (self.path / self.path.stem / "zarr.json").exists()

    def whole(self) -> Any:
        import zarr

        return zarr.open_array(self.path / self.path.stem, mode="r")

    def count(self) -> int:
        return int(self.whole().shape[0])

    def read(self, key: tuple[Indices, ...]) -> Array:
        whole = self.whole()
        self.check(whole, key)
        part = whole.oindex[tuple(map(as_slice, key[self.is_single :]))]
        return np.reshape(part, tuple(map(len, key)))


class Text(Frames):
    """Lines are not of one length, so a read goes through the file up to its last frame."""

    def parse(self, lines: Iterator[str], is_wanted: Array) -> Array:
        """The values of the wanted frames, in any shape."""
        raise NotImplementedError

    def read(self, key: tuple[Indices, ...]) -> Array:
        is_wanted = np.zeros(key[0][-1] + 1, bool)
        is_wanted[key[0]] = True
        taken = np.flatnonzero(is_wanted)
        with self.path.open(encoding="utf-8", errors="replace") as file:
            values = self.parse((line for line in file if line.endswith("\n")), is_wanted)
        if values.size != len(taken) * math.prod(self.shape):
            raise self.changed()
        frames = values.reshape(len(taken), *self.shape)
        part: Array = frames[outer((np.searchsorted(taken, key[0]), *key[1:]))]
        return part


@dataclass
class Csv(Text):
    first_column: int = 1

    def last_step(self) -> int:
        cell = b"".join(lines_from_the_end(self.path, 1)).partition(b",")[0]
        return int(cell) if cell.isdigit() else -1

    def parse(self, lines: Iterator[str], is_wanted: Array) -> Array:
        next(csv.reader(lines), None)
        columns = range(self.first_column, self.first_column + math.prod(self.shape))
        rows = itertools.compress(lines, is_wanted)
        return np.loadtxt(rows, self.dtype, delimiter=",", usecols=columns)


class Xyz(Text):
    @property
    def particles(self) -> int:
        return math.prod(self.shape[:-1])

    def last_step(self) -> int:
        lines = lines_from_the_end(self.path, 2 * (self.particles + 3))
        heads = (re.search(rb" step=(\d+)", line) for line in lines[: -self.particles])
        return max((int(head[1]) for head in heads if head), default=-1)

    def parse(self, lines: Iterator[str], is_wanted: Array) -> Array:
        particles = (line for line in lines if line.startswith("X "))
        rows = itertools.compress(particles, (x for x in is_wanted for _ in range(self.particles)))
        return np.loadtxt(rows, self.dtype, usecols=range(1, 1 + self.shape[-1]))


@dataclass
class Field(Frames):
    """One field of a file of structs. Its own axes come last."""

    structs: Frames
    name: str

    def count(self) -> int | None:
        return self.structs.count()

    def read(self, key: tuple[Indices, ...]) -> Array:
        rank = 1 + len(self.structs.shape)
        values = self.structs.read(key[:rank])[self.name]
        within: tuple[Any, ...] = (..., *np.ix_(*key[rank:]))
        part: Array = values[within]
        return part


FORMATS: dict[str, type[Frames]] = {"npy": Npy, "raw": Raw, "zarr": Zarr, "csv": Csv, "xyz": Xyz}


def frames_of(folder: Path, name: str, output: Json) -> dict[str, Frames]:
    """The variables in an output, from what `show` says of it. Pictures have none."""
    if output["format"] not in FORMATS:
        return {}
    reader, path, shape = FORMATS[output["format"]], folder / output["file"], tuple(output["shape"])
    is_single = output["frames"] is None
    if fields := output["fields"]:
        layout = np.dtype(
            {
                "names": list(fields),
                "formats": [(SCALARS[f["type"]], tuple(f["shape"])) for f in fields.values()],
                "offsets": [f["offset"] for f in fields.values()],
                "itemsize": output["struct_bytes"],
            }
        )
        structs = reader(path, shape, layout, is_single)
        return {
            f"{name}_{key}": Field(
                path, shape + layout[key].shape, layout[key].base, is_single, structs, key
            )
            for key in fields
        }
    dtype = np.dtype(SCALARS[output["type"]])
    if columns := output["columns"]:
        return {
            f"{name}_{key}": Csv(path, (), dtype, is_single, index)
            for index, key in enumerate(columns, 1)
        }
    if output["complex"]:
        shape, dtype = shape[:-1], np.dtype(f"<c{2 * dtype.itemsize}")
    return {name: reader(path, shape, dtype, is_single)}
