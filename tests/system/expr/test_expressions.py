"""Seeded random expressions, against Python's own reading of the same text."""

import ast
import json
import math
import operator
import random
import re

import numpy as np
import pytest

from harness.runner import ROOT

NAMES = {"zero": 0, "k": 3, "neg": -7, "big": 2**62 + 12345, "x": 0.1, "y": -2.5, "far": 1e300}
LITERALS = ["0", "1", "2", "5", "63", "1_000", "0xFF", "0.5", "3.0", "1e-3", "2.5e10", "pi"]
LITERALS += ["9007199254740993", "9007199254740992.0", "9223372036854775807"]
LITERALS += ["9223372036854775808", "0x9E3779B97F4A7C15", "0xFFFFFFFFFFFFFFFF", "2.0**64"]
INFIXES = [
    "+",
    "-",
    "*",
    "/",
    "//",
    "%",
    "**",
    "<<",
    ">>",
    "&",
    "|",
    "^",
    "==",
    "!=",
    "<",
    "<=",
    ">",
    ">=",
    "and",
    "or",
    "+",
    "-",
    "*",
    "/",
    "//",
    "%",
]
OF_ONE = [
    "floor",
    "ceil",
    "sqrt",
    "exp",
    "log",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
]
OF_ONE += ["isfinite", "isnan"]
LANES = 16


def power(a, b):
    if isinstance(a, int) and isinstance(b, int) and abs(a) > 1 and b > 64:
        raise OverflowError
    return a**b


def shift_left(a, b):
    return a << min(b, 64) if isinstance(b, int) else a << b


def round_up(a, unit):
    a, unit = operator.index(a), operator.index(unit)
    if unit <= 0:
        raise ValueError
    return -(-a // unit) * unit


FUNCTIONS = {name: (getattr(math, name), 1) for name in OF_ONE} | {
    "abs": (abs, 1),
    "round": (round, 1),
    "min": (min, 2),
    "max": (max, 3),
    "atan2": (math.atan2, 2),
    "pow": (power, 2),
    "round_up": (round_up, 2),
}


def in_64_bits(value):
    if isinstance(value, complex) or (isinstance(value, int) and not -(2**63) <= value < 2**64):
        raise OverflowError
    return +value


class Checked(ast.NodeTransformer):
    """Holds each step's result to 64 bits, and spares Python the vast ones."""

    def generic_visit(self, node):
        node = super().generic_visit(node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow | ast.LShift):
            name = "power" if isinstance(node.op, ast.Pow) else "shift_left"
            node = ast.Call(ast.Name(name, ast.Load()), [node.left, node.right], [])
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Compare):
            return ast.Call(ast.Name("in_64_bits", ast.Load()), [node], [])
        return node


def python_value(text):
    tree = ast.fix_missing_locations(Checked().visit(ast.parse(text, mode="eval")))
    functions = {name: function for name, (function, _) in FUNCTIONS.items()}
    helpers = {"power": power, "shift_left": shift_left, "in_64_bits": in_64_bits, "pi": math.pi}
    return eval(compile(tree, "<expression>", "eval"), NAMES | functions | helpers)


def random_text(rng, depth):
    """Most operands get no parentheses, so that precedence decides."""
    choice = rng.random()
    if depth == 0 or choice < 0.1:
        return rng.choice([*NAMES, *LITERALS])
    a, b, c = (random_text(rng, rng.randrange(depth)) for _ in range(3))
    if choice < 0.6:
        return f"{a} {rng.choice(INFIXES)} {b}"
    if choice < 0.7:
        return f"({random_text(rng, depth)})"
    if choice < 0.8:
        return rng.choice(["-", "+", "~", "not "]) + a
    if choice < 0.87:
        return f"{a} if {b} else {c}"
    name = rng.choice(list(FUNCTIONS))
    return f"{name}({', '.join([a, b, c][: FUNCTIONS[name][1]])})"


@pytest.fixture(scope="module")
def cases(slow):
    """Texts with Python's values, and texts that Python refuses."""
    rng = random.Random(5)
    values, refused = {}, []
    while len(values) < (100_000 if slow else 4000):
        text = random_text(rng, 6)
        try:
            values[text] = python_value(text)
        except (ArithmeticError, ValueError, SyntaxError):
            refused.append(text)
        except TypeError:
            pass  # Python takes no float for a bit operation; a whole one is fine here.
    return values, refused


def test_constants_have_pythons_value_and_type(clrunner, cases):
    values, _ = cases
    clrunner.jobs({"name": "j", "params": NAMES | {f"p{i}": t for i, t in enumerate(values)}})
    clrunner.run("jobs.yaml")
    found = json.loads((clrunner.folder / "results/j/job.json").read_text())["job"]["params"]
    for i, (text, value) in enumerate(values.items()):
        is_shown_as_double = value >= 2**63 and float(value) == value
        assert str(found[f"p{i}"]) == repr(float(value) if is_shown_as_double else value), text


@pytest.mark.doubles
@pytest.mark.parametrize(
    ("type_name", "holds"),
    [
        ("int64", lambda value: isinstance(value, int) and value < 2**63),
        ("uint64", lambda value: isinstance(value, int) and value >= 0),
        ("float64", lambda value: isinstance(value, float)),
    ],
    ids=["int64", "uint64", "float64"],
)
def test_running_expressions_have_pythons_value(clrunner, cases, type_name, holds):
    texts = [text for text, value in cases[0].items() if holds(value)]
    rows = {f"b{i}": texts[i * LANES :][:LANES] for i in range(min(len(texts) // LANES, 60))}
    clrunner.jobs(
        {
            "name": "j",
            "vars": NAMES,
            "buffers": {name: {"type": f"{type_name}x{LANES}", "shape": []} for name in rows},
            "loop": [{"fill": name, "value": row} for name, row in rows.items()],
            "outputs": dict.fromkeys(rows),
        }
    )
    clrunner.run("jobs.yaml")
    assert len(rows) == 60
    for name, row in rows.items():
        expected = np.array([cases[0][text] for text in row], type_name)
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.npy"), expected, err_msg=str(row))


def test_a_ulong_is_exact_wherever_a_number_goes(clrunner):
    golden = 0x9E3779B97F4A7C15
    code = """kernel void keep(global ulong *u, ulong seed, ulong element, ulong cast) {
        u[1] = seed; u[2] = element; u[3] = cast; u[4] = MASK; }"""
    arguments = {"element": "u[0]", "cast": "ulong(u[0] ^ 1)"}
    clrunner.jobs(
        {
            "name": "j",
            "code": code,
            "sweep": {"seed": {"from": hex(golden), "to": golden + 2}},
            "defines": {"MASK": "0xFFFFFFFFFFFFFFFF - 2"},
            "buffers": {"u": {"type": "ulong", "shape": 6, "init": "seed + 4 + i0"}},
            "loop": [{"kernel": "keep", "global": 1, "args": arguments}],
            "outputs": {"u": None, "first": {"buffer": "u", "slice": "0"}},
        }
    )
    seed = golden + 1
    clrunner.run("jobs.yaml", "--set", f"seed={seed:#x}")
    expected = [seed + 4, seed, seed + 4, (seed + 4) ^ 1, 2**64 - 3, seed + 9]
    assert clrunner.load(f"j/seed={seed}/u.npy").tolist() == expected
    assert f"{seed},done,{seed + 4}\n" in (clrunner.folder / "results/j/summary.csv").read_text()


def with_sentinel(**texts):
    return {
        "name": "j",
        "buffers": {"best": {"type": "ulong", "shape": 2, "values": [2**64 - 1, 1e19]}},
        "vars": dict.fromkeys(texts, 0.0),
        "loop": [{"set": texts}],
        "outputs": {name: {} for name in texts},
    }


def test_a_large_element_is_a_double_beside_one_and_where_it_would_overflow(clrunner):
    expected = {
        "(best[0] // 4) * 8": 2.0**65,
        "best[0] == 2.0**64 - 1": 1,
        "0 < best[0] < 2.0**64 - 1": 0,
        "best[0] == 0xFFFFFFFFFFFFFFFE": 0,
    }
    clrunner.jobs(with_sentinel(**{f"v{i}": text for i, text in enumerate(expected)}))
    clrunner.run("jobs.yaml")
    assert {text: clrunner.load(f"j/v{i}.npy") for i, text in enumerate(expected)} == expected
    report = (clrunner.folder / "results/j/job.json").read_text()
    assert re.search(rf'"{2**64 - 1}",\s*1e\+?19', report)


def test_a_large_element_excuses_no_other_fault(clrunner):
    clrunner.jobs(with_sentinel(v="10 // (best[0] % 5)"))
    assert "division by zero" in clrunner.run("jobs.yaml", status=2).stderr


def test_what_python_refuses_is_refused(clrunner, cases, slow):
    for text in cases[1][: 1000 if slow else 60]:
        clrunner.jobs({"name": "j", "params": NAMES | {"p": text}})
        assert 'param "p"' in clrunner.run("jobs.yaml", status=2).stderr, text


def test_the_reference_lists_the_functions_that_there_are():
    table = (ROOT / "runner/expr/operation.c").read_text().partition(" FUNCTIONS[] =")[2]
    built = set(re.findall(r'"(\w+)"', table.partition("};")[0]))
    page = (ROOT / "docs/job-file.md").read_text()
    rows = "".join(re.findall(r"^\| (?:Functions|Whole numbers) \|.*", page, re.MULTILINE))
    assert set(re.findall(r"`(\w+)", rows)) == built == set(FUNCTIONS)


CARETS = """\
jobs:
  - name: a
    params:
      n: 4
      meant: (n ^ 3) & 7
      hex: n ^ 0x3
    sweep: {k: [10^1, 5], m: {from: 1, to: 2^0}}
    vars: {dt: 2.5*10^-3, count: 0}
    buffers:
      square: {type: int, shape: [2, 2], init: i0^2 + i1}
      mixed: {type: int, shape: [2, 2], init: i0 ^ i1}
      flipped: {type: int, shape: 2, init: i0 ^ 1}
    steps: 10^3
    loop: [{set: {count: count + 1}}]
    outputs: {count: }
"""


def test_a_caret_that_may_be_meant_as_a_power_is_named_once_and_keeps_its_meaning(clrunner):
    clrunner.write("jobs.yaml", CARETS)
    said = clrunner.run("jobs.yaml", "--set", "n=2^3", "--set", "k=10^1").stderr
    places = re.findall(r'warning: (.*): "\^" is .* a power is written "\*\*"', said)
    expected = ["--set n=2^3", "--set k=10^1"]
    for written in ("10^1", "2^0", "10^-3", "i0^2", "10^3"):
        before = CARETS[: CARETS.index(written) + written.index("^")].split("\n")
        expected.append(f"jobs.yaml:{len(before)}:{len(before[-1]) + 1}")
    assert sorted(places) == sorted(expected)
    assert clrunner.load(f"a/k={10 ^ 1},m=1/count.npy") == 10 ^ 3
