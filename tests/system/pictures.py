"""Writes PNG files of every kind that the standard has; Pillow writes only some."""

import struct
import zlib

import numpy as np

# Of each of Adam7's passes: its first row and column, and the steps between them.
PASSES = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
PASSES += [(1, 0, 2, 1)]
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


def chunk(name, body=b""):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def packed(row, bits):
    if bits >= 8:
        return row.astype(f">u{bits // 8}").tobytes()
    return np.packbits(np.unpackbits(row.astype(np.uint8)[:, None], axis=1)[:, -bits:]).tobytes()


def png(values, bits=8, *, interlace=False, palette=None, extra=b"", size=None):
    """`size` is the (height, width) that the header states, where that is not the truth."""
    kind = 3 if palette is not None else COLOUR_TYPES[values.shape[2] if values.ndim > 2 else 1]
    height, width = size or values.shape[:2]
    parts = [values[y::dy, x::dx] for y, x, dy, dx in PASSES] if interlace else [values]
    stream = zlib.compress(
        b"".join(b"\0" + packed(row, bits) for part in parts if part.size for row in part)
    )
    return b"".join(
        [
            b"\x89PNG\r\n\x1a\n",
            chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, interlace)),
            chunk(b"PLTE", palette.tobytes()) if palette is not None else b"",
            extra,
            chunk(b"IDAT", stream[:9]),
            chunk(b"IDAT", stream[9:]),
            chunk(b"IEND"),
        ]
    )


def noise(*shape, bits=8, seed=0):
    values = np.random.default_rng([seed, *shape]).integers(0, 2**bits, shape)
    return values.astype(np.uint16 if bits > 8 else np.uint8)
