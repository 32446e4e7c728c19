"""clrunner against hand-written host loops."""

from functools import partial

from harness import HERE, Contender, Row
from models import Work


def best_local(bench, work):
    """The work-group with which the C loop is fastest over a part of the work."""
    n = work.n
    if work.model == "heat":
        shapes = [(n, 1), (n, 4), (n, 16), (n // 2, 8), (n // 4, 16)]
    else:
        shapes = [(size, 1) for size in (64, 128, 256, 1024, 4096) if n % size == 0]
    shapes = [(x, y) for x, y in shapes if x * y <= 4096]
    for shape in shapes:
        bench.time(work.scaled(0).c_loop(bench, shape))
    return min(shapes, key=lambda shape: bench.time(work.scaled(0.05).c_loop(bench, shape)))


def against_loops(work, target, bench):
    work = work.scaled(bench.scale)
    local = best_local(bench, work)
    bench.time(work.scaled(0).c_loop(bench))
    bench.time(work.clrunner(bench))
    contenders = work.clrunner(bench), work.c_loop(bench), work.c_loop(bench, local)
    ours, theirs, their_best = bench.race(*contenders, warm=False)
    yield Row(str(work), "C loop", ours, theirs, target)
    shown = "×".join(map(str, local[: 2 if work.model == "heat" else 1]))
    yield Row(str(work), f"C loop, `local` {shown}", ours, their_best)

    part = work.scaled(0.1)
    bench.time(work.scaled(0).pyopencl_loop(bench))
    bench.time(part.clrunner(bench))
    contenders = part.clrunner(bench), part.pyopencl_loop(bench)
    yield Row(str(part), "PyOpenCL loop", *bench.race(*contenders, warm=False, repeats=1))


def spelling(work, target, bench):
    """The same model written another way. The C loop is long, so it runs once."""
    work = work.scaled(bench.scale)
    bench.time(work.scaled(0).c_loop(bench))
    bench.time(work.clrunner(bench))
    _, theirs = bench.race(work.clrunner(bench), work.c_loop(bench), warm=False, repeats=1)
    (ours,) = bench.race(work.clrunner(bench), warm=False)
    yield Row(str(work), "C loop", ours, theirs, target)


def lorenz_limit(bench):
    """No form can beat the processor's multipliers, which a step of one system uses six times."""
    work, binary = Work("lorenz", 4_000_000, 4000).scaled(bench.scale), bench.folder / "peak"
    bench.call(["cc", "-O2", "-march=native", HERE / "peers" / "multiply_add.c", "-o", binary])
    peak = Contender([binary, 6 * work.n * work.steps], bench.folder / "peer")
    yield Row(str(work), "its multiply-adds alone", *bench.race(work.clrunner(bench), peak))


def one_step(bench):
    work = Work("heat", 16, 1)
    times = bench.race(work.clrunner(bench), work.c_loop(bench), repeats=7 * bench.repeats)
    yield Row(str(work), "C loop", *times, 0.5)


def large_frames(bench):
    work = Work("heat", 1024, 6000, 50).scaled(bench.scale)
    bench.time(work.clrunner(bench))
    times = bench.race(work.clrunner(bench), work.c_loop(bench), warm=False)
    yield Row(str(work), "C loop", *times, 0.95)


def untuned(bench):
    """Plain launches alone, which is what a kernel that no form suits gets."""
    for n, steps, every in (16, 400_000, 0), (16, 150_000, 1), (1024, 4000, 0), (1024, 4000, 50):
        work = Work("heat", n, steps, every).scaled(bench.scale)
        bench.time(work.scaled(0).c_loop(bench))
        bench.time(work.scaled(0).clrunner(bench, "--no-tune"))
        times = bench.race(work.clrunner(bench, "--no-tune"), work.c_loop(bench), warm=False)
        yield Row(f"{work}, `--no-tune`", "C loop", *times, 0.95)


# Steps that take the C loop some seconds.
HEAT_SPELLINGS = {"one-array": 8000, "vectors": 6000, "structs": 3000, "flat": 3000, "macros": 3000}

CASES = {
    "heat-small": partial(against_loops, Work("heat", 16, 2_000_000), 8),
    "heat-small-frames": partial(against_loops, Work("heat", 16, 500_000, 1), 4),
    "lorenz-small": partial(against_loops, Work("lorenz", 256, 2_000_000), 15),
    "lorenz-large": partial(against_loops, Work("lorenz", 4_000_000, 4000), 5),
    "lorenz-limit": lorenz_limit,
    "lorenz-one-array": partial(spelling, Work("lorenz-one-array", 4_000_000, 4000), 5),
    "lorenz-vectors": partial(spelling, Work("lorenz-vectors", 4_000_000, 2000), 3),
    "lorenz-structs": partial(spelling, Work("lorenz-structs", 4_000_000, 2000), 3),
    "heat-large": partial(against_loops, Work("heat", 1024, 10_000), 1.2),
    **{
        f"heat-{how}": partial(spelling, Work(f"heat-{how}", 1024, steps), 1.2)
        for how, steps in HEAT_SPELLINGS.items()
    },
    "heat-large-frames": large_frames,
    "one-step": one_step,
    "untuned": untuned,
}
