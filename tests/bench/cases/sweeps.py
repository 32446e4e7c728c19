"""Sweeps of many small points, against the release and against the disk."""

import itertools
import os
import statistics
import time

from harness import HERE, BenchError, Row, digest_outputs

HEAT = """
jobs:
  - name: job
    source: {kernels}/heat.cl
    params: {{n: 32, alpha: 0.2}}
    sweep: {{alpha: {{from: 0.001, to: {points} / 1000, step: 0.001}}}}
    buffers:
      u: {{type: float, shape: [n, n], init: (7 * i0 + 13 * i1) % 32}}
      u_next: {{type: float, shape: [n, n]}}
    steps: 2000
    loop:
      - {{kernel: diffuse, global: u}}
      - swap: [u, u_next]
    outputs:
      u: {{}}
"""

AUTOMATA = """
jobs:
  - name: job
    code: |
      kernel void generation(global const uchar *row, global uchar *next, int n, int rule) {{
          int i = get_global_id(0);
          int left = row[i > 0 ? i - 1 : n - 1], right = row[i < n - 1 ? i + 1 : 0];
          next[i] = rule >> (4 * left + 2 * row[i] + right) & 1;
      }}
    params: {{n: 256, rule: 30}}
    sweep: {{rule: {{from: 1, to: {points}, step: 1}}}}
    buffers:
      row: {{type: uchar, shape: n, init: i0 * i0 // 7 % 2}}
      next: {{type: uchar, shape: n}}
    steps: 3000
    loop:
      - {{kernel: generation, global: row}}
      - swap: [row, next]
    outputs:
      row: {{every: 100}}
"""


def against_the_release(bench, jobs, points):
    """The release takes so long that it runs once, with a cache that one point has warmed. Nothing
    is deleted meanwhile: ext4 without a journal makes files slowly after many have gone."""
    folders = (bench.folder / f"results-{run}" for run in itertools.count())

    def sweep_of(count):
        text = jobs.format(kernels=HERE / "kernels", points=count)
        outputs = "job/*/*.npy", "job/summary.csv"
        return bench.clrunner(bench.write(f"{count}.yaml", text), outputs=outputs, to=next(folders))

    bench.time(bench.released(sweep_of(1)))
    bench.time(sweep_of(points))
    release = bench.released(sweep_of(points))
    release_s = bench.time(release)
    ours = [sweep_of(points) for _ in range(bench.repeats)]
    ours_s = statistics.median(map(bench.time, ours))
    if digest_outputs(ours[0]) != digest_outputs(release):
        raise BenchError("the outputs differ from the release's")
    return ours_s, release_s


def time_the_disk(folder, points):
    """As many small files as the points must make durable, each synced, renamed and synced in its
    folder, one after another."""
    start = time.perf_counter()
    for point in range(points):
        own = folder / str(point)
        own.mkdir(parents=True)
        descriptor = os.open(own, os.O_RDONLY)
        for name in ("claim", "checkpoint", "output", "done", "report"):
            with (own / "draft").open("wb", buffering=0) as file:
                file.write(bytes(4096))
                os.fdatasync(file.fileno())
            (own / "draft").rename(own / name)
            os.fsync(descriptor)
        os.close(descriptor)
    return time.perf_counter() - start


def sweep(bench):
    points = bench.scaled(200)
    ours_s, release_s = against_the_release(bench, HEAT, points)
    work = f"{points} points of heat 32², 2,000 steps each"
    yield Row(work, "the release", ours_s, release_s, 10)
    yield Row(
        work, "their syncs alone, in turn", ours_s, time_the_disk(bench.folder / "disk", points)
    )


def sweep_of_integers(bench):
    points = bench.scaled(200)
    work = f"{points} rules of an automaton, 3,000 steps and 31 frames each"
    yield Row(work, "the release", *against_the_release(bench, AUTOMATA, points), 10)


CASES = {"sweep": sweep, "sweep-integers": sweep_of_integers}
