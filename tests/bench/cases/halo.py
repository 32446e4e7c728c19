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
    "halo-cube": (cube("Seven points, {n}³", "cube"), 256, 300, 1.3),
    "halo-d2q9": (lattice("D2Q9 {n}²", "planes"), 2048, 400, 1.3),
}
# The C loop is so slow on most of these that each runs once.
SPELLINGS = {
    "halo-heat-flat": (plate("Heat {n}², flat", "heat_flat", flat=True), 4096, 800, 2.2),
    "halo-heat-macros": (plate("Heat {n}², macros", "heat_macros"), 4096, 800, 2.2),
    "halo-heat-helpers": (plate("Heat {n}², periodic helper", "heat_helpers"), 4096, 800, 2.2),
    "halo-cube-flat": (cube("Seven points, {n}³, flat", "cube_flat", flat=True), 256, 130, 1.3),
    "halo-cube-helpers": (cube("Seven points, {n}³, helper", "cube_helpers"), 256, 130, 1.3),
    "halo-d2q9-tables": (lattice("D2Q9 {n}², tables and loops", "tables"), 1024, 130, 1.3),
    "halo-d2q9-cells": (lattice("D2Q9 {n}², cell by cell", "side_by_side"), 1024, 130, 1.3),
}
WORKS |= SPELLINGS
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
    repeats = 1 if work.model in SPELLINGS else None
    times = bench.race(work.clrunner(bench), work.c_loop(bench), warm=False, repeats=repeats)
    yield Row(str(work), "C loop", *times, target)


CASES = {
    name: partial(against_loop, Blocked(name, n, steps), target)
    for name, (_, n, steps, target) in WORKS.items()
}
