"""A running job compares its form with plain launches, whatever the cached tuning says."""

import json
import re
import shutil
import signal

import numpy as np
import pytest

import congruential
from harness import Preload
from harness.preloads import as_gpu
from harness.trials import check_same, everything, resumed_step, stirred, stirring

pytestmark = pytest.mark.large

GROUP = ["jobs.yaml", "--form", "group", "--verbose"]
STEPS = 200
SLOW = """kernel void slow(global uint *v, int turns) {
    for (int k = 0; k < turns; k++) v[0] = v[0] * v[0] + k; }"""


def slow_stage(turns):
    return {"kernel": "slow", "global": 1, "args": ["v", turns]}


def dropping(first_launch=1):
    """In a worker, generated kernels do nothing from that launch on."""
    settings = {"KERNEL": "clr_wrapper", "LATE": 1, "FROM": first_launch}
    return Preload("wrong_bytes", {f"WRONG_{key}": value for key, value in settings.items()})


def checks(result, outcome):
    """The step at which each check with that outcome began."""
    found = re.findall(rf"{outcome} plain launches in steps ([\d,]+)", result.output)
    return [int(step.replace(",", "")) - 1 for step in found]


def recorded(clrunner, name="j"):
    return json.loads((clrunner.folder / "results" / name / "job.json").read_text())[
        "form_differed"
    ]


def stirring_from_0(checkpoint):
    return stirring(STEPS, checkpoint, {"u": {"every": 3, "from": 0}, "final": {"buffer": "u"}})


def check_stirred(clrunner):
    states, final = stirred(STEPS)
    assert np.array_equal(clrunner.load("j/u.npy"), states[::3])
    assert np.array_equal(clrunner.load("j/final.npy"), final)


@pytest.mark.parametrize("checkpoint", ["auto", "off", "2 steps"])
def test_a_form_that_is_wrong_from_the_start_changes_nothing(clrunner, checkpoint):
    clrunner.jobs(stirring_from_0(checkpoint))
    result = clrunner.run(*GROUP, preload=dropping())
    assert checks(result, "differs from") == [0]
    assert recorded(clrunner) == {"unproven_up_to_step": 0}
    check_stirred(clrunner)
    assert checks(clrunner.run(*GROUP, "--restart"), "agreed with") == [0]
    assert recorded(clrunner) is None
    check_stirred(clrunner)


def test_a_resume_checks_and_then_stays_plain(clrunner):
    clrunner.jobs(stirring_from_0("auto"))
    clrunner.run(*GROUP, "--set", "steps=50")
    result = clrunner.run(*GROUP, "--set", "steps=100", preload=dropping())
    assert checks(result, "differs from") == [50]
    assert "Steps 1 to 50 are unproven" in result.output
    (clrunner.folder / "results/j/job.json").unlink()
    assert "differed" in clrunner.plan(*GROUP[:3])[0]["remarks"][-1]
    count = clrunner.count()
    clrunner.run(*GROUP, preload=[count, dropping()])
    assert count.worker["launches"] >= STEPS - 100
    assert recorded(clrunner) == {"unproven_up_to_step": 50}
    check_stirred(clrunner)
    clrunner.run("verify", "jobs.yaml")


@pytest.mark.flagged
def test_a_false_independent_that_one_point_of_a_sweep_shows(clrunner):
    code = """
        kernel void pull(global const uint *u, global uint *v, uint reach) {
            uint i = get_global_id(0);
            v[i] = 5 * u[i] + u[(i + reach) % 320] / 3;
        }"""
    buffer = {"type": "uint", "shape": 320, "init": "i0 * i0"}
    loop = [{"kernel": "pull", "global": 320, "independent": True}, {"swap": ["u", "v"]}]
    job = {"name": "j", "code": code, "buffers": {"u": buffer, "v": buffer}, "loop": loop}
    clrunner.jobs(job | {"sweep": {"reach": [0, 160]}, "steps": 40, "outputs": {"u": {}}})
    result = clrunner.run("jobs.yaml", "--form", "item", "--verbose")
    assert checks(result, "agreed with") == checks(result, "differs from") == [0]
    for reach in (0, 160):
        u = np.arange(320, dtype=np.uint32) ** 2
        for _ in range(40):
            u = 5 * u + np.roll(u, -reach) // 3
        assert np.array_equal(clrunner.load(f"j/reach={reach}/u.npy"), u)
        assert (recorded(clrunner, f"j/reach={reach}") is None) == (reach == 0)


def endless_with_frequent_checks(clrunner, **keys):
    """The tuner's clock runs fast, so checks come thirty times as often as they would."""
    clrunner.jobs(congruential.job(steps=congruential.ENDLESS, fuse="auto", **keys))
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()
    clrunner.plan(*GROUP[:3], preload=[as_gpu(), Preload("hasty")])


@pytest.mark.pocl
def test_later_checks_fall_on_checkpoints_and_change_no_byte(clrunner):
    endless_with_frequent_checks(clrunner, checkpoint="1000003 steps")
    process = clrunner.start(*GROUP, preload=as_gpu())
    process.wait_until(lambda: len(checks(process, "agreed with")) >= 3)
    process.send(signal.SIGTERM)
    assert all(step % 1000003 == 0 for step in checks(process.finish(75), "agreed with"))
    steps = clrunner.status()[0]["step"] + 5
    clrunner.run("jobs.yaml", "--no-tune", "--set", f"steps={steps}", preload=as_gpu())
    assert np.array_equal(clrunner.load("walk/x.npy"), congruential.expected(steps))


@pytest.mark.pocl
def test_a_form_that_goes_wrong_late_is_found_at_a_fixed_step(clrunner):
    endless_with_frequent_checks(clrunner)
    count = clrunner.count(sample_at=[2, 2000])
    process = clrunner.start(*GROUP, preload=[count, as_gpu(), dropping(500)])
    process.wait_for("differs from")
    process.wait_until(lambda: count.worker["launches"] > 2000)
    process.send(signal.SIGTERM)
    result = process.finish(75)
    (step,) = checks(result, "differs from")
    assert checks(result, "agreed with")[0] == 0
    assert step > 0
    assert step % 1024 == 0
    assert recorded(clrunner, "walk") == {"unproven_up_to_step": step}
    assert count.worker["late_buffers"] == 0
    assert count.worker.get("own_allocations@2") == count.worker.get("own_allocations@2000")


@pytest.mark.pocl
@pytest.mark.parametrize("declared", ["global uint turns = 0;", "uint turns = 0;"])
def test_variables_of_the_program_see_each_step_once(clrunner, declared):
    """No replay could put them back, and the tuner's trials cannot see this one."""
    job = stirring(20, "off", {"u": {}}, options="-cl-std=CL2.0")
    job["code"] += (
        declared
        + """
        kernel void turn(global uint *u, int tells) { if (tells) u[0] = turns; else turns++; }"""
    )
    turn = {"kernel": "turn", "global": 1}
    job["loop"] = [*job["loop"], turn | {"args": ["u", 0], "every": 2}]
    job["finish"] = [turn | {"args": ["u", 1]}]
    clrunner.jobs(job)
    clrunner.run(*GROUP)
    assert clrunner.load("j/u.npy")[0] == 10


def test_reads_frames_and_vars_of_the_compared_steps_count_once(clrunner):
    job = everything(clrunner, 120, "auto")
    clrunner.write("first.npy", np.arange(48, dtype=np.uint32).reshape(6, 8))
    job["buffers"]["v"] = {"file": "first.npy"}
    clrunner.jobs(job)
    clrunner.run("jobs.yaml", "--no-tune", "--out", "plain")
    options = ["jobs.yaml", "--form", "wrapper", "--verbose"]
    assert checks(clrunner.run(*options, "--set", "steps=61"), "agreed with") == [0]
    assert checks(clrunner.run(*options), "agreed with") == [61]
    check_same(clrunner.folder / "results/j", clrunner.folder / "plain/j")


def held_at(clrunner, launch):
    gate = clrunner.scratch()
    pause = Preload("pause_launch", {"PAUSE_LAUNCH": launch, "PAUSE_GATE": gate})
    process = clrunner.start(*GROUP, preload=[pause, dropping()])
    process.wait_until(gate.exists)
    return process, gate


@pytest.mark.parametrize("resumes", [False, True])
@pytest.mark.parametrize("kills", [False, True])
@pytest.mark.costly
def test_an_interrupted_check_keeps_nothing_of_the_form(clrunner, resumes, kills):
    """The first launches are `setup`, the form, `setup` again and plain steps."""
    clrunner.jobs(stirring_from_0("auto"))
    for launch in (1, 2, 4, 6):
        shutil.rmtree(clrunner.folder / "results", ignore_errors=True)
        if resumes:
            clrunner.run(*GROUP, "--set", "steps=50")
        process, gate = held_at(clrunner, launch)
        if kills:
            process.kill_tree()
        else:
            process.send(signal.SIGTERM)
            process.wait_for("stopping")
            gate.write_text("go on")
        process.finish(-signal.SIGKILL if kills else 75)
        assert (resumed_step(clrunner.run(*GROUP).output) or 0) >= 50 * resumes
        check_stirred(clrunner)


@pytest.mark.parametrize("checkpoint", ["auto", "off"])
@pytest.mark.slow
def test_a_slow_setup_is_repeated_only_without_checkpoints(clrunner, checkpoint):
    job = stirring_from_0(checkpoint)
    job["code"] += SLOW
    job["setup"] = [*job["setup"], slow_stage(10**8)]
    clrunner.jobs(job)
    result = clrunner.run(*GROUP)
    assert checks(result, "agreed with") == [0]
    hidden = clrunner.folder / "results/j/.clrunner"
    assert len(list(hidden.glob("checkpoint.*"))) == (2 if checkpoint == "auto" else 0)
    check_stirred(clrunner)


@pytest.mark.pocl
@pytest.mark.slow
def test_a_form_is_dropped_where_its_check_would_cost_more_than_it_saves(clrunner):
    job = congruential.job(steps=4_000_000, code=congruential.CODE + SLOW, checkpoint="off")
    job["buffers"]["v"] = {"type": "uint", "shape": 1}
    clrunner.jobs(job | {"setup": [slow_stage(1)]})
    clrunner.plan()
    clrunner.jobs(job | {"steps": 50_000, "setup": [slow_stage(5 * 10**8)]})
    count = clrunner.count()
    result = clrunner.run("jobs.yaml", "--verbose", preload=count)
    assert "longer than the form saves" in result.output
    assert count.worker["launches"] >= 50_000
    assert np.array_equal(clrunner.load("walk/x.npy"), congruential.expected(50_000))


@pytest.mark.pocl
def test_what_kernels_print_appears_once(clrunner):
    job = stirring(20, "auto")
    job["code"] += 'kernel void tell(int now) { printf("told %d\\n", now); }'
    tell = {"kernel": "tell", "global": 1, "args": ["step"]}
    job["setup"] = [tell | {"args": [-1]}]
    job["loop"] = [*job["loop"], tell | {"every": 4}]
    clrunner.jobs(job)
    result = clrunner.run(*GROUP)
    assert checks(result, "agreed with") == [0]
    assert re.findall(r"told (\S+)", result.output) == ["-1", "3", "7", "11", "15", "19"]
