"""Images and samplers: what kernels see of them, and that all else takes them as buffers."""

import itertools

import numpy as np
import pytest

from harness import discrete_gpu

RNG = np.random.default_rng(5)
AT = "int2 at = (int2)(get_global_id(0), get_global_id(1));"
FLAT = "get_global_id(1) * get_global_size(0) + get_global_id(0)"


def image(type_, shape, **keys):
    return {"type": type_, "shape": list(shape), "image": True, **keys}


def noise(dtype, *shape):
    """Any bytes at all, so NaNs of every kind and -128 too."""
    return (
        RNG.integers(0, 256, np.prod(shape) * np.dtype(dtype).itemsize, np.uint8)
        .view(dtype)
        .reshape(shape)
    )


def same_bytes(got, expected):
    return got.shape == expected.shape and got.tobytes() == expected.tobytes()


# Kernels ------------------------------------------------------------------------------------------

SAMPLE = f"""
kernel void sample(read_only image2d_t photo, sampler_t how, float2 scale, global float4 *seen) {{
    {AT}
    seen[{FLAT}] = read_imagef(photo, how, (convert_float2(at) * 1.25f - 3.125f) * scale);
}}
"""
PADDING = {
    "clamp": "constant",
    "clamp_to_edge": "edge",
    "repeat": "wrap",
    "mirrored_repeat": "symmetric",
}


def sampled(photo, filter_, address, count):
    """The OpenCL specification's formula, at the kernel's places."""
    padded = np.pad(photo / 255, [(16, 16), (16, 16), (0, 0)], PADDING[address])
    place = np.arange(count) * 1.25 - 3.125 + 16
    for _ in range(2):
        low = np.floor(place - 0.5 * (filter_ == "linear")).astype(int)
        share = (place - 0.5 - low)[:, None, None] * (filter_ == "linear")
        padded = (padded[low] * (1 - share) + padded[low + 1] * share).swapaxes(0, 1)
    return padded


def test_eight_bit_pixels_are_filtered_as_reals_by_each_sampler(clrunner):
    photo = noise(np.uint8, 8, 16, 4)
    clrunner.write("photo.npy", photo)
    samplers = {
        f"{filter_}_{address}": {
            "filter": filter_,
            "address": address,
            "normalized": "rep" in address,
        }
        for filter_ in ("nearest", "linear")
        for address in PADDING
    }
    clrunner.jobs(
        {
            "name": "j",
            "code": SAMPLE,
            "buffers": {"photo": {"file": "photo.npy", "type": "uchar4", "image": True}}
            | {name: {"type": "float4", "shape": [20, 20]} for name in samplers},
            "loop": [
                {
                    "kernel": "sample",
                    "global": name,
                    "args": [
                        "photo",
                        {"sampler": how},
                        [1 / 16, 1 / 8] if how["normalized"] else [1, 1],
                        name,
                    ],
                }
                for name, how in samplers.items()
            ],
            "outputs": dict.fromkeys(samplers),
        }
    )
    clrunner.run("jobs.yaml")
    for name, how in samplers.items():
        expected = sampled(photo, how["filter"], how["address"], 20)
        # A GPU's filter has weights of 8 bits.
        np.testing.assert_allclose(
            clrunner.load(f"j/{name}.npy"), expected, atol=1 / 128, err_msg=name
        )


KINDS = f"""
#define BOTH(at) (read_imageui(counts, at).x + read_imagei(signs, at).x)
float dimmed(int2 at, read_only image2d_t any) {{ return read_imagef(any, at).x * 0.2f; }}
kernel void mix(read_only image2d_t counts, read_only image2d_t signs, read_only image2d_t grey,
                read_only image3d_t volume, write_only image2d_t sum, write_only image2d_t dim) {{
    {AT}
    write_imagef(sum, at, (int)BOTH(at) + read_imagef(volume, (int4)(at, 2, 0)).x);
    write_imagef(dim, at, dimmed(at, grey));
}}
"""


@pytest.mark.costly
def test_each_image_gets_the_kind_of_pixel_that_its_calls_take(clrunner):
    arrays = {
        "counts": noise(np.uint8, 5, 7),
        "signs": noise(np.int16, 5, 7),
        "grey": noise(np.uint16, 5, 7),
        "volume": RNG.integers(0, 99, (3, 5, 7)).astype(np.float32),
    }
    for name, array in arrays.items():
        clrunner.write(f"{name}.npy", array)
    clrunner.jobs(
        {
            "name": "j",
            "code": KINDS,
            "buffers": {name: {"file": f"{name}.npy", "image": True} for name in arrays}
            | {"sum": image("float", (5, 7)), "dim": image("ushort", (5, 7))},
            "loop": [{"kernel": "mix", "global": "sum"}],
            "outputs": {"sum": None, "dim": None},
        }
    )
    clrunner.run("jobs.yaml")
    total = arrays["counts"].astype(int) + arrays["signs"] + arrays["volume"][2]
    assert np.array_equal(clrunner.load("j/sum.npy"), total)
    assert np.array_equal(clrunner.load("j/dim.npy"), np.rint(arrays["grey"] / 5))


# As buffers ---------------------------------------------------------------------------------------

TYPES = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "half": np.float16,
    "float": np.float32,
}


def test_bytes_come_through_every_type_and_every_kind_of_copy(clrunner):
    buffers, loop, expected = {}, [], {}
    normalized = ["uchar", "ushort"]
    if "pocl" not in clrunner.implementation.skips:  # signed ones are optional
        normalized += ["char", "short"]
    for scalar, dtype in TYPES.items():
        data = noise(dtype, 3, 5, 7, 4)
        clrunner.write(f"{scalar}.npy", data)
        kind = "normalized" if scalar in normalized else True
        chain = {
            f"{scalar}_a": image(f"{scalar}4", (3, 5, 7), file=f"{scalar}.npy"),
            f"{scalar}_b": image(f"{scalar}4", (3, 5, 7)),
            f"{scalar}_c": image(scalar, (12, 35), image=kind),
            f"{scalar}_d": {"type": scalar, "shape": 420},
            f"{scalar}_e": image(f"{scalar}4", (1, 105), image=kind),
        }
        names = list(chain)
        loop += [{"copy": a, "to": b} for a, b in itertools.pairwise(names)]
        loop += [{"fill": names[0], "value": [1, 2, 3, -128 if scalar == "char" else 4]}]
        buffers |= chain
        filled = np.array([1, 2, 3, -128 if scalar == "char" else 4], dtype)
        expected[names[0]] = np.broadcast_to(filled, data.shape)
        expected[names[-1]] = data.reshape(1, 105, 4)
    clrunner.jobs(
        {"name": "j", "buffers": buffers, "loop": loop, "outputs": dict.fromkeys(expected)}
    )
    clrunner.run("jobs.yaml")
    for name, array in expected.items():
        assert same_bytes(clrunner.load(f"j/{name}.npy"), array), name


@pytest.mark.costly
@pytest.mark.large
def test_images_larger_than_a_block_are_cut_anywhere(clrunner):
    """Rows and planes of prime lengths, so no block and no piece of the relay ends with one."""
    shape = (3, 331, 1009)
    pieces = noise(np.float32, 2, *shape, 4)
    clrunner.write("pieces.npy", pieces)
    clrunner.jobs(
        {
            "name": "j",
            "buffers": {
                "a": image("float4", shape),
                "wide": image("float", (3 * 331, 4 * 1009)),
                "ramp": image("uint", shape, init="i0 * 1000000 + i1 * 2000 + i2"),
                "same": image("ushort4", shape, fill=[1, 2, 3, 4]),
            },
            "steps": 2,
            "loop": [{"read": "pieces.npy", "to": "a"}, {"copy": "a", "to": "wide"}],
            "outputs": {"a": {"every": 1}, "wide": None, "ramp": None, "same": None},
        }
    )
    clrunner.run("jobs.yaml")
    z, y, x = np.indices(shape)
    assert same_bytes(clrunner.load("j/a.npy"), pieces)
    assert same_bytes(clrunner.load("j/wide.npy"), pieces[1].reshape(3 * 331, -1))
    assert np.array_equal(clrunner.load("j/ramp.npy"), z * 1000000 + y * 2000 + x)
    assert (clrunner.load("j/same.npy") == [1, 2, 3, 4]).all()


ROLL = f"""
kernel void roll(read_only image2d_t u, write_only image2d_t next, sampler_t nearest) {{
    {AT}
    int2 from = (int2)((at.x + 1) % get_image_width(u), at.y);
    write_imagef(next, at, read_imagef(u, nearest, from));
}}
"""


def rolling(clrunner, **keys):
    """Gives the frames that it must make."""
    first = noise(np.uint8, 6, 11, 3)
    clrunner.write("first.npy", first)
    job = {
        "name": "j",
        "code": ROLL,
        "vars": {"green": 0},
        "buffers": {
            "u": {"file": "first.npy", "image": True},
            "next": image("uchar3", (6, 11)),
            "total": {"type": "long", "shape": 1},
        },
        "steps": 9,
        "loop": [
            {"kernel": "roll", "global": "u", "args": {"nearest": {"sampler": None}}},
            {"swap": ["u", "next"]},
            {"reduce": "u", "op": "sum", "to": "total"},
            {"set": {"green": "u[2, 3, 1]"}},
        ],
        "outputs": {
            "u": {"every": 1},
            "corner": {"buffer": "u", "every": 1, "slice": "::2, 1:4"},
            "lanes": {"buffer": "u", "every": 1, "slice": "5, 10, 1:"},
            "green": {"every": 1},
            "total": None,
        },
    }
    clrunner.jobs(job | keys)
    return np.stack([np.roll(first, -step, 1) for step in range(1, 10)])


def test_stages_outputs_and_stored_states_take_an_image(clrunner):
    frames = rolling(clrunner)
    count = clrunner.count()
    clrunner.run("jobs.yaml", "--set", "steps=3", preload=count)
    assert count.worker["late_buffers"] == 0
    clrunner.run("export", "jobs.yaml", "--to", "state")
    assert np.array_equal(np.load(clrunner.folder / "state/u.npy"), frames[2])
    (plan,) = clrunner.plan()
    count = clrunner.count()
    assert "step 3" in clrunner.run("jobs.yaml", preload=count).stderr
    if clrunner.implementation.name == "pocl":
        assert count.worker["buffer_bytes"] == plan["device_bytes"]
    assert np.array_equal(clrunner.load("j/u.npy"), frames)
    assert np.array_equal(clrunner.load("j/corner.npy"), frames[:, ::2, 1:4])
    assert np.array_equal(clrunner.load("j/lanes.npy"), frames[:, 5, 10, 1:])
    assert np.array_equal(clrunner.load("j/green.npy"), frames[:, 2, 3, 1])
    assert clrunner.load("j/total.npy") == frames[0].sum()


@pytest.mark.costly
@pytest.mark.large
def test_stages_and_outputs_that_compute_take_images(clrunner):
    data = RNG.permutation(2 * 6 * 8).reshape(2, 6, 8).astype(np.float32)
    clrunner.write("data.npy", data)
    clrunner.jobs(
        {
            "name": "j",
            "buffers": {
                "a": image("float", (6, 8)),
                "sums": image("float", (6, 8)),
                "order": image("uchar4", (6, 2), init=["i0", "i1", 0, 9]),
                "keys": {"type": "int", "values": [5, 4, 3, 0, 1, 2]},
                "waves": {"type": "float2", "shape": [6, 5]},
            },
            "steps": 2,
            "loop": [
                {"read": "data.npy", "to": "a"},
                {"scan": "a", "to": "sums"},
                {"fft": "a", "to": "waves"},
                {"sort": "keys", "with": ["order"]},
            ],
            "outputs": {
                **dict.fromkeys(["sums", "order", "waves"]),
                "top": {"buffer": "a", "every": 2, "over": {"op": "max", "every": 1}},
                "probes": {"buffer": "a", "every": 1, "points": [[1, 2], [5, 0]]},
                "row": {
                    "every": 1,
                    "columns": {"a": "a[step, 3]", "key": "keys[1]", "lane": "order[0, 1, 3]"},
                },
            },
        }
    )
    clrunner.run("jobs.yaml")
    assert np.array_equal(clrunner.load("j/sums.npy").ravel(), data[1].cumsum())
    assert clrunner.load("j/order.npy")[:, 1].tolist() == [[i, 1, 0, 9] for i in (3, 4, 5, 2, 1, 0)]
    np.testing.assert_allclose(
        clrunner.load("j/waves.npy") @ [1, 1j], np.fft.rfftn(data[1]), atol=1e-2
    )
    assert np.array_equal(clrunner.load("j/top.npy")[0], data.max(0))
    assert np.array_equal(clrunner.load("j/probes.npy"), data[:, [1, 5], [2, 0]])
    rows = np.loadtxt(clrunner.folder / "results/j/row.csv", delimiter=",", skiprows=1)
    assert rows.tolist() == [[step, data[step - 1, step, 3], 1, 9] for step in (1, 2)]


def test_a_job_starts_from_an_image_as_from_a_buffer(clrunner):
    buffers = {
        "u": image("ushort4", (3, 5), init="i0 * 5 + i1"),
        "v": {"type": "float", "shape": [2, 2], "fill": 7},
    }
    traded = {"u": {"type": "ushort4", "shape": [3, 5]}, "v": image("float", (2, 2))}
    clrunner.jobs(
        {"name": "first", "buffers": buffers},
        {"name": "j", "start": {"job": "first"}, "buffers": traded, "outputs": dict.fromkeys("uv")},
    )
    clrunner.run("jobs.yaml")
    assert (clrunner.load("j/u.npy") == np.arange(15).reshape(3, 5, 1)).all()
    assert (clrunner.load("j/v.npy") == 7).all()


def test_another_sampler_is_another_job(clrunner):
    rolling(clrunner)
    clrunner.run("jobs.yaml")
    path = clrunner.folder / "jobs.yaml"
    path.write_text(path.read_text().replace('"sampler": null', '"sampler": {"address": "none"}'))
    assert "loop stage 1" in clrunner.run("jobs.yaml", status=2).stderr


PAINT = f"""
kernel void count(global int *n) {{ n[get_global_id(0)] += get_global_id(0); }}
kernel void paint(global const int *n, write_only image2d_t shown) {{
    {AT}
    write_imagei(shown, at, n[{FLAT}]);
}}
"""


@pytest.mark.costly
@pytest.mark.large
@pytest.mark.parametrize(
    ("form", "every"),
    [("group", 100), ("group", 10), pytest.param("wrapper", 1, marks=pytest.mark.slow)],
)
def test_forms_serve_the_stages_that_have_no_image(clrunner, form, every):
    clrunner.jobs(
        {
            "name": "j",
            "code": PAINT,
            "buffers": {"n": {"type": "int", "shape": 64}, "shown": image("int", (8, 8))},
            "steps": 1000,
            "loop": [
                {"kernel": "count", "global": 64},
                {"kernel": "paint", "global": "shown", "every": every},
            ],
            "outputs": {"shown": {"every": 100}},
        }
    )
    said = clrunner.run("plan", "jobs.yaml", "--form", form).stdout
    assert f"form {form} runs" in said
    assert every > 1 or 'declined: loop stage 2 (kernel paint) uses the image "shown"' in said
    clrunner.run("jobs.yaml", "--form", form)
    expected = np.arange(100, 1001, 100)[:, None] * np.arange(64)
    assert np.array_equal(clrunner.load("j/shown.npy").reshape(10, 64), expected)


# Refusals -----------------------------------------------------------------------------------------

MISTAKES = """
kernel void reals(read_only image2d_t a, sampler_t s, write_only image2d_t b) {
    write_imagef(b, (int2)0, read_imagef(a, s, (int2)0));
}
kernel void wholes(read_only image2d_t a, sampler_t s, global uint4 *plain) {
    *plain = read_imageui(a, s, (int2)0);
}
kernel void either(read_only image2d_t a, global uint4 *plain) {
#ifdef REALS
    *plain = convert_uint4(read_imagef(a, (int2)0));
#else
    *plain = read_imageui(a, (int2)0);
#endif
}
"""
NEAREST, LINEAR = {"sampler": None}, {"sampler": {"filter": "linear"}}


def launch(kernel, *args):
    return {"kernel": kernel, "global": 1} | ({"args": list(args)} if args else {})


REALS, WHOLES = launch("reals", "a", NEAREST, "b"), launch("wholes", "a", NEAREST, "plain")


@pytest.mark.parametrize(
    ("a", "loop", "status", "words"),
    [
        ({"shape": 16}, [], 2, "an image has the shape [height, width]"),
        ({"shape": [0, 4]}, [], 2, "at least one pixel"),
        ({"type": "double"}, [], 2, "at most 32 bits"),
        ({"type": "float8"}, [], 2, "one to four numbers"),
        ({"type": "int", "image": "normalized"}, [], 2, "only integers of 8 or 16 bits"),
        ({"image": "2d"}, [], 2, "must be true, false, normalized or integer"),
        ({"image": False}, [{"swap": ["a", "b"]}], 2, 'only one of "a" and "b" is an image'),
        ({"image": False}, [REALS], 2, "give that image: true"),
        ({"type": "uchar", "shape": [4, 4, 3]}, [REALS], 2, "give it the type uchar3"),
        (
            {"type": "int"},
            [REALS],
            2,
            "undefined for pixels of int; change the type, or call read_imagei",
        ),
        ({"type": "float"}, [WHOLES], 2, "or call read_imagef"),
        ({"image": "integer"}, [REALS], 2, 'to read_imagef, but "a" has image: integer'),
        ({}, [REALS, WHOLES], 2, 'to read_imageui, but kernel "reals" passes'),
        ({"image": "integer"}, [{"swap": ["a", "b"]}], 2, "those that it is swapped with"),
        ({}, [launch("either")], 2, "write image: normalized"),
        ({}, [launch("reals")], 2, "write args: {s: {sampler: {filter: nearest}}}"),
        ({}, [launch("reals", "a", 1, "b")], 2, "it takes a sampler, as in"),
        ({}, [launch("reals", "a", NEAREST, "a")], 2, "write to a second image"),
        ({}, [launch("wholes", "a", LINEAR, "plain")], 2, "a linear filter is undefined"),
        ({}, [launch("wholes", "a", NEAREST, "b")], 2, 'it is a pointer, but "b" is an image'),
        (
            {},
            [launch("reals", "a", {"sampler": {"address": "repeat"}}, "b")],
            2,
            "add normalized: true",
        ),
        ({"shape": [1, 10**6]}, [REALS], 3, "1,000,000 pixels wide"),
        pytest.param(
            {"type": "uchar2"},
            [REALS],
            3,
            "of normalized uchar2; use uchar4",
            marks=pytest.mark.pocl,
        ),
    ],
)
def test_a_mistake_is_named_before_the_start(clrunner, a, loop, status, words):
    buffers = {
        "a": image("uchar4", (4, 4)) | a,
        "b": image("uchar4", (4, 4), image="normalized"),
        "plain": {"type": "uint4", "shape": 1},
    }
    clrunner.write("mistakes.cl", MISTAKES)
    clrunner.jobs({"name": "j", "source": "mistakes.cl", "buffers": buffers, "loop": loop})
    assert words in clrunner.run("jobs.yaml", status=status).stderr
    assert not (clrunner.folder / "results/j/.clrunner/claim").exists()


@pytest.mark.pocl
@pytest.mark.parametrize(("side", "words"), [(0, "has no images"), (10, "11 pixels wide")])
def test_a_cards_limits_are_held_to(clrunner, side, words):
    rolling(clrunner)
    env = {"DISCRETE_IMAGE_SIDE": side, "XDG_CACHE_HOME": clrunner.scratch()}
    said = clrunner.run("jobs.yaml", preload=discrete_gpu(), env=env, status=3).stderr
    assert 'the image "u"' in said
    assert words in said
