"""Stencils that are larger than the cache, with `halo`, against the C loop."""

from dataclasses import dataclass, replace
from functools import partial

from harness import HERE, Row
from models import HEAT, MODELS, Work


def stencil(title, kernel, rank, reals=1, flat=False, **changes):
    return replace(
        HEAT,
        title=f"{title}, with `halo`",
        kernel=kernel,
        range=lambda n: [n**rank] if flat else [n] * rank,
        reals=lambda n: reals * n**rank,
        stage={"halo": " * ".join("n" * (rank - 1)) if flat else 1},
        **changes,
    )


plate = partial(stencil, rank=2)
cube = partial(stencil, rank=3, values=HEAT.values | {"alpha": ("float", 0.1)})
lattice = partial(
    stencil,
    rank=2,
    reals=9,
    buffers=("f", "f_next"),
    values={"n": ("int", "n"), "omega": ("float", 0.6)},
)

# By case: the model, its side, its steps, and the target.
WORKS = {
    "halo-heat": (plate("Heat {n}²", "heat"), 4096, 800, 2.2),
    "halo-heat-flat": (plate("Heat {n}², over one axis", "heat_flat", flat=True), 4096, 800, 2.2),
    "halo-heat-macros": (plate("Heat {n}², with macros", "heat_macros"), 4096, 800, 2.2),
    "halo-heat-helpers": (
        plate("Heat {n}², periodic, with a helper", "heat_helpers"),
        4096,
        200,
        2.2,
    ),
    "halo-cube": (cube("Seven points, {n}³", "cube"), 256, 400, 1.3),
    "halo-cube-flat": (
        cube("Seven points, {n}³, over one axis", "cube_flat", flat=True),
        256,
        200,
        1.3,
    ),
    "halo-cube-helpers": (cube("Seven points, {n}³, with a helper", "cube_helpers"), 256, 200, 1.3),
    "halo-d2q9": (lattice("D2Q9 {n}², written out", "planes"), 2048, 200, 1.3),
    "halo-d2q9-tables": (lattice("D2Q9 {n}², with tables", "tables"), 2048, 100, 1.3),
    "halo-d2q9-cells": (lattice("D2Q9 {n}², cell by cell", "side_by_side"), 2048, 100, 1.3),
}
MODELS.update({name: model for name, (model, *_) in WORKS.items()})


@dataclass(frozen=True)
class Blocked(Work):
    @property
    def source(self):
        return HERE / "kernels" / ("lattice.cl" if "d2q9" in self.model else "stencils.cl")


def against_loop(work, target, bench):
    work = work.scaled(bench.scale)
    bench.time(work.scaled(0).c_loop(bench))
    bench.call([bench.binary, "plan", work.job_file(bench)])
    times = bench.race(work.clrunner(bench), work.c_loop(bench), warm=False)
    yield Row(str(work), "C loop", *times, target)


CASES = {
    name: partial(against_loop, Blocked(name, n, steps), target)
    for name, (_, n, steps, target) in WORKS.items()
}
