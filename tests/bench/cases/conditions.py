"""Loops that test, branch and choose their time step, each in more than one spelling."""

import struct

import numpy as np

from harness import HERE, ROOT, BenchError, Contender, Row, digest_outputs

KERNELS = HERE / "kernels"
POISSON, SHOCK = ROOT / "jobs/poisson/poisson.cl", ROOT / "jobs/shock/shock.cl"
HEAD = "jobs:\n  - name: job\n    source: [{sources}]\n    steps: {steps}"

JACOBI = """
    vars: {t: 0.0, sweeps: 0}
    buffers:
      u:        {type: float, shape: [n, n]}
      u_next:   {type: float, shape: [n, n]}
      change:   {type: float, shape: [n, n]}
      residual: {type: float, shape: 1}
    outputs: {u: {format: raw}, sweeps: {format: raw}}
"""
JACOBI_SOLVES = """
    loop:
      - set: {t: t + 0.37}
      - {kernel: drive, global: n}
      - repeat: 1000
        do:
          - {kernel: relax, global: u}
          - swap: [u, u_next]
          - {reduce: change, op: max, to: residual}
          - set: {sweeps: sweeps + 1}
          - break: residual[0] < 1e-3
"""
JACOBI_SWEEPS = """
    loop:
      - {set: {t: t + 0.37}, when: "residual[0] < 1e-3"}
      - {kernel: drive, global: n}
      - {kernel: relax_inside, global: [n - 2, n - 2], offset: [1, 1]}
      - swap: [u, u_next]
      - {reduce: change, op: absmax, to: residual}
      - set: {sweeps: sweeps + 1}
      - require: isfinite(residual[0])
"""

GRADIENTS = """
    params: {n: 31, h: 1 / (n + 1), solves: SOLVES}
    vars: {goal: 0.0}
    buffers:
      u: &grid {type: double, shape: [n, n]}
      r: *grid
      p: *grid
      q: *grid
      rr: &number {type: double, shape: 1}
      rr_next: *number
      pq: *number
    outputs: {u: {format: raw}}
    loop:
      - {kernel: start, global: u, args: {lean: (step + 1) / solves}}
      - {copy: r, to: p}
      - {reduce: [r, r], op: dot, to: rr}
      - set: {goal: "rr[0] * 1e-10 ** 2"}
      - repeat: 10 * n
        do:
          - {kernel: apply, global: u}
          - {reduce: [p, q], op: dot, to: pq}
          - {kernel: DESCEND, global: size(u)}
          - {reduce: [r, r], op: dot, to: rr_next}
          - {kernel: TURN, global: size(u)}
          - swap: [rr, rr_next]
          - break: rr[0] <= goal
"""
STEP_LENGTHS = {
    "in buffers": ("descend", "turn"),
    "as arguments": (
        'descend_by, args: {alpha: "rr[0] / pq[0]"}',
        'turn_by, args: {beta: "rr_next[0] / rr[0]"}',
    ),
}

TUBE = """
    params: {n: 500, gamma: 1.4, dx: 1 / n, t_end: 0.2}
    vars: {t: 0.0, dt: 0.0}
    buffers:
      first:    {LAYOUT, file: first.raw}
      gas:      {LAYOUT}
      gas_next: {LAYOUT}
      signal:   {type: float, shape: n, scratch: true}
      fastest:  {type: float, shape: 1}
    outputs: {gas: {format: raw, slice: "..."}} # without padding
    loop:
      - {copy: first, to: gas}
      - set: {t: 0}
      - repeat: 1e6
        do:
          - {kernel: signal_speed, global: n}
          - {reduce: signal, op: max, to: fastest}
          - set: {dt: "min(0.9 * dx / fastest[0], t_end - t)", t: t + dt}
          - {kernel: advance, global: n, args: {dt_by_dx: dt / dx}}
          - swap: [gas, gas_next]
          - break: t >= t_end
"""


def ours(bench, sources, steps, body, env=None):
    text = HEAD.format(sources=", ".join(map(str, sources)), steps=steps) + body
    return bench.clrunner(bench.write("jobs.yaml", text), outputs=["job/*.raw"], env=env)


def reading_loop(bench, *arguments, inputs=()):
    binary, results = bench.folder / "reading_loop", bench.folder / "peer"
    if not binary.exists():
        flags = ["-O2", "-ffp-contract=off", "-DCL_TARGET_OPENCL_VERSION=120"]
        bench.call(["cc", *flags, HERE / "peers/reading_loop.c", "-lOpenCL", "-lm", "-o", binary])
    return Contender([binary, *arguments, results / "out.raw", *inputs], results, ["out.raw"])


def jacobi(bench, n, steps, loop, env=None):
    body = f"\n    params: {{n: {n}}}{JACOBI}{loop}"
    return ours(bench, [KERNELS / "jacobi.cl"], steps, body, env)


def jacobi_small(bench):
    spellings = ("solves", 1000, JACOBI_SOLVES), ("sweeps of the inside", 100_000, JACOBI_SWEEPS)
    for what, steps, loop in spellings:
        new = jacobi(bench, 32, bench.scaled(steps), loop)
        work = f"Jacobi 32², a test after every sweep, {bench.scaled(steps):,} {what}"
        yield Row(work, "the release", *bench.race(new, bench.released(new)), 6)


def jacobi_large(bench):
    steps = bench.scaled(6000)
    new = jacobi(bench, 1024, steps, JACOBI_SWEEPS)
    work = f"Jacobi 1024², a test after each of {steps:,} sweeps"
    yield Row(work, "the release", *bench.race(new, bench.released(new)), 1)


def count_waits(bench, contender, folder):
    """The markers, and the blocking calls that go with transfers, in a worker's run."""
    folder.mkdir()
    contender.env["COUNT_FOLDER"] = str(folder)
    bench.time(contender)
    (report,) = folder.glob("clrunner-worker.*")
    slots = struct.iter_unpack("56sQ", report.read_bytes())
    counts = {key.rstrip(b"\0").decode(): value for key, value in slots}
    return sum(counts[key] for key in ("markers", "finishes", "maps")), digest_outputs(contender)


def jacobi_waits(bench):
    """The simulated card computes on PoCL, far slower than a real one, so its batches are short.
    A wait costs nothing beside such a sweep, and the tuner's choice would be left to noise."""
    libraries = [
        bench.binary.parent / f"preload/lib{name}.so" for name in ("count", "discrete_gpu")
    ]
    if not all(path.exists() for path in libraries):
        raise BenchError("build the target `preloads` first")
    env = {"LD_PRELOAD": ":".join(map(str, libraries)), "DISCRETE_CARD": "h100"}
    steps = bench.scaled(10_000)
    for n in 1024, 512:
        new = jacobi(bench, n, steps, JACOBI_SWEEPS, env)
        old = bench.released(new)
        new.command += ["--form", "ahead"]
        waits, our_bytes = count_waits(bench, new, bench.folder / f"new-{n}")
        their_waits, their_bytes = count_waits(bench, old, bench.folder / f"old-{n}")
        if our_bytes != their_bytes:
            raise BenchError("the outputs differ from the release's")
        work = f"Jacobi {n}², a test after each of {steps:,} sweeps, simulated H100, `--form ahead`"
        yield Row(work, "the release", waits, their_waits, 50, unit="waits")


def gradients(bench):
    solves = bench.scaled(1000)
    peer = reading_loop(bench, "poisson", POISSON, 31, solves)
    for where, (descend, turn) in STEP_LENGTHS.items():
        body = GRADIENTS.replace("SOLVES", str(solves)).replace("DESCEND", descend)
        new = ours(bench, [POISSON, KERNELS / "gradients.cl"], solves, body.replace("TURN", turn))
        work = f"Conjugate gradients 31², {solves:,} solves, step lengths {where}"
        yield Row(work, "C loop that reads back", *bench.race(new, peer), 4)


def shock_tube(bench):
    runs = bench.scaled(400)
    cells = np.repeat(np.float32([[1, 0, 2.5, 0], [0.125, 0, 0.25, 0]]), 250, axis=0)
    spellings = {
        "vectors": (SHOCK, "type: float3, shape: n", cells),
        "planes": (KERNELS / "shock-planes.cl", "type: float, shape: [3, n]", cells.T[:3]),
    }
    for name, (source, layout, first) in spellings.items():
        first.tofile(bench.folder / "first.raw")
        peer = reading_loop(bench, "shock", source, 500, runs, inputs=[bench.folder / "first.raw"])
        new = ours(bench, [source], runs, TUBE.replace("LAYOUT", layout))
        work = f"Shock tube, 500 cells as {name}, {runs:,} runs"
        yield Row(work, "C loop that reads back", *bench.race(new, peer), 4)


CASES = {
    "jacobi-small": jacobi_small,
    "jacobi-large": jacobi_large,
    "jacobi-waits": jacobi_waits,
    "gradients": gradients,
    "shock-tube": shock_tube,
}
