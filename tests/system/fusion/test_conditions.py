"""Loops that the device steers, in `group` and `ahead`, against plain launches and Python."""

import math
import re
import signal

import numpy as np
import pytest
from test_forms import gpu_for, remarks, seeds

from harness import discrete_gpu
from harness.trials import KERNELS, check_same, everything, kill_trial, resumed_step, stirring
from random_conditions import ConditionalLoop

STEERED = ["group", "ahead"]
SLOW = pytest.mark.slow


def compare_with_plain(clrunner, form, preload=()):
    """Runs jobs.yaml both ways. Gives each run's waits for the device."""
    runs = []
    for way in ["--no-tune", "--out", "plain"], ["--form", form, "--verbose"]:
        count = clrunner.count()
        result = clrunner.run("jobs.yaml", *way, preload=[count, *preload])
        runs.append(count.worker["markers"])
    assert "differs from plain" not in result.output
    (plain,) = (clrunner.folder / "plain").glob("[!.]*")
    check_same(clrunner.folder / "results" / plain.name, plain)
    return runs


def check_steered(clrunner, form, **start):
    for said in remarks(clrunner, "--form", form, **start).values():
        assert f"form {form} runs" in said, said
        assert "the device computes the loop's conditions" in said, said


@pytest.mark.parametrize("seed", seeds(1, 25))
@pytest.mark.parametrize(
    ("form", "shape"),
    [
        ("group", "own"),
        ("ahead", "gpu"),
        pytest.param("group", "gpu", marks=SLOW),
        pytest.param("ahead", "own", marks=SLOW),
    ],
)
def test_random_loops(clrunner, form, shape, seed):
    """A form that a trial declines has changed a byte, so that fails too."""
    preload = [gpu_for(clrunner)] if shape == "gpu" else []
    doubles = clrunner.run("devices", "--json", preload=preload).json["devices"][0]["has_double"]
    small = clrunner.implementation.name.startswith(("oclgrind", "rusticl"))  # slow compilers
    clrunner.jobs(ConditionalLoop(form, seed + 100 * len(preload), small, doubles).job())
    compare_with_plain(clrunner, form, preload=preload)
    check_steered(clrunner, form, preload=preload)


def small_job(*loop, **keys):
    """A kernel, a swap and a read of the result in each step, and then these stages."""
    stir = {"kernel": "stir", "global": ["n"], "args": {"now": "step"}}
    first = [stir, {"swap": ["u", "v"]}, {"set": {"seen": "u[0]"}}]
    job = stirring(300, "auto", {"u": {}}, loop=[*first, *loop], setup=[], finish=[])
    for key in ("params", "buffers", "outputs"):
        job[key] |= keys.pop(key, {})
    return job | {"vars": {"seen": 0} | keys.pop("vars", {})} | keys


WHOLES = [0, 1, -1, 2, -7, 13, 62, 2**31, 2**53 + 1, -(2**62), 2**63 - 1, -(2**63)]
REALS = [0.0, -0.0, 0.5, -2.5, 1 / 3, 2.0**53, 1e-310, 1e308, math.inf, math.nan]
# Each is Python too. Its guard keeps a pair from it that would fail the job.
FORMULAS = {
    "a + b": "abs(a // 2 + b // 2) < 2**61",
    "a - b": "abs(a // 2 - b // 2) < 2**61",
    "a * b": "abs(1.0 * a * b) < 9e18",
    "a // b + a % b": "b != 0 and -99 < b < 99 and abs(a // 2) < 2**61",
    "a ** b": "0 <= b < 20 and -9 < a < 9",
    "(a << b) ^ (a >> b)": "0 <= b < 20 and -(2**40) < a < 2**40",
    "(a & b) ^ (~a | 5)": "1",
    "(a < b) + 2 * (a == b) + 4 * (a >= x) + 8 * (x != y) + 16 * (a <= x < y)": "1",
    "round(x) + floor(x) * 3 + ceil(x)": "abs(x) < 1e17",
    "isfinite(x) + 2 * isnan(y) + 4 * (not x)": "1",
    "a / b": "b != 0",
    "x * y + x - y / 3": "1",
    "a * x - b": "1",
    "-(max(a, x) * min(y, b))": "-(2**31) <= a <= 2**31 and -99 < b < 99",
    "sqrt(abs(x)) + (x and a or y)": "1",
}


@pytest.mark.doubles
@pytest.mark.large
@pytest.mark.costly
def test_expressions_have_pythons_values(clrunner):
    """Each step takes other operands. The device leaves those that are hard for it to the host."""
    operands = {"a": "wholes[step % 12]", "b": "wholes[step // 12 % 12]"}
    operands |= {"x": "reals[step % 10]", "y": "reals[step // 10 % 10]"}
    names = {formula: f"v{k}" for k, formula in enumerate(FORMULAS)}
    first = {name: 0.0 if k >= 10 else 0 for k, name in enumerate(names.values())}
    clrunner.write("wholes.npy", np.array(WHOLES))
    clrunner.write("reals.npy", np.array(REALS))
    keep = "kernel void keep(global long *kept, int at, long value) { kept[at] = value; }"
    loop = [{"set": {names[f]: f"({f}) if ({guard}) else 0"}} for f, guard in FORMULAS.items()]
    job = small_job(
        {"set": operands},
        *loop,
        *(
            {"kernel": "keep", "global": 1, "args": ["kept", f"step * 10 + {k}", f"v{k}"]}
            for k in range(10)
        ),
        code=KERNELS + keep,
        steps=720,
        vars={"a": 0, "b": 0, "x": 0.0, "y": 0.0} | first,
        buffers={"kept": {"type": "long", "shape": [720, 10]}}
        | {name: {"file": f"{name}.npy"} for name in ("wholes", "reals")},
        outputs={"kept": {}} | {f"v{k}": {"every": 1} for k in range(10, len(FORMULAS))},
    )
    clrunner.jobs(job)
    compare_with_plain(clrunner, "group")
    check_steered(clrunner, "group")
    assert "halts for the host" not in remarks(clrunner, "--form", "group")["j"]
    kept = clrunner.load("j/kept.npy")
    for k, (formula, guard) in enumerate(FORMULAS.items()):
        found = kept[:, k] if k < 10 else clrunner.load(f"j/v{k}.npy")
        for step, value in enumerate(found):
            scope = vars(math) | {"step": step, "wholes": WHOLES, "reals": REALS}
            scope |= {name: eval(text, scope) for name, text in operands.items()}
            expected = eval(f"({formula}) if ({guard}) else 0", scope)
            assert value == expected or np.isnan([value, expected]).all(), (formula, step)


# Each fails at step 200, where the var `fault` is its number.
FAULTS = [
    ({"require": "not (step == 200 and fault == 0)"}, "does not hold (step = 200, fault = 0)"),
    (
        {"set": {"t": "t + 1", "big": "2**62 * (4 if step == 200 and fault == 1 else 1)"}},
        "overflows",
    ),
    ({"set": {"big": "2**62 * (1 + (step == 200 and fault == 2))"}}, "cannot hold 922337203685477"),
    ({"set": {"big": "7 // (step != 200 or fault != 3)"}}, "division by zero"),
    ({"break": "u[48 * (step == 200 and fault == 4)] < 0"}, '48 is no index of "u"'),
    ({"fill": "v", "value": "-(step == 200 and fault == 5)"}, "does not fit the type uint"),
    (
        {"repeat": "late_turns if step == 200 else 1", "do": [{"set": {"big": 0}}]},
        "is negative",
    ),
]


def eventful(clrunner, form):
    """One job for several tests, whose params change no code and so share a tuning."""
    job = small_job(
        {"repeat": 2, "do": [stage for stage, _ in FAULTS]},
        {"stop": "step == 9999"},
        params={"chosen": -1, "late_turns": 1},
        vars={"t": 0, "big": 0, "fault": "chosen"},
        outputs={"t": {"every": 1}, "u": {"every": 3}},
        steps=20_000,
    )
    clrunner.jobs(job)
    check_steered(clrunner, form)
    return job


EACH_FORM = pytest.mark.parametrize("form", ["group", pytest.param("ahead", marks=SLOW)])


@EACH_FORM
@pytest.mark.costly
def test_a_failure_has_the_message_and_leaves_the_state_of_plain_launches(clrunner, form):
    clrunner.jobs(eventful(clrunner, form) | {"checkpoint": "70 steps"})
    for fault, (_, words) in enumerate(FAULTS):
        settings = ["--set", f"chosen={fault}", "--set", f"late_turns={-1 if fault == 6 else 1}"]
        said = []
        for way in ["--no-tune", "--out", "plain"], ["--form", form, "--verbose"]:
            result = clrunner.run(
                "jobs.yaml", "--restart", *settings, *way, status=2 if fault else 4
            )
            said.append(re.search("at step 200: .*", result.output)[0])
        assert f"form {form} agreed" in result.output
        assert said[0] == said[1]
        assert words in said[1]
        if fault == 0:
            check_same(clrunner.folder / "results/j", clrunner.folder / "plain/j")
            assert np.array_equal(clrunner.load("j/t.npy"), 2 * np.arange(1, 201))
    again = clrunner.run("jobs.yaml", *settings, *way, status=2)
    assert resumed_step(again.output) == 140


@pytest.mark.large
@EACH_FORM
def test_an_endless_repeat_is_many_launches(clrunner, form):
    clrunner.jobs(eventful(clrunner, form) | {"checkpoint": "70 steps"})
    count = clrunner.count()
    options = ["--form", form, "--verbose", "--set", "late_turns=10**18"]
    process = clrunner.start("jobs.yaml", *options, preload=count)
    process.wait_for(f"form {form} agreed")
    launches = count.worker["launches"]
    process.wait_until(lambda: count.worker["launches"] > launches + 2000 or not process.running)
    process.kill_tree()
    process.finish(-signal.SIGKILL)


@pytest.mark.large
@EACH_FORM
def test_the_host_looks_once_a_batch(clrunner, form):
    """A var has more frames, too, than one launch can hold."""
    eventful(clrunner, form)
    plain_waits, waits = compare_with_plain(clrunner, form)
    assert np.array_equal(clrunner.load("j/t.npy"), 2 * np.arange(1, 10_001))
    assert plain_waits > 10_000 > 20 * waits


def reducing(count, lanes):
    """Every reduction, of terms whose sum depends on their order."""
    ops = ["sum", "mean", "min", "max", "absmax", "norm2", "dot"]
    loop = [{"reduce": ["x", "x"] if op == "dot" else "x", "op": op, "to": op} for op in ops]
    real = f"double{lanes if lanes > 1 else ''}"
    buffers = {op: {"type": real if op == "sum" else "double", "shape": 1} for op in ops}
    buffers["x"] = {"type": real, "shape": count, "random": {"normal": [0, 1e6]}}
    outputs = {op: {"every": 1} for op in ops} | {"x": {}}
    return small_job(*loop, buffers=buffers, outputs=outputs, steps=300 if count < 9000 else 30)


@pytest.mark.doubles
@pytest.mark.large
@pytest.mark.parametrize(
    ("form", "count", "lanes", "card"),
    [
        pytest.param("ahead", 70_001, 1, None, marks=SLOW),
        pytest.param("ahead", 600_011, 3, "h100", marks=SLOW),
        pytest.param("group", 961, 3, None, marks=SLOW),
        pytest.param("group", 5000, 1, "h100", marks=SLOW),
        pytest.param("group", 7, 2, "h100", marks=SLOW),
    ],
)
def test_reductions_keep_their_order(clrunner, form, count, lanes, card):
    preload = [discrete_gpu(card=card)] if card else []
    clrunner.jobs(reducing(count, lanes))
    compare_with_plain(clrunner, form, preload=preload)
    check_steered(clrunner, form, preload=preload)
    x = clrunner.load("j/x.npy")
    assert clrunner.load("j/sum.npy")[-1, 0] == pytest.approx(x.sum(axis=0), rel=1e-9)
    assert clrunner.load("j/absmax.npy")[-1] == abs(x).max()


@pytest.mark.large
@pytest.mark.unsanitized
@pytest.mark.parametrize("form", [pytest.param(form, marks=SLOW) for form in STEERED])
def test_kills(clrunner, form):
    kill_trial(clrunner, everything(clrunner, 3000, "97 steps"), 24, 4, options=["--form", form])
    check_steered(clrunner, form)


@pytest.mark.doubles
@pytest.mark.large
@pytest.mark.slow
@pytest.mark.parametrize(("name", "setting"), [("shock", "t_end=2"), ("poisson", "steps=40")])
def test_the_examples_run_whole_on_the_device(clrunner, name, setting):
    """The tube's cells are three-vectors, whose padding a form may leave otherwise."""
    clrunner.example(name)
    options = ["jobs.yaml", "--set", setting, "--set", f"n={31 if name == 'poisson' else 100}"]
    clrunner.run(*options, "--no-tune", "--out", "plain")
    assert "form group agreed" in clrunner.run(*options, "--form", "group", "--verbose").output
    (plain,) = (clrunner.folder / "plain").rglob("job.json")
    check_same(
        clrunner.folder / "results" / plain.parent.relative_to(clrunner.folder / "plain"),
        plain.parent,
    )


def test_what_stays_on_the_host_is_named(clrunner):
    reasons = {
        "takes `sin`, which a device may round otherwise": {"set": {"t": "sin(t)"}},
        "takes `%` of a real": {"stop": "(t if seen else 1) % 2 > 1"},
        r"an integer of 2\*\*63 or more": {"require": "seen < 0xFFFFFFFFFFFFFFFF"},
        "takes `exp`": {"repeat": 5, "do": [{"break": "exp(t) > 2"}]},
    }
    jobs = [
        small_job(stage, name=f"j{k}", vars={"t": 0.0}) for k, stage in enumerate(reasons.values())
    ]
    clrunner.jobs(*jobs)
    for words, said in zip(reasons, remarks(clrunner).values(), strict=True):
        for form in STEERED:
            assert re.search(f"form {form} declined: loop stage 4.*{words}", said), said


@pytest.mark.pocl
def test_a_device_without_doubles_leaves_reals_to_the_host(clrunner):
    clrunner.jobs(small_job({"stop": "seen < 0.5"}))
    said = remarks(clrunner, preload=discrete_gpu(card="iris-xe"))["j"]
    assert "form group declined: loop stage 4 (stop) needs doubles" in said
