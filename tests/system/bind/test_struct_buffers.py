"""A buffer of structs is held to the struct that the kernel points to, field by field."""

import pytest

from harness.preloads import Preload

CODE = """
typedef float real;
typedef struct { real x, y; } pair;
typedef struct __attribute__((aligned(16))) body { float3 pos, vel; int id; pair spin; } body;
struct cell { union { int whole; double real; } as; double weight; };
kernel void push(global body *b) { b[get_global_id(0)].spin.y += 1; }
kernel void mark(global struct cell *b) { b->weight = 1; }
kernel void plain(global uint *b) { b[0] = 1; }
"""
PLAIN = CODE.replace("union { int whole; double real; } as", "long as").replace("double", "long")
BODY = {"pos": "float3", "vel": "float3", "id": "int", "spin": "float[2]"}


def jobs(clrunner, fields, *, kernel="push", code=PLAIN, argument="b"):
    job = {
        "name": "j",
        "code": code,
        "buffers": {"b": {"type": {"fields": fields}, "shape": 3}},
        "steps": 1,
        "loop": [{"kernel": kernel, "global": 3, "args": [argument]}],
        "outputs": {"b": {}},
    }
    clrunner.jobs(job)


def test_names_need_not_agree_and_inner_structs_are_written_out(clrunner):
    jobs(clrunner, {"r": "float3", "vel": "float3", "id": "int", "a": "float", "b": "float"})
    assert "warning" not in clrunner.run("jobs.yaml").stderr
    assert clrunner.load("j/b.npy")[["a", "b"]].tolist() == [(0, 1)] * 3


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"vel": "float3"} | BODY, '"vel" is field 1 of the buffer "b", but member 2 of body'),
        (BODY | {"id": "uint"}, "is a uint at byte 32, but at byte 32 body has the type int"),
        (BODY | {"pos": "float4"}, "at byte 12 body has padding"),
        (BODY | {"pos": "float[3]", "vel": "float[3]"}, "at byte 12 body has padding"),
        (BODY | {"spin": "float"}, 'has the type float at byte 40, where the buffer "b" has no'),
        (BODY | {"more": "float4"}, "at byte 48 body has ended"),
        ({"pos": "float3"}, "has the type float at byte 16"),
    ],
)
def test_a_difference_is_refused(clrunner, fields, words):
    jobs(clrunner, fields)
    assert words in clrunner.run("jobs.yaml", status=2).stderr


def test_a_pointer_to_numbers_needs_reinterpret(clrunner):
    jobs(clrunner, {"a": "uint"}, kernel="plain")
    assert "holds {a: uint}; change one" in clrunner.run("jobs.yaml", status=2).stderr
    jobs(clrunner, {"a": "int"}, kernel="push", argument={"reinterpret": "b"})
    assert "admitted" in clrunner.run("plan", "jobs.yaml").stdout


@pytest.mark.doubles
@pytest.mark.slow
def test_no_byte_of_a_union_is_taken_for_padding(clrunner):
    jobs(clrunner, {"as": "int", "weight": "double"}, kernel="mark", code=CODE)
    assert "union, which could use byte 4" in clrunner.run("jobs.yaml", status=2).stderr
    jobs(clrunner, {"as": "int[2]", "weight": "double"}, kernel="mark", code=CODE)
    assert "admitted" in clrunner.run("plan", "jobs.yaml").stdout


@pytest.mark.pocl
@pytest.mark.slow
def test_check_compares_their_fields(clrunner):
    jobs(clrunner, BODY)
    assert "Its values agree" in clrunner.run("check", "jobs.yaml").stdout
    wrong = Preload("wrong_bytes", {"WRONG_KERNEL": "push", "WRONG_FROM": 1})
    said = clrunner.run("check", "jobs.yaml", status=4, preload=wrong).stdout
    assert 'element 0 of buffer "b" is 1.0 under Oclgrind' in said
