"""A dict as a job file, with a line for each key, so that an error can point at one."""

import os
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

Keys = tuple[object, ...]


def plain(value: Any) -> Any:
    """Paths as text, and NumPy's values and any sequence as Python's numbers and lists."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if numpy is not None:
        if isinstance(value, numpy.dtype) or (
            isinstance(value, type) and issubclass(value, numpy.generic)
        ):
            return numpy.dtype(value).name
        if hasattr(value, "__array__"):
            return numpy.asanyarray(value).tolist()
    is_list = isinstance(value, Sequence | Set) and not isinstance(value, str | bytes)
    return list(value) if is_list else value


def save_array(given: Any, folder: Path) -> Path:
    """Named after its contents, so an array never replaces one that some results were made from."""
    import hashlib
    import uuid

    import numpy as np

    if np.ma.is_masked(given):
        raise ValueError("the array has masked values; choose what they stand for with .filled()")
    array = np.asarray(given, order="C")
    if array.dtype.hasobject:
        raise TypeError("the array holds Python objects; give it a type of number with .astype()")
    digest = hashlib.sha256(repr((array.dtype, array.shape)).encode())
    digest.update(array.reshape(-1).view(np.uint8).data)
    path = folder / f"{digest.hexdigest()[:32]}.npy"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{uuid.uuid4().hex}.part"
        try:
            with draft.open("wb") as file:
                np.save(file, array)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return path.absolute()


def takes_data_file(keys: Keys) -> bool:
    """Whether these lead to a buffer's `file` or a `read` stage."""
    match keys:
        case (*_, "buffers", _, "file"):
            return True
        case (*_, int(), "read"):
            return "sweep" not in keys
    return False


def quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def scalar(value: object, keys: Keys) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if isinstance(value, str):
        return value if value.isidentifier() and value.lower() != "null" else quoted(value)
    where = "".join(f"[{key!r}]" for key in keys)
    raise TypeError(f"{where} is {value!r:.80}; a job takes numbers, text, lists, dicts and arrays")


def lines(head: str, given: object, keys: Keys, arrays: Path) -> Iterator[str]:
    """`head` is "key:" or "-"."""
    is_array = takes_data_file(keys) and hasattr(given, "__array__") and not isinstance(given, str)
    value = plain(save_array(given, arrays) if is_array else given)
    if isinstance(value, list):
        value = [plain(item) for item in value]
    if isinstance(value, Mapping) and value:
        inner = list(entries(value, keys, arrays))
        yield f"- {inner.pop(0)}" if head == "-" else head
        yield from (f"  {line}" for line in inner)
    elif isinstance(value, Mapping):
        yield f"{head} {{}}"
    elif isinstance(value, list) and any(isinstance(item, Mapping | list) for item in value):
        yield head
        for index, item in enumerate(value):
            yield from (f"  {line}" for line in lines("-", item, (*keys, index), arrays))
    elif isinstance(value, list):
        yield f"{head} [{', '.join(scalar(item, keys) for item in value)}]"
    elif keys[-1] == "code" and isinstance(value, str) and is_block(value):
        yield f"{head} |2"
        yield from (f"  {line}" for line in textwrap.dedent(value).lstrip("\n").splitlines())
    else:
        yield f"{head} {scalar(value, keys)}"


def is_block(text: str) -> bool:
    return all(letter.isprintable() or letter in "\t\r\n\xa0" for letter in text)


def entries(mapping: Mapping[Any, object], keys: Keys, arrays: Path) -> Iterator[str]:
    for key, value in mapping.items():
        yield from lines(f"{scalar(plain(key), keys)}:", value, (*keys, key), arrays)


def job_text(jobs: Mapping[str, Any], arrays: Path) -> bytes:
    """Of a whole job file, or of one job. Arrays that stand for data files go into `arrays`."""
    whole = {"jobs": [jobs]} if "name" in jobs and "jobs" not in jobs else jobs
    return "".join(f"{line}\n" for line in entries(whole, (), arrays)).encode()
