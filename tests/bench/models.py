"""Heat and Lorenz in several spellings, each as a job file and as the same work for the peers."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from harness import HERE, Contender


@dataclass(frozen=True)
class Model:
    """One kernel, in kernels/NAME.cl. It takes the buffers and then the values, in order. The first
    buffer starts as random reals, and is the output. A second either swaps with it, or starts as
    ones like any others."""

    title: str  # formatted with n
    kernel: str
    range: Callable  # from n to `global`
    reals: Callable  # from n to the number in each buffer
    buffers: tuple
    values: dict  # by name, a type and an expression: a number, `n` or `step`
    swaps: bool = False
    lanes: int = 1
    real: str = "float"
    stage: dict = field(default_factory=dict)  # further keys of the kernel's stage


def spelt(model, how, **changes):
    return replace(model, title=f"{model.title}, {how}", **changes)


HEAT = Model(
    "Heat {n}²",
    "diffuse",
    range=lambda n: [n, n],
    reals=lambda n: n * n,
    buffers=("u", "u_next"),
    values={"n": ("int", "n"), "alpha": ("float", 0.2)},
    swaps=True,
)
LORENZ = Model(
    "Lorenz, {n:,} systems",
    "advance",
    range=lambda n: [n],
    reals=lambda n: n,
    buffers=("x", "y", "z"),
    values={"dt": ("float", 0.001), "rho": ("float", 28)},
    stage={"independent": True},
)
MODELS = {
    "heat": HEAT,
    "heat-one-array": spelt(
        HEAT,
        "in one array",
        reals=lambda n: 2 * n * n,
        buffers=("u",),
        values=HEAT.values | {"now": ("int", "step")},
        swaps=False,
    ),
    "heat-vectors": spelt(HEAT, "as vectors", range=lambda n: [n // 4, n], lanes=4),
    "heat-structs": spelt(HEAT, "as structs", reals=lambda n: 2 * n * n),
    "heat-flat": spelt(HEAT, "over one axis", range=lambda n: [n * n]),
    "heat-macros": spelt(
        HEAT,
        "in doubles with macros",
        real="double",
        values=HEAT.values | {"alpha": ("double", 0.2)},
    ),
    "lorenz": LORENZ,
    "lorenz-one-array": spelt(
        LORENZ,
        "in one array",
        reals=lambda n: 3 * n,
        buffers=("u",),
        values={"n": ("int", "n")} | LORENZ.values,
    ),
    "lorenz-vectors": spelt(LORENZ, "as vectors", reals=lambda n: 4 * n, buffers=("u",), lanes=4),
    "lorenz-structs": spelt(LORENZ, "as structs", reals=lambda n: 3 * n, buffers=("u",)),
}


@dataclass(frozen=True)
class Work:
    model: str
    n: int
    steps: int
    every: int = 0

    def __str__(self):
        what = MODELS[self.model].title.format(n=self.n)
        frames = {0: "", 1: ", a frame every step"}.get(self.every, f", a frame every {self.every}")
        return f"{what}, {self.steps:,} step{'s' * (self.steps != 1)}{frames}"

    @property
    def source(self):
        return HERE / "kernels" / f"{self.model}.cl"

    def scaled(self, factor):
        return replace(self, steps=max(1, self.every, round(self.steps * factor)))

    def start(self, bench):
        model, path = MODELS[self.model], bench.folder / f"{self.model}-{self.n}.raw"
        if not path.exists():
            real = {"float": np.float32, "double": np.float64}[model.real]
            np.random.default_rng(1).random(model.reals(self.n), real).tofile(path)
        return path

    def job_file(self, bench):
        model = MODELS[self.model]
        first, *others = model.buffers
        array = {
            "type": f"{model.real}{model.lanes if model.lanes > 1 else ''}",
            "shape": model.reals(self.n) // model.lanes,
        }
        args = {name: value for name, (_, value) in model.values.items()}
        stage = {"kernel": model.kernel, "global": model.range(self.n), "args": args}
        job = {
            "name": "job",
            "source": str(self.source),
            "params": {"n": self.n},
            "buffers": {first: array | {"file": str(self.start(bench))}}
            | dict.fromkeys(others, array if model.swaps else array | {"fill": 1}),
            "steps": self.steps,
            "loop": [stage | model.stage, *[{"swap": model.buffers}] * model.swaps],
            "outputs": {first: {"format": "raw"} | ({"every": self.every} if self.every else {})},
        }
        name = f"{self.model}-{self.n}-{self.steps}-{self.every}.yaml"
        return bench.write(name, json.dumps({"jobs": [job]}, indent=1))

    def clrunner(self, bench, *options):
        return bench.clrunner(self.job_file(bench), *options, outputs=["job/*.raw"])

    def c_loop(self, bench, local=(0,)):
        binary, model = bench.folder / "loop", MODELS[self.model]
        if not binary.exists():
            flags = ["-O2", "-DCL_TARGET_OPENCL_VERSION=120"]
            bench.call(["cc", *flags, HERE / "peers" / "loop.c", "-lOpenCL", "-o", binary])
        ranges = ("x".join(map(str, axes)) for axes in (model.range(self.n), local))
        arguments = ["swapped" if model.swaps else "ones"] * (len(model.buffers) - 1) + [
            "parity" if value == "step" else f"{kind}={self.n if value == 'n' else value}"
            for kind, value in model.values.values()
        ]
        before = binary, self.source, model.kernel, *ranges, self.steps, self.every
        return self.peer(bench, before, arguments)

    def pyopencl_loop(self, bench):
        """Only for the models `heat` and `lorenz`."""
        script = sys.executable, HERE / "peers" / "loop.py"
        return self.peer(bench, [*script, self.model, self.source, self.n, self.steps, self.every])

    def peer(self, bench, before, after=()):
        results = bench.folder / "peer"
        command = [*before, self.start(bench), results / "out.raw", *after]
        return Contender(command, results, ["out.raw"])
