"""A buffer's first contents, against the release. The job only sums them, and keeps a sample."""

from harness import Row

JOB = """\
jobs:
  - name: j
    params: {{rows: {rows}}}
    buffers:
      u: {{type: {kind}, shape: {shape}, {contents}}}
      total: {{type: double, shape: 1}}
    checkpoint: off
    finish:
      - {{reduce: u, op: sum, to: total}}
    outputs:
      total:
      u: {{slice: "::997"}}
"""

GRID, LINE = "[rows, 5000]", "rows * 5000"
BUFFERS = {
    "a hash": ("uint", GRID, 'init: "(i0 * 7919 + i1 * 104729) % 65521 ^ (i1 >> 2)"'),
    "a ramp": ("float", LINE, 'init: "1 + 0.5 * i0 / (rows * 5000)"'),
    "a disc": ("float", GRID, 'init: "1 if (i0 - 99)**2 + (i1 - 2500)**2 < 4e6 else 0.25"'),
    "a bell": ("float", GRID, 'init: "exp(-((i0 - 99)**2 + (i1 - 2500)**2) / 1e6)"'),
    "half a sine": ("float", LINE, 'init: "max(0, sin(i0 * 0.001))"'),
    "normal deviates": ("float", LINE, "random: {normal: [0, 1]}"),
}


def first_contents(bench):
    """The release is long, so it runs once. A job with `fill` warms the caches."""
    rows = bench.scaled(4000)

    def contenders(kind, shape, contents):
        job = JOB.format(rows=rows, kind=kind, shape=shape, contents=contents)
        ours = bench.clrunner(bench.write("jobs.yaml", job), outputs=("j/*.npy",))
        return ours, bench.released(ours)

    for name, (kind, shape, contents) in BUFFERS.items():
        bench.race(*contenders(kind, shape, "fill: 1"), warm=False, repeats=1)
        ours, release = contenders(kind, shape, contents)
        _, theirs_s = bench.race(ours, release, warm=False, repeats=1)
        (ours_s,) = bench.race(ours, warm=False)
        work = f"First contents of {rows * 5000:,} elements: {name}"
        yield Row(work, "the release", ours_s, theirs_s, 4)


CASES = {"init": first_contents}
