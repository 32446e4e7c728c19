"""Heat and Lorenz, each as a job file and as the same work for the peers."""

import sys
from dataclasses import dataclass, replace

import numpy as np

from harness import HERE, Contender

JOBS = {
    "heat": """
    params: {{n: {n}, alpha: 0.2}}
    buffers:
      u: {{type: float, shape: [n, n], file: {start}}}
      u_next: {{type: float, shape: [n, n]}}
    loop:
      - {{kernel: diffuse, global: [n, n]}}
      - swap: [u, u_next]
    outputs:
      u: {{format: raw{every}}}
""",
    "lorenz": """
    params: {{n: {n}, dt: 0.001, rho: 28}}
    buffers:
      x: {{type: float, shape: n, file: {start}}}
      y: {{type: float, shape: n, fill: 1}}
      z: {{type: float, shape: n, fill: 1}}
    loop:
      - {{kernel: advance, global: n, independent: true}}
    outputs:
      x: {{format: raw{every}}}
""",
}


@dataclass(frozen=True)
class Work:
    model: str
    n: int
    steps: int
    every: int = 0

    def __str__(self):
        what = f"Heat {self.n}²" if self.model == "heat" else f"Lorenz, {self.n:,} systems"
        frames = {0: "", 1: ", a frame every step"}.get(self.every, f", a frame every {self.every}")
        return f"{what}, {self.steps:,} step{'s' * (self.steps != 1)}{frames}"

    @property
    def source(self):
        return HERE / "kernels" / f"{self.model}.cl"

    def scaled(self, factor):
        return replace(self, steps=max(1, self.every, round(self.steps * factor)))

    def start(self, bench):
        path = bench.folder / f"{self.model}-{self.n}.raw"
        if not path.exists():
            count = self.n**2 if self.model == "heat" else self.n
            np.random.default_rng(1).random(count, np.float32).tofile(path)
        return path

    def job_file(self, bench):
        every = f", every: {self.every}" if self.every else ""
        head = f"jobs:\n  - name: job\n    source: {self.source}\n    steps: {self.steps}"
        body = JOBS[self.model].format(n=self.n, start=self.start(bench), every=every)
        return bench.write(f"{self.model}-{self.n}-{self.steps}-{self.every}.yaml", head + body)

    def clrunner(self, bench, *options):
        return bench.clrunner(self.job_file(bench), *options, outputs=["job/*.raw"])

    def c_loop(self, bench, local=(0, 0)):
        binary = bench.folder / "loop"
        if not binary.exists():
            flags = ["-O2", "-DCL_TARGET_OPENCL_VERSION=120"]
            bench.call(["cc", *flags, HERE / "peers" / "loop.c", "-lOpenCL", "-o", binary])
        return self.peer(bench, [binary], local)

    def pyopencl_loop(self, bench):
        return self.peer(bench, [sys.executable, HERE / "peers" / "loop.py"], ())

    def peer(self, bench, program, local):
        results = bench.folder / "peer"
        work = self.model, self.source, self.n, self.steps, self.every
        command = [*program, *work, *local, self.start(bench), results / "out.raw"]
        return Contender(command, results, ["out.raw"])
