"""What comes before a job runs: the check, the device, the verdict, the cache, and its folder."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from congruential import CODE, ENDLESS, ITEMS, expected, job, reader_of, too_large, visible_files
from harness import MIB, discrete_gpu, wait_until


def states(clrunner, *arguments):
    return {one["name"]: one["state"] for one in clrunner.status("jobs.yaml", *arguments)}


def builders(count):
    """The children that built something; the one that lists the devices does not."""
    return [one for one in count.processes if one["name"] == "clrunner-build" and one["builds"]]


def test_a_job_of_a_terabyte_is_refused_unbuilt_and_the_others_run(clrunner):
    unbuildable = too_large() | {"code": "this would not compile"}
    clrunner.jobs(job("before"), unbuildable, job("after"), budget="1GiB")
    result = clrunner.run("jobs.yaml", status=3)
    assert re.search(r'job "huge" refused: needs .*1 TiB.*budget is 1 GiB', result.stderr)
    assert not (clrunner.folder / "results/huge").exists()
    assert states(clrunner) == {"before": "done", "huge": "refused", "after": "done"}
    assert np.array_equal(clrunner.load("after/x.npy"), expected(10))

    count = clrunner.count()
    clrunner.run("jobs.yaml", "--only", "huge", status=3, preload=count)
    assert count.total("builds") == count.total("buffers") == 0


def test_without_a_platform_the_cause_is_given_once_and_no_job_has_failed(clrunner, tmp_path):
    clrunner.jobs(job("one"), job("two"))
    (tmp_path / "no-vendors").mkdir()
    nothing = {"OCL_ICD_VENDORS": tmp_path / "no-vendors"}
    said = clrunner.run("jobs.yaml", status=1, env=nothing).stderr
    assert said.count("no OpenCL platform") == 1
    assert f"only {nothing['OCL_ICD_VENDORS']} is searched" in said
    assert set(states(clrunner).values()) == {"pending"}
    clrunner.run("jobs.yaml")
    assert "already done" in clrunner.run("jobs.yaml", env=nothing).stderr


@pytest.mark.pocl
def test_gpu_never_falls_back_and_auto_says_that_it_does(clrunner):
    clrunner.jobs(job(), device="gpu")
    assert "must be a GPU" in clrunner.run("jobs.yaml", status=1).stderr
    assert not (clrunner.folder / "results").exists()
    (device,) = clrunner.run("devices", "--json").json["devices"]
    said = clrunner.run("jobs.yaml", "--device", "auto").stderr
    assert re.search(re.escape(device["name"]) + ".*there is no GPU", said)
    said = clrunner.run("jobs.yaml", "--restart", preload=discrete_gpu()).stderr
    assert "(GPU" in said
    assert "there is no GPU" not in said


@pytest.mark.pocl
def test_the_last_runs_devices_are_assumed_but_never_trusted(clrunner, tmp_path):
    driver = Path("/etc/OpenCL/vendors/pocl.icd").read_bytes()
    vendor = clrunner.write("vendors/pocl.icd", driver)
    clrunner.env["OCL_ICD_VENDORS"] = tmp_path / "vendors"
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()  # a cache holds only one list
    count = clrunner.count()
    clrunner.jobs(job())
    clrunner.run("jobs.yaml", preload=count)
    earlier = len(count.processes)
    clrunner.run("jobs.yaml", "--set", "steps=11", preload=count)
    assert [one["name"] for one in count.processes[earlier:]] == ["clrunner-worker"]

    vendor.unlink()
    before = (tmp_path / "results/walk/job.json").read_bytes()
    result = clrunner.run("jobs.yaml", "--set", "steps=12", preload=count, status=1)
    assert re.search("devices have changed.*no OpenCL platform", result.stderr, re.DOTALL)
    assert (tmp_path / "results/walk/job.json").read_bytes() == before

    vendor.write_bytes(driver)
    clrunner.write("vendors/second.icd", driver)  # so that the loader lists a second device
    clrunner.run("jobs.yaml", "--set", "steps=12", "--device", "1", preload=count)
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(12))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"steps": "10 +"}, r"jobs\.yaml:\d+:\d+"),
        ({"code": None, "source": "bad.cl"}, r"bad\.cl:2:\d+"),
        ({"loop": [{"kernel": "advnace", "global": ITEMS}]}, 'did you mean "advance"'),
        ({"buffers": {"x": {"type": "uint", "shape": ITEMS, "file": "no.npy"}}}, r"no\.npy"),
        ({"buffers": {"x": {"type": "uint", "shape": ITEMS, "file": "few.bin"}}}, r"few\.bin"),
    ],
    ids=["expression", "compile", "kernel", "missing", "short"],
)
def test_a_fault_in_the_last_job_keeps_the_first_from_running(clrunner, fault, message):
    clrunner.write("bad.cl", "kernel void advance(global uint *x) {\n  x[0] = nonsense;\n}\n")
    clrunner.write("few.bin", bytes(8))
    faulty = {key: value for key, value in job("last", **fault).items() if value is not None}
    clrunner.jobs(job("first"), faulty)
    assert re.search(message, clrunner.run("jobs.yaml", status=2).stderr)
    assert not (clrunner.folder / "results").exists()


def test_results_are_never_overwritten_without_restart(clrunner):
    clrunner.jobs(job(), job("other"))
    clrunner.run("jobs.yaml", "--only", "walk")
    before = visible_files(clrunner.folder / "results/walk")
    result = clrunner.run("jobs.yaml", "--set", "c=5", status=2)
    assert re.search(r'param "c".*--restart', result.stderr, re.DOTALL)
    assert visible_files(clrunner.folder / "results/walk") == before
    assert np.array_equal(clrunner.load("other/x.npy"), expected(10, c=5))
    clrunner.run("jobs.yaml", "--set", "c=5", "--restart")
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10, c=5))


def test_a_refused_restart_keeps_the_old_results(clrunner):
    clrunner.jobs(job())
    clrunner.run("jobs.yaml")
    clrunner.run("jobs.yaml", "--restart", "--budget", "1MiB", status=3)
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10))


@pytest.mark.parametrize("items", [ITEMS, 2 * MIB], ids=["small", "read-by-a-child"])
def test_an_input_that_keeps_its_size_and_date_is_still_seen_to_change(clrunner, items):
    path = clrunner.write("start.npy", np.arange(items, dtype=np.uint32))
    clrunner.jobs(job(buffers={"x": {"file": "start.npy"}}, outputs={"x": {"slice": ":16"}}))
    clrunner.run("jobs.yaml")
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10))
    dated = path.stat()
    path.touch()
    assert "already done" in clrunner.run("jobs.yaml").stderr
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\1")
    os.utime(path, ns=(dated.st_atime_ns, dated.st_mtime_ns))
    assert 'input file of buffer "x"' in clrunner.run("jobs.yaml", status=2).stderr


def test_job_json_adds_up_the_runs(clrunner):
    clrunner.jobs(job())
    clrunner.run("jobs.yaml")
    path = clrunner.folder / "results/walk/job.json"
    first = json.loads(path.read_text())
    clrunner.run("jobs.yaml", "--set", "steps=30")
    second = json.loads(path.read_text())
    assert (first["step"], second["step"], second["state"]) == (10, 30, "done")
    assert second["started"] == first["started"] <= second["finished"]
    assert second["run_seconds"] > first["run_seconds"] > 0
    assert second["identity"] == first["identity"]
    assert second["device"] in [
        d["name"] for d in clrunner.run("devices", "--json").json["devices"]
    ]
    assert second["peak_memory_bytes"] > MIB


def test_chained_jobs_go_on_from_each_other(clrunner):
    clrunner.jobs(job("a"), reader_of("a", "b", steps=5), reader_of("b", "c", steps=7))
    assert 'reads from job "b"' in clrunner.run("jobs.yaml", "--only", "c", status=1).stderr
    assert set(states(clrunner).values()) == {"pending"}
    clrunner.run("jobs.yaml", "--only", "a", "--only", "b")
    clrunner.run("jobs.yaml", "--only", "c")
    assert np.array_equal(clrunner.load("c/x.npy"), expected(22))


def test_a_reader_is_out_of_date_once_its_producer_has_gone_further(clrunner):
    clrunner.jobs(job("a"), reader_of("a", "b", steps=5))
    clrunner.run("jobs.yaml")
    clrunner.jobs(job("a", steps=20), reader_of("a", "b", steps=5))
    assert re.search(r'job "b".*input file', clrunner.run("jobs.yaml", status=2).stderr, re.DOTALL)
    clrunner.run("jobs.yaml", "--only", "b", "--restart")
    assert np.array_equal(clrunner.load("b/x.npy"), expected(25))


def test_the_reader_of_a_refused_job_stays_pending(clrunner):
    producer = job("a", budget="1MiB")
    clrunner.jobs(producer, reader_of("a", "b"), reader_of("b", "c"), job("free"))
    clrunner.run("jobs.yaml", status=3)
    assert states(clrunner) == {"a": "refused", "b": "pending", "c": "pending", "free": "done"}


@pytest.mark.unsanitized
def test_a_sweep_compiles_once_and_a_cache_hit_starts_no_builder(clrunner, slow):
    points = 100 if slow else 20
    cache = clrunner.cold_cache()
    clrunner.jobs(job(sweep={"c": {"from": 1, "to": points, "step": 1}}))
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=count)
    assert len(builders(count)) == 3  # signatures, a warm-up, and a measurement
    assert len(count.workers) == 1
    for c in range(1, points + 1):
        assert np.array_equal(clrunner.load(f"walk/c={c}/x.npy"), expected(10, c=c))

    again = ["jobs.yaml", "--restart", "--set", "c=3"]
    clrunner.run(*again, preload=(count := clrunner.count()))
    assert not builders(count)

    for entry in (cache / "clrunner/findings").iterdir():
        entry.write_bytes(entry.read_bytes()[:-1] + b"\xff")
    clrunner.run(*again, preload=(count := clrunner.count()))
    assert len(builders(count)) == 3


@pytest.mark.pocl
@pytest.mark.memory
@pytest.mark.slow
def test_an_emptied_driver_cache_is_filled_by_a_builder(clrunner):
    folder = clrunner.cold_cache() / "clrunner/pocl"
    clrunner.jobs(job())
    clrunner.plan()
    shutil.rmtree(folder)
    said = clrunner.run("jobs.yaml").stderr
    assert "building its kernels" in said
    assert "building again" not in said

    for subfolder in filter(Path.is_dir, list(folder.iterdir())):  # which only a worker can notice
        shutil.rmtree(subfolder)
    assert "building again" in clrunner.run("jobs.yaml", "--restart").stderr
    assert np.array_equal(clrunner.load("walk/x.npy"), expected(10))


@pytest.mark.pocl
@pytest.mark.memory
def test_a_builder_that_outgrows_its_cap_is_ended(clrunner):
    clrunner.cold_cache()
    clrunner.jobs(job(sweep={"c": [1, 2, 3]}), budget={"total": "1GiB", "build": "110MiB"})
    count = clrunner.count()
    result = clrunner.run("jobs.yaml", status=3, preload=count)
    assert re.search(r"refused: building.*more than 110 MiB.*build budget", result.stderr)
    assert len(builders(count)) == 1
    assert set(states(clrunner).values()) == {"refused"}
    said = clrunner.run("plan", "jobs.yaml", status=3).stdout
    assert "Raise the build budget; try 512 MiB" in said


@pytest.mark.crashes
@pytest.mark.parametrize(
    "body",
    ["while (*(volatile global uint *)x == 0) {}", "x[(ulong)(x[0] == 0) << 44] = x[0];"],
    ids=["endless", "crashing"],
)
@pytest.mark.costly
def test_a_kernel_that_blank_data_would_break_still_runs(clrunner, body):
    code = f"kernel void touchy(global uint *x) {{ {body} x[1] += 1; }}"
    buffers = {"x": {"type": "uint", "shape": 2, "fill": 7}}
    clrunner.jobs(job(code=code, buffers=buffers, loop=[{"kernel": "touchy", "global": 1}]))
    clrunner.run("jobs.yaml")
    assert clrunner.load("walk/x.npy").tolist() == [7, 17]


@pytest.mark.pocl
@pytest.mark.unsanitized
def test_a_missing_linker_is_the_machines_trouble(clrunner):
    clrunner.cold_cache()
    clrunner.jobs(job())
    linker = clrunner.write("bin/ld", "#!/bin/sh\nexit 1\n")
    linker.chmod(0o755)
    result = clrunner.run("jobs.yaml", status=(0, 1), env={"COMPILER_PATH": linker.parent})
    if result.status == 0:
        pytest.skip("this PoCL does not run that linker")
    assert states(clrunner) == {"walk": "pending"}
    clrunner.run("jobs.yaml")


@pytest.mark.pocl
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.unsanitized
@pytest.mark.costly
def test_a_supervisor_that_ends_during_a_build_leaves_no_linker(clrunner, number):
    clrunner.cold_cache()
    clrunner.jobs(job())
    linker = clrunner.write("bin/ld", "#!/bin/sh\nexec sleep 1000\n")
    linker.chmod(0o755)
    process = clrunner.start("jobs.yaml", env={"COMPILER_PATH": linker.parent})
    wait_until(lambda: process.pids("sleep") or not process.running)
    if not process.running:
        pytest.skip("this PoCL does not run that linker")
    process.send(number)
    process.finish(75 if number == signal.SIGTERM else -number)
    wait_until(lambda: not process.pids(), "the builder and its linker to end", timeout=60)


def test_a_kernels_printf_is_heard_once_and_spares_json(clrunner):
    code = CODE + 'kernel void greet(void) { printf("hello\\n"); }'
    clrunner.jobs(job(code=code, setup=[{"kernel": "greet", "global": 1}]))
    result = clrunner.run("jobs.yaml")
    assert (result.stdout, result.stderr.count("hello")) == ("hello\n", 0)
    result = clrunner.run("jobs.yaml", "--restart", "--json")
    assert result.json["jobs"][0]["state"] == "done"
    assert result.stderr.count("hello") == 1


def test_max_time_leaves_later_jobs_pending(clrunner):
    clrunner.jobs(job("long", ENDLESS), job("later"))
    clrunner.plan()
    clrunner.run("jobs.yaml", "--max-time", "500ms", status=75)
    assert states(clrunner)["later"] == "pending"
