"""Sweeps: side by side against in sequence, and the cost of ten times the points."""

from harness import Contender, Row

JOBS = """
jobs:
  - name: logistic
    code: |
      kernel void advance(global float *x, float r) {{
          size_t i = get_global_id(0);
          x[i] = r * x[i] * (1 - x[i]);
      }}
    params: {{r: 3.6}}
    sweep: {{r: {{from: 3.6, to: {last:.5f}, step: 0.00001}}}}
    buffers:
      x: {{type: float, shape: 65536, init: "(i0 + 1) / 65537"}}
    steps: {steps}
    loop:
      - {{kernel: advance, global: x}}
    outputs:
      x: {{}}
"""


def sweep(points, steps):
    return JOBS.format(last=3.6 + (points - 1) / 100_000, steps=steps)


def parallel(bench):
    steps = bench.scaled(100_000)
    jobs = bench.write("jobs.yaml", sweep(8, steps))
    same = {"outputs": ("*/*/x.npy", "*/summary.csv"), "env": {"POCL_DEVICES": "basic basic"}}
    times = bench.race(bench.clrunner(jobs, "--parallel=2", **same), bench.clrunner(jobs, **same))
    yield Row(f"8 one-core jobs of {steps:,} steps, `--parallel 2`", "in sequence", *times, 1.7)


def points(bench):
    count = bench.scaled(1000)
    files = [bench.write(f"{n}.yaml", sweep(n, 10)) for n in (10 * count, count)]
    for command in ("plan", "status"):
        runs = [Contender([bench.binary, command, f], bench.folder / "results") for f in files]
        large_s, small_s = bench.race(*runs)
        work = f"`{command}` of {10 * count:,} points"
        yield Row(work, f"ten times that of {count:,}", large_s, 10 * small_s, 0.8)


CASES = {"parallel": parallel, "points": points}
