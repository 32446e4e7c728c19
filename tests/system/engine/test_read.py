"""`read`: a file's pieces, in order, through the read-ahead blocks."""

import numpy as np
import pytest

from harness import discrete_gpu


def job(shape, steps, loop):
    buffers = {name: {"type": "int", "shape": shape} for name in "ab"}
    outputs = {name: {"every": 1} for name in "ab"}
    return {"name": "j", "buffers": buffers, "steps": steps, "loop": loop, "outputs": outputs}


def pieces(count, *shape):
    return np.random.default_rng(count).integers(-(2**31), 2**31, (count, *shape), dtype=np.int32)


@pytest.mark.large
@pytest.mark.parametrize("path", [[], [discrete_gpu()]], ids=["mapped", "pinned"])
@pytest.mark.parametrize(("count", "items"), [(130, 100_003), (2, 4_500_001)], ids=["many", "huge"])
def test_pieces_wrap_around_a_file_of_many_blocks(clrunner, path, count, items):
    data = pieces(count, items)
    clrunner.write("data.npy", data)
    steps = count + count // 2
    keys = job(items, steps, [{"read": "data.npy", "to": "a", "wrap": True}])
    clrunner.jobs(keys | {"outputs": {"a": {"every": 1}}})
    clrunner.run("jobs.yaml", preload=path)
    assert np.array_equal(clrunner.load("j/a.npy"), data[np.arange(steps) % count])


def test_each_stage_has_its_own_position(clrunner):
    data = pieces(7, 3, 5)
    clrunner.write("data.npy", data)
    twice = {"repeat": 2, "do": [{"read": "data.npy", "to": "b", "wrap": True}]}
    clrunner.jobs(job([3, 5], 7, [{"read": "data.npy", "to": "a"}, twice]))
    clrunner.run("jobs.yaml")
    np.testing.assert_array_equal(clrunner.load("j/a.npy"), data)
    np.testing.assert_array_equal(clrunner.load("j/b.npy"), data[np.arange(1, 14, 2) % 7])


def test_the_end_of_the_file_is_an_error(clrunner):
    clrunner.write("data.npy", pieces(3, 4))
    clrunner.jobs(job(4, 5, [{"read": "data.npy", "to": "a", "when": "step >= 0"}]))
    result = clrunner.run("jobs.yaml", status=2)
    for words in ("data.npy", "3 pieces", "wrap"):
        assert words in result.stderr


def counted(source, shape=(4, 3), **keys):
    return {
        "name": "j",
        "vars": {"n": 0},
        "buffers": {"a": {"type": "int", "shape": list(shape)}},
        "loop": [{"read": source, "to": "a", "count": "n"}],
        "outputs": {"a": {"every": 1}, "n": {"every": 1}},
        **keys,
    }


def test_with_count_the_last_piece_is_padded_and_ends_the_job(clrunner):
    data = pieces(10, 3)
    clrunner.write("data.npy", data)
    clrunner.write("data.bin", data.tobytes())
    clrunner.write("data.csv", "".join("{},{},{}\n".format(*row) for row in data))
    read = {"read": "data.npy", "to": "a", "count": "n"}
    cases = {
        "npy": (counted("data.npy"), [4, 4, 2]),
        "raw": (counted("data.bin"), [4, 4, 2]),
        "csv": (counted("data.csv"), [4, 4, 2]),
        "exact": (counted("data.npy", (5, 3)), [5, 5]),
        "roomy": (counted("data.npy", (64, 3)), [10]),
        "seldom": (counted("", loop=[read | {"every": 2}]), [0, 4, 4, 4, 4, 2]),
        "wrapped": (counted("", loop=[read | {"wrap": True}], steps=5), [4, 4, 2, 4, 4]),
        "beyond": (counted("", loop=[read | {"when": "step >= 0"}], steps=5), [4, 4, 2, 0, 0]),
        "first": (counted("data.npy", steps=1), [4]),
        "branch": (counted("data.npy", start={"job": "first"}), [4, 2]),
        "spent": (counted("data.npy", start={"job": "npy"}), []),
    }
    clrunner.jobs(*(keys | {"name": name} for name, (keys, _) in cases.items()))
    clrunner.run("jobs.yaml", "--only", "raw", "--set", "steps=2")
    assert "`stop`" not in clrunner.run("jobs.yaml").stderr
    for name, (_, counts) in cases.items():
        assert clrunner.load(f"{name}/n.npy").tolist() == counts, name
    padded = np.vstack([data, np.zeros((10, 3), np.int32)])
    for name, rows in {"npy": 12, "raw": 12, "csv": 12, "exact": 10, "beyond": 20}.items():
        np.testing.assert_array_equal(clrunner.load(f"{name}/a.npy").reshape(-1, 3), padded[:rows])
    np.testing.assert_array_equal(clrunner.load("wrapped/a.npy")[3], data[:4])
    np.testing.assert_array_equal(clrunner.load("branch/a.npy").reshape(-1, 3), padded[4:12])


@pytest.mark.parametrize("form", ["--no-tune", "--form=group"])
@pytest.mark.costly
def test_a_kernel_takes_the_count(clrunner, form):
    data = pieces(1001, 2) >> 16
    clrunner.write("data.npy", data)
    code = """kernel void add(global const int *a, global int *sum, int n) {
        int i = get_global_id(0);
        if (i < n) sum[i] += a[2 * i] - a[2 * i + 1] + 1;
    }"""
    keys = counted("data.npy", (16, 2), code=code, outputs={"sum": {"reduce": "sum"}})
    keys["buffers"]["sum"] = {"type": "int", "shape": 16}
    keys["loop"] = [keys["loop"][0] | {"every": 5}, {"kernel": "add", "global": 16}]
    clrunner.jobs(keys)
    clrunner.run("jobs.yaml", form)
    terms = data[:, 0] - data[:, 1] + 1
    assert clrunner.load("j/sum.npy") == 5 * terms[:992].sum() + terms[992:].sum()


def test_what_count_cannot_do_is_refused(clrunner):
    clrunner.write("data.npy", pieces(10, 3))
    read = {"read": "data.npy", "to": "a", "count": "n"}
    for keys, words in [
        (counted("data.npy", steps=4), "has 3 pieces"),
        (counted("data.npy", (2, 4)), "whole rows of 4"),
        (counted("data.npy", vars={"n": 0.0}), "needs an integer"),
        (counted("", loop=[{"repeat": 2, "do": [read]}]), "give `steps`"),
        (counted("", loop=[{"read": "data.npy", "to": "a"}]), "with `count`"),
    ]:
        clrunner.jobs(keys)
        assert words in clrunner.run("jobs.yaml", status=2).stderr
