"""Data files as NumPy, spreadsheets and Fortran save them."""

import io
import re

import numpy as np
import pytest

CODE = "kernel void unused(global int *a) {}"
GRID = np.random.default_rng(1).integers(0, 100, (5, 6, 7))
TABLE = np.array([[1.5, -2, 1000], [0.25, np.nan, np.inf]])


def saved(array, save=np.save, **options):
    out = io.BytesIO()
    save(out, array, **options)
    return out.getvalue()


def load_through_buffers(clrunner, files):
    """`files` maps a name to its bytes and its buffer's other keys. Gives the buffers' contents."""
    buffers = {}
    for index, (name, (content, keys)) in enumerate(files.items()):
        clrunner.write(name, content)
        buffers[f"b{index}"] = {"file": name, **keys}
    job = {"name": "j", "code": CODE, "buffers": buffers, "outputs": dict.fromkeys(buffers)}
    clrunner.jobs(job)
    clrunner.run("jobs.yaml", env={"LC_ALL": "de_DE.UTF-8"})
    return {name: clrunner.load(f"j/b{index}.npy") for index, name in enumerate(files)}


def test_every_form_of_npy(clrunner):
    arrays = {"scalar": np.array(2.5, "f4"), "empty": np.zeros((0, 3), "i4"), "bool": GRID > 50}
    for code in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]:
        values = GRID + 1j * GRID[::-1] if code[0] == "c" else GRID
        arrays[f"little_{code}"] = values.astype(f"<{code}")
        arrays[f"big_fortran_{code}"] = np.asfortranarray(values.astype(f">{code}"))
    files = {f"{name}.npy": (array, {}) for name, array in arrays.items()}
    for version in (2, 3):
        arrays[f"v{version}"] = GRID
        content = saved(GRID, np.lib.format.write_array, version=(version, 0))
        files[f"v{version}.npy"] = (content, {})
    got = load_through_buffers(clrunner, files)
    for name, array in arrays.items():
        expected = np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array
        assert np.array_equal(got[f"{name}.npy"], expected), name
        assert got[f"{name}.npy"].itemsize == expected.itemsize, name


@pytest.mark.large
def test_conversions_and_vectors_across_many_blocks(clrunner):
    points = np.random.default_rng(2).normal(size=(701, 1003, 3))
    padded = np.pad(points.astype("f4"), [(0, 0), (0, 0), (0, 1)])
    files = {
        "c.npy": (points, {"type": "float3"}),
        "fortran.npy": (np.asfortranarray(points), {"type": "float3"}),
        "padded.BIN": (padded.tobytes(), {"type": "float3", "shape": [701, 1003]}),
    }
    for name, got in load_through_buffers(clrunner, files).items():
        assert np.array_equal(got, points.astype("f4")), name


def test_every_form_of_table(clrunner):
    plain = "x,y,z\n1.5,-2,1000\n0.25,nan,inf\n"
    forms = {
        "plain.csv": plain.encode(),
        "numpy.txt": saved(TABLE, np.savetxt, header="x y z"),
        "excel.csv": "Größe °C;;\r\n;;\r\nx;y;z;\r\n1,5;-2;1000;\r\n0,25;NaN;inf".encode("cp1252"),
        "unicode.tsv": plain.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "quoted é.csv": '"x","y","z"\n"1.5","-2","1000"\n"0.25","nan","inf"'.encode("utf-8-sig"),
        "fortran.dat": b"  0.15D+01 -0.2D+01  1.0D+03\n  2.5D-01       NaN Infinity\n",
    }
    files = {name: (content, {}) for name, content in forms.items()}
    for name, got in load_through_buffers(clrunner, files).items():
        assert np.array_equal(got, TABLE, equal_nan=True), name


def test_numbers_that_may_be_labels_are_read_with_a_warning(clrunner):
    rows = np.arange(6).reshape(2, 3)
    counting = saved(rows, np.savetxt, fmt="%d", delimiter=",")
    files = {
        "inferred.csv": (counting, {}),
        "from_r.txt": (b'"x" "y"\n"1" 1.5 2\n"2" 2.5 3\n', {}),
        "shaped.csv": (counting, {"type": "int", "shape": [2, 3]}),
        "named.csv": (b"x,y,z\n" + counting, {}),
        "reals.txt": (saved(rows, np.savetxt), {}),
        "grouped.csv": ("Population\n12\u00a0345\n67\u00a0890\n".encode("cp1252"), {}),
        "padded.csv": (b"1,000\n2,500\n", {}),
        "pairs.csv": (b"1,5\n2,25\n", {}),
    }
    clrunner.write("streamed.csv", counting)
    buffers = {}
    for name, (content, keys) in files.items():
        clrunner.write(name, content)
        buffers[name.split(".")[0]] = {"file": name, **keys}
    job = {
        "name": "j",
        "code": CODE,
        "buffers": {**buffers, "row": {"type": "int", "shape": 3}},
        "steps": 2,
        "loop": [{"read": "streamed.csv", "to": "row"}],
        "outputs": dict.fromkeys(buffers),
    }
    clrunner.jobs(job, {**job, "name": "again"})
    said = clrunner.run("jobs.yaml").stderr
    doubted = ["from_r", "grouped", "inferred", "padded", "streamed"]
    assert sorted(re.findall(r"(\w+)\.(?:csv|txt)", said)) == doubted
    assert "grouped.csv: it is read as several columns, but each row could be one number" in said
    assert "inferred.csv:1: this line is read as a row" in said
    assert "from_r.txt: the first column is read as values" in said
    for name in ("inferred", "shaped", "named", "reals"):
        assert np.array_equal(clrunner.load(f"j/{name}.npy"), rows)


def test_a_row_of_missing_values_is_named_once_even_where_the_shape_is_given(clrunner):
    clrunner.write("found.csv", 'v\n""\n1.5\n2.5\n')
    clrunner.write("given.csv", "x,y\n0,1\n,\n2.5,3\n")
    given = {"file": "given.csv", "type": "float", "shape": [2, 2]}
    buffers = {"a": {"file": "found.csv"}, "b": given}
    job = {"name": "j", "buffers": buffers, "outputs": dict.fromkeys(buffers)}
    clrunner.jobs(job, {**job, "name": "again"})
    said = clrunner.run("jobs.yaml").stderr
    assert re.findall(r"warning: (\S+): this line is passed over", said) == [
        "found.csv:2",
        "given.csv:3",
    ]
    assert clrunner.load("j/a.npy").tolist() == [1.5, 2.5]


READ = {"read": "rows.npy", "to": "a"}


@pytest.mark.parametrize(
    ("keys", "most"),
    [
        ({"loop": [READ]}, 1),
        ({"setup": [READ], "steps": 100}, 1),
        ({"loop": [{**READ, "every": 2, "wrap": True}], "steps": 9}, 4),
        ({"loop": [{"repeat": 2, "do": [READ]}], "steps": 2}, 4),
        ({"loop": [READ], "steps": "n", "sweep": {"n": [3, 4, 10]}}, 3),
        ({"loop": [{**READ, "read": {"job": "first", "output": "a"}}], "steps": 2}, 2),
        ({"loop": [READ], "steps": 5}, None),
        ({"loop": [{"repeat": "step + 4", "do": [READ]}], "steps": 2}, None),
    ],
)
def test_a_read_that_leaves_most_of_its_file_unused_says_so_once(clrunner, keys, most):
    clrunner.write("rows.npy", np.zeros((10, 4), "i4"))
    job = {"name": "j", "buffers": {"a": {"type": "int", "shape": 4}}}
    first = {**job, "name": "first", "steps": 10, "outputs": {"a": {"every": 1}}}
    clrunner.jobs(first, {**job, **keys})
    said = clrunner.run("plan", "jobs.yaml").stderr
    found = re.findall(r"warning: jobs.yaml:\d+.* unused: .* at most (\d+) of its 10 pieces", said)
    assert found == ([] if most is None else [str(most)])


BAD = {
    "missing.npy": (None, "No such file"),
    "short.npy": (saved(np.zeros((2, 3)))[:-1], "cut short"),
    "transposed.npy": (np.zeros((3, 2)), "transposed"),
    "large.npy": (np.array([[1, 2, 3], [4, 5, 300]]), "at [1, 2] is 300"),
    "fraction.npy": (np.array([[1, 4], [2, 5], [0.5, 6]]).T, "at [0, 2] is 0.5"),
    "objects.npy": (np.array([[1], None], object), "object array"),
    "fields.npy": (np.zeros(6, [("x", "f4")]), "structured array"),
    "strings.npy": (np.array(["a"] * 6), "strings"),
    "archive.npz": (saved(GRID, np.savez), ".npz"),
    "twice.npy": (saved(np.zeros((2, 3))) * 2, "several arrays"),
    "tofile.npy": (bytes(6), ".bin"),
    "short.bin": (bytes(5), "5 bytes"),
    "ragged.csv": (b"1,2,3\n4,5\n", "ragged.csv:2:4: "),
    "words.csv": (b"x,y,z\n1,2,3\n4,five,6\n", "words.csv:3:3: "),
    "data.json": (b"[1, 2]", "does not say"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_data_is_found_before_any_job_runs(clrunner, name):
    content, expected = BAD[name]
    if content is not None:
        clrunner.write(name, content)
    sound = {"name": "sound", "code": CODE, "buffers": {"a": {"type": "int", "shape": 1}}}
    buffer = {"type": "uchar", "shape": [2, 3], "file": name}
    clrunner.jobs(sound, {"name": "j", "code": CODE, "buffers": {"a": buffer}})
    message = clrunner.run("jobs.yaml", status=2).stderr
    assert name in message
    assert expected in message
    assert not (clrunner.folder / "results").exists()


@pytest.mark.parametrize("form", ["npy", "raw"])
def test_frames_of_an_earlier_job(clrunner, form):
    def taking(frame):
        return {"type": "float3", "file": {"job": "first", "output": "a", "frame": frame}}

    first = {
        "name": "first",
        "code": CODE,
        "buffers": {"a": {"type": "int3", "shape": 2}},
        "steps": 4,
        "loop": [{"fill": "a", "value": ["step", "10 * step", -1]}],
        "outputs": {"a": {"every": 1, "format": form}},
    }
    buffers = {"early": taking(1), "last": taking(-1)}
    second = {"name": "j", "code": CODE, "buffers": buffers, "outputs": dict.fromkeys(buffers)}
    clrunner.jobs(first, second)
    clrunner.run("jobs.yaml")
    assert clrunner.load("j/early.npy").tolist() == [[1, 10, -1]] * 2
    assert clrunner.load("j/last.npy").tolist() == [[3, 30, -1]] * 2


def test_a_file_that_must_run_out_is_refused_before_the_job_starts(clrunner):
    clrunner.write("rows.npy", np.zeros((3, 4), "i4"))
    loop = [{"read": "rows.npy", "to": "a", "every": 2}]
    job = {"name": "j", "code": CODE, "buffers": {"a": {"type": "int", "shape": 4}}, "loop": loop}
    clrunner.jobs({**job, "steps": 8})
    assert "3 pieces of int[4], and the job reads 4" in clrunner.run("jobs.yaml", status=2).stderr
    assert not (clrunner.folder / "results").exists()
    clrunner.run("jobs.yaml", "--set", "steps=7")
    clrunner.jobs({**job, "steps": 100, "loop": [*loop, {"stop": "step == 5"}]})
    clrunner.run("jobs.yaml", "--restart")
