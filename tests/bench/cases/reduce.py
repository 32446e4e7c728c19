"""A sum over 64 million floats against NumPy's. Both load the array once and sum it many times."""

import math
import sys

import numpy as np

from harness import BenchError, Contender, Row

COUNT = 64_000_000

JOB = """\
jobs:
  - name: sum
    buffers:
      u: {{file: u.npy}}
      total: {{type: float, shape: 1}}
    steps: {sums}
    checkpoint: off
    loop:
      - {{reduce: u, op: sum, to: total}}
    outputs:
      total:
"""

NUMPY = """\
import sys
import numpy as np
u = np.load(sys.argv[1])
for _ in range(int(sys.argv[2])):
    total = u.sum()
"""


def sum_floats(bench):
    sums = bench.scaled(200)
    terms = np.random.default_rng(1).random(COUNT, dtype=np.float32)
    np.save(bench.folder / "u.npy", terms)
    ours = bench.clrunner(bench.write("jobs.yaml", JOB.format(sums=sums)))
    bench.time(ours)
    total = np.load(ours.results / "sum" / "total.npy")[0]
    if not math.isclose(total, terms.sum(dtype=np.float64), rel_tol=2**-24):
        raise BenchError(f"the sum is {total}, and {terms.sum(dtype=np.float64)} in float64")
    command = [sys.executable, "-c", NUMPY, bench.folder / "u.npy", sums]
    times = bench.race(ours, Contender(command, bench.folder / "numpy"))
    yield Row(f"Sum of 64 million floats, {sums} times", "NumPy", *times, 1.0)


CASES = {"sum": sum_floats}
