"""Reading the job file and the kernels counts against the budget."""

import numpy as np
import pytest

from harness import MIB

BUDGET = 96 * MIB
CODE = "kernel void count(global uint *u) { u[get_global_id(0)] += 1; }\n"
JOB = """
jobs:
  - name: j
    source: k.cl
    loop: [{kernel: count, global: u}]
    outputs: {u: {}}
    buffers: {u: {type: uint, %s}}
"""


def values(count):
    return JOB % f"shape: {count}, values: [{'7,' * count}]"


def large_header(clrunner):
    clrunner.write("table.h", b"1,\n" * (16 * MIB))
    clrunner.write("k.cl", CODE + 'constant int table[] = {\n#include "table.h"\n};')
    return JOB % "shape: 4"


def repeated_header(clrunner):
    clrunner.write("note.h", b"//" + b"x" * MIB + b"\n")
    clrunner.write("k.cl", CODE + '#include "note.h"\n' * 60)
    return JOB % "shape: 4"


def many_points(_):
    row = list(range(100))
    return JOB % "shape: 4" + (
        f"    params: {{a: 0, b: 0, c: 0}}\n    sweep: {{a: {row}, b: {row}, c: {row}}}\n"
    )


def repeated_expression(_):
    stages = "{require: &long " + "step+" * 100_000 + "1}" + ", {require: *long}" * 30
    return JOB % "shape: 4" + f"    setup: [{stages}]\n"


@pytest.mark.memory
@pytest.mark.parametrize(
    "make",
    [lambda _: values(1_800_000), large_header, repeated_header, many_points, repeated_expression],
    ids=["values", "header", "repeated header", "points", "expressions"],
)
def test_reading_stops_inside_a_budget_that_stands_last(clrunner, make):
    clrunner.write("k.cl", CODE)
    clrunner.write("jobs.yaml", f"{make(clrunner)}budget: {BUDGET}\n".encode())
    # The system's own figure misses no peak.
    peak = "import os,sys; _,s,r=os.wait4(os.spawnv(1,sys.argv[1],sys.argv[1:]),0); "
    peak += "print(r.ru_maxrss*1024); sys.exit(s>>8)"
    result = clrunner.run("jobs.yaml", status=3, wrap=["/usr/bin/python3", "-c", peak])
    assert "that the budget leaves for it" in result.stderr
    assert int(result.stdout) <= BUDGET


def test_a_large_file_runs_where_it_fits_and_status_needs_no_budget(clrunner):
    clrunner.write("k.cl", CODE)
    clrunner.write("jobs.yaml", f"{values(300_000)}budget: {BUDGET // 4}\n".encode())
    clrunner.run("jobs.yaml", "--budget", "1GiB")
    assert np.array_equal(clrunner.load("j/u.npy"), np.full(300_000, 8))
    assert clrunner.status()[0]["state"] == "done"
