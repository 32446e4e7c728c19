"""The estimate against the memory that the process tree really holds."""

import numpy as np
import pytest

from harness import GIB, KIB, MIB
from harness.preloads import WORKER

CODE = "kernel void count(global uint *a) { a[get_global_id(0)] += 1; }"

pytestmark = [pytest.mark.memory, pytest.mark.large]


def job(total_bytes, steps, **keys):
    """Two buffers that take turns, with a small frame after every step."""
    return {
        "name": "j",
        "code": CODE,
        "buffers": {name: {"type": "uint", "shape": total_bytes // 8} for name in "ab"},
        "steps": steps,
        "loop": [{"kernel": "count", "global": "a"}, {"swap": ["a", "b"]}],
        "outputs": {"b": {"every": 1, "slice": ":8"}},
        "fuse": "off",
        **keys,
    }


def assert_counted(clrunner, steps):
    assert np.array_equal(clrunner.load("j/b.npy")[:, 7], np.arange(steps) // 2 + 1)


def test_memory_is_flat_with_frames_being_written(clrunner, slow):
    launches = 5_000_000 if slow else 500_000
    count = clrunner.count(sample_at=[100_000, launches])
    clrunner.jobs(job(KIB, launches, checkpoint="1s"))
    clrunner.run("jobs.yaml", preload=count, timeout=1200)
    worker = count.worker
    assert worker["launches"] == launches
    grown = worker[f"tree_bytes@{launches}"] - worker["tree_bytes@100000"]
    print(f"grew {grown} bytes")
    assert grown < MIB
    assert worker["most_events_held"] == 1
    assert worker["late_buffers"] == 0
    assert_counted(clrunner, launches)


def test_no_feature_allocates_after_step_0(clrunner):
    clrunner.write("data.npy", np.arange(640, dtype=np.uint32))
    keys = job(512, 3000, vars={"t": 0.0}, checkpoint="500 steps")
    keys["buffers"] |= {
        "s": {"type": "uint", "shape": 64, "scratch": True},
        "top": {"type": "uint", "shape": 1},
        "field": {"type": "float", "shape": [8, 8], "random": {"normal": [0, 1]}},
    }
    keys["loop"] += [
        {"read": "data.npy", "to": "s", "wrap": True},
        {"repeat": 2, "do": [{"reduce": "s", "op": "max", "to": "top"}, {"break": "top[0] > 99"}]},
        {"set": {"t": "t + top[0]"}},
    ]
    keys["outputs"] |= {
        "t": {"when": "step % 3 == 0", "format": "csv"},
        "rows": {"buffer": "field", "every": 7, "reduce": "max", "axis": 0, "last": True},
        "field": {"every": 400, "format": "png"},
        "film": {"buffer": "field", "every": 400, "format": "apng"},
        "path": {"buffer": "field", "every": 400, "format": "xyz", "slice": ":, :3"},
        "chunks": {"buffer": "field", "every": 1, "format": "zarr"},
    }
    clrunner.jobs(keys)
    count = clrunner.count(sample_at=[1, 6000])
    clrunner.run("jobs.yaml", preload=count)
    worker = count.worker
    for whose in ("own", "library"):
        assert worker[f"{whose}_allocations@6000"] == worker[f"{whose}_allocations@1"]
    assert worker["own_allocations@1"] > 0
    assert worker["late_buffers"] == 0
    assert worker["most_events_held"] == 1


@pytest.mark.parametrize(
    ("total_bytes", "steps"),
    [
        (KIB, 30_000),
        (128 * MIB, 20),
        pytest.param(MIB, 10_000, marks=pytest.mark.slow),
        pytest.param(GIB // 2, 6, marks=pytest.mark.slow),
        pytest.param(2 * GIB, 4, marks=pytest.mark.slow),
    ],
)
@pytest.mark.costly
def test_a_job_given_exactly_its_estimate_stays_inside_it(clrunner, total_bytes, steps):
    clrunner.cold_cache()
    clrunner.jobs(job(total_bytes, steps))
    planning = clrunner.run("plan", "--json", "jobs.yaml", measure=True)
    (planned,) = planning.json["jobs"]
    assert planning.peak_bytes <= planned["build_bytes"]

    clrunner.cold_cache()
    budget = {"total": planned["total_bytes"], "build": planned["build_bytes"]}
    clrunner.jobs(job(total_bytes, steps), budget=budget)
    result = clrunner.run("jobs.yaml", measure=True)
    peak = result.peak_bytes_with(WORKER)
    print(f"run {peak / MIB:.1f} of {budget['total'] / MIB:.1f} MiB")
    print(f"build {planning.peak_bytes / MIB:.1f} of {budget['build'] / MIB:.1f} MiB")
    assert peak <= planned["total_bytes"] <= 1.1 * peak + 16 * MIB
    assert result.peak_bytes <= max(budget.values())
    assert_counted(clrunner, steps)


@pytest.mark.costly
def test_a_large_state_is_loaded_and_saved_with_no_second_copy(clrunner, slow):
    total_bytes = GIB if slow else 320 * MIB
    budget = total_bytes + GIB // 4
    start = np.arange(total_bytes // 8, dtype=np.uint32)
    clrunner.write("start.npy", start)
    keys = job(total_bytes, 2, outputs={"a": {}, "b": {}})
    keys["buffers"] = {name: {"file": "start.npy"} for name in "ab"}
    clrunner.cold_cache()
    clrunner.jobs(keys, budget=budget)
    result = clrunner.run("jobs.yaml", measure=True)
    print(f"peak {result.peak_bytes / MIB:.1f} MiB")
    assert total_bytes < result.peak_bytes <= budget
    start += 1
    for name in "ab":
        assert np.array_equal(clrunner.load(f"j/{name}.npy"), start)


def test_a_driver_that_copies_what_it_fills_stays_inside_the_headroom(clrunner):
    items = 5 * MIB + 1
    loop = [{"kernel": "count", "global": "a"}, {"fill": "b", "value": 9}]
    keys = job(8 * items, 1, loop=loop, outputs={"a": {}, "b": {}})
    keys["buffers"]["a"]["fill"] = 6
    clrunner.jobs(keys)
    (planned,) = clrunner.plan()
    (headroom,) = [item["bytes"] for item in planned["items"] if item["name"] == "headroom"]
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=count)
    assert 0 < count.worker["largest_fill_bytes"] <= headroom / 2
    assert np.array_equal(clrunner.load("j/a.npy"), np.full(items, 7))
    assert np.array_equal(clrunner.load("j/b.npy"), np.full(items, 9))


def test_staging_shrinks_to_fit_and_the_job_stays_inside(clrunner):
    keys = job(8 * MIB, 12, outputs={"b": {"every": 1}})
    clrunner.jobs(keys)
    (roomy,) = clrunner.plan()
    total = roomy["total_bytes"] - 13 * MIB
    clrunner.jobs(keys, budget={"total": total, "build": GIB})
    (tight,) = clrunner.plan()
    assert tight["admitted"]
    assert clrunner.run("jobs.yaml", measure=True).peak_bytes_with(WORKER) <= total
    assert_counted(clrunner, 12)


def test_a_range_that_changes_is_compiled_before_the_run(clrunner):
    cache = clrunner.cold_cache()
    keys = job(MIB, 130, loop=[{"kernel": "count", "global": "step * 999"}], outputs={"a": {}})
    clrunner.jobs(keys)
    (planned,) = clrunner.plan()
    compiled = sorted(cache.rglob("*.so"))
    result = clrunner.run("jobs.yaml", measure=True)
    assert sorted(cache.rglob("*.so")) == compiled
    assert result.peak_bytes_with(WORKER) <= planned["total_bytes"]
    expected = np.maximum(0, 129 - np.arange(MIB // 8) // 999)
    assert np.array_equal(clrunner.load("j/a.npy"), expected)
