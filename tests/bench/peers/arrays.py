"""PyOpenCL's scan or sort, or NumPy's histogram, many times over, on raw files of 32-bit scalars.
Usage: arrays.py scan-int|scan-float|sort|histogram TIMES FROM_FOLDER TO_FOLDER"""

import sys
from pathlib import Path

import numpy as np

work, times, source, to = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), Path(sys.argv[4])

if work == "histogram":
    values = np.fromfile(source / "values.raw", np.float32)
    for _ in range(times):
        counts = np.histogram(values, 256, (-3.0, 3.0))[0]
    counts.tofile(to / "counts.raw")
    sys.exit()

import pyopencl as cl  # noqa: E402
from pyopencl import algorithm, array, scan  # noqa: E402

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)

if work == "sort":
    names = "keys", "values"
    given = [array.to_device(queue, np.fromfile(source / f"{n}.raw", np.uint32)) for n in names]
    sort = algorithm.RadixSort(context, "uint *keys, uint *values", "keys[i]", list(names))
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    for _ in range(times):
        results, _ = sort(*given, allocator=pool)
    for name, result in zip(names, results, strict=True):
        result.get().tofile(to / f"{name}.raw")
else:
    dtype = np.int32 if work == "scan-int" else np.float32
    terms = array.to_device(queue, np.fromfile(source / "terms.raw", dtype))
    sums = array.empty_like(terms)
    add_up = scan.InclusiveScanKernel(context, dtype, "a + b", neutral="0")
    for _ in range(times):
        add_up(terms, sums)
    sums.get().tofile(to / "sums.raw")
