"""Writing Zarr against zarr-python, with the same chunks and level. Neither computes anything."""

import json
import os
import shutil
from pathlib import Path

import numpy as np

from harness import HERE, BenchError, Contender, Row

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
PYTHON = Path(os.environ.get("CLRUNNER_TOOLS", CACHE / "clrunner-tools")) / "readers/bin/python"
COMPARE = """
import sys, zarr
ours, theirs = (zarr.open(f"{folder}/u.zarr")["u"] for folder in sys.argv[1:])
assert ours.shape == theirs.shape and all((ours[k] == theirs[k]).all() for k in (0, -1))
"""


def field(n):
    """Smooth, as a simulation's is."""
    y, x = np.ogrid[0 : 1 : n * 1j, 0 : 1 : n * 1j]
    return (300 + 20 * np.sin(7 * x + 3 * y * y) * np.cos(5 * y - x)).astype("f4")


def zarr_output(bench):
    if not PYTHON.exists():
        raise BenchError("zarr-python is missing; run config/setup readers")
    for n, frames in (1024, bench.scaled(256)), (128, bench.scaled(16384)):
        np.save(bench.folder / "u.npy", field(n))
        job = {
            "name": "j",
            "code": "kernel void nothing(void) {}",
            "buffers": {"u": {"file": "u.npy"}},
            "steps": frames,
            "outputs": {"u": {"every": 1, "format": "zarr"}},
        }
        ours = bench.clrunner(bench.write("jobs.yaml", json.dumps({"jobs": [job]})))
        like, results = bench.folder / "like.json", bench.folder / "peer"
        command = [PYTHON, HERE / "peers" / "zarr_python.py", bench.folder / "u.npy", frames]
        theirs = Contender([*command, like, results], results)
        bench.time(ours)
        shutil.copy(ours.results / "j/u.zarr/u/zarr.json", like)
        bench.time(theirs)
        bench.call([PYTHON, "-c", COMPARE, ours.results / "j", results])
        work = f"Zarr, {frames:,} frames of {n}², {frames * n * n / 2**28:.3g} GiB"
        yield Row(work, "zarr-python", *bench.race(ours, theirs, warm=False), 1)


CASES = {"zarr": zarr_output}
