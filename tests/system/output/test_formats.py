"""Output files, as NumPy, Python's csv module and Pillow read them."""

import csv
import io

import numpy as np
import pytest
from PIL import Image

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def keep(runner, arrays, outputs, steps=2):
    """Runs a job that only holds the arrays. Gives its folder."""
    for name, array in arrays.items():
        runner.write(f"{name}.npy", array)
    job = {
        "name": "j",
        "code": "kernel void nothing(void) {}",
        "buffers": {name: {"file": f"{name}.npy"} for name in arrays},
        "steps": steps,
        "outputs": outputs,
    }
    runner.jobs(job)
    (plan,) = runner.plan()
    runner.run("jobs.yaml")
    runner.run("verify", "jobs.yaml")
    folder = runner.folder / "results" / "j"
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != "job.json"]
    assert sum(path.stat().st_size for path in files) <= plan["disk_bytes"]
    return folder


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def table(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image).astype(int)


def test_every_type_in_npy_raw_and_csv(clrunner):
    rng = np.random.default_rng(1)
    arrays = {t: np.frombuffer(rng.bytes(600 * int(t[1])), t).reshape(2, 300).copy() for t in TYPES}
    for array in arrays.values():
        is_real = array.dtype.kind == "f"
        limits = (np.finfo if is_real else np.iinfo)(array.dtype)
        array[np.isnan(array)] = 0
        array[0, :2] = limits.min, limits.max
        array[1, :4] = (np.nan, np.inf, -np.inf, -0.0) if is_real else 0
    outputs = {t: {} for t in TYPES}
    for format_name in "npy", "raw", "csv":
        keys = {"every": 1, "format": format_name}
        outputs |= {f"{t}_frames_{format_name}": {"buffer": t, **keys} for t in TYPES}
    folder = keep(clrunner, arrays, outputs)

    for name, array in arrays.items():
        assert (folder / f"{name}.npy").read_bytes().endswith(array.tobytes())
        assert saved(np.load(folder / f"{name}.npy")) == saved(array)
        assert saved(np.load(folder / f"{name}_frames_npy.npy")) == saved(np.stack([array] * 2))
        assert (folder / f"{name}_frames_raw.raw").read_bytes() == 2 * array.tobytes()
        header, *rows = table(folder / f"{name}_frames_csv.csv")
        assert header == ["step", *(f"{name}_frames_csv[{j}][{i}]" for j, i in np.ndindex(2, 300))]
        assert rows == [[step, *map(repr, array.ravel().tolist())] for step in "12"]


def test_no_frames_and_empty_frames(clrunner):
    arrays = {"a": np.ones(3, "f4"), "none": np.ones((0, 2), "f4")}
    folder = keep(
        clrunner,
        arrays,
        {
            "never": {"buffer": "a", "when": "step > 9"},
            "never_csv": {"buffer": "a", "every": 9, "format": "csv"},
            "never_raw": {"buffer": "a", "every": 9, "format": "raw"},
            "one": {"buffer": "a", "reduce": "sum"},
            "one_csv": {"buffer": "a", "reduce": "sum", "format": "csv"},
            "none": {},
            "nones": {"buffer": "none", "every": 2, "from": 0},
            "listed": {"buffer": "none", "at": [1, 4]},
            "nones_csv": {"buffer": "none", "every": 2, "format": "csv"},
        },
        steps=5,
    )
    shapes = {path.stem: np.load(path).shape for path in folder.glob("*.npy")}
    assert shapes == {
        "never": (0, 3),
        "never.steps": (0,),
        "one": (),
        "none": (0, 2),
        "nones": (3, 0, 2),
        "listed": (2, 0, 2),
        "listed.steps": (2,),
    }
    assert len(table(folder / "never_csv.csv")) == 1
    assert (folder / "never_raw.raw").read_bytes() == b""
    assert table(folder / "one_csv.csv") == [["step", "one_csv"], ["5", "3.0"]]
    assert table(folder / "nones_csv.csv") == [["step"], ["2"], ["4"]]


@pytest.mark.threads
def test_pictures(clrunner):
    rng = np.random.default_rng(2)
    ramp = np.linspace(-1, 3, 256, dtype="f4").reshape(8, 32)
    holes = np.where(np.eye(8, 32), np.nan, ramp).astype("f4")
    holes[7, 0] = np.inf
    arrays = {
        "ramp": ramp,
        "holes": holes,
        "flat": np.ones((2, 2), "f4"),
        "rgb": rng.integers(20, 200, (5, 7, 3), dtype="u1"),
        "rgba": rng.random((5, 7, 4), dtype="f4"),
    }
    pictures = {name: {"buffer": name} for name in arrays} | {
        "grey": {"buffer": "ramp", "colormap": "grey"},
        "clipped": {"buffer": "ramp", "colormap": "grey", "range": [0, 2]},
        "signed": {"buffer": "ramp", "colormap": "diverging"},
        "rgba": {"buffer": "rgba", "range": [0, 1]},
    }
    outputs = {name: keys | {"format": "png", "every": 5} for name, keys in pictures.items()}
    folder = keep(clrunner, arrays, outputs, steps=11)
    assert sorted(path.name for path in (folder / "ramp").iterdir()) == ["10.png", "5.png"]
    seen = {name: pixels(folder / name / "10.png") for name in pictures}

    assert np.array_equal(seen["grey"].ravel(), np.arange(256))
    assert np.abs(seen["clipped"] - np.clip(ramp / 2, 0, 1) * 255).max() <= 0.51
    assert np.array_equal(seen["rgb"], arrays["rgb"])
    assert np.abs(seen["rgba"] - arrays["rgba"] * 255).max() <= 0.51
    assert len(np.unique(seen["flat"].reshape(-1, 3), axis=0)) == 1

    colours = seen["ramp"].reshape(256, 3)
    assert np.all(np.diff((colours**2.2 @ [0.2126, 0.7152, 0.0722])[::4]) > 0)
    assert np.array_equal(seen["holes"][7, 0], colours[-1])
    assert not (colours == seen["holes"][0, 0]).all(axis=1).any(), "NaN has a colour of its own"

    low, zero, high = seen["signed"].reshape(256, 3)[[0, 64, 255]]
    assert low.argmax() == 2
    assert zero.min() > 240
    assert high.argmax() == 0


@pytest.mark.large
@pytest.mark.memory
def test_a_picture_and_a_row_larger_than_a_staging_block(clrunner):
    wide = np.random.default_rng(3).integers(0, 256, (1500, 2000)).astype("f8")
    outputs = {
        "wide": {"format": "png", "colormap": "grey", "at": [1]},
        "rows": {"buffer": "wide", "slice": ":600", "format": "csv", "every": 2},
    }
    folder = keep(clrunner, {"wide": wide}, outputs)
    assert np.array_equal(pixels(folder / "wide" / "1.png"), wide)
    row = (folder / "rows.csv").read_text().splitlines()[1]
    assert np.array_equal(np.array(row.split(","), "f8"), [2, *wide[:600].ravel()])
