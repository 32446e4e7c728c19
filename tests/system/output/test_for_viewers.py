"""Zarr, extended XYZ and animated PNG, as their users' own libraries read them."""

import json
import struct
import zlib

import numpy as np
import pytest

from harness.disk import Disk
from harness.trials import check_same, outputs_of
from harness.viewed import pictures_in

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def counting(runner, arrays, outputs, steps=3, labels=None, **keys):
    """Writes a job in which the float buffer `u`, if there is one, gains 1 at each step."""
    for name, array in arrays.items():
        runner.write(f"{name}.npy", array)
    buffers = {name: {"file": f"{name}.npy"} | (labels or {}).get(name, {}) for name in arrays}
    job = {
        "name": "j",
        "code": "kernel void gain(global float *u) { u[get_global_id(0)] += 1; }",
        "buffers": buffers,
        "loop": [{"kernel": "gain", "global": [arrays["u"].size]}] if "u" in arrays else [],
        "steps": steps,
        "outputs": outputs,
    }
    runner.jobs(job | keys)
    return runner.folder / "results" / "j"


def finish(runner, *options):
    """Runs the job, and holds its files to their checksums and to the plan."""
    (plan,) = runner.plan("jobs.yaml", *options)
    runner.run("jobs.yaml", "--no-tune", *options)
    runner.run("verify", "jobs.yaml", *options)
    files = outputs_of(runner.folder / "results" / "j")
    planned = {item["name"]: item["bytes"] for item in plan["items"] if item["where"] == "disk"}
    for name, most in planned.items():
        own = [data for path, data in files.items() if path.split("/")[0] == name.rstrip("/")]
        assert sum(map(len, own)) <= most, name


def whole_numbers(*shape):
    """Floats to which adding 1 is exact."""
    return np.random.default_rng(2).integers(0, 1 << 20, shape).astype("f4")


def grown(u, steps):
    return np.stack([u + np.float32(step) for step in steps])


# Zarr -------------------------------------------------------------------------------------------


@pytest.mark.readers
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_zarr_has_every_type_and_any_schedule(clrunner):
    import xarray
    import zarr

    rng = np.random.default_rng(1)
    arrays = {t: np.frombuffer(rng.bytes(30 * int(t[1])), t).reshape(2, 3, 5) for t in TYPES}
    arrays |= {"u": whole_numbers(6, 8), "wave": whole_numbers(3, 5, 2), "none": np.ones((0, 2))}
    outputs = {t: {"every": 2} for t in TYPES} | {
        "u": {"every": 2, "from": 1},
        "listed": {"buffer": "u", "at": [0, 3], "last": True},
        "once": {"buffer": "u"},
        "total": {"buffer": "u", "reduce": "sum"},
        "never": {"buffer": "u", "every": 9},
        "none": {"every": 2},
        "wave": {"every": 5},
        'µ "1", 50%': {"var": "k", "every": 1},
    }
    folder = counting(
        clrunner,
        arrays,
        {name: output | {"format": "zarr"} for name, output in outputs.items()},
        steps=5,
        labels={"wave": {"type": "float2", "complex": True}},
        vars={"k": 7},
    )
    finish(clrunner)

    u = arrays["u"]
    expected = {t: ([2, 4], np.stack([arrays[t]] * 2)) for t in TYPES} | {
        "u": ([1, 3, 5], grown(u, [1, 3, 5])),
        "listed": ([0, 3, 5], grown(u, [0, 3, 5])),
        "once": (None, u + 5),
        "total": (None, (u + 5).sum(dtype="f8")),
        "never": ([], np.empty((0, 6, 8), "f4")),
        "none": ([2, 4], np.empty((2, 0, 2))),
        "wave": ([5], arrays["wave"].view("c8").reshape(1, 3, 5)),
        'µ "1", 50%': ([1, 2, 3, 4, 5], np.full(5, 7)),
    }
    for name, (steps, values) in expected.items():
        path = folder / f"{name}.zarr"
        data = xarray.open_zarr(path)
        for found in data[name].values, zarr.open(path)[name][...], zarr.open(path / name)[...]:
            assert (found.dtype, found.shape) == (values.dtype, values.shape), name
            assert found.tobytes() == values.tobytes(), name
        assert (data.step.values.tolist() if "step" in data.coords else None) == steps, name
    assert xarray.open_zarr(folder / "u.zarr").u.dims == ("step", "u_i0", "u_i1")


@pytest.mark.readers
@pytest.mark.large
@pytest.mark.parametrize(
    ("shape", "steps", "chunk", "files"),
    [
        ((), 40000, (16384,), 3),
        ((100, 301), 11, (4, 100, 301), 3),
        ((1501, 1003), 3, (1, 501, 1003), 9),
        ((2, 3, 700001), 2, (1, 1, 1, 350001), 24),
    ],
)
def test_zarr_gathers_small_frames_and_cuts_large_ones(clrunner, shape, steps, chunk, files):
    import zarr

    u = whole_numbers(*shape or [1])
    output = {"every": 1, "format": "zarr"} | ({} if shape else {"slice": "0"})
    folder = counting(clrunner, {"u": u}, {"u": output}, steps)
    finish(clrunner, "--set", f"steps={steps // 2}")
    finish(clrunner)
    stored = zarr.open(folder / "u.zarr")
    assert stored["u"].chunks == chunk
    assert len(list(folder.glob("u.zarr/u/c*"))) == files
    assert np.array_equal(stored["u"][:], grown(u.reshape(shape), range(1, steps + 1)))
    assert np.array_equal(stored["step"][:], np.arange(1, steps + 1))
    clrunner.run("jobs.yaml", "--no-tune", "--out", "unbroken")
    check_same(folder, clrunner.folder / "unbroken" / "j")


@pytest.mark.readers
def test_labels_are_added_to_finished_zarr(clrunner):
    import xarray

    arrays = {"u": whole_numbers(6, 8)}
    outputs = {"u": {"every": 1, "slice": ":, 2::2", "format": "zarr"}}
    folder = counting(clrunner, arrays, outputs)
    finish(clrunner)
    labels = {
        "dims": ["y", 'x "µ"'],
        "spacing": 0.5,
        "origin": [0, -3],
        "units": {"u": "K", "y": "m"},
    }
    counting(clrunner, arrays, outputs, labels={"u": labels})
    assert "already" in clrunner.run("jobs.yaml").stderr
    clrunner.run("verify", "jobs.yaml")

    u = xarray.open_zarr(folder / "u.zarr").u
    assert u.dims == ("step", "y", 'x "µ"')
    assert u.attrs == {
        "units": "K",
        "y_origin": 0,
        "y_spacing": 0.5,
        "y_units": "m",
        'x "µ"_origin': -2,
        'x "µ"_spacing': 1,
    }
    assert np.array_equal(u, grown(arrays["u"][:, 2::2], [1, 2, 3]))
    clrunner.run("jobs.yaml", "--no-tune", "--out", "unbroken")
    check_same(folder, clrunner.folder / "unbroken" / "j")


def test_verify_names_what_is_damaged(clrunner):
    outputs = {
        "u": {"every": 1, "format": "zarr"},
        "film": {"buffer": "u", "every": 1, "format": "apng", "colormap": "grey"},
        "path": {"buffer": "u", "every": 1, "format": "xyz", "slice": ":9, :3"},
    }
    folder = counting(clrunner, {"u": whole_numbers(200, 301)}, outputs, steps=5)
    finish(clrunner)

    def flip(at):
        return lambda data: data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]

    def replace(old, new):
        return lambda data: data.replace(old, new)

    def other_chunk(_):
        return (folder / "u.zarr/u/c.1.0.0").read_bytes()

    for name, spoil, said in [
        ("u.zarr/u/c.0.0.0", flip(5000), "c.0.0.0 is damaged"),
        ("u.zarr/u/c.2.0.0", lambda data: data[:-1], "c.2.0.0 is damaged"),
        ("u.zarr/u/c.2.0.0", other_chunk, "c.2.0.0 holds more"),
        ("u.zarr/u/c.0.0.0", other_chunk, "u.zarr/u is damaged"),
        ("u.zarr/u/c.1.0.0", None, "c.1.0.0 is missing"),
        ("u.zarr/step/c.0", flip(20), "step/c.0 is damaged"),
        ("u.zarr/zarr.json", replace(b" 5,", b" 4,"), "u.zarr/zarr.json has changed"),
        ("u.zarr/u/zarr.json", replace(b"float32", b"int32"), "u/zarr.json has changed"),
        ("u.zarr/u/zarr.json", replace(b"u_i0", b"u_i2"), "u/zarr.json has changed"),
        ("u.zarr/step/zarr.json", None, "step/zarr.json is missing"),
        ("film.png", flip(44), "film.png is damaged"),
        ("film.png", flip(9000), "film.png is damaged"),
        ("film.png", flip(-1), "film.png is damaged"),
        ("path.xyz", flip(100), "path.xyz is damaged"),
    ]:
        path = folder / name
        sound = path.read_bytes()
        path.write_bytes(spoil(sound)) if spoil else path.unlink()
        assert said in clrunner.run("verify", "jobs.yaml", status=(1, 2)).stderr
        path.write_bytes(sound)

    metadata = folder / "u.zarr/u/zarr.json"
    metadata.write_text("{}")
    assert "already" in clrunner.run("jobs.yaml").stderr
    clrunner.run("verify", "jobs.yaml")

    # A lost chunk would read as zeros, so no run goes on without it.
    (folder / "u.zarr/u/c.0.0.0").unlink()
    refusal = clrunner.run("jobs.yaml", "--set", "steps=6", status=2)
    assert "c.0.0.0 is missing" in refusal.stderr


def test_only_the_jobs_own_files_in_a_zarr_folder_are_deleted(clrunner):
    arrays, outputs = {"a": whole_numbers(6, 8)}, {"a": {"every": 1, "format": "zarr"}}
    folder = counting(clrunner, arrays, outputs)
    foreign = clrunner.write("results/j/a.zarr/.zgroup", "{}")
    assert "a.zarr is in the way" in clrunner.run("jobs.yaml", "--restart", status=2).stderr
    foreign.unlink()

    clrunner.write("results/j/a.zarr/a/notes.txt", "mine")
    finish(clrunner)
    first = outputs_of(folder)
    clrunner.run("jobs.yaml", "--restart")
    assert outputs_of(folder) == first
    counting(clrunner, arrays, {"a": {"format": "raw"}})
    clrunner.run("jobs.yaml", "--restart")
    assert sorted(outputs_of(folder)) == ["a.raw", "a.zarr/a/notes.txt"]


# Extended XYZ -----------------------------------------------------------------------------------


@pytest.mark.readers
def test_ase_reads_positions(clrunner):
    import ase.io

    rng = np.random.default_rng(3)
    arrays = {
        "u": whole_numbers(150, 3),
        "plane": rng.normal(size=(2, 5, 2)) * 1e-30,
        "heavy": rng.normal(size=(7, 4)).astype("f4"),
        "cells": rng.integers(-9, 9, (7, 3), "i2"),
    }
    outputs = {name: {"format": "xyz"} for name in arrays}
    outputs["u"] |= {"every": 2, "last": True}
    labels = {"heavy": {"type": "float4"}, "cells": {"type": "short3"}}
    folder = counting(clrunner, arrays, outputs, steps=5, labels=labels)
    finish(clrunner)

    frames = ase.io.read(folder / "u.xyz", ":")
    assert [frame.info["step"] for frame in frames] == [2, 4, 5]
    assert np.array_equal([frame.positions for frame in frames], grown(arrays["u"], [2, 4, 5]))
    plane, heavy, cells = (ase.io.read(folder / f"{n}.xyz") for n in ("plane", "heavy", "cells"))
    assert np.array_equal(plane.positions, np.c_[arrays["plane"].reshape(10, 2), np.zeros(10)])
    assert np.array_equal(np.c_[heavy.positions, heavy.arrays["w"]], arrays["heavy"])
    assert np.array_equal(cells.positions, arrays["cells"])


# Pictures ---------------------------------------------------------------------------------------


def chunks_of(data):
    """Each PNG chunk's type and contents, once its CRC is checked, which Pillow spares most."""
    at = 8
    while at < len(data):
        (length,) = struct.unpack_from(">I", data, at)
        typed = data[at + 4 : at + 8 + length]
        assert struct.unpack_from(">I", data, at + 8 + length) == (zlib.crc32(typed),)
        yield typed[:4], typed[4:]
        at += length + 12


def test_an_animation_has_the_pictures_of_a_series(clrunner):
    rng = np.random.default_rng(4)
    arrays = {"u": whole_numbers(400, 701) % 200, "rgba": rng.integers(0, 256, (5, 7, 4), "u1")}
    kinds = {
        "grey": {"buffer": "u", "colormap": "grey", "range": [0, 255]},
        "mapped": {"buffer": "u", "colormap": "diverging", "range": [0, 200]},
        "rgba": {"buffer": "rgba"},
        "dot": {"buffer": "u", "slice": ":1, :1"},
    }
    outputs = {
        "still": {"buffer": "rgba", "format": "apng"},
        "never": {"buffer": "u", "every": 99, "format": "apng"},
    }
    for name, keys in kinds.items():
        outputs[name] = keys | {"every": 4, "format": "apng"}
        outputs[f"{name}_series"] = keys | {"every": 4, "format": "png", "digits": 3}
    folder = counting(clrunner, arrays, outputs, steps=12)
    finish(clrunner, "--set", "steps=5")
    finish(clrunner)

    assert np.array_equal(pictures_in(folder / "grey.png"), grown(arrays["u"], [4, 8, 12]))
    assert np.array_equal(pictures_in(folder / "still.png"), [arrays["rgba"]])
    assert not (folder / "never.png").exists()
    assert "already" in clrunner.run("jobs.yaml").stderr
    for name in kinds:
        series = sorted((folder / f"{name}_series").iterdir())
        assert [path.name for path in series] == ["004.png", "008.png", "012.png"]
        each = [pictures_in(path)[0] for path in series]
        assert np.array_equal(pictures_in(folder / f"{name}.png"), each), name
        chunks = list(chunks_of((folder / f"{name}.png").read_bytes()))
        numbers = [data[:4] for kind, data in chunks if kind in (b"fcTL", b"fdAT")]
        assert numbers == [struct.pack(">I", k) for k in range(len(numbers))]
        assert chunks[-1] == (b"IEND", b"")


def test_digits_are_part_of_an_output(clrunner):
    arrays, output = {"a": whole_numbers(6, 8)}, {"at": [0, 7, 100], "format": "png"}
    folder = counting(clrunner, arrays, {"a": output | {"digits": 2}}, steps=100)
    finish(clrunner)
    assert sorted(path.name for path in folder.glob("a/*")) == ["00.png", "07.png", "100.png"]
    assert json.loads((folder / "job.json").read_text())["job"]["outputs"]["a"]["digits"] == 2

    counting(clrunner, arrays, {"a": output}, steps=100)
    assert "rename the output" in clrunner.run("jobs.yaml", status=2).stderr
    clrunner.run("jobs.yaml", "--restart")
    assert sorted(path.name for path in folder.glob("a/*")) == ["0.png", "100.png", "7.png"]


# All three --------------------------------------------------------------------------------------


@pytest.mark.parametrize(
    ("name", "output", "said"),
    [
        ("a", {"format": "xyz"}, "positions need a last axis of 2, 3 or 4"),
        ("a", {"format": "apng", "slice": "0"}, "a picture needs two axes"),
        ("a", {"format": "apng", "digits": 4}, '"digits" goes only with format: png'),
        ("a", {"format": "png", "digits": 20}, "no step has more than 19 digits"),
        ("a", {"format": "zarr", "range": [0, 1]}, "only with format: png or apng"),
        ("step", {"buffer": "a", "format": "zarr"}, "rename the output"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(clrunner, name, output, said):
    counting(clrunner, {"a": whole_numbers(6, 8)}, {name: output})
    assert said in clrunner.run("jobs.yaml", status=2).stderr


@pytest.mark.readers
@pytest.mark.unsanitized
def test_they_open_while_later_frames_are_being_written(clrunner):
    import ase.io
    import xarray

    u = whole_numbers(300, 3) % 200
    grey = {"colormap": "grey", "range": [0, 255]}
    outputs = {
        "path": {"buffer": "u", "every": 1, "format": "xyz"},
        "u": {"every": 1, "format": "zarr"},
        "film": {"buffer": "u", "every": 1, "format": "apng", **grey},
    }
    folder = counting(clrunner, {"u": u}, outputs, steps=40, checkpoint="20 steps")
    disk = Disk(clrunner, "stall", match="sync */path.xyz")
    process = clrunner.start("jobs.yaml", "--no-tune", preload=disk)
    disk.wait_for_stall(process)

    shown = xarray.open_zarr(folder / "u.zarr").u
    assert 0 < len(shown) < (folder / "path.xyz").read_text().count("Properties")
    expected = grown(u, range(1, len(shown) + 1))
    assert np.array_equal(shown, expected)
    assert np.array_equal([a.positions for a in ase.io.read(folder / "path.xyz", ":")], expected)
    assert np.array_equal(pictures_in(folder / "film.png"), expected)
    assert (b"IEND", b"") in chunks_of((folder / "film.png").read_bytes())
    disk.release()
    process.finish(0)
