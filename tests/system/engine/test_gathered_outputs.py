"""Time averages, probes and columns: their values, their checkpoints, and that no step waits."""

import csv
import json
import math

import numpy as np
import pytest

from harness import MIB, discrete_gpu
from harness.disk import Disk
from harness.preloads import as_gpu
from harness.trials import ITEMS, STIR, check_same, kill_trial, resumed_step, stirred, stirring

OPS = {"mean": np.mean, "std": np.std, "min": np.min, "max": np.max}
GRID = {"type": "uint", "shape": [6, 8]}
POINTS = [[3, 4], [-1, 0], [0, "n // 8 + 1"], [3, 4]]
COSTLY, SLOW = pytest.mark.costly, pytest.mark.slow


def preload_for(clrunner, shape):
    if shape == "own":
        return []
    if clrunner.implementation.name == "oclgrind":  # whose time goes by the size of the blocks
        return [discrete_gpu(memory_bytes=96 * MIB)]
    return [discrete_gpu() if clrunner.implementation.name == "pocl" else as_gpu()]


def job(steps, outputs, checkpoint="auto", **keys):
    loop = [STIR, {"swap": ["u", "v"]}, {"set": {"t": "t + 0.25", "k": "k + 1"}}]
    keys = {"buffers": {"u": GRID, "v": GRID}, "vars": {"t": 0.0, "k": 0}, "loop": loop} | keys
    return stirring(steps, checkpoint, outputs, **keys)


def states(steps):
    return stirred(steps)[0].reshape(-1, 6, 8)


def probed(u):
    return u[..., [3, -1, 0, 3], [4, 0, 7, 4]]


def over(op, every=1, first=None, **keys):
    start = {} if first is None else {"from": first}
    return {"buffer": "u", "over": {"op": op, "every": every, **start}, **keys}


def windows(op, samples, sampled, frames):
    """Each frame's statistic of the samples since the last, or else of its own step's."""
    spans = zip([-1, *frames], frames, strict=False)
    groups = [[s for s in sampled if last < s <= now] or [now] for last, now in spans]
    wide = samples.astype(np.float64) if op in ("mean", "std") else samples
    return np.array([OPS[op](wide[group], axis=0) for group in groups])


def check(clrunner, name, expected):
    got = clrunner.load(f"j/{name}.npy")
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), name
    np.testing.assert_allclose(got, expected, rtol=1e-11, err_msg=name)


def table(clrunner, name):
    with (clrunner.folder / "results" / "j" / f"{name}.csv").open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("shape", ["own", pytest.param("gpu", marks=COSTLY)])
def test_time_averages_and_probes(clrunner, shape):
    u, every_third = states(47), range(3, 48, 3)
    outputs = {op: over(op, 3) | {"every": 10, "last": True} for op in OPS} | {
        "whole": over("mean"),
        "late": over("std", 2, first=31),
        "cut": over("max", slice="::-2, 1::3", at=[0, 4, 30]),
        "sometimes": over("mean", 2, when="k % 7 == 0"),
        "probes": {"buffer": "u", "points": POINTS, "every": 1, "from": 0},
        "probed": over("std", points=POINTS) | {"every": 20},
        "of_means": over("max", reduce="mean", axis=0) | {"every": 20},
        "means": over("mean", reduce="mean"),
    }
    clrunner.jobs(job(47, outputs))
    clrunner.run("jobs.yaml", preload=preload_for(clrunner, shape))
    for op in OPS:
        check(clrunner, op, windows(op, u, every_third, [10, 20, 30, 40, 47]))
    steps = range(1, 48)
    check(clrunner, "whole", u[1:].mean(0))
    check(clrunner, "late", u[31::2].std(0))
    check(clrunner, "cut", windows("max", u[:, ::-2, 1::3], steps, [0, 4, 30]))
    check(clrunner, "sometimes", windows("mean", u, range(2, 48, 2), range(7, 48, 7)))
    check(clrunner, "probes", probed(u))
    check(clrunner, "probed", windows("std", probed(u), steps, [20, 40]))
    check(clrunner, "of_means", windows("max", u.mean(1), steps, [20, 40]))
    check(clrunner, "means", u[1:].mean())


TYPES = ["int8", "uint8", "int16", "uint16", "int32", "int64", "uint64", "float16", "float64"]


@pytest.mark.parametrize("shape", ["own", pytest.param("gpu", marks=SLOW)])
@pytest.mark.parametrize(
    "dtype", [pytest.param("float32", marks=COSTLY), *(pytest.param(t, marks=SLOW) for t in TYPES)]
)
def test_samples_of_every_type_with_nan_and_a_large_mean(clrunner, dtype, shape):
    preload = preload_for(clrunner, shape)
    device = clrunner.run("devices", "--json", preload=preload).json["devices"][0]
    if dtype == "float64" and not device["has_double"]:
        pytest.skip("no doubles")
    rng, is_real = np.random.default_rng(1), dtype[0] == "f"
    far = 2 ** (np.finfo(dtype).nmant - 1) if is_real else min(np.iinfo(dtype).max - 9, 2**40)
    noise = rng.integers(0, 9, (24, 13))
    x = (far + noise).astype(dtype)
    x[:, 1] = noise[:, 1] - (0 if dtype[0] == "u" else 4)
    if is_real:
        x[0, 2] = x[5, 3] = x[23, 4] = np.nan
        x[0, 5] = x[11, 6] = x[3, 7] = np.inf
        x[4, 7] = -np.inf
    else:
        x[3, 2], x[4, 2] = np.iinfo(dtype).max, np.iinfo(dtype).min
        x[:, 2] //= 2 if dtype == "int64" else 1
    clrunner.write("x.npy", x)
    clrunner.write("row.npy", x[0])
    outputs = {op: over(op) | {"every": 12} for op in OPS}
    clrunner.jobs(
        {
            "name": "j",
            "buffers": {"u": {"file": "row.npy"}},
            "steps": 24,
            "loop": [{"read": "x.npy", "to": "u"}],
            "outputs": outputs | {"probes": {"buffer": "u", "every": 1, "points": [1, 12, 2]}},
        }
    )
    clrunner.run("jobs.yaml", preload=preload)
    halves = x.reshape(2, 12, 13)
    wide = halves.astype(np.longdouble)
    with np.errstate(invalid="ignore"):
        spread = (wide - wide[:, :1]).std(1).astype(np.float64)
        mean = wide.mean(1).astype(np.float64)
    tame = np.s_[:, np.arange(13) != 2] if dtype == "int64" else np.s_[:]
    np.testing.assert_allclose(clrunner.load("j/mean.npy")[tame], mean[tame], rtol=1e-12)
    np.testing.assert_allclose(clrunner.load("j/std.npy"), spread, rtol=1e-11)
    np.testing.assert_array_equal(clrunner.load("j/min.npy"), halves.min(1), strict=True)
    np.testing.assert_array_equal(clrunner.load("j/max.npy"), halves.max(1), strict=True)
    np.testing.assert_array_equal(clrunner.load("j/probes.npy"), x[:, [1, 12, 2]], strict=True)


@COSTLY
def test_vectors_and_what_is_told_of_outputs(clrunner):
    p = np.arange(60, dtype=np.uint32).reshape(4, 5, 3)
    clrunner.write("p.npy", p)
    outputs = {
        "whole": {"buffer": "u", "points": [[1, 2], [-1, -1]]},
        "lanes": {"buffer": "u", "points": [[1, 2, 0], [3, 0, -1]]},
        "bytes": over("max", 2, format="raw"),
        "nothing": over("mean", slice="0:0") | {"every": 2},
        "table": {"columns": {"z": "u[1, 1, 2]", "n": "step"}},
    }
    buffers = {"u": {"type": "uint3", "file": "p.npy"}}
    clrunner.jobs({"name": "j", "buffers": buffers, "steps": 4, "outputs": outputs})
    clrunner.run("jobs.yaml")
    check(clrunner, "whole", p[[1, -1], [2, -1]])
    check(clrunner, "lanes", p[[1, 3], [2, 0], [0, -1]])
    check(clrunner, "nothing", np.zeros((2, 0, 5, 3)))
    assert (clrunner.folder / "results/j/bytes.raw").read_bytes() == p.tobytes()
    assert table(clrunner, "table") == [["step", "z", "n"], ["4", str(p[1, 1, 2]), "4"]]
    written = json.loads((clrunner.folder / "results/j/job.json").read_text())["job"]["outputs"]
    for told in written, clrunner.run("show", "--json", "results/j").json["jobs"][0]["outputs"]:
        assert told["whole"]["points"] == [[1, 2], [3, 4]]
        assert told["lanes"]["points"] == [[1, 2, 0], [3, 0, 2]]
        assert told["bytes"]["over"] == {"op": "max", "every": 2, "from": 2}
        assert told["table"]["columns"] == {"z": "u[1, 1, 2]", "n": "step"}
    assert "table.csv: the columns z, n" in clrunner.run("show", "results/j").stdout


# Each is Python too.
FORMULAS = {
    "t": "t",
    "drag": "u[3, 4] * 2",
    "lift, relative": "u[0, -1] / u[1, 1] + t",
    '=HYPERLINK("x")': "step * k",
    "-1": "u[0, 0] if k % 2 else (u[1, 0] if t > 1 else -k)",
    "moving": "u[step % 6, k % 8 if k % 3 else 0] - u[(k > 2 and 1), -(0 < k < 5)]",
    "guarded": "u[k, 0] if k < 6 else 0",
    "outside": "u[k, 0]",
    "no value": "1 / (k - 2)",
    "indirect": "u[u[0, 0] % 6, 1]",
    "many": " + ".join(f"u[{i // 8}, {i % 8}] * k" for i in range(ITEMS)),
    "buffers": " + ".join(f"b{i}[1]" for i in range(6)),
    "constant": "n / 5",
}


class Grid:
    def __init__(self, u):
        self.u = u

    def __getitem__(self, at):
        return int(self.u[int(at[0]), int(at[1])])


@pytest.mark.parametrize("shape", ["own", pytest.param("gpu", marks=SLOW)])
def test_columns_have_pythons_values_and_names_that_stay_text(clrunner, shape):
    small = {"char": -3, "ushort": 65535, "half": 0.5, "float": 0.25, "long": -(2**40), "int": -7}
    buffers = {
        f"b{i}": {"type": kind, "values": [0, value]}
        for i, (kind, value) in enumerate(small.items())
    }
    outputs = {"forces": {"every": 1, "from": 0, "columns": FORMULAS}}
    clrunner.jobs(job(9, outputs, buffers={"u": GRID, "v": GRID} | buffers))
    clrunner.run("jobs.yaml", preload=preload_for(clrunner, shape))
    header, *rows = table(clrunner, "forces")
    assert header == ["step", *("'" * (name[0] in "=-") + name for name in FORMULAS)]
    assert len(rows) == 10
    for step, (row, u) in enumerate(zip(rows, states(9), strict=True)):
        names = {"step": step, "k": step, "t": step / 4, "n": ITEMS, "u": Grid(u)}
        names |= {name: buffer["values"] for name, buffer in buffers.items()}
        expected = [step]
        for formula in FORMULAS.values():
            try:
                expected.append(eval(formula, names))
            except (IndexError, ZeroDivisionError):
                expected.append(math.nan)
        assert row == [repr(value) for value in expected]
    assert "waits for the device at each row" in "".join(clrunner.plan()[0]["remarks"])


GATHERED = {
    "mean": over("mean") | {"every": 100},
    "peak": over("max", 3, first=0),
    "spread": over("std", 2, points=POINTS) | {"every": 30, "last": True},
    "probes": {"buffer": "u", "points": POINTS, "every": 1},
    "forces": {"every": 1, "columns": {"t": "t", "drag": "u[3, 4] * 2 + k", "v": "v[0, 1]"}},
    "final": {"buffer": "u"},
}


@pytest.mark.large
@pytest.mark.parametrize("shape", ["own", pytest.param("gpu", marks=SLOW)])
def test_no_step_waits_and_nothing_is_allocated(clrunner, shape):
    moving = {"moving": {"every": 1, "columns": {"x": "u[k % 6, 0]"}}}
    clrunner.jobs(job(3000, GATHERED | moving, fuse="off"))
    count = clrunner.count(sample_at=(2000, 15_000))
    clrunner.run("jobs.yaml", preload=[count, *preload_for(clrunner, shape)])
    worker = count.worker
    assert worker["launches"] > 5 * 3000
    assert worker["markers"] < 3000 / 2  # a slow machine has short batches
    assert worker["finishes"] + worker["reads"] + worker["maps"] < 3000 / 10
    assert worker["late_buffers"] == 0
    assert worker.get("own_allocations@2000") == worker.get("own_allocations@15000")
    u = states(3000)
    check(clrunner, "mean", u[1:].reshape(30, 100, 6, 8).mean(1))
    check(clrunner, "probes", probed(u[1:]))
    assert [int(row[2]) for row in table(clrunner, "forces")[1:]] == [
        2 * int(u[step, 3, 4]) + step for step in range(1, 3001)
    ]
    items = {item["name"]: item["bytes"] for item in clrunner.plan()[0]["items"]}
    assert items["samples of mean"] == 8 * ITEMS
    assert items["samples of spread"] == (24 + 4) * len(POINTS)
    assert items["points of probes"] == 8 * len(POINTS)


def die_before_checkpoint(clrunner, number, *options):
    disk = Disk(clrunner, "die", match="create */checkpoint.part", at=number)
    clrunner.run("jobs.yaml", *options, preload=disk, status=-9)


def test_a_resume_or_an_extension_in_mid_window_gives_the_same_bytes(clrunner):
    clrunner.jobs(job(250, GATHERED, "37 steps"))
    clrunner.run("jobs.yaml", "--out", "unbroken")
    clrunner.jobs(job(163, GATHERED, "37 steps"))
    die_before_checkpoint(clrunner, 3)
    assert resumed_step(clrunner.run("jobs.yaml").output) == 74
    clrunner.jobs(job(250, GATHERED, "37 steps"))
    assert resumed_step(clrunner.run("jobs.yaml").output) == 163
    check_same(clrunner.folder / "results/j", clrunner.folder / "unbroken/j")
    check(clrunner, "peak", states(250)[::3].max(0))
    clrunner.run("verify", "jobs.yaml")
    clrunner.run("export", "results/j", "--to", "state")
    np.testing.assert_array_equal(np.load(clrunner.folder / "state/u.npy"), states(250)[-1])


@COSTLY
def test_windows_come_and_go_with_their_outputs_and_a_branch_has_its_own(clrunner):
    kept = {"m": over("mean") | {"every": 20}}
    clrunner.jobs(job(25, kept | {"a": over("mean", slice="1"), "z": over("mean", 3)}))
    clrunner.run("jobs.yaml")
    branch = job(10, {"m": over("mean")}, name="branch", start={"job": "j"})
    clrunner.jobs(job(45, kept | {"b": over("mean", 2)}), branch)
    assert '"b" is new, so its samples begin at step 25' in clrunner.run("jobs.yaml").output
    u = states(55)
    check(clrunner, "m", windows("mean", u, range(1, 46), [20, 40]))
    check(clrunner, "b", u[26:46:2].mean(0))
    np.testing.assert_allclose(clrunner.load("branch/m.npy"), u[46:].mean(0), rtol=1e-12)
    for changed in over("mean", 2), over("mean", first=2):
        clrunner.jobs(job(50, {"m": changed | {"every": 20}}))
        assert 'output "m"' in clrunner.run("jobs.yaml", status=2).stderr


FUSED = GATHERED | {
    "where": {"buffer": "u", "reduce": "argmax", "every": 1},
    "width": over("mean", reduce="std", when="u[0, 0] % 50 == 0"),
}


@pytest.mark.doubles
@pytest.mark.parametrize(
    ("form", "shape"),
    [
        pytest.param("group", "own", marks=COSTLY),
        pytest.param("ahead", "h100", marks=SLOW),
        pytest.param("ahead", "own", marks=SLOW),
        pytest.param("group", "h100", marks=SLOW),
    ],
)
def test_a_steered_form_gathers_them_itself(clrunner, form, shape):
    if shape != "own" and clrunner.implementation.name != "pocl":
        pytest.skip("the simulated cards stand on the system's PoCL")
    steps = 40 if clrunner.implementation.name == "oclgrind" else 400
    preload = [] if shape == "own" else [discrete_gpu(card=shape)]
    clrunner.jobs(job(steps, FUSED, f"{3 * steps // 8} steps"))
    clrunner.run("jobs.yaml", "--no-tune", "--out", "plain", preload=preload)
    count = clrunner.count()
    result = clrunner.run("jobs.yaml", "--form", form, "--verbose", preload=[count, *preload])
    assert f"form {form} agreed with plain launches" in result.output
    check_same(clrunner.folder / "results/j", clrunner.folder / "plain/j")
    assert form == "ahead" or count.worker["launches"] < 150


@SLOW
def test_another_form_ends_its_launches_at_samples(clrunner):
    outputs = {"m": over("mean", 70) | {"every": 300}, "u": {"every": 1}}
    clrunner.jobs(job(900, outputs, loop=[STIR, {"swap": ["u", "v"]}]))
    count = clrunner.count()
    clrunner.run("jobs.yaml", "--form", "group", preload=count)
    assert count.worker["launches"] < 200
    check(clrunner, "m", windows("mean", states(900), range(70, 901, 70), [300, 600, 900]))


@SLOW
@pytest.mark.large
def test_frames_and_rows_larger_than_their_room(clrunner):
    n = 2**24 + 43
    columns = {f"c{i}": f"u[{i}] + u[{n - 1 - i}] + step" for i in range(4000)}
    outputs = {f"pad{i}": {"buffer": "u", "slice": ":9999", "every": 1} for i in range(40)}
    outputs |= {"m": over("mean") | {"every": 3}, "wide": {"every": 2, "columns": columns}}
    outputs |= {"probes": {"buffer": "u", "every": 6, "points": list(range(0, n, 257))}}
    code = "kernel void k(global uint *u) { u[get_global_id(0)] += get_global_id(0); }"
    keys = {"buffers": {"u": {"type": "uint", "shape": n}}, "checkpoint": "2 steps", "steps": 6}
    loop = [{"kernel": "k", "global": "u"}]
    clrunner.jobs({"name": "j", "code": code, "loop": loop, "outputs": outputs, **keys})
    die_before_checkpoint(clrunner, 3)
    assert resumed_step(clrunner.run("jobs.yaml").output) == 4
    assert np.array_equal(clrunner.load("j/m.npy"), np.outer([2, 5], np.arange(n)))
    assert np.array_equal(clrunner.load("j/probes.npy"), [6 * np.arange(0, n, 257)])
    assert table(clrunner, "wide")[1:] == [[str(s)] + [str(s * n)] * 4000 for s in (2, 4, 6)]


@SLOW
@pytest.mark.parametrize("options", [["--no-tune"], ["--form", "group"]])
def test_kills(clrunner, options):
    kill_trial(clrunner, job(3000, GATHERED, "130 steps"), 8, seed=1, options=options)
