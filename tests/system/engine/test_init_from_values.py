"""`init` reads buffers that have `values`."""

import numpy as np
import pytest

WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4, np.float32)
DIRECTIONS = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]]
TABLES = {
    "w": {"type": "float", "values": WEIGHTS.tolist()},
    "c": {"type": "int3", "values": [[x, y, x * y] for x, y in DIRECTIONS]},
    "vast": {"type": "ulong", "values": [1, 2**64 - 1]},
}


def test_formulas_look_values_up_wherever_their_buffer_is_written(clrunner):
    formulas = {
        "flat": {"type": "float", "shape": 9 * 500, "init": "w[i0 % 9] * rho"},
        "flux": {"type": "double2", "shape": [70, 9], "init": ["c[i1, 2] * w[i1] * i0", "w[-1]"]},
        "guarded": {"type": "int", "shape": 600, "init": "c[c[i0, 0] + 1, 0] if i0 < 9 else -7"},
        "wide": {"type": "ulong", "shape": 300, "init": "vast[i0 % 2]"},
    }
    clrunner.jobs(
        {
            "name": "j",
            "params": {"rho": 1.25},
            "buffers": formulas | TABLES,
            "outputs": dict.fromkeys(formulas),
        }
    )
    clrunner.run("jobs.yaml")
    w, c = WEIGHTS.astype(float), np.array(TABLES["c"]["values"])
    assert np.array_equal(clrunner.load("j/flat.npy"), np.tile(w * 1.25, 500).astype(np.float32))
    flux = clrunner.load("j/flux.npy")
    assert np.array_equal(flux[..., 0], c[:, 2] * w * np.arange(70)[:, None])
    assert (flux[..., 1] == w[-1]).all()
    assert clrunner.load("j/guarded.npy").tolist() == [*c[c[:, 0] + 1, 0], *[-7] * 591]
    assert clrunner.load("j/wide.npy").tolist() == [1, 2**64 - 1] * 150


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"init": "w[i0]"}, ['9 is no index of "w"', "at i0 = 9"]),
        ({"init": "f[0]"}, ['reads only buffers that have "values", and "f" has none']),
        ({"fill": "w[0]"}, ['the buffer "w" changes as the job runs']),
    ],
)
def test_what_cannot_be_looked_up_is_named(clrunner, keys, words):
    buffers = TABLES | {"f": {"type": "float", "shape": 400} | keys}
    clrunner.jobs({"name": "j", "buffers": buffers, "outputs": {"f": None}})
    said = clrunner.run("jobs.yaml", status=2).stderr
    assert all(part in said for part in words), said
