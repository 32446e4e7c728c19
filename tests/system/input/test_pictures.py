"""PNG and TIFF files as inputs. Values come from the arrays that the files were written from."""

import io
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from harness import MIB
from pictures import chunk, noise, png


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **{"photometric": "minisblack", **options})
    return file.getvalue()


def pillow(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def assert_each_is_read(clrunner, suffix, cases):
    """One job has a buffer for each file, with the type and shape that the file tells."""
    for name, (content, _) in cases.items():
        clrunner.write(name + suffix, content)
    buffers = {name: {"file": name + suffix} for name in cases}
    clrunner.jobs({"name": "j", "buffers": buffers, "outputs": {name: {} for name in cases}})
    assert "warning" not in clrunner.run("jobs.yaml").stderr
    for name, (_, values) in cases.items():
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.npy"), values, name, strict=True)


def test_every_kind_of_png_gives_its_stored_values(clrunner):
    cases = {}
    gamma = chunk(b"gAMA", struct.pack(">I", 20000)) + chunk(b"tEXt", b"k\0" + b"v" * 100_000)
    palette, alpha = noise(16, 3), noise(16)
    for lace in (False, True):
        for bits in (8, 16):
            for lanes in ((), (2,), (3,), (4,)):
                values = noise(11, 13, *lanes, bits=bits)
                made = png(values, bits, interlace=lace, extra=gamma)
                cases[f"direct{bits}_{sum(lanes)}_{lace}"] = made, values
        for bits in (1, 2, 4):
            values = noise(9, 21, bits=bits)
            cases[f"grey{bits}_{lace}"] = png(values, bits, interlace=lace), values
            made = png(values, bits, interlace=lace, palette=palette[: 2**bits])
            cases[f"palette{bits}_{lace}"] = made, palette[values]
        made = png(values, interlace=lace, palette=palette, extra=chunk(b"tRNS", alpha.tobytes()))
        cases[f"clear_{lace}"] = made, np.column_stack([palette, alpha])[values]
        cases[f"dot_{lace}"] = png(noise(1, 1), interlace=lace), noise(1, 1)
    cases["keyed"] = png(noise(4, 5), extra=chunk(b"tRNS", b"\0\7")), noise(4, 5)
    wide = noise(2, 40_000, 4, bits=16)
    cases["wide"] = png(wide, 16, interlace=True), wide
    smooth = (np.indices((50, 70, 3)).sum(axis=0) ** 2 // 40).astype(np.uint8)
    cases["filtered"] = pillow(Image.fromarray(smooth), "PNG", optimize=True), smooth
    assert_each_is_read(clrunner, ".png", cases)


def test_every_kind_of_tiff_gives_its_stored_values(clrunner):
    cases = {}
    for dtype in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]:
        values = (noise(19, 23, bits=16) * 0.87 - 999).astype(np.int32).astype(dtype)
        cases[f"{dtype}_strips"] = tiff(values, rowsperstrip=5, byteorder=">"), values
        cases[f"{dtype}_tiles"] = tiff(values, tile=(16, 16), compression="zlib"), values
    stack, colours = noise(5, 19, 40, bits=16), noise(2, 33, 18, 3, bits=16)
    planes = {"photometric": "rgb", "planarconfig": "separate"}
    cases["stack"] = tiff(stack, compression="zlib", predictor=True), stack
    cases["big"] = tiff(stack, bigtiff=True, compression="lzma"), stack
    cases["imagej"] = tiff(stack, imagej=True), stack
    cases["colours"] = tiff(colours, photometric="rgb", tile=(16, 16)), colours
    cases["planes"] = tiff(np.moveaxis(colours, 3, 1), rowsperstrip=7, **planes), colours
    cases["tiled_planes"] = tiff(np.moveaxis(colours, 3, 1), tile=(16, 16), **planes), colours
    cases["mask"] = tiff(noise(9, 21, bits=1) > 0), noise(9, 21, bits=1)
    for codec in ("tiff_lzw", "packbits"):
        values = noise(30, 31, 4)
        cases[codec] = pillow(Image.fromarray(values), "TIFF", compression=codec), values
    lossy = pillow(Image.fromarray(noise(32, 32, 3)).convert("YCbCr"), "TIFF", compression="jpeg")
    cases["lossy"] = lossy, np.asarray(Image.open(io.BytesIO(lossy)).convert("RGB"))
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for page in stack[:2]:
            writer.write(page)
            writer.write(page[::2, ::2], subfiletype=1)
    cases["thumbnails"] = file.getvalue(), stack[:2]
    assert_each_is_read(clrunner, ".tif", cases)


def test_pictures_are_converted_cut_into_frames_and_read_in_pieces(clrunner):
    colours, stack = noise(6, 10, 3), noise(5, 4, 6, bits=16)
    clrunner.write("colours.PNG", png(colours))
    clrunner.write("picture.dat", b"12345" + png(colours, interlace=True))
    clrunner.write("stack.tiff", tiff(stack, rowsperstrip=3, compression="zlib"))
    buffers = {
        "vectors": {"type": "float3", "file": "colours.PNG"},
        "own": {"file": {"path": "picture.dat", "format": "png", "offset": 5, "frame": 0}},
        "page": {"type": "int", "file": {"path": "stack.tiff", "frame": -2}},
        "rows": {"type": "uchar3", "shape": [2, 10]},
        "pages": {"type": "double", "shape": [4, 6]},
    }
    loop = [
        {"read": "colours.PNG", "to": "rows", "wrap": True},
        {"read": "stack.tiff", "to": "pages", "wrap": True},
    ]
    outputs = {name: {"every": 1} for name in buffers}
    clrunner.jobs({"name": "j", "buffers": buffers, "loop": loop, "steps": 7, "outputs": outputs})
    clrunner.run("jobs.yaml", "--set", "steps=4")
    clrunner.run("jobs.yaml")
    steps = np.arange(7)
    expected = [[colours] * 7, [colours] * 7, [stack[-2]] * 7]
    expected += [colours.reshape(3, 2, 10, 3)[steps % 3], stack[steps % 5]]
    for name, values in zip(buffers, expected, strict=True):
        np.testing.assert_array_equal(clrunner.load(f"j/{name}.npy"), values, name)


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def pages(*arrays):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for values in arrays:
            writer.write(values)
    return file.getvalue()


GOOD_PNG, GOOD_TIFF = png(noise(20, 30)), tiff(noise(3, 20, 30))
BAD = [
    ("empty.png", b"", "it is empty"),
    ("text.png", b"<html>not found</html>", "not a PNG picture"),
    ("photo.png", b"\xff\xd8\xff\xe0 and so on", "JPEG"),
    ("head.png", GOOD_PNG[:20], "cut short"),
    ("half.png", GOOD_PNG[:400], "cut short"),
    ("tail.png", GOOD_PNG[:-5], "cut short"),
    ("flipped.png", flipped(GOOD_PNG, 300), "does not match its checksum"),
    ("endless.png", png(noise(2, 2), size=(2, 2**31 - 1)), "the limits for each are 1 and"),
    ("liar.png", png(noise(2, 2), size=(9000, 9000)), "cannot hold"),
    ("moving.png", png(noise(2, 2), extra=chunk(b"acTL", bytes(8))), "an animation"),
    ("deep.png", png(np.array([[1, 2], [3, 300]]), 16), "row 1, column 1 is 300"),
    ("empty.tif", b"", "it is empty"),
    ("half.tif", GOOD_TIFF[:1000], "cut short"),
    ("tail.tif", GOOD_TIFF[:-40], "cut short"),
    ("strip.tif", tiff(noise(20, 30), compression="zlib")[:-10], "cut short"),
    ("uneven.tif", pages(noise(4, 4), noise(4, 5)), "page 1 holds uchar[4, 5]"),
    ("complex.tif", tiff(np.ones((2, 2), np.complex64)), "complex"),
    ("onepage.tif", tiff(noise(5, 8, 8), imagej=True, truncate=True), "holds 5 pictures"),
    ("real.tif", tiff(np.array([[[1, 2]], [[0.5, 3]]])), "of page 1 is 0.5"),
]


def test_a_bad_picture_is_named_before_any_job_starts(clrunner):
    jobs = [{"name": "first", "buffers": {"a": {"type": "int", "shape": 1}}}]
    for name, content, _ in BAD:
        clrunner.write(name, content)
        jobs.append({"name": name, "buffers": {"a": {"type": "uchar", "file": name}}})
    clrunner.jobs(*jobs)
    said = clrunner.run("jobs.yaml", status=2).stderr.splitlines()
    for name, _, words in BAD:
        assert any(f"{name}:" in line and words in line for line in said), (name, said)
    assert not (clrunner.folder / "results").exists()


@pytest.mark.memory
@pytest.mark.costly
def test_a_picture_that_unpacks_to_more_than_the_budget_is_never_decoded(clrunner):
    """Interlaced rows are whole only at the end, so all of it would have to be held."""
    side = 30_000
    clrunner.write(
        "bomb.png", png(noise(2, 2), 16, interlace=True, size=(side, side)) + bytes(2**21)
    )
    loop = [{"read": "bomb.png", "to": "row"}]
    for kind, words in (("ushort", "decoders"), ("uchar", "to decode")):
        job = {"name": "j", "buffers": {"row": {"type": kind, "shape": side}}, "loop": loop}
        clrunner.jobs(job | {"steps": side}, budget="512MiB")
        result = clrunner.run("jobs.yaml", status=3, measure=True)
        assert words in result.stderr
        assert result.peak_bytes < 400 * MIB


@pytest.mark.parametrize(
    "digits", [pytest.param({}, marks=pytest.mark.costly), {"digits": 2}], ids=["bare", "padded"]
)
def test_a_job_reads_the_pictures_of_an_earlier_one(clrunner, digits):
    pictures = noise(12, 5, 7, 3)
    clrunner.write("pictures.npy", pictures)
    shown = {"buffer": "u", "format": "png", "range": [0, 255], **digits}
    maker = {
        "name": "make",
        "buffers": {"u": {"type": "uchar3", "shape": [5, 7]}},
        "loop": [{"read": "pictures.npy", "to": "u"}],
        "steps": 12,
        "outputs": {
            "all": shown | {"every": 1},
            "some": shown | {"when": "step % 2 == 0", "slice": "..., 0", "colormap": "grey"},
        },
    }
    reader = {
        "name": "use",
        "vars": {"n": 0},
        "buffers": {
            "whole": {"file": {"job": "make", "output": "all"}},
            "last": {"type": "float3", "file": {"job": "make", "output": "all", "frame": -1}},
            "batch": {"type": "uchar", "shape": [4, 5, 7]},
        },
        "loop": [{"read": {"job": "make", "output": "some"}, "to": "batch", "count": "n"}],
        "outputs": {"whole": {}, "last": {}, "batch": {"every": 1}, "n": {"every": 1}},
    }
    clrunner.jobs(maker, reader)
    clrunner.run("jobs.yaml")
    np.testing.assert_array_equal(clrunner.load("use/whole.npy"), pictures, strict=True)
    np.testing.assert_array_equal(clrunner.load("use/last.npy"), pictures[-1])
    assert clrunner.load("use/n.npy").tolist() == [4, 2]
    batches = clrunner.load("use/batch.npy").reshape(-1, 5, 7)
    np.testing.assert_array_equal(batches[:6], pictures[1::2, ..., 0])

    again = ("jobs.yaml", "--only", "use", "--restart")
    clrunner.write("results/make/all/montage.png", GOOD_PNG)
    clrunner.run(*again)
    stray = clrunner.write("results/make/all/10 copy.png", png(pictures[0]))
    assert "move the others away" in clrunner.run(*again, status=2).stderr
    stray.rename(stray.with_name("10.png"))
    assert "all/10.png" in clrunner.run(*again, status=2).stderr
