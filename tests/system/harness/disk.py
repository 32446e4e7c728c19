"""Faults of the disk, through tests/preload/disk.c, and what a power cut would leave of a run."""

import os
from dataclasses import dataclass
from pathlib import Path

from .preloads import Preload

SECTOR_BYTES = 512
TOTALS_BYTES = 16


@dataclass
class Call:
    name: str
    error: int
    number: int  # a write's offset, or the length that a file is cut to
    path: str  # from the watched folder
    data: bytes  # what was written, or a new name

    def __str__(self):
        return f"{self.name} {self.path}" + (f": {os.strerror(self.error)}" if self.error else "")


class Disk(Preload):
    """Watches the runner's working folder. `fault` is "fail", "die" or "stall", for the `at`-th
    call that matches. The disk is full after `room` bytes."""

    def __init__(self, runner, fault=None, *, at=1, match=None, room=None):
        self.root = runner.folder.resolve()
        self.journal, self.gate = runner.scratch(), runner.scratch()
        self.journal.write_bytes(bytes(TOTALS_BYTES))
        settings = {"ROOT": self.root, "JOURNAL": self.journal, "GATE": self.gate}
        settings |= {"FAULT": fault, "AT": at, "MATCH": match, "ROOM": room}
        super().__init__("disk", {f"DISK_{key}": value for key, value in settings.items()})

    def wait_for_stall(self, process):
        process.wait_until(self.gate.exists, f"the call {self.env['DISK_MATCH']}")

    def release(self):
        self.gate.unlink()

    @property
    def calls(self):
        calls = []
        with self.journal.open("rb") as file:
            file.seek(TOTALS_BYTES)
            while line := file.readline().decode():
                name, error, number, size, path = line[:-1].split(" ", 4)
                data = file.read(int(size))
                if name == "rename":
                    data = os.path.relpath(data, bytes(self.root))
                path = os.path.relpath(path, self.root)
                calls.append(Call(name, int(error), int(number), path, data))
        return calls


class File:
    def __init__(self):
        self.durable = b""
        self.pending = []  # writes and truncations since the last sync

    def contents(self, survives):
        """Each sector of a write survives or not by itself, and the length may do so without it."""
        data = bytearray(self.durable)
        for call in self.pending:
            start, end = call.number, call.number + len(call.data)
            if survives():
                data[:] = data.ljust(end, b"\0")[: end if call.name == "truncate" else None]
            for sector in range(start - start % SECTOR_BYTES, end, SECTOR_BYTES):
                low, high = max(start, sector), min(end, sector + SECTOR_BYTES, len(data))
                if low < high and survives():
                    data[low:high] = call.data[low - start : high - start]
        return bytes(data)


class Volatile:
    """A file system that promises no more than POSIX does. Syncing a file keeps its contents, and
    syncing a folder keeps the names made or removed in it; all else may be lost, in any order."""

    FOLDER = "folder"

    def __init__(self):
        self.names = {}
        self.changes = []  # of names: [the folder whose sync it awaits, or None; {path: node}]

    def apply(self, call):
        node = self.names.get(call.path)
        if call.error or call.name == "send" or call.path.endswith(" (deleted)"):
            return
        if call.name in ("write", "truncate"):
            node.pending.append(call)
        elif call.name == "sync" and isinstance(node, File):
            node.durable, node.pending = node.contents(lambda: True), []
        elif call.name == "sync":
            for change in self.changes:
                change[0] = None if change[0] == call.path else change[0]
        elif call.name == "rename":
            self._change(call.data.decode(), node, {call.path: None})
        elif call.name == "remove":
            self._change(call.path, None)
        elif node is None:
            self._change(call.path, self.FOLDER if call.name == "mkdir" else File())

    def _change(self, path, node, also=None):
        names = {path: node, **(also or {})}
        self.names |= names
        self.changes.append([str(Path(path).parent), names])

    def after_cut(self, name_survives, data_survives):
        """A dict from path to bytes, or to None for a folder."""
        names = {}
        for awaited, change in self.changes:
            if awaited is None or name_survives():
                names |= change
        left = {".": None}
        for path, node in sorted(names.items()):
            if node is not None and str(Path(path).parent) in left:
                left[path] = None if node is self.FOLDER else node.contents(data_survives)
        del left["."]
        return left


def lay_out(files, root):
    """Makes what `after_cut` or `snapshot` gave."""
    for path, data in sorted(files.items()):
        if data is None:
            (root / path).mkdir()
        else:
            (root / path).write_bytes(data)


def snapshot(root, name):
    """The folder `name` under `root` and all inside it, as `after_cut` gives them."""
    paths = [root / name, *(root / name).rglob("*")]
    return {str(p.relative_to(root)): None if p.is_dir() else p.read_bytes() for p in paths}
