"""`init` formulas are evaluated many elements at a time. Python evaluates them one by one."""

import math
import random

import numpy as np
import pytest
from test_contents import run_buffers

LEAVES = ["i0", "i1", "i0", "i1", "(i1 - 9)", "(i1 % 3)", "(i0 * 0.37 - 1)", "(i1 / 7)"]
CONSTANTS = "0 1 2 3 8 (-5) 0.5 (-0.0) 2.0 1e300 2147483647 4503599627370497 0x8000000000000001"
INFIXES = "+ - * + - * / // % & | ^ >> == != < <= > >= and or"
PATTERNS = [
    *(f"{{}} {infix} {{}}" for infix in INFIXES.split()),
    *(f"{name}({{}})" for name in ("abs", "floor", "ceil", "round", "sqrt", "sin", "exp", "atan")),
    *["min({}, {})", "max({}, {})", "{} if {} else {}", "{} < {} <= {}", "{} != {} > {} > {}"] * 2,
    *["-{}", "not {}", "~{}", "{} ** 2", "{} ** 3", "{} ** -1", "{} << 5", "{} << 40", "{} >> 2"],
]


def held(value):
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise OverflowError
    return value if isinstance(value, float) else int(value)


def formula(rng, depth):
    """As a job has it, and with a check of each result for Python."""
    if depth == 0 or rng.random() < 0.15:
        return (rng.choice(rng.choice([LEAVES, LEAVES, CONSTANTS.split()])),) * 2
    pattern = rng.choice(PATTERNS)
    plain, checked = zip(*(formula(rng, depth - 1) for _ in range(pattern.count("{"))), strict=True)
    return f"({pattern.format(*plain)})", f"held({pattern.format(*checked)})"


def values_of(checked, shape):
    """None where some element has no value."""
    names = {name: getattr(math, name) for name in ("floor", "ceil", "sqrt", "sin", "exp", "atan")}
    function = eval(f"lambda i0, i1: {checked}", names | {"held": held})
    try:
        return [function(i0, i1) for i0 in range(shape[0]) for i1 in range(shape[1])]
    except (ArithmeticError, TypeError, ValueError):
        return None


def type_for(rng, values):
    """One that holds them all."""
    choices = [("double", np.float64)]
    if all(abs(value) < 2**53 for value in values):
        choices.append(("float", np.float32))
    if all(isinstance(value, int) for value in values):
        whole = {"char": np.int8, "ushort": np.uint16, "int": np.int32, "ulong": np.uint64}
        for name, dtype in whole.items():
            if np.iinfo(dtype).min <= min(values) and max(values) <= np.iinfo(dtype).max:
                choices.append((name, dtype))
    return rng.choice(choices)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 15))]
)
def test_random_formulas_give_what_python_gives(clrunner, seed):
    rng, buffers, expected = random.Random(seed), {}, {}
    while len(buffers) < 200:
        shape = rng.choice([[3, 70], [100, 3], [2, 300], [20, 20]])
        plain, checked = formula(rng, rng.randint(1, 4))
        values = values_of(checked, shape)
        if values is not None:
            name = f"b{len(buffers)}"
            kind, dtype = type_for(rng, values)
            buffers[name] = {"type": kind, "shape": shape, "init": plain}
            expected[name] = np.array(values, dtype).reshape(shape)
    run_buffers(clrunner, buffers)
    for name, wanted in expected.items():
        got = clrunner.load(f"j/{name}.npy")
        assert np.array_equal(got, wanted, equal_nan=True), buffers[name]
        assert np.array_equal(np.signbit(got[got == 0]), np.signbit(wanted[got == 0])), buffers[
            name
        ]


def test_a_formula_that_nests_deeply(clrunner):
    nested = "".join(f"{k} if i0 == {k * 3} else " for k in range(25)) + "-1"
    run_buffers(clrunner, {"a": {"type": "int", "shape": 80, "init": nested}})
    wanted = [k // 3 if k % 3 == 0 and k < 75 else -1 for k in range(80)]
    assert clrunner.load("j/a.npy").tolist() == wanted


@pytest.mark.large
@pytest.mark.parametrize(
    ("kind", "init", "words"),
    [
        ("float", "1 / (i1 - 7) if i0 > 299 else 0", "division by zero, at i0 = 300, i1 = 7"),
        ("float", "sqrt(700500 - i0 * 1000 - i1)", "domain, at i0 = 700, i1 = 501"),
        ("float", "1e35 * (i0 * 10 + i1 % 10)", "type float, at i0 = 340, i1 = 3"),
        ("ushort", "i0 * 100 - (i1 == 999)", "type ushort, at i0 = 0, i1 = 999"),
        ("long", "(i0 * 1000 + i1) << 44", "type long, at i0 = 524, i1 = 288"),
        ("int2", ["1 // (i0 != 90 or i1 != 8)", "1 % (i0 < 90 or i1 < 5)"], "i0 = 90, i1 = 5"),
    ],
)
def test_the_first_element_that_fails_is_named(clrunner, kind, init, words):
    buffers = {"a": {"type": kind, "shape": [1000, 1000], "init": init}}
    assert words in run_buffers(clrunner, buffers, status=2).stderr
