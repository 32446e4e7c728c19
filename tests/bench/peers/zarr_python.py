"""Writes FRAMES copies of FRAME.npy into FOLDER/u.zarr with zarr-python, in the chunks and with the
codecs of the array described by LIKE.json. It hands over many frames at once, so that all threads
have work, and it syncs nothing."""

import json
import sys
from pathlib import Path

import numpy as np
import zarr

BATCH_BYTES = 64 << 20

frame_file, frames, like, folder = sys.argv[1:]
frame, frames, like = np.load(frame_file), int(frames), json.loads(Path(like).read_text())
chunks = like["chunk_grid"]["configuration"]["chunk_shape"]
array = zarr.open_group(f"{folder}/u.zarr", mode="w").create_array(
    "u",
    shape=(frames, *frame.shape),
    dtype=frame.dtype,
    chunks=tuple(chunks),
    compressors=zarr.codecs.ZstdCodec(**like["codecs"][1]["configuration"]),
    config={"write_empty_chunks": True},  # spares it a comparison of each chunk with zeros
)
batch = np.stack([frame] * (BATCH_BYTES // frame.nbytes // chunks[0] * chunks[0]))
for first in range(0, frames, len(batch)):
    array[first : first + len(batch)] = batch[: frames - first]
