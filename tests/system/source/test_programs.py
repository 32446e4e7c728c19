"""`programs`: sources that are compiled apart."""

import json

import numpy as np
import pytest

FILES = {
    "shared.h": "inline int twice(int x) { return 2 * x; }\n",
    "own.cl": """
        #include "shared.h"
        kernel void apply(global int *a) { a[get_global_id(0)] = twice(a[get_global_id(0)]) + K; }
        """,
    "lib/scale.cl": """
        #include "shared.h"
        #ifdef ONLY_OWN
        #error the job's defines have leaked
        #endif
        kernel void apply(global int *a, int shift) {
            a[get_global_id(0)] = (a[get_global_id(0)] * K + shift) % 1009;
        }
        """,
}


def job(**keys):
    """One kernel's name in three programs, two of them from one file."""
    return {
        "name": "j",
        "source": "own.cl",
        "include": ".",
        "defines": {"K": 1, "ONLY_OWN": None},
        "params": {"k": 3, "shift": 4},
        "programs": {
            "small": {"source": "lib/scale.cl", "defines": {"K": "k"}},
            "large": {"source": "lib/scale.cl", "options": "-DK=7"},
        },
        "buffers": {"a": {"type": "int", "shape": 64, "init": "i0"}},
        "steps": 5,
        "loop": [
            {"kernel": name, "global": "a"} for name in ("apply", "small.apply", "large.apply")
        ],
        "outputs": {"a": None},
    } | keys


def write(clrunner, **keys):
    for name, text in FILES.items():
        clrunner.write(name, text)
    return clrunner.jobs(job(**keys))


def expected(k=3, steps=5):
    a = np.arange(64)
    for _ in range(steps):
        a = (((2 * a + 1) * k + 4) % 1009 * 7 + 4) % 1009
    return a


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_each_is_compiled_apart_and_kept_with_the_results(clrunner):
    write(clrunner)
    clrunner.run("jobs.yaml", "--set", "steps=2")
    clrunner.run("jobs.yaml")
    assert np.array_equal(clrunner.load("j/a.npy"), expected())
    described = json.loads((clrunner.folder / "results/j/job.json").read_text())["job"]
    assert described["programs"]["small"]["defines"] == {"K": "3"}
    assert described["loop"][2]["kernel"] == "large.apply"
    for name in FILES:
        (clrunner.folder / name).unlink()
    clrunner.run("results/j/.clrunner/source/jobs.yaml", "--out", "again")
    assert np.array_equal(clrunner.load("j/a.npy", "again"), expected())
    assert "done" in clrunner.run("results/j/.clrunner/source/jobs.yaml", "--out", "results").stderr


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("lib/scale.cl", "1009", "1013", "kernel source"),
        ("jobs.yaml", '"K": "k"', '"K": "k + 1"', 'define "small.K"'),
        ("jobs.yaml", "-DK=7", "-DK=8", 'compiler options of "large"'),
        ("jobs.yaml", "small.apply", "large.apply", "loop stage 2"),
        ("jobs.yaml", '"shift": 4', '"shift": 5', 'param "shift"'),
    ],
)
def test_each_is_part_of_the_identity(clrunner, name, old, new, words):
    write(clrunner)
    clrunner.run("jobs.yaml")
    replace(clrunner.folder / name, old, new)
    assert words in clrunner.run("jobs.yaml", status=2).stderr


@pytest.mark.slow
def test_their_order_and_comments_are_not(clrunner):
    write(clrunner)
    clrunner.run("jobs.yaml", "--set", "steps=2")
    write(clrunner, programs=dict(reversed(job()["programs"].items())))
    replace(clrunner.folder / "shared.h", "inline", "/* doubles */ inline")
    assert "step 2" in clrunner.run("jobs.yaml").stderr
    assert np.array_equal(clrunner.load("j/a.npy"), expected())


@pytest.mark.pocl
@pytest.mark.costly
def test_a_worker_builds_only_the_program_that_a_sweep_changes(clrunner):
    write(clrunner, sweep={"k": [3, 5]})
    clrunner.run("plan", "jobs.yaml")
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=count)
    for k in (3, 5):
        assert np.array_equal(clrunner.load(f"j/k={k}/a.npy"), expected(k))
    assert count.worker["builds"] == 3 + 1


@pytest.mark.large
@pytest.mark.costly
@pytest.mark.parametrize(
    ("form", "names"),
    [pytest.param("group", ["large"] * 2, marks=pytest.mark.slow), ("wrapper", ["small", "large"])],
)
def test_a_job_of_programs_alone_takes_the_forms(clrunner, form, names):
    loop = [{"kernel": f"{name}.apply", "global": "a"} for name in names]
    write(clrunner)
    only = {
        key: value
        for key, value in job(loop=loop, steps=300).items()
        if key not in ("source", "defines")
    }
    clrunner.jobs(only)
    said = clrunner.run("plan", "jobs.yaml", "--form", form).stdout
    assert f"form {form} runs" in said
    assert ("compiled apart from the loop's largest kernel" in said) == (form == "wrapper")
    clrunner.run("jobs.yaml", "--form", form)
    a = np.arange(64)
    for name in names * 300:
        a = (a * {"small": 3, "large": 7}[name] + 4) % 1009
    assert np.array_equal(clrunner.load("j/a.npy"), a)


def stage(name):
    return {"loop": [{"kernel": name, "global": 1}]}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (stage("smal.apply"), ['unknown program "smal"; did you mean "small"?']),
        (stage("small.aply"), ['unknown kernel "small.aply"; did you mean "small.apply"?']),
        (stage("small."), ["cannot be a kernel's name"]),
        ({"source": [], "defines": None}, ["say which has this kernel, as in small.apply"]),
        ({"source": []}, ['these "defines" are for the job\'s own "source"']),
        (
            {"programs": {"p": {"defines": None}}},
            ["a program needs one of these keys: source, code"],
        ),
        ({"programs": {"p": "own.cl"}}, ["a map such as {source: blur.cl}"]),
        ({"programs": {"p": {"source": "gone.cl"}}} | stage("p.k"), ['program "p"', "gone.cl"]),
        (
            {"programs": {"p": {"source": "lib/scale.cl"}}} | stage("p.apply"),
            ["lib/scale.cl:6:", 'program "p"', "undeclared identifier 'K'"],
        ),
    ],
)
def test_a_mistake_is_named(clrunner, keys, words):
    write(clrunner, **keys)
    said = clrunner.run("jobs.yaml", status=2).stderr
    assert all(part in said for part in words), said
