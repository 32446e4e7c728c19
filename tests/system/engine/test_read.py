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
