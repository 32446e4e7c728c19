"""Buffers of structs against NumPy's structured arrays: contents, files, outputs and states."""

import csv
import io

import numpy as np
import pytest

from harness import discrete_gpu
from harness.trials import check_same

FIELDS = {"tag": "char", "pos": "float3", "mass": "float", "id": "long", "f": "short2[1 + 2]"}
TYPE = {"fields": FIELDS}
# By the rules of OpenCL C: a vector is aligned to its size, and a three-vector takes four lanes.
LAID_OUT = np.dtype(
    {
        "names": list(FIELDS),
        "formats": ["i1", ("f4", 3), "f4", "i8", ("i2", (3, 2))],
        "offsets": [0, 16, 32, 40, 48],
        "itemsize": 64,
    }
)
PACKED = np.dtype([(name, LAID_OUT[name]) for name in FIELDS])
# It soils the padding on purpose, as a compiler may by chance, and differently in each launch.
CODE = """
typedef struct { char tag; float3 pos; float mass; long id; short2 f[3]; } particle;
kernel void move(global particle *p, int now) {
    global particle *own = p + get_global_id(0);
    own->pos.x += own->mass;
    own->f[2].y += own->tag;
    own->id += now;
    ((global uint *)own)[1] += 1;
    ((global uint *)own)[15] = 7;
}
"""
MOVE = {"kernel": "move", "global": "size(p)", "args": {"now": "step"}, "independent": True}


def particles(*shape, dtype=PACKED):
    values, rng = np.zeros(shape, dtype), np.random.default_rng(1)
    for name in values.dtype.names:
        values[name] = rng.integers(-9, 100, values[name].shape)
    return values


def laid_out(values):
    """With zeros for padding."""
    out = np.zeros(values.shape, LAID_OUT)
    for name in FIELDS:
        out[name] = values[name].reshape(out[name].shape)
    return out


def moved(values, steps):
    out = laid_out(values)
    out["pos"][..., 0] += steps * out["mass"]
    out["f"][..., 2, 1] += steps * out["tag"].astype("i2")
    out["id"] += sum(range(steps))
    return out


def check(path, expected):
    """The padding too, which np.load need not keep."""
    got = np.load(path, mmap_mode="r")
    assert (got.dtype, got.shape) == (LAID_OUT, expected.shape)
    assert path.read_bytes()[got.offset :] == laid_out(expected).view("u1").tobytes()


def moving(clrunner, first, **keys):
    clrunner.write("first.npy", first)
    buffers = {"p": {"type": TYPE, "file": "first.npy"}}
    job = {"name": "j", "code": CODE, "buffers": buffers, "steps": 6, "loop": [MOVE]}
    return job | {"outputs": {"p": {"every": 2}}} | keys


def holding(buffers, **keys):
    outputs = {name: {} for name in buffers}
    return {"name": "j", "buffers": buffers, "steps": 0, "outputs": outputs} | keys


def test_outputs_are_structured_arrays_or_one_field(clrunner):
    first = particles(5, 7)
    outputs = {
        "p": {"every": 2, "from": 0},
        "cut": {"buffer": "p", "slice": "::-2, 1:6:3"},
        "one": {"buffer": "p", "slice": "1, 2"},
        "bytes": {"buffer": "p", "format": "raw"},
        "f": {"buffer": "p", "field": "f", "slice": "2:, ..., 1"},
        "x": {"buffer": "p", "field": "pos", "slice": "0, :, 0", "every": 3, "format": "csv"},
        "centre": {"buffer": "p", "field": "pos", "reduce": "mean", "axis": [0, 1]},
    }
    clrunner.jobs(moving(clrunner, first, outputs=outputs))
    clrunner.run("jobs.yaml")
    folder, last = clrunner.folder / "results/j", moved(first, 6)
    check(folder / "p.npy", np.stack([moved(first, steps) for steps in (0, 2, 4, 6)]))
    check(folder / "cut.npy", last[::-2, 1:6:3])
    assert clrunner.load("j/one.npy") == last[1, 2]
    assert (folder / "bytes.raw").read_bytes() == last.view("u1").tobytes()
    assert np.array_equal(clrunner.load("j/f.npy"), last["f"][2:, ..., 1])
    rows = np.loadtxt(folder / "x.csv", delimiter=",", skiprows=1)
    assert np.array_equal(rows[-1], [6, *last["pos"][0, :, 0]])
    np.testing.assert_allclose(clrunner.load("j/centre.npy"), last["pos"].mean((0, 1), float))
    assert "sound" in clrunner.run("verify", "results").stdout
    shown = clrunner.run("show", "results", "--json").json["jobs"][0]
    spelt = "{tag: char, pos: float3, mass: float, id: long, f: short2[3]}"
    assert shown["buffers"]["p"]["type"] == shown["outputs"]["p"]["type"] == spelt
    assert not (folder / "view.xmf2").exists() or "p.npy" not in (folder / "view.xmf2").read_text()


def test_states_hold_no_padding_and_go_on_to_the_same_bytes(clrunner):
    first = particles(35)
    parent = moving(clrunner, first)
    clrunner.jobs(parent, parent | {"name": "branch", "start": {"job": "j"}, "steps": 4})
    clrunner.run("jobs.yaml", "--out", "unbroken")
    clrunner.run("jobs.yaml", "--only", "j", "--set", "j.steps=3")
    clrunner.run("export", "results/j", "--to", "state")
    check(clrunner.folder / "state/p.npy", moved(first, 3))
    clrunner.run("jobs.yaml")
    check_same(clrunner.folder / "results/j", clrunner.folder / "unbroken/j")
    check(clrunner.folder / "results/branch/p.npy", np.stack([moved(first, n) for n in (8, 10)]))

    other = {"p": {"type": {"fields": FIELDS | {"mass": "int"}}, "shape": 35}}
    clrunner.jobs(holding(other, name="other", start={"results": "results/j"}))
    assert "make them alike" in clrunner.run("jobs.yaml", status=2).stderr


@pytest.mark.large
@pytest.mark.slow
@pytest.mark.parametrize("form", ["group", "item", "wrapper"])
def test_forms_are_not_told_apart_by_padding(clrunner, form):
    first = particles(128)
    job = moving(clrunner, first, steps=300, outputs={"p": {"every": 100}})
    clrunner.jobs(job)
    assert f"form {form} runs" in clrunner.run("plan", "jobs.yaml", "--form", form).stdout
    clrunner.run("jobs.yaml", "--form", form)
    check(clrunner.folder / "results/j/p.npy", np.stack([moved(first, n) for n in (100, 200, 300)]))


@pytest.mark.large
@pytest.mark.slow
def test_a_loop_with_conditions_moves_them_on_the_device(clrunner):
    first = particles(32)
    code = "#include <clrunner/random.h>" + CODE
    code += "kernel void toss(global float *u, int now) { *u = clr_uniform(1, now, 0); }"
    job = moving(clrunner, first, code=code, steps=300, outputs={"p": {"every": 100}, "q": {}})
    job["buffers"] |= {"q": {"type": TYPE, "shape": 32}, "u": {"type": "float", "shape": 1}}
    job["loop"] += [{"kernel": "toss", "global": 1, "args": {"now": "step"}}]
    job["loop"] += [{"fill": "q"}, {"copy": "p", "to": "q", "when": "u[0] < 1"}]
    job["outputs"]["x"] = {"buffer": "p", "field": "mass", "every": 1, "reduce": "max"}
    clrunner.jobs(job)
    assert "form group runs" in clrunner.run("plan", "jobs.yaml", "--form", "group").stdout
    clrunner.run("jobs.yaml", "--form", "group")
    check(clrunner.folder / "results/j/p.npy", np.stack([moved(first, n) for n in (100, 200, 300)]))
    check(clrunner.folder / "results/j/q.npy", moved(first, 300))
    assert clrunner.load("j/x.npy").tolist() == [first["mass"].max()] * 300


def test_first_contents_and_stages_that_move_them(clrunner):
    def buffer(**keys):
        return {"type": TYPE, "shape": [2, 3], **keys}

    buffers = {
        "filled": buffer(fill={"pos": 2, "f": [1, 2, 3, 4, 5, 6]}),
        "ones": buffer(fill=1),
        "formula": buffer(init={"pos": ["i0", "i1", 0.5], "id": "2 ** 40 * i1"}),
        "listed": {"type": TYPE, "values": [{"tag": -3}, {}, {"pos": [1, 2, 3], "mass": "1 / 4"}]},
        "copied": buffer(),
        "cleared": buffer(fill=1),
        "spare": buffer(),
        "empty": buffer(shape=0),
    }
    loop = [{"copy": "formula", "to": "spare"}, {"swap": ["spare", "copied"]}, {"fill": "cleared"}]
    clrunner.jobs(holding(buffers, steps=1, loop=loop))
    clrunner.run("jobs.yaml")
    filled, formula, zeros = np.zeros((3, 2, 3), PACKED)
    filled["pos"], filled["f"] = 2, [[1, 2], [3, 4], [5, 6]]
    i0, i1 = np.indices((2, 3))
    formula["pos"], formula["id"] = np.stack([i0, i1, 0.5 + 0 * i0], -1), 2**40 * i1
    listed = np.zeros(3, PACKED)
    listed["tag"][0], listed["pos"][2], listed["mass"][2] = -3, [1, 2, 3], 0.25
    expected = {"filled": filled, "ones": np.ones((2, 3), PACKED), "formula": formula}
    for name, values in (
        expected | {"listed": listed, "copied": formula, "cleared": zeros}
    ).items():
        check(clrunner.folder / f"results/j/{name}.npy", values)
    assert clrunner.load("j/empty.npy").shape == (0,)


def test_files_are_matched_by_name_whatever_their_layout(clrunner):
    values = particles(6)
    lanes = [(("x", "s0"), "f4"), (("y", "s1"), "f4"), (("z", "s2"), "f4"), ("padding0", "f4")]
    foreign = np.zeros(
        6,
        [
            *[("name", "U5"), ("id", ">u8"), ("when", "M8[s]"), ("f", ">i4", 6), ("mass", "f8")],
            *[("mixed", [("a", "u1"), ("b", "f8", (2, 2))]), ("pos", lanes), ("tag", "f2")],
        ],
    )
    values["id"] = abs(values["id"])
    foreign["f"], foreign["name"] = values["f"].reshape(6, 6), "argon"
    for name in "tag", "mass", "id":
        foreign[name] = values[name]
    for lane, name in enumerate(("s0", "s1", "s2")):
        foreign["pos"][name] = values["pos"][:, lane]
    soiled = laid_out(values).view("u1").reshape(6, 64).copy()
    soiled[:, 1:16] = 255
    files = {
        "packed.npy": values,
        "aligned.npy": values.astype(np.dtype(PACKED.descr, align=True)),
        "device.npy": soiled.view(LAID_OUT)[:, 0],
        "foreign.npy": foreign,
        "bytes.bin": soiled.tobytes(),
    }
    for name, contents in files.items():
        clrunner.write(name, contents)
    clrunner.jobs(holding({name[:-4]: {"type": TYPE, "shape": 6, "file": name} for name in files}))
    clrunner.run("jobs.yaml")
    for name in files:
        check(clrunner.folder / f"results/j/{name[:-4]}.npy", values)


def test_files_of_different_layouts_make_one_stream(clrunner):
    values = particles(4)
    clrunner.write("part1.npy", values[:2])
    clrunner.write("part2.npy", laid_out(values[2:]))
    loop = [{"read": {"path": "part*.npy"}, "to": "p", "count": "n"}]
    keys = {"vars": {"n": 0}, "steps": 2, "loop": loop, "outputs": {"p": {"every": 1}}}
    clrunner.jobs(holding({"p": {"type": TYPE, "shape": 3}}, **keys))
    clrunner.run("jobs.yaml")
    padded = np.concatenate([values, np.zeros(2, PACKED)])
    check(clrunner.folder / "results/j/p.npy", padded.reshape(2, 3))
    clrunner.write("part3.npy", values)
    said = clrunner.run("jobs.yaml", "--restart", status=2).stderr
    assert "this holds structs[4], and part1.npy holds structs[2]" in said


def test_a_later_job_reads_them_back(clrunner):
    values = particles(4, 3)
    clrunner.write("all.npy", values)
    outputs = {"p": {"every": 1}, "bytes": {"buffer": "p", "every": 1, "format": "raw"}}
    outputs["pos"] = {"buffer": "p", "field": "pos"}
    loop = [{"read": "all.npy", "to": "p"}]
    first = holding({"p": {"type": TYPE, "shape": 3}}, steps=4, loop=loop, outputs=outputs)
    buffers = {
        "all": {"file": {"job": "j", "output": "p"}},
        "last": {"file": {"job": "j", "output": "bytes", "frame": -1}},
        "fewer": {"type": {"fields": {"mass": "double"}}, "file": {"job": "j", "output": "bytes"}},
        "pos": {"file": {"job": "j", "output": "pos"}},
    }
    clrunner.jobs(first, holding(buffers, name="later"))
    clrunner.run("jobs.yaml")
    check(clrunner.folder / "results/later/all.npy", values)
    check(clrunner.folder / "results/later/last.npy", values[-1])
    assert np.array_equal(clrunner.load("later/fewer.npy")["mass"], values["mass"])
    assert np.array_equal(clrunner.load("later/pos.npy"), values["pos"][-1])


@pytest.mark.large
@pytest.mark.costly
@pytest.mark.parametrize(
    "on_gpu", [False, pytest.param(True, marks=[pytest.mark.pocl, pytest.mark.slow])]
)
def test_structs_that_straddle_the_staging_blocks(clrunner, on_gpu):
    """Of 12 bytes, so three words as a three-vector has, with padding in the last."""
    dtype = np.dtype([("a", "i4"), ("b", "f4"), ("c", "u1")], align=True)
    count = 400_009
    values = np.zeros(count, dtype)
    values["a"], values["b"], values["c"] = np.arange(count), 0.5, np.arange(count) % 251
    soiled = values.view("u1").reshape(count, 12) | np.array([0] * 9 + [255] * 3, "u1")
    clrunner.write("soiled.bin", soiled.tobytes())
    kind = {"type": {"fields": {"a": "int", "b": "float", "c": "uchar"}}, "shape": count}
    buffers = {"p": kind | {"file": "soiled.bin"}, "piece": kind}
    buffers["formula"] = kind | {"init": {"a": "i0", "b": 0.5, "c": "i0 % 251"}}
    code = "kernel void soil(global uchar *p) { p[get_global_id(0) * 12 + 10] = 1; }"
    loop = [{"read": "soiled.bin", "to": "piece", "wrap": True}]
    loop += [{"kernel": "soil", "global": count, "args": [{"reinterpret": "p"}]}]
    job = holding(buffers, code=code, loop=loop, steps=1)
    job["outputs"]["frames"] = {"buffer": "p", "every": 1}
    clrunner.jobs(job)
    preload = [discrete_gpu()] * on_gpu
    clrunner.run("jobs.yaml", preload=preload)
    clrunner.run("jobs.yaml", "--set", "steps=2", preload=preload)
    clrunner.run("export", "results/j", "--to", "results/state")
    for name in "j/p", "j/piece", "j/formula", "j/frames", "state/p":
        path = clrunner.folder / f"results/{name}.npy"
        stored = path.read_bytes()[np.load(path, mmap_mode="r").offset :]
        assert stored == values.view("u1").tobytes() * (1 + (name == "j/frames")), name


def test_the_longest_type_is_stored_and_read_back(clrunner):
    fields = {f"f{k:_>62}": ("char", "double4[1]")[k % 2] for k in range(64)}
    one = {"p": {"type": {"fields": fields}, "shape": 1, "fill": 3}}
    first = holding(one, steps=9, outputs={"p": {"every": 1}, "last": {"buffer": "p"}})
    clrunner.jobs(first | {"params": {"k": 0}, "sweep": {"k": [1]}})
    clrunner.run("jobs.yaml")
    clrunner.run("jobs.yaml", "--set", "steps=11")
    assert "sound" in clrunner.run("verify", "results").stdout
    frames = clrunner.load("j/k=1/p.npy")
    assert (frames.dtype.names, frames.shape) == (tuple(fields), (11, 1))
    assert all((frames[name] == 3).all() for name in fields)
    (row,) = csv.DictReader(io.StringIO((clrunner.folder / "results/j/summary.csv").read_text()))
    assert "last" not in row


def typed(**fields):
    return {"buffers": {"p": {"type": {"fields": fields}, "shape": 4}}}


def given(**keys):
    return {"buffers": {"p": {"type": TYPE, "shape": 4, **keys}}}


def written(**keys):
    return {"outputs": {"p": keys}}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (typed(), "a struct needs a field or more"),
        (typed(a="flaot"), 'field "a": unknown type "flaot"'),
        (typed(a="float3[2]"), "array of three-vectors"),
        (typed(a="float[0]"), "an array needs an element or more"),
        (typed(a="float[2 ** 32 + 1]"), "larger than the limit of 4 KiB"),
        (typed(**{"a'b": "int"}), "a field's name is"),
        (given(type={"pos": "float3"}), 'unknown key "pos"'),
        (given(fill={"mas": 1}), 'has no field "mas"; did you mean "mass"'),
        (given(fill=[1, 2]), "a map of fields to values"),
        (given(init={"pos": [1, 2]}), 'field "pos" is a float3, which takes 3 values'),
        (given(fill={"tag": 300}), "300"),
        (given(random={"uniform": [0, 9]}), "structs cannot be random"),
        (given(type="float", fill={"mass": 1}), "found a map"),
        ({"loop": [{"reduce": "p", "op": "sum", "to": "n"}]}, "reduce needs numbers"),
        ({"loop": [{"copy": "p", "to": "n"}]}, "needs the same fields"),
        ({"loop": [{"swap": ["p", "n"]}]}, "must agree in type"),
        ({"loop": [{"fill": "p", "value": 1}]}, "only with zeros"),
        ({"loop": [{"stop": "p[0] > 1"}]}, "which an expression cannot read"),
        (written(reduce="sum"), "add field: tag"),
        (written(format="csv"), "csv needs numbers"),
        (written(field="vel"), 'has no field "vel"'),
        (written(buffer="n", field="pos"), "only with a buffer of structs"),
    ],
)
def test_what_cannot_be_done_is_refused(clrunner, keys, words):
    buffers = given()["buffers"] | {"n": {"type": "ulong", "shape": 4}}
    clrunner.jobs(holding(buffers, outputs={}) | keys)
    assert words in clrunner.run("jobs.yaml", status=2).stderr


def altered(name, kind):
    return np.full(4, 1, [(own, kind if own == name else PACKED[own]) for own in FIELDS])


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("contents", "keys", "words"),
    [
        (particles(4)[["tag", "pos"]], {}, 'there is no field "mass": the file has tag, pos'),
        (altered("pos", ("f4", 2)), {}, 'field "pos" has 2 numbers in the file'),
        (altered("mass", "S4"), {}, 'field "mass" does not hold numbers'),
        (altered("mass", "O"), {}, "object array"),
        (np.full(4, 300, altered("tag", "i4").dtype), {}, 'field "tag" of element 0 is 300'),
        (particles(5), {}, "the file holds structs[5]"),
        (particles(2, 2).T, {}, "Fortran order"),
        (saved(particles(4))[:-1], {}, "promises 4 structs"),
        (np.zeros((4, 8)), {}, "this holds plain numbers"),
        ("1, 2.5\n" * 4, {"file": {"path": "p.npy", "format": "csv"}}, "holds plain numbers"),
        (particles(4), {"type": "float"}, "Give the buffer its fields"),
        (particles(4), {"type": None}, "give the buffer its fields"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_does_not_suit_is_refused(clrunner, contents, keys, words):
    clrunner.write("p.npy", contents)
    buffer = {"type": TYPE, "shape": 4, "file": "p.npy"} | keys
    clrunner.jobs(holding({"p": {key: value for key, value in buffer.items() if value}}))
    assert words in clrunner.run("jobs.yaml", status=2).stderr
