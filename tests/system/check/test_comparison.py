"""`clrunner check` compares Oclgrind's values with the real device's, and blames no sound code."""

import pytest

from harness.preloads import Preload

AGREE = "Its values agree with those on "


@pytest.fixture(autouse=True)
def only_once(opencl):
    if opencl.name != "pocl":
        pytest.skip("check brings its own implementation")


def check(clrunner, body, *, status=0, preload=(), scalar="float", **keys):
    code = f"kernel void k(global {scalar} *u, int n) {{ int i = get_global_id(0); {body} }}"
    job = {
        "name": "j",
        "code": code,
        "params": {"n": 2},
        "buffers": {"u": {"type": scalar, "shape": 64, "init": "i0 + 1"}},
        "steps": 100,
        "loop": [{"kernel": "k", "global": 64}],
    }
    clrunner.jobs(job | keys)
    return clrunner.run("check", "jobs.yaml", status=status, preload=preload).stdout


SMOOTH = "u[i] = 2 * u[i] + 1e-3f * sin(u[i]);"


def test_a_sound_driver_agrees(clrunner):
    assert AGREE in check(clrunner, SMOOTH)


def test_a_launch_that_goes_wrong_is_found_at_its_step(clrunner):
    wrong = Preload("wrong_bytes", {"WRONG_KERNEL": "k", "WRONG_FROM": 2})
    said = check(clrunner, "u[i] *= n;", status=4, preload=wrong)
    assert 'kernel k), step 1, element 63 of buffer "u" is 256.0 under Oclgrind' in said
    assert "but 128.0 on " in said


def test_wrong_bytes_are_found_among_inexact_functions(clrunner):
    wrong = Preload("wrong_bytes", {"WRONG_READS": 1})
    assert "Rounding does not explain" in check(clrunner, SMOOTH, status=4, preload=wrong)


@pytest.mark.parametrize(
    ("scalar", "body"),
    [
        ("float", "float x = 1 / (u[i] + 1); for (int t = 0; t < 200; t++) x = 1 - 1.9f * x * x;"),
        ("double", "double x = i + .1; for (int t = 0; t < 200; t++) x = 9 * sin(x) + exp(x / 9);"),
        ("float", "float x = sin(u[i] * 12.9898f) * 437585.4f; x -= floor(x);"),
    ],
    ids=["products", "functions", "hash"],
)
@pytest.mark.slow
def test_chaos_is_not_blamed(clrunner, scalar, body):
    said = check(clrunner, body + " u[i] = x;", scalar=scalar)
    assert AGREE in said or "Rounding could explain that" in said  # which, is the CPU's affair


HALVE = """
kernel void halve(read_only image2d_t photo, write_only image2d_t small, sampler_t smooth) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(small, at + SHIFT, read_imagef(photo, smooth, convert_float2(2 * at + 1)));
}
"""


@pytest.mark.costly
def test_the_rounding_of_pixels_is_not_blamed_but_a_write_outside_an_image_is(clrunner):
    """A quarter of these means lie halfway between two bytes."""
    clrunner.write("halve.cl", HALVE)
    image = {"type": "uchar4", "image": True}
    smooth = {"sampler": {"filter": "linear"}}
    clrunner.jobs(
        {
            "name": "j",
            "params": {"shift": 0},
            "programs": {"p": {"source": "halve.cl", "defines": {"SHIFT": "shift"}}},
            "buffers": {
                "photo": image | {"shape": [8, 8], "random": {"uniform": [0, 256]}},
                "small": image | {"shape": [4, 4]},
            },
            "loop": [{"kernel": "p.halve", "global": "small", "args": {"smooth": smooth}}],
        }
    )
    assert "Rounding could explain that" in clrunner.run("check", "jobs.yaml").stdout
    said = clrunner.run("check", "jobs.yaml", "--set", "shift=1", status=4).stdout
    assert "halve.cl:3:5: loop stage 1 (kernel p.halve)" in said
    assert "writes outside every image" in said


def test_the_order_of_atomics_is_not_blamed(clrunner):
    said = check(clrunner, "int at = atomic_inc(u); if (i > 0) u[i] = at;", scalar="int")
    assert "From loop stage 1 (kernel k) on, values depend on the order of atomics" in said


def test_functions_that_oclgrind_gets_wrong_are_mended(clrunner):
    """Each index is inside the buffer only if the function gives the right value."""
    checks = {
        "min((int3)(9, 9, 9), n).z": 2,
        "max((short16)(-9), (short)n).sf": 2,
        "min((uchar8)(9), (uchar)n).s7": 2,
        "clamp((long4)(9), 1L, (long)n).w": 2,
        "clamp((uint2)(0), (uint)n, 7u).y": 2,
        "ldexp((float3)(3), n).z": 12,
        "ldexp((double8)(3), n).s7": 12,
        "convert_int_rtn(-n / 3.0f)": -1,
        "convert_long4_sat_rtp((double4)(-n / 3.0)).w": 0,
        "min((float16)(9), (float)n).sf": 2,
        "max((double4)(-9), (double)n).w": 2,
        "fmin((float16)(9), (float)n).sf": 2,
        "fmax((float16)(-9), (float)n).sf": 2,
        "clamp((float16)(9), 1.0f, (float)n).sf": 2,
        "mix((float16)(0), (float16)(4), n / 4.0f).sf": 2,
        "step((float)n, (float16)(3)).sf": 1,
        "smoothstep(0.0f, (float)n, (float16)(1)).sf": 0.5,
    }
    body = "".join(f"u[{call} == {value} ? i : -1] += 1;\n" for call, value in checks.items())
    said = check(clrunner, body)
    assert said.startswith("j: no faults")
    assert AGREE in said
