"""A kernel with a large private array runs under the `local` that the runner picks."""

import numpy as np
import pytest

CODE = """
float pick(float base, int g) {
    float first = base, w[LENGTH];
    for (int i = 0; i < LENGTH; i++) w[i] = first + i;
    return w[g % LENGTH];
}
kernel void k(global float *u, float shift) {
    int g = get_global_id(0);
    u[g] = pick(u[g] + shift, g) EXTRA;
}
"""


@pytest.fixture(autouse=True)
def only_pocl(opencl):
    if opencl.name != "pocl":
        pytest.skip("other drivers do not keep a group on one stack")


def run(clrunner, length, count, *options, extra="", size=None, env=None):
    stage = {"kernel": "k", "global": size or count, "args": ["u", 0], "independent": True}
    job = {
        "name": "j",
        "code": CODE.replace("LENGTH", str(length)).replace("EXTRA", extra),
        "buffers": {"u": {"type": "float", "shape": count}},
        "steps": 2,
        "loop": [stage],
        "outputs": {"u": {}},
    }
    clrunner.jobs(job, budget="1GiB")
    said = clrunner.run("jobs.yaml", "--verbose", *options, env=env).stderr
    assert "SIGSEGV" not in said  # nor in a warm-up or a trial
    return clrunner.load("j/u.npy") - 2 * (np.arange(count) % length)


@pytest.mark.parametrize(("length", "count"), [(600, 65536), (400_000, 512)])
def test_plain_launches(clrunner, length, count):
    assert not run(clrunner, length, count).any()


def test_a_range_that_changes(clrunner):
    assert not run(clrunner, 400_000, 128, size="128 + 0 * step").any()


@pytest.mark.parametrize("form", ["local", "group", "item", "wrapper"])
@pytest.mark.costly
def test_faster_forms(clrunner, form):
    assert not run(clrunner, 40_000, 1024, "--form", form).any()


@pytest.mark.parametrize("device", ["pthread", "basic"])
def test_a_kernel_that_sees_its_group_keeps_it(clrunner, device):
    env = {"POCL_DEVICES": device}
    assert (run(clrunner, 10_000, 512, extra="+ get_local_size(0)", env=env) == 2 * 256).all()
