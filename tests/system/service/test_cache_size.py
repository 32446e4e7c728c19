"""The cache stays under the size that the machine's configuration gives it."""

import os
import time

import numpy as np
import pytest

from congruential import CODE, expected, job
from harness import KIB, MIB, Preload

pytestmark = [pytest.mark.pocl, pytest.mark.unsanitized]

DAY_S = 86_400


@pytest.fixture
def cache(clrunner):
    folder = clrunner.scratch()
    clrunner.env["POCL_CACHE_DIR"] = None
    for name, size in {"small": "1KiB", "large": "4MiB"}.items():
        clrunner.write(f"{name}.yaml", {"cache": str(folder), "cache_size": size})
    return folder


def age(folder, days):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - days * DAY_S,) * 2)


def plant(cache, name, days):
    """A program of 1 MiB, as PoCL would keep it."""
    folder = cache / "pocl" / "ZZ" / name
    folder.mkdir(parents=True)
    (folder / "program.bc").write_bytes(os.urandom(MIB))
    age(folder, days)
    return folder


def disk_bytes(folder):
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))


def programs(cache):
    return {path.parent for path in cache.glob("pocl/*/*/program.bc")}


def plain_job(name="walk"):
    return job(name, outputs={"x": {}})


def test_what_was_unused_longest_goes_first_and_only_the_caches_own(clrunner, cache):
    planted = [plant(cache, f"P{days}", days) for days in range(1, 7)]
    foreign = clrunner.write(cache / "notes.txt", "mine")
    (planted[-1] / "link").symlink_to(clrunner.write("kept/data.txt", "mine").parent)
    os.utime(planted[-1] / "link", (0, 0), follow_symlinks=False)
    clrunner.jobs(plain_job())
    clrunner.run("jobs.yaml", "--config", "large.yaml")
    assert 2 * MIB < disk_bytes(cache) <= 4 * MIB
    assert [path.exists() for path in planted] == [True] * 2 + [False] * 4
    assert foreign.exists() and (clrunner.folder / "kept/data.txt").exists()
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10))


def test_what_another_runners_job_needs_stays_until_it_ends(clrunner, cache):
    code = CODE + "kernel void last(global uint *x) { x[get_global_id(0)] += 1; }"
    finish = [{"kernel": "last", "global": "x"}]
    clrunner.jobs(plain_job() | {"code": code, "finish": finish})
    clrunner.run("plan", "jobs.yaml", "--config", "large.yaml")
    needed, gate = programs(cache), clrunner.scratch()
    age(cache / "pocl", 9)
    unused = plant(cache, "UNUSED", 1)
    pause = Preload("pause_launch", {"PAUSE_LAUNCH": 5, "PAUSE_GATE": gate})
    process = clrunner.start("jobs.yaml", "--config", "large.yaml", preload=pause)
    process.wait_until(lambda: gate.exists() and list(cache.glob("needs/*")), "its needs")
    files = {path for folder in needed for path in folder.rglob("*.so")}
    assert len(files) >= 2

    clrunner.write("other.yaml", {"jobs": [plain_job("other") | {"code": code}]})
    clrunner.run("other.yaml", "--config", "small.yaml")
    assert not unused.exists()
    assert all(path.exists() for path in files)
    gate.write_text("go")
    process.finish()
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10) + 1)

    said = clrunner.run("jobs.yaml", "--config", "small.yaml", "--restart").stderr
    assert "building again" not in said
    assert not programs(cache)
    assert disk_bytes(cache) < 64 * KIB
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10) + 1)


def test_a_cache_that_the_user_has_given_to_pocl_is_left_alone(clrunner, cache):
    clrunner.env["POCL_CACHE_DIR"] = cache / "own" / "pocl"
    planted = plant(cache / "own", "OLD", 1)
    clrunner.jobs(plain_job())
    clrunner.run("jobs.yaml", "--config", "small.yaml")
    assert planted.exists()
    assert not list(cache.glob("findings/*"))


def test_a_size_that_is_none_is_an_error_at_its_place(clrunner):
    clrunner.jobs(plain_job())
    clrunner.write("machine.yaml", "cache_size: plenty\n")
    assert (
        "machine.yaml:1:13" in clrunner.run("jobs.yaml", "--config=machine.yaml", status=2).stderr
    )
