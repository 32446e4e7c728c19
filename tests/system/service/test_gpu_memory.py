"""A GPU's memory, as DRM and NVML tell it: in the plan, in `status`, and under the guard."""

import re
import signal

import numpy as np
import pytest

from congruential import ENDLESS, expected, job
from harness import GIB, KIB, MIB, ROOT, Preload, discrete_gpu
from harness.runner import BUILD

pytestmark = [pytest.mark.memory, pytest.mark.pocl]

CONTEXT = 100 * MIB
TELLERS = {
    "drm": {"told_by": "drm"},
    "nvml": {"told_by": "nvml"},
    "nvml-in-a-container": {"told_by": "nvml", "container": 1},
}


def gpu(clrunner, *, told_by=None, card=None, memory_bytes=None, **settings):
    """The preloads of a simulated GPU; tests/preload/gpu_accounts.c has the settings."""
    folder = clrunner.scratch()
    folder.mkdir()
    clrunner.env["XDG_CACHE_HOME"] = folder  # other tests measured another context
    env = {"context_bytes": CONTEXT, "told_by": told_by} | settings
    env = {f"ACCOUNTS_{key.upper()}": value for key, value in env.items()}
    if told_by in ("nvml", "hidden"):
        (folder / "libnvidia-ml.so.1").symlink_to(BUILD / "preload" / "libgpu_accounts.so")
        env["LD_LIBRARY_PATH"] = folder
    return [Preload("gpu_accounts", env), discrete_gpu(card=card, memory_bytes=memory_bytes)]


def walk(name="walk", ballast_bytes=0, **keys):
    """A job of one launch a step, with a buffer that only takes room."""
    made = job(name, fuse="off", **keys)
    if ballast_bytes:
        ballast = {"type": "uchar", "shape": ballast_bytes}
        made["buffers"] = made["buffers"] | {"ballast": ballast}
    return made


def items_of(planned):
    return {item["name"]: item for item in planned["items"]}


@pytest.mark.parametrize("teller", TELLERS)
def test_the_measurement_takes_the_allowances_place(clrunner, teller):
    """The allowance for this card alone is the whole budget."""
    clrunner.jobs(walk(ballast_bytes=32 * MIB), budget="512MiB")
    preload = gpu(clrunner, card="h100", **TELLERS[teller])
    (planned,) = clrunner.plan(preload=preload)
    items = items_of(planned)
    assert items["GPU context"]["bytes"] == CONTEXT
    assert "measured" in items["GPU context"]["note"]
    assert not any("leak" in remark for remark in planned["remarks"])
    clrunner.run("jobs.yaml", preload=preload)
    peak = clrunner.status()[0]["peak_gpu_memory_bytes"]
    assert peak == pytest.approx(CONTEXT + 32 * MIB + items["staging"]["bytes"], abs=64 * KIB)
    assert peak <= planned["device_bytes"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"told_by": "blind"}, {"told_by": "hidden"}, {"told_by": "hidden", "container": 1}],
    ids=["nothing", "drm-without-buffers", "not-available", "only-strangers"],
)
def test_where_nothing_tells_the_allowance_stays(clrunner, settings):
    clrunner.jobs(walk(), budget="2GiB")
    preload = gpu(clrunner, memory_bytes=16 * GIB, **settings)
    words = clrunner.run("plan", "jobs.yaml", preload=preload).stdout
    assert re.search(r"GPU context +256 MiB +an allowance: the system does not tell", words)
    assert "a leak there would not be seen" in words
    clrunner.run("jobs.yaml", preload=preload)
    assert clrunner.status()[0]["peak_gpu_memory_bytes"] is None


def test_status_and_metrics_show_the_card(clrunner):
    clrunner.jobs(walk(steps=ENDLESS, ballast_bytes=32 * MIB), budget="2GiB")
    run = clrunner.start("jobs.yaml", "--no-tune", preload=gpu(clrunner, told_by="nvml"))
    run.wait_until(lambda: clrunner.status()[0]["step"])
    (live,) = clrunner.status()
    assert CONTEXT + 32 * MIB < live["gpu_memory_bytes"] < live["memory_bytes"]
    words = clrunner.run("status", "jobs.yaml", "--metrics=m.prom").stdout
    assert re.search(rf"ON GPU.*\n.* of 2 GiB +{-(-live['gpu_memory_bytes'] // MIB)} MiB", words)
    sample = f'gpu_memory_bytes{{file="m.prom",name="walk"}} {live["gpu_memory_bytes"]}\n'
    assert f"clrunner_job_{sample}" in (clrunner.folder / "m.prom").read_text()
    run.send(signal.SIGTERM)
    run.finish(75)
    assert clrunner.status()[0]["gpu_memory_bytes"] is None


@pytest.mark.parametrize("teller", ["drm", "nvml"])
def test_measuring_allocates_nothing_after_the_seal(clrunner, teller):
    clrunner.jobs(walk(steps=5000), budget="2GiB")
    count = clrunner.count(sample_at=[1, 5000])
    clrunner.run("jobs.yaml", "--no-tune", preload=[count, *gpu(clrunner, told_by=teller)])
    assert clrunner.status()[0]["peak_gpu_memory_bytes"] > CONTEXT
    assert count.worker["own_allocations@5000"] == count.worker["own_allocations@1"]
    assert count.worker["late_buffers"] == 0


def assert_replaced_in_time(clrunner, result, steps, where):
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(steps))
    rates = re.findall(rf"MiB{where} in [\d,]+ launches, a leak of ([\d,]+) bytes", result.stderr)
    assert len(rates) == clrunner.status()[0]["replacements"] >= 2
    rates = [int(rate.replace(",", "")) for rate in rates]
    assert rates == pytest.approx([256 * KIB] * len(rates), rel=0.1)


@pytest.mark.parametrize("teller", TELLERS)
def test_a_leak_on_the_card_costs_workers_and_stays_inside_the_budget(clrunner, teller):
    clrunner.jobs(walk(steps=600), budget={"device": "200MiB", "host": "1GiB"})
    preload = gpu(clrunner, leak_bytes=256 * KIB, **TELLERS[teller])
    result = clrunner.run("jobs.yaml", "--no-tune", preload=preload)
    assert_replaced_in_time(clrunner, result, 600, " on the GPU")
    assert clrunner.status()[0]["peak_gpu_memory_bytes"] <= 200 * MIB


@pytest.mark.parametrize("shared", [0, 1], ids=["discrete", "shared"])
def test_a_leak_of_ram_that_is_not_resident_is_seen(clrunner, shared):
    clrunner.jobs(walk(steps=1500), budget="2GiB")
    preload = gpu(clrunner, told_by="drm", ram_leak_bytes=256 * KIB, shared=shared)
    result = clrunner.run("jobs.yaml", "--no-tune", preload=preload)
    assert_replaced_in_time(clrunner, result, 1500, " on the GPU" if shared else "")


@pytest.mark.parametrize(
    ("budget", "most", "advice"),
    [
        ({"device": "200MiB", "host": "1GiB"}, r"200 MiB", "Raise the budget"),
        ("400MiB", r"[23]\d\d MiB", "Raise the budget"),
        ("4GiB", r"1 GiB", "Leave more of the GPU free"),
    ],
    ids=["device-budget", "total-budget", "the-card"],
)
@pytest.mark.costly
def test_a_worker_past_its_limit_on_the_card_is_killed(clrunner, budget, most, advice):
    clrunner.jobs(walk(steps=ENDLESS, checkpoint="off"), budget=budget)
    preload = gpu(clrunner, told_by="nvml", memory_bytes=GIB, leak_bytes=MIB)
    said = clrunner.run("jobs.yaml", "--no-tune", status=4, preload=preload).stderr
    assert re.search(rf"failed: the worker held .* on the GPU where it may have {most},", said)
    assert advice in said
    assert "clrunner check" not in said


def test_jobs_that_leak_side_by_side_stay_inside_the_card(clrunner):
    clrunner.jobs(walk("a", steps=600), walk("b", steps=600), budget="2GiB")
    preload = gpu(clrunner, told_by="drm", memory_bytes=320 * MIB, leak_bytes=256 * KIB)
    said = clrunner.run("jobs.yaml", "--no-tune", "--parallel=2", preload=preload).stderr
    assert re.findall(r": (running|done)", said) == ["running", "running", "done", "done"]
    assert "killed" not in said
    assert sum(one["peak_gpu_memory_bytes"] for one in clrunner.status()) <= 320 * MIB
    for name in "ab":
        assert np.array_equal(clrunner.load(f"{name}/x.npy"), expected(600))


def test_a_gpus_own_driver_gets_no_launch_on_blank_data(clrunner):
    """And what that driver then allocates at the first launch is not taken for a leak."""
    clrunner.jobs(walk(steps=50, outputs={"x": {}}), budget="2GiB")
    launches = {}
    for platform in ("Portable Computing Language", "NVIDIA CUDA"):
        count = clrunner.count()
        preload = gpu(clrunner, told_by="nvml", platform=platform, first_launch_bytes=200 * MIB)
        clrunner.run("jobs.yaml", "--no-tune", "--restart", preload=[count, *preload])
        launches[platform] = count.total("launches") - count.worker["launches"]
        assert np.array_equal(clrunner.load("walk/x.npy"), expected(50))
        assert clrunner.status()[0]["replacements"] == 0
    assert launches == {"Portable Computing Language": 2, "NVIDIA CUDA": 0}


# A GPU in the host's memory


@pytest.mark.parametrize("told_by", [None, "drm"])
@pytest.mark.parametrize("card", ["small", "iris-xe"], ids=["not-resident", "resident"])
@pytest.mark.costly
def test_shared_buffers_count_once_whether_resident_or_not(clrunner, card, told_by):
    clrunner.jobs(walk(steps=ENDLESS, ballast_bytes=200 * MIB), budget="2GiB")
    preload = gpu(clrunner, card=card, told_by=told_by, shared=1, context_bytes=2 * MIB)
    (planned,) = clrunner.plan("jobs.yaml", "--no-tune", preload=preload)
    run = clrunner.start("jobs.yaml", "--no-tune", preload=preload)
    run.wait_until(lambda: clrunner.status()[0]["step"])
    held = clrunner.status()[0]["memory_bytes"]
    assert planned["total_bytes"] - 50 * MIB < held <= planned["total_bytes"]


def test_the_default_budget_leaves_a_fifth_of_a_shared_pool(clrunner):
    ballast = {f"b{i}": {"type": "uchar", "shape": 55 * MIB} for i in range(4)}
    made = walk()
    clrunner.jobs(made | {"buffers": made["buffers"] | ballast})
    preload = gpu(clrunner, card="iris-xe", memory_bytes=256 * MIB)
    (planned,) = clrunner.plan(preload=preload, status=3)
    assert planned["limit"]["name"] == "default device budget"
    assert planned["limit"]["bytes"] == 204 * MIB


def test_jobs_side_by_side_share_a_pool(clrunner):
    ballast = {f"b{i}": {"type": "uchar", "shape": 30 * MIB} for i in range(3)}
    jobs = [walk(name) for name in "ab"]
    clrunner.jobs(*[one | {"buffers": one["buffers"] | ballast} for one in jobs], budget="2GiB")
    preload = gpu(clrunner, card="iris-xe", memory_bytes=128 * MIB)
    said = clrunner.run("jobs.yaml", "--parallel=2", preload=preload).stderr
    assert re.findall(r'"(\w)": (running|done)', said) == [
        (name, state) for name in "ab" for state in ("running", "done")
    ]


# The budget counts the driver


def test_a_refusal_says_first_that_the_driver_alone_is_too_large(clrunner):
    clrunner.jobs(walk(ballast_bytes=200 * MIB), budget="512MiB")
    said = clrunner.run("jobs.yaml", status=3, preload=gpu(clrunner, card="h100")).stderr
    assert re.search(
        r"refused: the OpenCL driver alone takes \d+ MiB \(512 MiB on the GPU, \d+ MiB on the "
        r"host\); with it the job needs \d+ MiB, budget is 512 MiB",
        said,
    )
    assert "shrink " not in said
    enough = re.search(r"Raise the budget to (\d+ MiB)\.", said)[1]
    clrunner.run("jobs.yaml", f"--budget={enough}", preload=gpu(clrunner, card="h100"))


def test_a_refusal_for_the_buffers_does_not_blame_the_driver(clrunner):
    clrunner.jobs(walk(ballast_bytes=200 * MIB), budget="350MiB")
    said = clrunner.run("jobs.yaml", status=3, preload=gpu(clrunner, told_by="drm")).stderr
    assert "refused: needs" in said
    assert "shrink ballast" in said


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(name, marks=() if name in ("heat", "wave", "blur") else pytest.mark.slow)
        for name in sorted(path.parent.name for path in ROOT.glob("jobs/*/jobs.yaml"))
    ],
)
@pytest.mark.costly
def test_the_examples_are_admitted_on_the_smallest_and_the_largest_card(clrunner, example):
    """The allowance grows with the card, and the room shrinks with it, so these bound the rest."""
    clrunner.example(example)
    for memory_bytes in (2 * GIB, 192 * GIB):
        card = discrete_gpu(card="rtx4090", memory_bytes=memory_bytes)
        plans = clrunner.plan("jobs.yaml", "--no-tune", preload=card)
        assert plans
        assert all(planned["admitted"] and planned["built"] for planned in plans)
