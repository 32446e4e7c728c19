"""State that no checkpoint holds, and atomics that make a job unrepeatable."""

import pytest

COUNTER = "global float total = 0; kernel void k(global float *u) { total += 2; u[0] = total; }"
STATIC = """
float count(void) { static global float total; return total += 2; }
kernel void k(global float *u) { u[0] = count(); }
"""


@pytest.fixture(autouse=True)
def only_pocl(opencl):
    if opencl.name != "pocl":
        pytest.skip("it needs OpenCL C 2.0")


def write(clrunner, code, *, scalar="float", items=1, **keys):
    job = {
        "name": "j",
        "code": code,
        "options": "-cl-std=CL2.0",
        "buffers": {"u": {"type": scalar, "shape": 8}},
        "steps": 20,
        "loop": [{"kernel": "k", "global": items}],
        "outputs": {"u": {}},
    }
    clrunner.jobs(job | keys)


@pytest.mark.parametrize("code", [COUNTER, STATIC], ids=["global", "static"])
def test_no_run_goes_on_without_the_variable(clrunner, code):
    write(clrunner, code, checkpoint="5 steps")
    assert '"total", a program-scope' in clrunner.run("jobs.yaml", "--set", "steps=10").stderr
    assert clrunner.load("j/u.npy")[0] == 20
    assert "--restart" in clrunner.run("jobs.yaml", status=2).stderr
    clrunner.run("jobs.yaml", "--restart", "--form", "group")
    assert clrunner.load("j/u.npy")[0] == 40


def test_each_point_of_a_sweep_starts_afresh_and_one_is_warned_of(clrunner):
    write(clrunner, COUNTER, params={"p": 0}, sweep={"p": [1, 2, 3]})
    assert clrunner.run("jobs.yaml").stderr.count('"total"') == 1
    assert [clrunner.load(f"j/p={p}/u.npy")[0] for p in (1, 2, 3)] == [40] * 3


def test_a_table_that_is_only_read_keeps_its_checkpoints(clrunner):
    write(clrunner, "global float t[2] = {1, 2}; kernel void k(global float *u) { u[0] += t[1]; }")
    assert "warning" not in clrunner.run("jobs.yaml", "--set", "steps=10").stderr
    assert "resuming from step 10" in clrunner.run("jobs.yaml").stderr
    assert clrunner.load("j/u.npy")[0] == 40


@pytest.mark.parametrize(
    ("body", "warnings"),
    [("u[1 + atomic_inc(u) % 7] = get_global_id(0);", 1), ("atomic_inc(u);", 0)],
)
def test_atomics_are_warned_of_once_where_their_order_shows(clrunner, body, warnings):
    code = f"kernel void k(global int *u) {{ {body} }}"
    write(clrunner, code, scalar="int", items=8, params={"p": 0}, sweep={"p": [1, 2]})
    assert clrunner.run("jobs.yaml").stderr.count("uses `atomic_inc`") == warnings
