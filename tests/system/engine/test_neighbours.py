"""A job leaves the page cache and the idle cores to others."""

import os
import time
from pathlib import Path

import pytest

import congruential
from harness import MIB, discrete_gpu
from harness.page_cache import cached_bytes, drops_pages

pytestmark = [pytest.mark.large, pytest.mark.unsanitized]


def test_frames_do_not_pile_up_in_the_page_cache(clrunner):
    if not drops_pages(clrunner.folder):
        pytest.skip("this file system lives in memory")
    job = congruential.job(steps=10_000, outputs={"x": {"every": 1, "format": "raw"}})
    job["buffers"]["x"] = {"type": "uint", "shape": MIB // 4}
    clrunner.jobs(job)
    path = clrunner.folder / "results" / "walk" / "x.raw"
    process = clrunner.start("jobs.yaml", "--no-tune")
    process.wait_until(lambda: path.exists() and path.stat().st_size > 160 * MIB)
    process.kill_tree()
    assert cached_bytes(path) < 64 * MIB
    path.unlink()


def main_thread_s(pid):
    fields = Path(f"/proc/{pid}/task/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.pocl
@pytest.mark.parametrize("preload", [[], [discrete_gpu()]], ids=["cpu", "gpu"])
@pytest.mark.slow
def test_waiting_for_the_device_does_not_spin(clrunner, preload):
    code = """kernel void advance(global uint *x, uint c) {
        for (ulong k = 0; k < (ulong)x[0] << 40; k++) x[1] = x[1] * x[1] + c; }"""
    job = congruential.job(code=code, params={"c": 1, "k": 1}, outputs={"x": {}})
    clrunner.jobs(job)
    count = clrunner.count()
    env = {"POCL_DEVICES": "pthread"}
    process = clrunner.start("jobs.yaml", preload=[count, *preload], env=env)
    process.wait_until(lambda: count.workers and count.worker["launches"] > 0)
    before_s = main_thread_s(count.worker["pid"])
    time.sleep(1)
    assert main_thread_s(count.worker["pid"]) - before_s < 0.05
