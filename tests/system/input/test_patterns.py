"""Patterns: many files in natural order, as one stream."""

import os

import numpy as np
import pytest
import tifffile

from harness import MIB, discrete_gpu
from pictures import noise, png

CODE = "kernel void add(global const float *a, global uint *sum) { *sum = *sum * 31 + (uint)*a; }"


def reading(pattern, shape, **keys):
    return {
        "name": "j",
        "vars": {"n": 0},
        "buffers": {"a": {"type": "uchar", "shape": shape}},
        "loop": [{"read": pattern, "to": "a", "count": "n"}],
        "outputs": {"a": {"every": 1}},
        **keys,
    }


def write_frames(clrunner, count, *shape):
    frames = noise(count, *shape)
    for index, frame in enumerate(frames):
        clrunner.write(f"frames/{index}.png", png(frame, interlace=index % 3 == 0))
    return frames


def test_files_of_each_format_stack_in_natural_order(clrunner):
    names = ["a/2", "a/09", "a/10", "a/10b", "a/100", "b2/1", "b10/0"]
    values = noise(len(names), 3, 4, bits=16)
    for name, one in zip(names, values, strict=True):
        clrunner.write(f"run[1]/{name}.png", png(one, 16))
        clrunner.write(f"run[1]/{name}.npy", np.asfortranarray(one))
        clrunner.write(f"run[1]/{name}.dat", b"head" + one.tobytes())
        clrunner.write(f"run[1]/{name}.csv", "".join(f"x,{r[0]},{r[3]}\n" for r in one))
        path = clrunner.folder / f"run[1]/{name}.tif"
        tifffile.imwrite(path, np.stack([one, one]), photometric="minisblack", compression="zlib")
    clrunner.write("run[1]/a/._2.png", b"what a Mac leaves beside a file")
    clrunner.write("run[1]/a/[12].npy", values[0] + 1)
    raw = {"path": "run[1]/*/*.dat", "format": "raw", "offset": 4}
    cases = {
        "png": ({"file": "run[1]/*/*.png"}, values),
        "one": ({"file": {"path": "run[1]/*/*.png", "frame": -3}}, values[-3]),
        "npy": ({"file": "run[1]/a/1?*.npy", "type": "float", "shape": [9, 4]}, values[2:5]),
        "raw": ({"file": raw, "type": "ushort", "shape": [7, 3, 4]}, values),
        "csv": ({"file": {"path": "run[1]/*/*.csv", "columns": [1, 2]}}, values[..., ::3]),
        "tif": ({"file": "run[1]/b[0-9]*/?.tif"}, np.stack([values[5:]] * 2, axis=1)),
        "written": ({"file": "run[1]/a/[12].npy"}, values[0] + 1),
    }
    buffers = {name: buffer for name, (buffer, _) in cases.items()}
    clrunner.jobs({"name": "j", "buffers": buffers, "outputs": {name: {} for name in cases}})
    assert "warning" not in clrunner.run("jobs.yaml").stderr
    for name, (buffer, expected) in cases.items():
        shaped = expected.reshape(buffer.get("shape", expected.shape))
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.npy"), shaped, name)


def test_pieces_run_across_the_files_of_arrays(clrunner):
    values = noise(3, 5, 2)
    for index, one in enumerate(values):
        clrunner.write(f"part{index}.npy", one)
    clrunner.jobs(reading("part*.npy", [4, 2]))
    clrunner.run("jobs.yaml")
    assert clrunner.load("j/a.npy").ravel().tolist() == [*values.ravel(), 0, 0]


@pytest.mark.large
@pytest.mark.parametrize("path", [[], [discrete_gpu()]], ids=["mapped", "pinned"])
@pytest.mark.costly
def test_blocks_that_end_inside_a_picture_and_a_resume(clrunner, path):
    frames = write_frames(clrunner, 14, 300, 500, 3)
    job = reading("frames/*.png", [100, 500, 3])
    job["buffers"]["a"]["type"] = "long"
    job["outputs"]["a"]["slice"] = ":, ::99"
    clrunner.jobs(job)
    clrunner.run("jobs.yaml", "--set", "steps=4", preload=path)
    clrunner.run("jobs.yaml", preload=path)
    np.testing.assert_array_equal(
        clrunner.load("j/a.npy").reshape(14, 300, 6, 3), frames[:, :, ::99]
    )


def test_the_odd_file_is_named_before_the_job_starts(clrunner):
    frames = write_frames(clrunner, 12, 4, 6)
    clrunner.jobs(reading("frames/*.png", [5, 4, 6]))
    odd = clrunner.folder / "frames/10.png"
    for content, words in [
        (png(noise(6, 4)), "holds uchar[6, 4], and frames/0.png holds uchar[4, 6]"),
        (png(frames[10], 16), "holds ushort[4, 6]"),
        (png(frames[10])[:-20], "cut short"),
        (None, "No such file"),
    ]:
        odd.unlink()
        _ = odd.write_bytes(content) if content else odd.symlink_to("gone.png")
        said = clrunner.run("jobs.yaml", status=2).stderr
        assert "frames/10.png" in said and words in said
    assert not (clrunner.folder / "results").exists()
    odd.unlink()
    assert "missing from the numbering: frames/10.png" in clrunner.run("plan", "jobs.yaml").stderr
    clrunner.jobs(reading("frames/*.pgn", [5, 4, 6]))
    assert "frames/*.pgn" in clrunner.run("jobs.yaml", status=2).stderr


def test_a_resume_notices_a_changed_file_and_not_a_touched_one(clrunner):
    frames = write_frames(clrunner, 6, 4, 6)
    clrunner.jobs(reading("frames/*.png", [4, 6]))
    clrunner.run("jobs.yaml", "--set", "steps=2")
    clrunner.write("frames/4.png", png(frames[4] ^ 1))
    assert 'file read into "a"' in clrunner.run("jobs.yaml", status=2).stderr
    clrunner.write("frames/4.png", png(frames[4]))
    added = clrunner.write("frames/6.png", png(frames[4]))
    clrunner.run("jobs.yaml", status=2)
    added.unlink()
    clrunner.run("jobs.yaml")
    np.testing.assert_array_equal(clrunner.load("j/a.npy"), frames)


def test_restart_keeps_results_that_a_pattern_names(clrunner):
    maker = {"name": "make", "buffers": {"a": {"type": "int", "shape": 2}}, "outputs": {"a": {}}}
    clrunner.jobs(maker)
    clrunner.run("jobs.yaml")
    clrunner.jobs(maker, {"name": "use", "buffers": {"a": {"file": "results/m*/*.npy"}}})
    said = clrunner.run("jobs.yaml", "--restart", status=2).stderr
    assert "--restart would delete results/make/a.npy" in said


@pytest.mark.memory
@pytest.mark.costly
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_many_pictures_stream_in_flat_memory(clrunner, slow, suffix):
    count, kinds = (100_000 if slow else 3_000), noise(7, 64, 64)
    (clrunner.folder / "frames").mkdir()
    for index, kind in enumerate(kinds):
        clrunner.write(f"{index}.png", png(kind))
        tifffile.imwrite(clrunner.folder / f"{index}.tif", kind, compression="zlib")
    for index in range(count):
        os.link(*(clrunner.folder / f"{name}.{suffix}" for name in (index % 7, f"frames/{index}")))
    job = reading(f"frames/*.{suffix}", [64, 64], code=CODE, outputs={"sum": {}})
    job["buffers"] = {
        "a": {"type": "float", "shape": [64, 64]},
        "sum": {"type": "uint", "shape": 1},
    }
    job["loop"].append({"kernel": "add", "global": 1})
    clrunner.jobs(job)
    (planned,) = clrunner.plan()
    counter = clrunner.count(sample_at=[count // 3, count])
    clrunner.run("jobs.yaml", preload=counter, timeout=600)
    worker = counter.worker
    assert worker[f"tree_bytes@{count}"] - worker[f"tree_bytes@{count // 3}"] < MIB
    assert worker[f"tree_bytes@{count}"] < planned["total_bytes"]
    for whose in ("own", "library") if suffix == "png" else ():  # libtiff takes no allocator
        assert worker[f"{whose}_allocations@{count}"] == worker[f"{whose}_allocations@{count // 3}"]
    expected = 0
    for index in range(count):
        expected = (expected * 31 + int(kinds[index % 7, 0, 0])) % 2**32
    assert clrunner.load("j/sum.npy") == expected


@pytest.mark.memory
@pytest.mark.large
@pytest.mark.costly
def test_what_libtiff_takes_is_planned_and_is_no_leak(clrunner):
    """Noise does not pack, so libtiff holds a strip as large as the picture."""
    picture = noise(3000, 4000)
    options = {"rowsperstrip": 3000, "compression": "zlib", "compressionargs": {"level": 1}}
    tifffile.imwrite(clrunner.folder / "0.tif", picture, **options)
    for index in range(1, 6):
        os.link(clrunner.folder / "0.tif", clrunner.folder / f"{index}.tif")
    job = reading("*.tif", [1000, 4000], outputs={"a": {"reduce": "sum"}})
    clrunner.jobs(job)
    (planned,) = clrunner.plan()
    clrunner.jobs(job, budget={"total": planned["total_bytes"] + MIB, "build": "1GiB"})
    result = clrunner.run("jobs.yaml")
    assert "warning" not in result.stderr and "resuming" not in result.stderr
    assert clrunner.load("j/a.npy") == picture[2000:].sum()
