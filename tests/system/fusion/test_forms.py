"""Every form against plain launches: where it runs, the bytes are equal; where it could differ, it
is declined."""

import re

import numpy as np
import pytest

from harness import MIB, discrete_gpu
from harness.preloads import as_gpu
from harness.trials import check_same, churning, kill_trial, stirred, stirring
from random_loops import Loop

FORMS = ["local", "wrapper", "group", "item"]
FUSING = ["group", "item"]


def remarks(clrunner, *options, **start):
    plans = clrunner.plan("jobs.yaml", *options, **start)
    return {plan["name"]: "\n".join(plan["remarks"]) for plan in plans}


def compare_with_plain(clrunner, job, form, **start):
    """Gives whether the form ran, as both `plan` and the worker's own launches show."""
    clrunner.jobs(job)
    plain, tuned = clrunner.count(), clrunner.count()
    preload = start.get("preload", [])
    clrunner.run("jobs.yaml", "--no-tune", "--out", "plain", preload=[plain, *preload])
    said = remarks(clrunner, "--form", form, **start)[job["name"]]
    clrunner.run("jobs.yaml", "--form", form, preload=[tuned, *preload])
    check_same(clrunner.folder / "results" / job["name"], clrunner.folder / "plain" / job["name"])
    if f"form {form} runs" not in said:
        print(job["name"], said)
        return False
    assert (tuned.worker["launches"] < plain.worker["launches"]) == (form in FUSING)
    assert (tuned.worker["builds"] > plain.worker["builds"]) == (form != "local")
    return True


def run_random_loops(clrunner, form, seeds, **start):
    ran = 0
    for seed in seeds:
        loop = Loop(form, seed, small=clrunner.implementation.name == "oclgrind")
        has_run = compare_with_plain(clrunner, loop.job(), form, **start)
        assert has_run or loop.is_real, "only rounding may decline a loop that qualifies"
        ran += has_run
    return ran


@pytest.mark.parametrize("form", FORMS)
def test_random_loops(clrunner, form, slow):
    assert run_random_loops(clrunner, form, range(24 if slow else 1)) >= (20 if slow else 1)


@pytest.mark.parametrize("form", FORMS)
def test_random_loops_in_the_shapes_for_a_gpu(clrunner, form, slow):
    """The simulated GPU stands on the system's PoCL, or on Oclgrind to find races."""
    gpu = discrete_gpu() if clrunner.implementation.name in ("pocl", "oclgrind") else as_gpu()
    seeds = range(100, 105 if slow else 101)
    assert run_random_loops(clrunner, form, seeds, preload=[gpu]) >= (4 if slow else 1)


@pytest.mark.large
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "form",
    [pytest.param(form, marks=() if form == "group" else pytest.mark.slow) for form in FORMS],
)
def test_kills(clrunner, form, slow):
    job = (churning if form == "item" else stirring)(3000, "97 steps")
    kill_trial(clrunner, job, 50 if slow else 8, seed=4, options=["--form", form])
    assert f"form {form} runs" in remarks(clrunner, "--form", form)["j"]


@pytest.mark.large
def test_frames_that_fill_blocks_and_frames_that_are_cut(clrunner):
    """Regions fill at different steps, and the rare frame is larger than its own."""
    outputs = {"u": {"every": 1}, "v": {"every": 7, "last": True}, "wide": {"every": 9001}}
    job = stirring(60_001, "auto", outputs)
    job["buffers"]["wide"] = {"type": "uint", "shape": MIB, "init": "i0"}
    assert compare_with_plain(clrunner, job, "group")
    assert np.array_equal(clrunner.load("j/u.npy")[:5000], stirred(5000)[0][1:])


HAZARDS = """
#define LANE get_local_id(0)
#define JOIN(a, b) a##b
uint group_number(void) { return get_group_id(0); }
#define I get_global_id(0)
kernel void with_local(global uint *u) { local uint t[256]; t[LANE] = u[I]; u[I] = t[LANE] + 1; }
kernel void with_barrier(global uint *u) { u[I] += 1; barrier(CLK_GLOBAL_MEM_FENCE); }
kernel void with_atomic(global uint *u) { atomic_inc(&u[0]); }
kernel void with_macro(global uint *u) { u[I] += LANE; }
kernel void with_helper(global uint *u) { u[I] += group_number(); }
kernel void with_paste(global uint *u) { u[I] += JOIN(get_local, _size)(0); }
kernel void with_print(global uint *u) { if (u[I] == 999) printf("found"); }
__attribute__((reqd_work_group_size(8, 1, 1))) kernel void with_size(global uint *u) { u[I] += 1; }
kernel void add(global const uint *from, global uint *to, uint k) { to[I] += from[I] + k; }
"""


def hazard(name, *loop, **keys):
    buffer = {"type": "uint", "shape": 64, "init": "i0"}
    launch = {"global": 64, "independent": True}
    return {
        "name": name,
        "code": HAZARDS,
        "buffers": {"u": buffer, "v": buffer},
        "vars": {"t": 0},
        "steps": 7,
        "loop": [launch | stage if "kernel" in stage else stage for stage in loop],
        "outputs": {"u": {}},
    } | keys


def add(k=1, source="v", **keys):
    return {"kernel": "add", "args": [source, "u", k], **keys}


def test_kernels_that_no_form_may_touch(clrunner):
    words = {
        "with_local": "`(get_local_id|local)`",
        "with_barrier": "`barrier`",
        "with_atomic": "`atomic_inc`",
        "with_macro": "`get_local_id`",
        "with_helper": "`get_group_id`",
        "with_paste": "`##`",
        "with_print": "`printf`",
        "with_size": "`reqd_work_group_size`",
    }
    clrunner.jobs(
        *(hazard(name, {"kernel": name}) for name in words),
        hazard("twice", add(source="u")),
        hazard("relaxed", add(), options="-cl-fast-relaxed-math"),
    )
    words |= {"twice": 'buffer "u" twice', "relaxed": "-cl-fast-relaxed-math"}
    for form in FORMS:
        for name, said in remarks(clrunner, "--form", form).items():
            assert "plain launches run" in said
            assert re.search(f"form {form} declined: .*{words[name]}", said), said
    count = clrunner.count()
    clrunner.run("jobs.yaml", "--form", "group", preload=count)
    assert [worker["launches"] for worker in count.workers] == [7] * len(words)
    assert clrunner.load("with_atomic/u.npy")[0] == 7 * 64
    assert np.array_equal(clrunner.load("twice/u.npy"), (np.arange(64) + 1) * 2**7 - 1)


def test_loops_that_cannot_fuse_get_a_hint(clrunner):
    hints = {
        "pass `step` itself": hazard("formula", add("step * 2")),
        "pass the buffer itself": hazard("element", add("v[3]")),
        "add `every`": hazard("when", add(when="v[0] == 0")),
        "with `every`": hazard("stop", add(), {"stop": "u[0] > 99"}),
        "compute the value from `step`": hazard("set", add("t"), {"set": {"t": "t + 1"}}),
        "raise its `every`": hazard("frames", add(), outputs={"u": {"every": 1}}),
        "add `independent: true`": hazard("unmarked", add(independent=False)),
        "another range": hazard("ranges", add(), add() | {"global": 32}),
    }
    clrunner.jobs(*hints.values())
    said = remarks(clrunner, "--form", "item")
    for hint, job in hints.items():
        assert re.search(f"form item declined: .*{hint}", said[job["name"]]), said[job["name"]]


@pytest.mark.flagged
def test_a_false_independent_is_reported_and_ignored(clrunner):
    """More items than one core takes in lockstep, which would hide the dependence."""
    job = stirring(200, "auto", {"u": {"every": 50}})
    job["params"]["n"] = 320
    job["loop"] = [job["loop"][0] | {"independent": True}, job["loop"][1]]
    clrunner.jobs(job)
    result = clrunner.run("jobs.yaml", "--form", "item")
    assert result.output.count("`independent: true` is false") == 1
    assert np.array_equal(clrunner.load("j/u.npy"), stirred(200, 320)[0][50::50])


def test_a_step_that_outgrows_its_argument_fails_as_it_would_unfused(clrunner):
    code = "kernel void count(global uint *u, uchar now) { u[get_global_id(0)] += now; }"
    loop = [{"kernel": "count", "global": 64, "args": ["u", "step"], "independent": True}]
    clrunner.jobs(hazard("j", code=code, loop=loop, steps=300))
    assert "form item runs" in remarks(clrunner, "--form", "item")["j"]
    assert "at step 256" in clrunner.run("jobs.yaml", "--form", "item", status=2).output


@pytest.mark.large
@pytest.mark.parametrize(
    ("real", "spacing"),
    [
        ("float", "1.0f / n"),
        pytest.param("float", "1 / (real)n", marks=pytest.mark.slow),
        pytest.param("double", "1.0 / n", marks=[pytest.mark.slow, pytest.mark.doubles]),
    ],
)
def test_constants_do_not_change_rounding_in_a_branch_that_no_trial_takes(clrunner, real, spacing):
    """With n a constant, the compiler would round h * 0.7 before it subtracts."""
    code = f"""
        typedef {real} real;
        kernel void late(global real *u, int n, int now) {{
            real h = {spacing};
            if (now == 100000) u[get_global_id(0)] = h * 0.7f - u[get_global_id(0)];
        }}"""
    buffers = {"u": {"type": real, "shape": 256, "random": {"uniform": [0.008, 0.01]}}}
    loop = [{"kernel": "late", "global": 256, "args": ["u", 77, "step"]}]
    job = hazard("j", code=code, buffers=buffers, loop=loop, steps=200_000)
    assert compare_with_plain(clrunner, job, "group")
