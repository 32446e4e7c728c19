"""Stages and control flow, against the same loops written in Python."""

import numpy as np
import pytest

CODE = """
kernel void stir(global uint *a, uint k) { size_t i = get_global_id(0); a[i] = a[i] * 31 + k + i; }
kernel void halve(global float *r) { r[0] *= 0.5f; }
kernel void mark(global uint *a) { a[get_global_id(0)] += 1; }
"""
N = 8


def stir(a, k):
    return a * np.uint32(31) + np.uint32(k) + np.arange(len(a), dtype=np.uint32)


def launch(k, a="a", **more):
    return {"kernel": "stir", "global": N, "args": [a, k], **more}


def job(**keys):
    buffers = {name: {"type": "uint", "shape": N, "fill": i} for i, name in enumerate("abc")}
    buffers["r"] = {"type": "float", "shape": 1, "fill": 1}
    outputs = {name: {} for name in buffers}
    return {"name": "j", "code": CODE, "buffers": buffers, "outputs": outputs, **keys}


def first(name):
    return np.full(N, "abc".index(name), np.uint32)


def run(clrunner, status=0, **keys):
    clrunner.jobs(job(**keys))
    return clrunner.run("jobs.yaml", status=status)


def assert_holds(clrunner, **expected):
    for name, values in expected.items():
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.npy"), values, err_msg=name)


@pytest.mark.parametrize("steps", [0, 1, 7])
def test_step_is_the_steps_completed_in_each_section(clrunner, steps):
    stage = launch("step + 100")
    run(clrunner, steps=steps, setup=[stage], loop=[stage], finish=[stage])
    a = first("a")
    for step in [0, *range(steps), steps]:
        a = stir(a, step + 100)
    assert_holds(clrunner, a=a)


def test_swap_of_three_rotates_the_names(clrunner):
    run(clrunner, steps=8, loop=[launch("step"), {"swap": ["a", "b", "c"]}])
    a, b, c = map(first, "abc")
    for step in range(8):
        a, b, c = b, c, stir(a, step)
    assert_holds(clrunner, a=a, b=b, c=c)


def test_copy_and_fill_obey_when_and_every(clrunner):
    loop = [
        launch(1),
        {"copy": "a", "to": "b", "every": 4},
        {"fill": "c", "value": "step * 2", "when": "step % 5 == 1"},
        launch(7, "c", every=3, when="step > 4"),
    ]
    run(clrunner, steps=15, loop=loop)
    a, b, c = map(first, "abc")
    for step in range(15):
        a = stir(a, 1)
        b = a if (step + 1) % 4 == 0 else b
        c = np.full(N, step * 2, np.uint32) if step % 5 == 1 else c
        c = stir(c, 7) if (step + 1) % 3 == 0 and step > 4 else c
    assert_holds(clrunner, a=a, b=b, c=c)


@pytest.mark.parametrize(("kind", "count"), [("uchar", 131), ("short2", 33), ("float3", 5)])
def test_fill_reaches_every_element_of_an_odd_size(clrunner, kind, count):
    buffers = {name: {"type": kind, "shape": count, "fill": 3} for name in "ab"}
    clrunner.jobs(
        {
            "name": "j",
            "buffers": buffers,
            "loop": [{"fill": "b", "value": 9}],
            "outputs": {"a": {}, "b": {}},
        }
    )
    clrunner.run("jobs.yaml")
    assert len(clrunner.load("j/a.npy")) == count
    assert_holds(clrunner, a=3, b=9)


def test_set_goes_in_written_order(clrunner):
    loop = [{"set": {"x": "x + y", "y": "x - y", "t": "t + 0.1"}}, launch("x")]
    outputs = {"a": {}, "x": {"every": 1}, "t": {}}
    run(clrunner, steps=20, vars={"x": 1, "y": 0, "t": 0.0}, loop=loop, outputs=outputs)
    x, y, t, a, xs = 1, 0, 0.0, first("a"), []
    for _ in range(20):
        x, y, t = x + y, x, t + 0.1
        a = stir(a, x)
        xs.append(x)
    assert_holds(clrunner, a=a, x=xs, t=t)


def test_an_integer_var_refuses_a_fraction(clrunner):
    result = run(clrunner, status=2, vars={"t": 0}, loop=[{"set": {"t": "t + 0.5"}}])
    assert "0.5" in result.stderr
    assert "0.0" in result.stderr


def test_break_leaves_the_innermost_repeat_only(clrunner):
    inner = {"repeat": 9, "as": "m", "do": [{"break": "m > k + step"}, launch("10 * k + m")]}
    run(clrunner, steps=3, loop=[{"repeat": "2 + step", "as": "k", "do": [inner, launch(5, "b")]}])
    a, b = first("a"), first("b")
    for step in range(3):
        for k in range(2 + step):
            for m in range(min(9, k + step + 1)):
                a = stir(a, 10 * k + m)
            b = stir(b, 5)
    assert_holds(clrunner, a=a, b=b)


def test_stop_finishes_its_step_its_frames_and_finish(clrunner):
    loop = [{"kernel": "halve", "global": 1}, {"stop": "r[0] < 0.01"}, launch("step")]
    outputs = {"a": {}, "r": {"every": 1}}
    run(clrunner, steps=1e9, loop=loop, finish=[launch("step")], outputs=outputs)
    a = first("a")
    for step in range(8):  # 2 ** -7 is the first below 0.01
        a = stir(a, step)
    assert_holds(clrunner, a=a, r=0.5 ** np.arange(1, 8).reshape(7, 1))


def test_an_element_is_read_after_the_stages_before_it(clrunner):
    loop = [launch("b[3] % 1000"), {"swap": ["a", "b"]}, launch("b[3] % 7 + a[0] % 5", "c")]
    run(clrunner, steps=6, loop=loop)
    a, b, c = map(first, "abc")
    for _ in range(6):
        a, b = b, stir(a, b[3] % 1000)
        c = stir(c, b[3] % 7 + a[0] % 5)
    assert_holds(clrunner, a=a, b=b, c=c)


def test_require_names_the_step_and_values_and_keeps_its_checkpoint(clrunner):
    loop = [{"kernel": "halve", "global": 1}, {"require": "r[0] > limit"}]
    keys = {"params": {"limit": 0.001}, "checkpoint": "4 steps"}
    result = run(clrunner, status=4, steps=100, loop=loop, **keys)
    for words in ("step 9", "r[0] = 0.0009765625", "limit = 0.001", "jobs.yaml:"):
        assert words in result.stderr
    assert clrunner.status(status=None)[0]["state"] == "failed"
    assert "resuming from step 8" in clrunner.run("jobs.yaml", "--retry", status=4).stderr


def test_a_changing_range_and_a_zero_that_skips_the_launch(clrunner):
    run(clrunner, steps=5, loop=[{"kernel": "mark", "global": "step", "offset": "step % 2"}])
    a = first("a")
    for step in range(5):
        a[step % 2 : step % 2 + step] += 1
    assert_holds(clrunner, a=a)


def test_a_value_that_stops_fitting_names_its_step(clrunner):
    result = run(clrunner, status=2, steps=9, loop=[launch("3 - step")])
    assert "step 4" in result.stderr
    assert "step 4" in clrunner.status()[0]["reason"]
    assert "jobs.yaml:" in result.stderr


@pytest.mark.large
def test_conditions_that_read_no_buffer_do_not_break_a_batch(clrunner):
    count = clrunner.count()
    loop = [
        {"set": {"t": "t + 1"}},
        {"repeat": 3, "as": "k", "do": [{"break": "k == 2"}, launch("k", when="t > 0")]},
        {"require": "t == step + 1"},
        {"stop": "t < 0"},
    ]
    clrunner.jobs(job(steps=20_000, vars={"t": 0}, loop=loop, fuse="off"))
    clrunner.run("jobs.yaml", preload=count)
    assert count.worker["launches"] == 40_000
    assert count.worker["markers"] < 40_000 / 50


def test_arguments_may_share_names_with_built_in_functions(clrunner):
    code = (
        "kernel void rotate_by(global uint *a, uint step, uint length) { a[0] += step * length; }"
    )
    loop = [{"kernel": "rotate_by", "global": 1, "args": {"step": "step"}}]
    run(clrunner, code=code, params={"length": 10}, steps=4, loop=loop)
    assert clrunner.load("j/a.npy")[0] == 60


def test_a_kernel_may_be_called_step(clrunner):
    code = "kernel void step(global uint *a) { a[0] += 2; }"
    run(clrunner, code=code, steps=4, loop=[{"kernel": "step", "global": 1}])
    assert clrunner.load("j/a.npy")[0] == 8
