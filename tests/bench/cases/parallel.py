"""A sweep of one-core jobs on two one-core devices, against the same sweep in sequence."""

from harness import Row

JOBS = """
jobs:
  - name: logistic
    code: |
      kernel void advance(global float *x, float r) {{
          size_t i = get_global_id(0);
          x[i] = r * x[i] * (1 - x[i]);
      }}
    params: {{r: 3.6}}
    sweep: {{r: {{from: 3.6, to: 3.95, step: 0.05}}}}
    buffers:
      x: {{type: float, shape: 65536, init: "(i0 + 1) / 65537"}}
    steps: {steps}
    loop:
      - {{kernel: advance, global: x}}
    outputs:
      x: {{}}
"""


def parallel(bench):
    steps = bench.scaled(100_000)
    jobs = bench.write("jobs.yaml", JOBS.format(steps=steps))
    same = {"outputs": ("*/*/x.npy", "*/summary.csv"), "env": {"POCL_DEVICES": "basic basic"}}
    times = bench.race(bench.clrunner(jobs, "--parallel=2", **same), bench.clrunner(jobs, **same))
    yield Row(f"8 one-core jobs of {steps:,} steps, `--parallel 2`", "in sequence", *times, 1.7)


CASES = {"parallel": parallel}
