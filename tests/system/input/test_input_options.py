"""An input's `format`, `offset` and `columns`."""

import numpy as np

XY = [[1.5, -2], [3, 4e-3], [5.25, 6]]
ROWS = [("ann", "1.5", "-2"), ("bo b", "3", "4e-3"), ("", "5.25", "6")]


def table(separator=",", head=("id", "x", "y"), rows=ROWS, above=""):
    return above + "".join(separator.join(row) + "\n" for row in [head, *rows] if row)


def buffers_of(clrunner, cases):
    for name, (text, *_) in cases.items():
        clrunner.write(f"{name}.csv", text if isinstance(text, bytes) else text.encode())
    return {
        name: {"file": {"path": f"{name}.csv", "columns": columns}}
        for name, (_, columns, *_) in cases.items()
    }


def test_columns_are_found_in_tables_as_people_save_them(clrunner):
    names, commas = ["x", "y"], [[cell.replace(".", ",") for cell in row] for row in ROWS]
    quoted = [('"Smith, ""J""\nJr"', *row[1:]) for row in ROWS]
    cases = {
        "plain": (table(), names),
        "numbers": (table(), [1, 2]),
        "headless": (table(head=()), [1, 2]),
        "prose": (table(head=(), rows=[(*r, "a;b", "c d", "e", "f", "g") for r in ROWS]), [1, 2]),
        "mixed": (table("\t"), ["x", 2]),
        "german": (table(";", rows=commas).replace("\n", "\r\n").encode("utf-8-sig"), names),
        "wide": (table("\t").encode("utf-16"), names),
        "titled": (table(above="Values of x and y\nMeasured in 2024,,\n\n"), names),
        "titled_numbers": (table(above="Run 1 2\n"), [1, 2]),
        "units": (table(rows=[("", "m", "m/s"), *ROWS]), names),
        "quoted": (table(head=('"id"', '"x"', '"y"'), rows=quoted), names),
        "pandas": (table(head=("", "x", "y"), rows=[("0", *row[1:]) for row in ROWS]), names),
        "savetxt": (table(" ", ("# x", "y"), [row[1:] for row in ROWS]), names),
        "savetxt_commas": (table(",", ("# x y",), [row[1:] for row in ROWS]), names),
        "years": (table(head=("id", "2019", "2020")), ["2019", "2020"]),
        "spaced": (table(", ", ("id", "x (µm)", "y (µm)")), ["x (µm)", "y (µm)"]),
    }
    expected = dict.fromkeys(cases, XY)
    cases |= {"turned": (table(), ["y", "x", "y"]), "one": (table(), "y")}
    expected |= {"turned": np.array(XY)[:, [1, 0, 1]], "one": np.array(XY)[:, 1]}
    buffers = buffers_of(clrunner, cases) | {"piece": {"type": "float2", "shape": 1}}
    loop = [{"read": buffers["quoted"]["file"], "to": "piece", "wrap": True}]
    outputs = {name: {} for name in cases} | {"piece": {"every": 1}}
    clrunner.jobs({"name": "j", "buffers": buffers, "loop": loop, "steps": 5, "outputs": outputs})
    clrunner.run("jobs.yaml", "--set", "steps=2")
    assert "warning" not in clrunner.run("jobs.yaml").stderr
    clrunner.run("results/j/.clrunner/source/jobs.yaml", "--out", "again")
    for name, values in (expected | {"piece": np.float32(XY * 2)[:5, None]}).items():
        for results in ("results", "again"):
            loaded = clrunner.load(f"j/{name}.npy", results)
            np.testing.assert_array_equal(loaded, np.array(values), name, strict=True)


def test_a_table_that_could_be_misread_is_refused(clrunner):
    names = ["x", "y"]
    cases = {
        "unknown": (table(), ["x", "Y"], ":1:1: ", 'named "Y"; this line has "id", "x", "y"'),
        "nameless": ("1,2\n3,4\n", names, ": ", "no line of names"),
        "twice": ("x,y,x\n1,2,3\n", names, ":1:1: ", 'two columns are named "x"'),
        "beyond": (table(), [1, 3], ":2:1: ", "there is no column 3"),
        "text": (table(), ["id"], ":2:1: ", 'holds "ann"'),
        "first": (table(rows=[("a", "NA", "NA"), *ROWS]), names, ":2:3: ", 'holds "NA"'),
        "first_empty": (table(rows=[("a", "", ""), *ROWS]), names, ":2:3: ", "is empty"),
        "first_headless": ("a,NA,1\nb,2,3\n", [1, 2], ":1:3: ", 'holds "NA"'),
        "first_short": ("1,2\n3,4,5\n", [2], ":1:1: ", "there is no column 2"),
        "gap": (table(rows=[*ROWS, ("a", "1", "")]), names, ":5:5: ", "is empty"),
        "slipped": (table(rows=[*ROWS, ("a", "7", "1", "2")]), names, ":5:1: ", "has 4 cells"),
        "commas": ("x,y\n1,5,2,5\n3,5,4,5\n", names, ":2:1: ", "has 4 cells, and line 1 has 2"),
        "row_names": ("x y\n1 5 6\n2 7 8\n", names, ":2:1: ", "has 3 cells"),
        "thousands": ("id;x\na;1.250\n", ["x"], ":2:3: ", "ambiguous"),
        "one_or_two": ("x\n1,5\n2,5\n", [0], ":2:1: ", "ambiguous"),
        "array": (b"\x93NUMPY\1\0", [0], ": ", "is for tables"),
    }
    buffers = buffers_of(clrunner, cases)
    clrunner.jobs(*({"name": name, "buffers": {"a": one}} for name, one in buffers.items()))
    said = clrunner.run("jobs.yaml", status=2).stderr.splitlines()
    for name, (_, _, place, words) in cases.items():
        assert any(f"{name}.csv{place}" in line and words in line for line in said), name


def test_a_row_that_may_be_none_is_read_with_a_warning(clrunner):
    rows = [("a", "1", "2"), ("b", "3", "4"), ("c", "5", "6")]
    cases = {
        "total": (table(rows=[*rows, ("Total:", "9.0", "12.0")]), ["x"], ":5: ", "a total"),
        "summe": (table(rows=[*rows, ("Summe", "9", "12")]), [1, 2], ":5: ", "a total"),
        "counting": (table(head=("", "0", "1"), rows=rows), [1, 2], ":1: ", "counts the columns"),
        "empty": (table(rows=[*rows, ("", "", "")]), ["x"], ":5: ", "missing values"),
    }
    clrunner.jobs({"name": "j", "buffers": buffers_of(clrunner, cases)})
    said = clrunner.run("jobs.yaml").stderr.splitlines()
    for name, (_, _, place, words) in cases.items():
        assert any(f"{name}.csv{place}" in line and words in line for line in said), name


def test_format_and_offset_say_how_a_file_is_read_and_belong_to_the_results(clrunner):
    values = np.arange(12, dtype=np.float32)
    clrunner.write("x.dat", b"PK\3\4 and a head" + b"!" + values.tobytes())
    clrunner.write("x.log", "1 2\n3 4\n")
    raw = {"path": "x.dat", "format": "raw", "offset": "head"}
    job = {
        "name": "j",
        "params": {"head": 16},
        "buffers": {
            "whole": {"file": raw, "type": "float", "shape": [3, 4]},
            "text": {"file": {"path": "x.log", "format": "CSV"}},
            "piece": {"type": "float", "shape": 4},
        },
        "loop": [{"read": raw, "to": "piece"}],
        "steps": 3,
        "outputs": {"whole": {}, "text": {}, "piece": {"every": 1}},
    }
    clrunner.jobs(job)
    clrunner.run("jobs.yaml")
    for name in ("whole", "piece"):
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.npy"), values.reshape(3, 4))
    assert clrunner.load("j/text.npy").tolist() == [[1, 2], [3, 4]]
    for head, words in ((15, "49 bytes after its `offset`"), (99, "fewer than its `offset`")):
        assert words in clrunner.run("jobs.yaml", "--set", f"head={head}", status=2).stderr
    job["buffers"]["text"]["file"]["columns"] = [1, 0]
    clrunner.jobs(job)
    assert 'buffer "text"' in clrunner.run("jobs.yaml", status=2).stderr
