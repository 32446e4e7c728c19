"""Time blocking: what `halo` promises, what comes of a false one, and what `plan` advises."""

import re

import numpy as np
import pytest

from harness import discrete_gpu
from harness.trials import resumed_step

pytestmark = pytest.mark.pocl

HALO = ["jobs.yaml", "--form", "halo", "--verbose"]
ROWS, COLUMNS = 203, 24

CODE = """
int cell(int x, int y) { return (y + ROWS) % ROWS * COLUMNS + x; }
kernel void pull(global const uint *from, global uint *to, int reach, uint now) {
    int x = get_global_id(0), y = get_global_id(1) - get_global_offset(1);
    to[cell(x, y)] += 3 * from[cell(x, y - reach)] + from[cell(x, y + reach)] / 5 + now;
}
kernel void wall(global uint *u) {
    int y = get_global_id(0) - get_global_offset(0);
    u[cell(0, y)] ^= u[cell(COLUMNS - 1, y)];
}
"""


def pull(source, target, reach, **keys):
    args = [source, target, reach, "step"]
    return {"kernel": "pull", "global": [COLUMNS, ROWS], "args": args, "halo": reach} | keys


def grid_job(*loop, **keys):
    grid = {"type": "uint", "shape": [ROWS, COLUMNS], "init": "i0 * i0 + 7 * i1"}
    return {
        "name": "j",
        "code": f"#define ROWS {ROWS}\n#define COLUMNS {COLUMNS}\n{CODE}",
        "buffers": dict.fromkeys("uvw", grid),
        "steps": 53,
        "loop": list(loop),
        "outputs": {"u": {}},
    } | keys


def states(job, **params):
    """What `u` holds after each step from 1."""
    y, x = np.indices((ROWS, COLUMNS), np.uint32)
    held = dict(zip("uvw", np.stack([y * y + 7 * x] * 3), strict=True))
    after = []
    for now in range(job["steps"]):
        for stage in job["loop"]:
            if "swap" in stage:
                names = stage["swap"]
                held |= zip(names, [held[name] for name in names[1:] + names[:1]], strict=True)
            elif stage["kernel"] == "wall":
                held["u"][:, 0] ^= held["u"][:, -1]
            else:
                source, target, reach, _ = stage["args"]
                reach, field = params.get(reach, reach), held[source]
                held[target] += 3 * np.roll(field, reach, 0) + np.roll(field, -reach, 0) // 5 + now
        after.append(held["u"].copy())
    return np.array(after)


def test_kernels_with_other_halos_and_ranks_around_a_ring_of_rows(clrunner):
    job = grid_job(
        pull("u", "v", 3, offset=[0, 2]),
        {"kernel": "wall", "global": ROWS, "offset": 2, "halo": 0},
        pull("v", "w", 1, offset=[0, 2]),
        {"swap": ["u", "v", "w"]},
        checkpoint="20 steps",
        outputs={"u": {}, "frames": {"buffer": "u", "every": 13}},
    )
    clrunner.jobs(job)
    count = clrunner.count()
    result = clrunner.run(*HALO, preload=count)
    assert "form halo agreed" in result.output
    assert count.worker["launches"] < 3 * 53 / 2
    assert np.array_equal(clrunner.load("j/frames.npy"), states(job)[12::13])
    assert np.array_equal(clrunner.load("j/u.npy"), states(job)[-1])


SUBSCRIPTS = """
constant int DX[3] = {-2, 0, 1};
kernel void flat(global const uint *u, global uint *v, int n, int rows) {
    int i = get_global_id(0), x = i % n, y = i / n;
    size_t wide = x;
    uint sum = (x - 5) % 3 + (x + 1) % -4 + (wide + 3 * n) % 7 + min((uchar)(x * 20), (uchar)99);
    for (int k = 0; k < 3; k++)
        sum = 3 * sum + u[(y + k - 1 + rows) % rows * n + (x + DX[k] + n) % n];
    v[i] = sum + u[clamp(y - 1, 0, rows - 1) * n + min(clamp(x + 2, 3, n), n - 1)] / 2;
}"""


@pytest.mark.parametrize("n", [24, pytest.param(32, marks=pytest.mark.slow)])
def test_subscripts_that_wrap_and_clamp_over_a_flat_range(clrunner, n):
    """These are rewritten for the compiler's sake, and so are the rows."""
    grid = {"type": "uint", "shape": [ROWS, n], "init": "i0 * i0 + 7 * i1"}
    stage = {"kernel": "flat", "global": "rows * n", "halo": "2 * n"}
    keys = {"params": {"n": n, "rows": ROWS}, "buffers": {"u": grid, "v": grid}}
    clrunner.jobs(grid_job(stage, {"swap": ["u", "v"]}, code=SUBSCRIPTS, **keys))
    said = clrunner.run(*HALO).output
    assert "not specialised" not in str(clrunner.plan(*HALO[:3]))
    assert "form halo agreed" in said
    y, x = np.indices((ROWS, n))
    u = y * y + 7 * x
    for _ in range(53):
        total = np.fmod(x - 5, 3) + (x + 1) % 4 + (x + 3 * n) % 7 + np.minimum(x * 20 % 256, 99)
        for dy, dx in (-1, -2), (0, 0), (1, 1):
            total = 3 * total + u[(y + dy) % ROWS, (x + dx) % n]
        u = (total + u[np.maximum(y - 1, 0), np.clip(x + 2, 3, n - 1)] // 2) % 2**32
    assert np.array_equal(clrunner.load("j/u.npy"), u)


def test_a_false_halo_is_reported_and_ignored(clrunner):
    """It is false even within one step."""
    job = grid_job(pull("u", "v", 9, halo=1), pull("v", "u", 9, halo=1))
    clrunner.jobs(job)
    assert clrunner.run(*HALO).output.count("a trial showed that a `halo` is false") == 1
    assert np.array_equal(clrunner.load("j/u.npy"), states(job)[-1])
    assert "form halo declined: a `halo` is false" in str(clrunner.plan(*HALO[:3])[0]["remarks"])


def test_a_false_halo_that_one_point_of_a_sweep_shows(clrunner):
    """The points share the first one's tuning, so only a spot check can find it."""
    job = grid_job(pull("u", "v", "reach", halo=1), {"swap": ["u", "v"]}, sweep={"reach": [1, 9]})
    clrunner.jobs(job)
    said = clrunner.run(*HALO).output
    assert re.findall(r'reach=(\d)": .*form halo (agreed|differs)', said) == [
        ("1", "agreed"),
        ("9", "differs"),
    ]
    for reach in (1, 9):
        assert np.array_equal(clrunner.load(f"j/reach={reach}/u.npy"), states(job, reach=reach)[-1])


def without_halo(stage):
    return {key: value for key, value in stage.items() if key != "halo"}


def test_plan_asks_for_a_halo_only_where_that_would_be_enough(clrunner):
    bare = without_halo(pull("u", "v", 1))
    hints = {
        "stage 2 .* add `halo: H`": [pull("v", "u", 1), bare],
        "differ in the last entry of `global`": [bare, bare | {"global": [COLUMNS, ROWS - 1]}],
        "differ in the last entry of `offset`": [bare, bare | {"offset": [0, 1]}],
        "is 203, and a block of 2 steps needs at least 204": [pull("u", "v", 51)],
        "a `swap` would do": [bare, {"copy": "v", "to": "u"}],
    }
    clrunner.jobs(*(grid_job(*loop, name=f"j{k}") for k, loop in enumerate(hints.values())))
    for hint, plan in zip(hints, clrunner.plan(*HALO[:3]), strict=True):
        assert re.search(f"form halo declined: .*{hint}", "\n".join(plan["remarks"]))


def test_a_gpu_declines_it(clrunner):
    job = grid_job(pull("u", "v", 1), {"swap": ["u", "v"]})
    clrunner.jobs(job)
    said = "\n".join(clrunner.plan(*HALO[:3], preload=discrete_gpu())[0]["remarks"])
    assert re.search("form halo declined: .*no shape for a GPU", said)
    clrunner.run(*HALO, preload=discrete_gpu())
    assert np.array_equal(clrunner.load("j/u.npy"), states(job)[-1])


def test_a_job_resumes_when_its_halo_comes_or_changes(clrunner):
    swap = {"swap": ["u", "v"]}
    clrunner.jobs(grid_job(without_halo(pull("u", "v", 1)), swap, steps=9))
    clrunner.run("jobs.yaml")
    for earlier, steps, halo in (9, 20, 1), (20, 31, 2):
        job = grid_job(pull("u", "v", 1, halo=halo), swap, steps=steps)
        clrunner.jobs(job)
        assert resumed_step(clrunner.run("jobs.yaml").output) == earlier
    assert np.array_equal(clrunner.load("j/u.npy"), states(job)[-1])


@pytest.mark.parametrize("halo", [-1, 1.5, "step", [1, 1]])
def test_a_halo_is_one_constant_count(clrunner, halo):
    clrunner.jobs(grid_job(pull("u", "v", 1, halo=halo)))
    said = clrunner.run("jobs.yaml", status=2).output
    assert re.search(r"jobs\.yaml:\d+:\d+: .*halo", said)
