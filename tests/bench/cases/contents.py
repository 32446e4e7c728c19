"""A buffer's first contents, against the release. The job only sums them, and keeps a sample."""

from harness import Row

JOB = """\
jobs:
  - name: j
    params: {{rows: {rows}}}
    buffers:
      u: {{{buffer}}}
      total: {{type: double, shape: 1}}
    checkpoint: off
    finish:
      - {{reduce: u, op: sum, to: total}}
    outputs:
      total:
      u: {{slice: "::997"}}
"""

GRID, LINE = "shape: [rows, 5000]", "shape: rows * 5000"
BUFFERS = {
    "a hash": f'type: uint, {GRID}, init: "(i0 * 7919 + i1 * 104729) % 65521 ^ (i1 >> 2)"',
    "a ramp": f'type: float, {LINE}, init: "1 + 0.5 * i0 / (rows * 5000)"',
    "a disc": f'type: float, {GRID}, init: "1 if (i0 - 99)**2 + (i1 - 2500)**2 < 4e6 else 0.25"',
    "a bell": f'type: float, {GRID}, init: "exp(-((i0 - 99)**2 + (i1 - 2500)**2) / 1e6)"',
    "half a sine": f'type: float, {LINE}, init: "max(0, sin(i0 * 0.001))"',
    "normal deviates": f"type: float, {LINE}, random: {{normal: [0, 1]}}",
}


def first_contents(bench):
    rows = bench.scaled(4000)
    for name, buffer in BUFFERS.items():
        job = bench.write("jobs.yaml", JOB.format(rows=rows, buffer=buffer))
        ours = bench.clrunner(job, outputs=("j/*.npy",))
        times = bench.race(ours, bench.released(ours))
        yield Row(f"First contents of {rows * 5000:,} elements: {name}", "the release", *times, 4.0)


CASES = {"init": first_contents}
