"""What GPUs' drivers say and do that PoCL does not: names, limits, missing types, resets."""

import re
import shlex
import subprocess

import numpy as np
import pytest

import congruential as lcg
from harness.preloads import Preload, discrete_gpu
from harness.runner import ROOT

pytestmark = pytest.mark.pocl

ADDRESS_BITS, MAX_PARAMETER_SIZE, MAX_CONSTANT_ARGS = 0x100D, 0x1017, 0x1021
TWO_DEVICES = {"POCL_DEVICES": "basic basic"}


def gpu(card=None, ask=None, **settings):
    """The preloads for a simulated card; tests/preload/quirks.c tells the settings."""
    env = {f"QUIRK_{name.upper()}": value for name, value in settings.items()}
    env |= {f"QUIRK_ASK_{query}": value for query, value in (ask or {}).items()}
    return [Preload("quirks", env), discrete_gpu(card=card)]


def write_job(clrunner, code, stage=None, **keys):
    buffers = {"x": {"type": "float", "shape": 1024, "init": "i0"}}
    loop = [{"kernel": "k", "global": 1024} | (stage or {})]
    job = {"name": "j", "code": code, "buffers": buffers, "steps": 1, "loop": loop}
    clrunner.jobs(job | {"outputs": {"x": {}}} | keys)


def refusal(clrunner, preload=()):
    return clrunner.run("plan", "jobs.yaml", status=3, preload=preload).stderr


# Which card


@pytest.mark.parametrize(
    ("vendor", "expected"),
    [
        ("khr", [None, "00010203-0405-0607-0809-0a0b0c0d0ec0", "0002:c0:03.1"]),
        ("nvidia", [None, None, "0002:c0:03.1"]),
        ("amd", ["Radeon Quirk", None, "0000:c0:03.1"]),
        (None, [None, None, None]),
    ],
)
def test_a_card_is_known_by_what_its_driver_tells(clrunner, vendor, expected):
    (device,) = clrunner.run("devices", "--json", preload=gpu(vendor=vendor)).json["devices"]
    assert [device[key] for key in ("board", "uuid", "pci_address")] == expected


def test_an_amd_card_answers_to_its_board_and_keeps_its_name(clrunner):
    amd = gpu("rx7900xtx")
    clrunner.jobs(lcg.job(steps=10))
    clrunner.run("jobs.yaml", "--device=gfx1100", preload=amd)
    clrunner.jobs(lcg.job(steps=20))
    said = clrunner.run("jobs.yaml", "--device=radeon", preload=amd).stderr
    assert "gfx1100, Radeon Quirk" in said
    assert "warning" not in said
    assert clrunner.status()[0]["device"] == "gfx1100"
    assert (clrunner.load("walk/x.npy") == lcg.expected(20)).all()


def run_side_by_side(clrunner, preload, *options, env=None):
    """The devices that three jobs were given, and the log."""
    clrunner.jobs(lcg.job(sweep={"c": [1, 2, 3]}))
    done = clrunner.run(
        "jobs.yaml", "--parallel=auto", "--restart", *options, preload=preload, env=env
    )
    assert (clrunner.load("walk/c=3/x.npy") == lcg.expected(10, c=3)).all()
    return re.findall(r"device (\d): ", done.stderr), done.stderr


@pytest.mark.slow
def test_jobs_are_spread_over_like_cards_unless_the_wish_names_others(clrunner):
    assert run_side_by_side(clrunner, gpu(vendor="khr"), env=TWO_DEVICES)[0] == ["0", "1"]
    unlike = gpu(vendor="khr", second_name="Simulated old GPU")
    used, said = run_side_by_side(clrunner, unlike, env=TWO_DEVICES)
    assert used == ["0"]
    assert "device 1 (Simulated old GPU) is of another model" in said
    used, _ = run_side_by_side(clrunner, unlike, "--device=simulated", env=TWO_DEVICES)
    assert used == ["0", "1"]


def test_a_card_that_two_drivers_show_is_one_card(clrunner):
    assert run_side_by_side(clrunner, gpu(vendor="amd", two_drivers=1))[0] == ["0"]
    assert run_side_by_side(clrunner, gpu(two_drivers=1))[0] == ["0", "1"]


# Waiting


def test_a_reset_that_only_a_blocking_wait_reports_replaces_the_worker(clrunner):
    clrunner.jobs(lcg.job())
    said = clrunner.run("jobs.yaml", preload=gpu(reset_once=clrunner.folder / "reset")).stderr
    assert "the GPU hung, and was reset" in said
    assert (clrunner.load("walk/x.npy") == lcg.expected(10)).all()


def test_a_driver_that_spins_gets_no_blocking_wait_for_a_slow_batch(clrunner):
    clrunner.jobs(lcg.job())
    said = clrunner.run("jobs.yaml", preload=gpu(vendor="nvidia", slow_ms=1300)).stderr
    assert "CL_INVALID_OPERATION" not in said


def test_the_unit_makes_every_device_file_of_nvidias(tmp_path):
    unit = (ROOT / "config/systemd/system.service.in").read_text().replace("\\\n", " ")
    line = re.search(r"^ExecStartPre=-\+(.*)", unit, re.MULTILINE)[1]
    assert not set(line) & set("$%\\"), "systemd would expand these"
    command = shlex.split(line.replace("/proc/driver/nvidia", str(tmp_path)))
    assert subprocess.run(command, env={"PATH": tmp_path}, check=False).returncode == 0

    for bus, minor in {"0000:01:00.0": 0, "0000:c1:00.0": 5}.items():
        (tmp_path / "gpus" / bus).mkdir(parents=True)
        (tmp_path / "gpus" / bus / "information").write_text(
            f"IRQ: \t 9\nDevice Minor: \t {minor}\n"
        )
    mock = tmp_path / "nvidia-modprobe"
    mock.write_text('#!/bin/sh\necho "$*"\n')
    mock.chmod(0o755)
    calls = subprocess.check_output(command, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, text=True)
    assert calls.splitlines() == ["-c 255", "-u -c 0", "-c 0", "-c 5"]


# Limits

PLAIN = "kernel void k(global float *x) { x[get_global_id(0) % 1024] = get_local_size(0); }"


def requiring(items):
    return f"__attribute__((reqd_work_group_size({items}, 1, 1))) {PLAIN}"


def test_an_option_that_amds_compiler_rejects_is_bad_input(clrunner):
    write_job(clrunner, PLAIN, options="-no-such-option")
    said = clrunner.run("jobs.yaml", status=2, preload=gpu(options_error=-66)).stderr
    assert "-no-such-option" in said


@pytest.mark.slow
def test_amd_runs_large_groups_for_a_kernel_that_requires_them(clrunner):
    write_job(clrunner, requiring(1024))
    clrunner.run("jobs.yaml", preload=gpu("rx7900xtx"))
    assert (clrunner.load("j/x.npy") == 1024).all()
    assert "at most 512; lower the kernel's reqd_work_group_size" in refusal(
        clrunner, gpu("iris-xe")
    )
    write_job(clrunner, PLAIN, {"local": 512})
    assert "at most 256, unless the kernel declares" in refusal(clrunner, gpu("rx7900xtx"))


CHANGING = "1024 * (step + 1)"
NARROW = {"ask": {ADDRESS_BITS: 32}}


@pytest.mark.parametrize(
    ("code", "stage", "device", "words"),
    [
        (PLAIN, {"global": CHANGING, "local": 512}, {}, "512 along x, .* at most 256"),
        (PLAIN, {"global": [CHANGING, 32], "local": [32, 32]}, {}, "of 1024 work-.* at most 256"),
        (requiring(1024), {"global": CHANGING}, {}, "1024 along x, .* at most 256"),
        (PLAIN, {"global": 2**32}, NARROW, "reach 4294967296 along x, .* 32-bit .* 4294967295"),
        (PLAIN, {"global": CHANGING, "offset": 2**32}, NARROW, "reach 4294967297 along x"),
        (PLAIN, {"global": [1, 2**32]}, {"vendor": "amd"}, "4294967296 along y, .* 4294967295"),
    ],
)
def test_a_range_past_a_limit_is_refused_in_the_plan(clrunner, code, stage, device, words):
    write_job(clrunner, code, stage)
    assert re.search(rf"loop stage 1 \(kernel k\): .*{words}", refusal(clrunner, gpu(**device)))


def test_constant_arguments_are_counted_where_constant_memory_is_special(clrunner):
    names = [f"c{i}" for i in range(10)]
    code = f"""kernel void k(global float *x, {", ".join(f"constant float *{c}" for c in names)}) {{
        x[get_global_id(0)] = {" + ".join(f"*{c}" for c in names)}; }}"""
    buffers = {"x": {"type": "float", "shape": 1024}, "c": {"type": "float", "shape": 1, "init": 2}}
    write_job(clrunner, code, {"args": dict.fromkeys(names, "c")}, buffers=buffers)
    said = refusal(clrunner, gpu("h100", {MAX_CONSTANT_ARGS: 9}))
    assert re.search(r"loop stage 1 .* 10 `constant` arguments, .* at most 9", said)
    clrunner.plan(preload=gpu("h100", {MAX_CONSTANT_ARGS: 10}))
    clrunner.plan(preload=gpu("iris-xe"))
    clrunner.run("jobs.yaml")
    assert (clrunner.load("j/x.npy") == 20).all()


def test_the_arguments_bytes_are_counted_where_a_driver_does(clrunner):
    names = [f"v{i}" for i in range(17)]
    code = f"""kernel void k(global float *x, {", ".join(f"float16 {v}" for v in names)}) {{
        x[get_global_id(0)] = v16.sf; }}"""
    write_job(clrunner, code, {"args": {name: list(range(16)) for name in names}})
    size = 8 + 17 * 64
    said = refusal(clrunner, gpu(ask={MAX_PARAMETER_SIZE: size - 1}))
    assert re.search(rf"loop stage 1 .* take {size} bytes, .* at most {size - 1}", said)
    clrunner.plan(preload=gpu(ask={MAX_PARAMETER_SIZE: size}))
    clrunner.plan(preload=gpu(vendor="amd"))
    clrunner.run("jobs.yaml")
    assert (clrunner.load("j/x.npy") == 15).all()


# Types that a device lacks


@pytest.mark.parametrize(
    ("body", "missing"),
    [
        ("double a = x[0]; double2 b = a; x[1] = b.x;", "double"),
        ("typedef double4 real; real a = x[0]; x[1] = a.x;", "double"),
        ("half a = x[0]; x[1] = a;", "half"),
        ("half4 a = x[0]; x[1] = a.x;", "half"),
        ("x[0] = ((global half *)x)[2];", "half"),
    ],
)
@pytest.mark.costly
def test_a_missing_type_takes_one_sentence(clrunner, body, missing):
    write_job(
        clrunner,
        f"kernel void k(global float *x) {{ {body} }}",
        params={"n": 1},
        sweep={"n": [1, 2]},
    )
    said = refusal(clrunner, gpu())
    (line,) = re.findall(r"jobs.yaml:\d+.*", said)
    assert f"compute in {missing} precision, which Simulated discrete GPU does not have" in line


@pytest.mark.parametrize(
    "body", ["x[0] = doubled;", "int half = 2; x[half] = 0;", "x[0] = half_n;"]
)
def test_another_mistake_is_not_blamed_on_the_device(clrunner, body):
    write_job(clrunner, f"kernel void k(global float *x) {{ {body} /* double */ }}")
    assert "precision" not in clrunner.run("plan", "jobs.yaml", status=2, preload=gpu()).stderr


def test_doubles_that_nothing_computes_with_need_none(clrunner):
    code = """
        #ifdef cl_khr_fp64
        typedef double real;
        #else
        typedef float real; // not double
        #endif
        kernel void k(global float *x) { x[get_global_id(0)] = sizeof(real); }"""
    values = np.arange(8) / 3
    clrunner.write("d.npy", values)
    buffers = {
        "x": {"type": "float", "shape": 1024},
        "d": {"file": "d.npy"},
        "e": {"type": "double", "shape": 8},
    }
    loop = [{"kernel": "k", "global": 1024}, {"copy": "d", "to": "e"}]
    write_job(clrunner, code, buffers=buffers, loop=loop, outputs={"x": {}, "e": {}})
    clrunner.run("jobs.yaml", preload=gpu())
    assert (clrunner.load("j/x.npy") == 4).all()
    assert (clrunner.load("j/e.npy") == values).all()
