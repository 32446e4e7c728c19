"""`clrunner check`: a broken kernel's fault is named by stage, source line and buffer."""

import re
import shlex

import pytest

from harness.preloads import Preload

KERNELS = """\
#include "helper.h"
kernel void sound(global const float *u, global float *v) {
    v[get_global_id(0)] = u[get_global_id(0)] + 1;
}
kernel void past(global const float *u, global float *v, int shift) {
    v[get_global_id(0) + shift] = 1;
}
kernel void before(global const float *u, global float *v) {
    v[get_global_id(0)] = left_of(u, get_global_id(0));
}
kernel void in_place(global float *u) {
    size_t i = get_global_id(0);
    float next = u[(i + 1) % 8];
    u[i] = next + i;
}
kernel void unmet(global float *u, local float *shared) {
    shared[get_local_id(0) + 1] = 0;
    if (get_local_id(0) == 0)
        barrier(CLK_LOCAL_MEM_FENCE);
}
kernel void search(global const float *u, global float *v) {
    v[0] = u[8];
    while (((volatile global const float *)u)[0] == 0) {}
}
"""
HELPER = "float left_of(global const float *a, int i) {\n    return a[i - 1];\n}\n"


@pytest.fixture(autouse=True)
def only_once(opencl):
    if opencl.name != "pocl":
        pytest.skip("check brings its own implementation")


def check(clrunner, *loop, status=4, options=(), count=8, env=None, preload=(), **keys):
    clrunner.write("k.cl", KERNELS)
    clrunner.write("helper.h", HELPER)
    buffers = {name: {"type": "float", "shape": count} for name in ("u", "v")}
    stages = [{"global": count} | stage if "kernel" in stage else stage for stage in loop]
    job = {"name": "j", "source": "k.cl", "buffers": buffers, "steps": 1000, "loop": stages}
    clrunner.jobs(job | {"outputs": {"u": {"every": 1}}} | keys, budget="1MiB", device="gpu")
    result = clrunner.run("check", "jobs.yaml", *options, status=status, env=env, preload=preload)
    assert not (clrunner.folder / "results").exists()
    return result


SWAP = {"swap": ["u", "v"]}


def test_a_sound_job_has_no_faults(clrunner):
    outputs = {"u": {"every": 1, "reduce": "sum"}, "v": {"slice": "::2"}}
    result = check(clrunner, {"kernel": "sound"}, SWAP, outputs=outputs, status=0)
    verdict, comparison = result.stdout.splitlines()
    assert verdict == "j: no faults in 3 steps"
    assert comparison.startswith(
        "  No values were compared with a real device's: "
    )  # it has no GPU


def test_a_branch_is_checked_from_its_parents_state(clrunner):
    clrunner.write("k.cl", KERNELS)
    clrunner.write("helper.h", HELPER)
    buffers = {name: {"type": "float", "shape": 8} for name in ("u", "v")}
    parent = {"name": "p", "vars": {"shift": 0}, "steps": 50, "loop": [{"set": {"shift": 1}}]}
    branch = {"name": "j", "source": "k.cl", "buffers": buffers, "vars": {"shift": 0}}
    branch |= {"start": {"job": "p"}, "steps": 1000}
    past = {"kernel": "past", "global": 8}
    clrunner.jobs(parent, branch | {"setup": [past], "loop": [past]})
    command = "check", "jobs.yaml", "--only", "j"
    assert "cannot be checked yet" in clrunner.run(*command, status=1).stderr
    clrunner.run("jobs.yaml", "--only", "p")
    said = clrunner.run(*command, status=4).stdout
    assert "loop stage 1 (kernel past), step 50: work-item (7,0,0)" in said
    assert "j: 1 fault in 3 steps" in said
    assert "setup" not in said


def test_a_write_past_the_end_names_the_buffer_as_it_is_called_after_a_swap(clrunner):
    stage = {"kernel": "past", "args": {"shift": "min(step, 1)"}}
    said = check(clrunner, {"kernel": "sound"}, stage, SWAP).stdout
    assert re.match(
        r"k\.cl:6:\d+: loop stage 2 \(kernel past\), step 1: work-item \(7,0,0\) ", said
    )
    assert 'writes outside buffer "v" (float[8]), at element 8 of 8\n' in said
    assert "    6 |     v[get_global_id(0) + shift] = 1;\n" in said
    assert said.endswith("j: 1 fault in 3 steps\n")


def test_a_read_before_the_start_is_at_the_headers_line(clrunner):
    said = check(clrunner, {"kernel": "before"}).stdout
    assert said.startswith("helper.h:2:")
    assert 'reads outside buffer "u" (float[8]), at element -1 of 8' in said


def test_scratch_buffers_do_not_hide_each_others_faults(clrunner):
    buffers = {name: {"type": "float", "shape": 8, "scratch": True} for name in ("v", "w")}
    buffers["u"] = {"type": "float", "shape": 8}
    loop = [{"kernel": "past", "args": ["w", "v", 1]}, {"kernel": "past", "args": ["v", "w", 1]}]
    said = check(clrunner, *loop, buffers=buffers).stdout
    assert re.findall(r'stage (\d).* outside buffer "(\w)"', said) == [("1", "v"), ("2", "w")]


def test_a_race_names_both_lines(clrunner):
    said = check(clrunner, {"kernel": "in_place"}).stdout
    assert re.search(r'race for element \d of buffer "u": one writes what the other reads', said)
    assert set(re.findall(r"k\.cl:(\d+):", said)) == {"13", "14"}


def test_local_memory_and_barriers(clrunner):
    stage = {"kernel": "unmet", "local": 4, "args": {"shared": {"local_bytes": 16}}}
    said = check(clrunner, stage).stdout
    assert re.search(r"k\.cl:17:.* writes outside its local array", said)
    assert re.search(r"k\.cl:19:.* only some work-items of a group reach this barrier", said)


def test_a_stage_that_was_not_reached_is_named_and_more_steps_reach_it(clrunner):
    stage = {"kernel": "before", "every": 10}
    assert "Not reached: loop stage 1 (kernel before)" in check(clrunner, stage, status=0).stdout
    assert "step 9: " in check(clrunner, stage, options=["--set", "steps=10"]).stdout


def test_a_large_job_is_checked_at_its_edges_and_says_so(clrunner):
    said = check(clrunner, {"kernel": "past", "args": {"shift": 1}}, count=2**19).stdout
    assert "at element 524288 of 524288" in said
    assert "only the first and last work-group" in said


@pytest.mark.threads
def test_an_endless_kernel_is_named_with_the_faults_that_came_before(clrunner):
    stage = {"kernel": "search", "every": 2}
    said = check(clrunner, stage, outputs={}, preload=Preload("hasty", {})).stdout
    assert re.search(r'k.cl:\d+:\d+: .*step 1: .* reads outside buffer "u"', said)
    assert "At step 1, loop stage 1 (kernel search) was still running after 1 min" in said


def test_a_sweep_is_checked_at_its_ends(clrunner):
    keys = {"params": {"shift": 0}, "sweep": {"shift": [0, 1, 2]}}
    said = check(clrunner, {"kernel": "past"}, **keys).stdout
    assert re.findall(r"^j/(.*) in", said, re.M) == ["shift=0: no faults", "shift=2: 1 fault"]
    assert "j: not checked: 1 point between" in said


@pytest.mark.crashes
def test_the_command_that_a_crash_suggests_finds_the_fault(clrunner):
    code = "kernel void k(global float *u, long far, long unit) { u[far * unit * (u[0] > 0)] = 1; }"
    job = {
        "name": "j",
        "code": code,
        "params": {"unit": 0},
        "sweep": {"far": [0, 1], "seed": [1, 2]},
        "buffers": {"u": {"type": "float", "shape": 1}},
        "steps": 2,
        "loop": [{"kernel": "k", "global": 1}],
    }
    clrunner.write("a folder/jobs.yaml", {"jobs": [job]})
    process = clrunner.start("a folder/jobs.yaml", "--set", "unit=2**42", "--set", "steps=1000")
    command = shlex.split(process.wait_for("`clrunner (check .*)`")[1])
    process.kill_tree()
    assert "--set steps=1000" not in " ".join(command)
    assert re.search("^j/far=1,seed=1: 1 fault", clrunner.run(*command, status=4).stdout, re.M)


def test_a_compile_error_is_bad_input_as_anywhere(clrunner):
    clrunner.write("bad.cl", "kernel void k(global float *u) { u[0] = missing; }")
    assert "bad.cl:1:41: " in check(clrunner, {"kernel": "k"}, source="bad.cl", status=2).stderr


def test_without_oclgrind_it_says_what_to_install(clrunner):
    result = check(clrunner, {"kernel": "sound"}, status=1, env={"PATH": clrunner.folder})
    assert "apt install oclgrind" in result.stderr
