"""The frames that a reader would find just now in a Zarr array, an animation or an XYZ file. These
serve where the real readers are not installed."""

import ctypes
import json
import re

import numpy as np
from PIL import Image, ImageSequence

ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_decompress.argtypes = [ctypes.c_void_p, ctypes.c_size_t] * 2
ZSTD.ZSTD_decompress.restype = ctypes.c_size_t


def zarr_array(folder, metadata):
    """Unlike zarr, it does not take a missing chunk for zeros."""
    shape, extents = metadata["shape"], metadata["chunk_grid"]["configuration"]["chunk_shape"]
    counts = [-(-whole // extent) for whole, extent in zip(shape, extents, strict=True)]
    values = np.empty(np.multiply(counts, extents), metadata["data_type"])
    chunk = np.empty(extents, values.dtype)
    for place in np.ndindex(*counts):
        packed = (folder / ".".join(["c", *map(str, place)])).read_bytes()
        size = ZSTD.ZSTD_decompress(chunk.ctypes.data, chunk.nbytes, packed, len(packed))
        assert size == chunk.nbytes, (folder, place)
        corner = np.multiply(place, extents)
        values[tuple(map(slice, corner, corner + extents))] = chunk
    return values[tuple(map(slice, shape))]


def pictures_in(path):
    with Image.open(path) as image:
        return [np.asarray(frame) for frame in ImageSequence.Iterator(image)]


def xyz_frames(path):
    """Up to an empty line, or the zeros that a power cut leaves."""
    lines = re.split(r"(?<=\n)\n|\0", path.read_text())[0].splitlines(keepends=True)
    length = int(lines[0]) + 2 if lines else 1
    return np.reshape(lines, (-1, length))


def viewed_frames(folder):
    """By a name for each way to open them."""
    found = {path.name: pictures_in(path) for path in folder.glob("*.png")}
    found |= {path.name: xyz_frames(path) for path in folder.glob("*.xyz")}
    for path in folder.glob("*.zarr/**/zarr.json"):
        metadata, name = json.loads(path.read_text()), str(path.relative_to(folder))
        arrays = metadata.get("consolidated_metadata", {"metadata": {"": metadata}})["metadata"]
        found |= {f"{name} {key}": zarr_array(path.parent / key, m) for key, m in arrays.items()}
    return found
