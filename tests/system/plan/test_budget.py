"""What `plan` lists, and what a refusal says."""

import re

import pytest

from harness import GIB, KIB, MIB, discrete_gpu
from harness.implementations import OCLGRIND_ICD
from harness.preloads import Preload

CODE = "kernel void count(global float *u) { u[get_global_id(0)] += 1; }"


def job(rows=64, **keys):
    return {
        "name": "j",
        "code": CODE,
        "buffers": {name: {"type": "float", "shape": [rows, 1024]} for name in ("u", "u_next")},
        "steps": 10,
        "loop": [{"kernel": "count", "global": 64}],
        **keys,
    }


def bytes_at(planned, where):
    return {item["name"]: item["bytes"] for item in planned["items"] if item["where"] == where}


@pytest.mark.parametrize("path", [[], [discrete_gpu()]], ids=["shared", "discrete"])
def test_the_items_add_up_to_the_totals(clrunner, path):
    clrunner.jobs(job(outputs={"u": {"every": 2}}))
    (planned,) = clrunner.plan(preload=path)
    for where in ("device", "host", "disk"):
        assert planned[f"{where}_bytes"] == sum(bytes_at(planned, where).values())
    assert planned["total_bytes"] == planned["device_bytes"] + planned["host_bytes"]
    device, host = bytes_at(planned, "device"), bytes_at(planned, "host")
    assert device["u"] == device["u_next"] == 256 * KIB
    assert min(host["OpenCL driver"], host["headroom"], device["staging"]) > 0
    if path:
        assert host["pinned staging"] == device["staging"]
        assert device["GPU context"] > 0
    assert not (clrunner.folder / "results").exists()


def test_the_disk_figure_covers_what_is_written(clrunner):
    clrunner.jobs(job(outputs={"u": {"every": 2}}, checkpoint="3 steps"))
    (planned,) = clrunner.plan()
    clrunner.run("jobs.yaml")
    files = [path for path in (clrunner.folder / "results").rglob("*") if path.is_file()]
    written = sum(path.stat().st_size for path in files)
    assert (5 + 2 * 2) * 256 * KIB < written <= planned["disk_bytes"] < 2 * written


def test_the_footprint_does_not_grow_with_the_steps(clrunner):
    clrunner.jobs(job(outputs={"u": {"every": 1, "slice": "0, 0"}}, fuse="off"))
    few, many = (
        clrunner.plan("jobs.yaml", "--no-tune", "--set", f"steps={n}")[0] for n in (10, 10**7)
    )
    assert few["total_bytes"] == many["total_bytes"]


def test_a_cpu_is_taken_to_share_memory_unless_its_driver_denies_it(clrunner):
    clrunner.cold_cache()
    listed = clrunner.run("devices", "--json", preload=Preload("no_memory_query", {})).json
    for device in listed["devices"]:
        assert device["shares_host_memory"] == (device["kind"] == "cpu")


def test_staging_takes_a_small_share_of_a_small_device(clrunner):
    clrunner.jobs(job(outputs={"u": {"every": 1}}))
    small = dict.fromkeys(["OCLGRIND_GLOBAL_MEM_SIZE", "DISCRETE_MEMORY_BYTES"], 512 * MIB)
    (planned,) = clrunner.plan(env={"OCL_ICD_VENDORS": OCLGRIND_ICD, **small})
    assert bytes_at(planned, "device")["staging"] == 3 * 512 * MIB // 256


@pytest.mark.memory
@pytest.mark.parametrize("budget", ["1GiB", "1050MiB"], ids=["by arithmetic", "with the driver"])
def test_both_ways_out_of_a_refusal_work(clrunner, budget):
    clrunner.jobs(job(rows=2**17), budget=budget)
    said = clrunner.run("jobs.yaml", status=3).stderr
    assert re.search(
        r'job "j" refused: needs [\d.]+ GiB, budget is [\d.]+ GiB \(jobs.yaml:2\)', said
    )
    assert re.search(r"device +u_next +512 MiB +float\[131072, 1024\]", said)
    assert "already at its smallest" in said
    advice = re.search(
        r"Raise the budget to (?:about )?(.+), or shrink u and u_next by (\d+)%", said
    )
    assert clrunner.plan("jobs.yaml", "--budget", advice[1])[0]["admitted"]
    clrunner.jobs(job(rows=2**17 * (100 - int(advice[2])) // 100), budget=budget)
    assert clrunner.plan()[0]["admitted"]


@pytest.mark.parametrize(
    ("part", "words"), [("device", "on the device"), ("host", "on the host"), ("disk", "of disk")]
)
def test_each_part_of_a_budget_refuses_by_itself(clrunner, part, words):
    clrunner.jobs(job(outputs={"u": {}}), budget={part: "300KiB"})
    said = clrunner.run("jobs.yaml", status=3).stderr
    assert words in said
    assert "300 KiB" in said
    assert not list(clrunner.folder.rglob("*.npy"))


def test_a_refusal_names_every_limit_in_the_way(clrunner):
    clrunner.jobs(job(outputs={"u": {}}), budget={"device": "300KiB", "disk": "200KiB"})
    said = clrunner.run("jobs.yaml", status=3).stderr
    assert "device budget is 300 KiB" in said
    assert "also over the disk budget, 200 KiB" in said


def test_a_buffer_past_the_devices_largest_is_named(clrunner):
    keys = job()
    keys["buffers"]["u"]["shape"] = [70_000, 1024]
    clrunner.jobs(keys)
    said = clrunner.run("jobs.yaml", status=3, preload=discrete_gpu(memory_bytes=GIB)).stderr
    assert "in one buffer" in said
    assert "Split u into buffers of at most 256 MiB" in said


def test_frames_that_a_stop_may_spare_do_not_need_free_disk(clrunner):
    keys = job(steps=1e12, outputs={"u": {"every": 1}})
    keys["loop"].append({"stop": "step == 2"})
    clrunner.jobs(keys)
    assert "at most 1,000,000,000,000 frames" in clrunner.run("plan", "jobs.yaml").stdout
    clrunner.run("jobs.yaml")
    assert len(clrunner.load("j/u.npy")) == 3


def test_frames_that_cannot_fit_the_disk_stop_the_job_before_it_starts(clrunner):
    clrunner.jobs(job(steps=1e12, outputs={"u": {"every": 1}}))
    assert "of disk" in clrunner.run("jobs.yaml", status=1).stderr
    assert not list(clrunner.folder.rglob("*.npy"))


def test_plan_points_out_a_wait_for_the_device(clrunner):
    keys = job()
    keys["loop"].append({"stop": "u[0, 0] > 5"})
    clrunner.jobs(keys)
    assert "the host waits for the device" in clrunner.run("plan", "jobs.yaml").stdout
