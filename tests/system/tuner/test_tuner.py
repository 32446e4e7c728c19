"""When the tuner runs, what it leaves behind, and --profile."""

import re
import signal

import numpy as np
import pytest

import congruential
from harness import MIB, discrete_gpu

pytestmark = pytest.mark.large

LONG = 3_000_001


def said(clrunner, *options):
    return "\n".join(clrunner.plan("jobs.yaml", *options)[0]["remarks"])


def test_a_long_job_is_tuned_once_and_a_sweep_shares_it(clrunner):
    clrunner.jobs(congruential.job(steps=LONG, sweep={"c": [1, 3]}))
    first, again = clrunner.count(), clrunner.count()
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()
    result = clrunner.run("jobs.yaml", "--verbose", preload=first)
    assert result.output.count("of faster forms took") == 1
    assert "generated" not in result.output, "the compiler had nothing to say"
    assert 0 < sum(worker["launches"] for worker in first.workers) < LONG / 50
    for c in (1, 3):
        assert np.array_equal(clrunner.load(f"walk/c={c}/x.npy"), congruential.expected(LONG, c))
    clrunner.run("jobs.yaml", "--restart", preload=again)
    assert again.workers
    assert [report for report in again.processes if report["builds"]] == again.workers
    assert "form group runs" in said(clrunner)


def test_a_short_job_and_one_that_opts_out_are_not_tuned(clrunner):
    clrunner.jobs(congruential.job(steps=1000))
    assert "plain launches run: the job is too short" in said(clrunner)
    assert "faster forms" not in clrunner.run("jobs.yaml", "--verbose").output
    assert said(clrunner, "--set", f"steps={LONG}", "--no-tune").endswith("--no-tune")
    clrunner.jobs(congruential.job(steps=LONG, fuse="off"))
    assert said(clrunner).endswith("plain launches run: `fuse: off`")


@pytest.mark.costly
def test_a_fused_job_stops_and_resumes_without_its_form(clrunner):
    clrunner.jobs(congruential.job(steps=congruential.ENDLESS, fuse="auto"))
    count = clrunner.count()
    process = clrunner.start("jobs.yaml", preload=count)
    process.wait_until(lambda: count.workers and clrunner.status()[0]["step"] > LONG)
    process.send(signal.SIGTERM)
    process.finish(75)
    step = clrunner.status()[0]["step"]
    assert step > 100 * count.worker["launches"]
    clrunner.run("jobs.yaml", "--no-tune", "--set", f"steps={step + 5}")
    assert np.array_equal(clrunner.load("walk/x.npy"), congruential.expected(step + 5))


def hanging_in_trials(clrunner):
    """An endless job that is built but not tuned, and whose first trial never ends."""
    hang = "+ c;\n#ifdef clr_inline\nwhile (c) x[i] = x[i] * x[i] + x[i ^ 1];\n#endif"
    code = congruential.CODE.replace("+ c;", hang)
    clrunner.jobs(congruential.job(steps=congruential.ENDLESS, code=code, fuse="auto"))
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()
    clrunner.plan("jobs.yaml", "--no-tune")


@pytest.mark.pocl
def test_trials_take_a_small_share_of_a_run_with_a_time_limit(clrunner):
    def run_for(limit):
        count = clrunner.count()
        process = clrunner.start("jobs.yaml", "--max-time", limit, preload=count)
        process.wait_until(lambda: count.workers and count.worker["launches"] > 30)
        process.send(signal.SIGTERM)
        process.finish(75)
        return [(each["began_ns"] - count.worker["began_ns"]) / 1e9 for each in count.processes]

    hanging_in_trials(clrunner)
    assert run_for("15s") == [0]
    tuner, _ = run_for("25s")
    assert -8 < tuner < -1
    assert run_for("25s") == [0], "the same window is not spent on that trial again"
    step = clrunner.status()[0]["step"]
    clrunner.run("jobs.yaml", "--no-tune", "--set", f"steps={step + 5}")
    assert np.array_equal(clrunner.load("walk/x.npy"), congruential.expected(step + 5))


# Each is sound, until it is built as part of a generated kernel.
SABOTAGE = {
    "crashed": "((global int *)(size_t)(x[i] & 8))[0] = 1;",
    "did not build": "no such statement;",
    "differed": "x[i] += 1;",
}


@pytest.mark.crashes
@pytest.mark.parametrize("outcome", SABOTAGE)
@pytest.mark.costly
def test_a_form_that_goes_wrong_is_only_declined(clrunner, outcome):
    sabotaged = f"+ c;\n#ifdef clr_inline\n{SABOTAGE[outcome]}\n#endif"
    code = congruential.CODE.replace("+ c;", sabotaged)
    loop = [{"kernel": "advance", "global": congruential.ITEMS, "independent": True}]
    clrunner.jobs(congruential.job(steps=99, code=code, loop=loop, outputs={"x": {}}))
    assert re.search(f"form item declined: .*{outcome}", said(clrunner, "--form", "item"))
    clrunner.run("jobs.yaml", "--form", "item")
    assert np.array_equal(clrunner.load("walk/x.npy"), congruential.expected(99))


def test_a_form_that_does_not_compile_prints_nothing_unless_asked(clrunner):
    code = congruential.CODE.replace("+ c;", "+ c;\n#ifdef clr_inline\nno_such_name;\n#endif")
    clrunner.jobs(congruential.job(steps=99, code=code))
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()
    assert not re.search("error|no_such_name", clrunner.run("jobs.yaml", "--form", "group").output)
    assert "no_such_name" in clrunner.run("plan", "jobs.yaml", "--form", "wrapper", "-v").output


def test_a_job_that_stops_within_its_trial_gets_a_real_time(clrunner):
    job = congruential.job(steps=LONG)
    job["loop"].append({"stop": "step > 20", "every": 10})
    clrunner.jobs(job)
    words = said(clrunner, "--form", "group")
    assert re.search(r"a step took [\d.]+ [µm]s in the trial, and [\d.]+ [µm]s", words), words


@pytest.mark.pocl
@pytest.mark.parametrize("is_needed", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_slow_setup_does_not_switch_tuning_off(clrunner, is_needed):
    """One `setup` would take centuries. Without the other, the loop fails."""
    spin = """kernel void spin(global uint *y, ulong turns) {
        uint z = y[0];
        for (ulong k = 0; y[0] && k < turns; k++) z = z * z + k;
        y[0] = z | 2; }"""
    job = congruential.job(steps=LONG, code=congruential.CODE + spin)
    job["buffers"]["y"] = {"type": "uint", "shape": 1, "init": 1}
    job["setup"] = [{"kernel": "spin", "global": 1, "args": ["y", 2**31 if is_needed else 2**62]}]
    if is_needed:
        job["loop"].append({"require": "y[0] != 1", "every": 1000})
    clrunner.jobs(job)
    assert "form group runs" in said(clrunner)


@pytest.mark.pocl
def test_a_fused_group_is_no_larger_than_its_kernels_allow(clrunner):
    code = congruential.CODE + "/* short of registers */"
    clrunner.jobs(congruential.job(steps=99, code=code, outputs={"x": {}}))
    count = clrunner.count()
    gpu = {"preload": [count, discrete_gpu()], "env": {"DISCRETE_KERNEL_ITEMS": 4}}
    clrunner.run("jobs.yaml", "--form", "group", **gpu)
    assert 0 < count.worker["launches"] < 99
    assert np.array_equal(clrunner.load("walk/x.npy"), congruential.expected(99))


def test_a_difference_that_the_first_state_hides_is_found(clrunner):
    code = """
        kernel void scale(global float *x) {
        #ifdef clr_inline
            x[get_global_id(0)] *= 0.5f;
        #endif
        }"""
    buffers = {"x": {"type": "float", "shape": 64}}
    loop = [{"kernel": "scale", "global": 64}]
    clrunner.jobs({"name": "j", "code": code, "buffers": buffers, "loop": loop, "steps": 9})
    assert "form wrapper declined: its bytes differed" in said(clrunner, "--form", "wrapper")


@pytest.mark.memory
@pytest.mark.costly
def test_trials_stay_inside_the_budget(clrunner):
    budget = 400 * MIB + congruential.driver_excess_bytes(clrunner)
    job = congruential.job(steps=LONG, outputs={"x": {}}, checkpoint="off")
    job["buffers"]["ballast"] = {"type": "uchar", "shape": 200 * MIB}
    clrunner.jobs(job)
    clrunner.cold_cache()
    (untuned,) = clrunner.plan("jobs.yaml", "--no-tune")
    clrunner.jobs(job, budget={"total": budget, "build": untuned["build_bytes"] + 100 * MIB})
    assert re.search(r"raise the budget's `build` to [\d.]+ MiB", said(clrunner))
    clrunner.jobs(job, budget={"total": budget, "build": "1GiB"})
    result = clrunner.run("plan", "--json", "jobs.yaml", measure=True)
    (plan,) = result.json["jobs"]
    assert "form group runs" in "\n".join(plan["remarks"])
    assert 200 * MIB < result.peak_bytes <= plan["build_bytes"]
    assert clrunner.run("jobs.yaml", measure=True).peak_bytes <= plan["total_bytes"]


def profile_rows(output):
    rows = re.findall(r"([\d.]+) s +[\d.]+% +([\d,]*)  (\S.*)", output)
    return {name: (float(time), int(runs.replace(",", "") or 0)) for time, runs, name in rows}


def test_profile_counts_each_part_and_finds_the_slow_one(clrunner):
    spin = """kernel void spin(global uint *y) {
        for (int k = 0; k < 3000000; k++) y[0] = y[0] * y[0] + k; }"""
    job = congruential.job(steps=200, code=congruential.CODE + spin, checkpoint="50 steps")
    job["buffers"]["y"] = {"type": "uint", "shape": 1}
    job["loop"].append({"kernel": "spin", "global": 1, "every": 4})
    job["outputs"] = {"x": {"every": 10}}
    clrunner.jobs(job)
    rows = profile_rows(clrunner.run("jobs.yaml", "--profile").output)
    quick, slow = rows["loop stage 1 (kernel advance)"], rows["loop stage 2 (kernel spin)"]
    assert (quick[1], slow[1], rows['output "x"'][1], rows["checkpoints"][1]) == (200, 50, 20, 4)
    assert slow[0] > max(0.02, quick[0])
    assert "waiting for the disk" in rows
    assert np.array_equal(clrunner.load("walk/x.npy")[-1], congruential.expected(200))
