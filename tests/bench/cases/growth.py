"""The first run with empty caches, and the cost of ten times the work."""

import json
import shutil
from dataclasses import replace

from harness import Row
from models import Work


def time_cold(bench, contender):
    cold = replace(bench, cache=bench.folder / "empty-cache")
    seconds = cold.time(contender)
    shutil.rmtree(cold.cache)
    return seconds


def cold_start(bench):
    for n, steps, target in (16, 1, None), (16, 2_000_000, None), (1024, 10_000, 1.5):
        work = Work("heat", n, steps).scaled(bench.scale)
        times = [time_cold(bench, each) for each in (work.clrunner(bench), work.c_loop(bench))]
        yield Row(f"{work}, empty caches", "C loop, empty caches", *times, target)


def measure(bench, work):
    """The median seconds of a warm run, and the peak of its memory in MiB."""
    contender = work.clrunner(bench)
    bench.time(contender)
    report = json.loads((contender.results / "job" / "job.json").read_text())
    return bench.race(contender, warm=False)[0], report["peak_memory_bytes"] / 2**20


def growth(bench):
    pairs = {
        "steps": (Work("heat", 16, 2_000_000), Work("heat", 16, 20_000_000)),
        "frames": (Work("heat", 16, 1_000_000, 10), Work("heat", 16, 1_000_000, 1)),
        "buffers": (Work("lorenz", 2_000_000, 3000), Work("lorenz", 20_000_000, 3000)),
    }
    for what, works in pairs.items():
        (small_s, small_mib), (large_s, large_mib) = (
            measure(bench, work.scaled(bench.scale)) for work in works
        )
        work = f"Ten times the {what}: {works[1].scaled(bench.scale)}; {large_mib:.0f} MiB"
        yield Row(work, f"ten runs of a tenth; {small_mib:.0f} MiB", large_s, 10 * small_s)


CASES = {"cold-start": cold_start, "growth": growth}
