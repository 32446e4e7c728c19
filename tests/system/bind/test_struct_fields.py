"""A struct is refused where the kernel would read another value than was written."""

import pytest

CODE = """
typedef struct { short tag; float dt; } inner;
typedef struct { uint n; inner in; long count; float2 pair[2]; } settings;
kernel void show(global float *u, settings s) {
    u[0] = s.n; u[1] = s.in.tag; u[2] = s.in.dt; u[3] = s.count; u[4] = s.pair[1].y;
}
"""
PAIRS = ["float(1)", "float(2)", "float(3)", "float(4)"]
RIGHT = ["uint(7)", "short(-2)", "float(0.5)", "long(9)", *PAIRS]


def run(clrunner, changes, *, status=0, code=CODE):
    fields = [each for i, field in enumerate(RIGHT) for each in changes.get(i, field).split(";")]
    stage = {"kernel": "show", "global": 1, "args": ["u", {"struct": fields}]}
    buffers = {"u": {"type": "float", "shape": 5}}
    clrunner.jobs(
        {"name": "j", "code": code, "buffers": buffers, "steps": 3, "loop": [stage]}
        | {"outputs": {"u": {}}}
    )
    return clrunner.run("jobs.yaml", status=status).stderr


@pytest.mark.parametrize(
    ("changes", "read"),
    [
        ({}, [7, -2, 0.5, 9, 4]),
        ({0: "int(7)", 2: "int(0)", 3: "int(0);int(9);int(0)"}, [7, -2, 0, 9, 4]),
        ({0: "int(step)", 1: "int(-2)", 3: "ulong(9)"}, [2, -2, 0.5, 9, 4]),
    ],
)
def test_what_is_read_rightly_runs(clrunner, changes, read):
    assert "warning" not in run(clrunner, changes)
    assert clrunner.load("j/u.npy").tolist() == read


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({2: "int(3)"}, "field 3 is given as int, but at byte 8 the struct has the type float"),
        ({2: "int(step)"}, "field 3 is given as int, but at byte 8 the struct has the type float"),
        ({0: "int(-1)"}, "would read 4294967295 for -1"),
        ({0: "int(1 - step)"}, "would read 4294967295 for -1"),
        ({1: "int(70000)"}, "would read 4464 for 70000"),
        ({3: "double(9)"}, "the struct has the type long"),
        ({3: "int(0);int(1);int(1)"}, "the struct has the type long"),
        ({3: "int(0);int(0);int(1)"}, "at byte 20 the struct has the middle of a long"),
        ({7: "int(4)"}, "field 8 is given as int, but at byte 36"),
    ],
)
def test_a_misread_is_refused(clrunner, changes, words):
    assert words in run(clrunner, changes, status=2)


def test_a_value_on_the_padding_is_warned_of(clrunner):
    said = run(clrunner, {3: "int(5);long(9)"})
    assert "field 4 falls on the struct's padding, at byte 12" in said


def test_another_member_of_a_union_may_be_given(clrunner):
    code = CODE.replace("float dt;", "union { int bits; float dt; };")
    assert "unless it is part of a union" in run(clrunner, {}, code=code)
    assert clrunner.load("j/u.npy")[2] == 0.5
