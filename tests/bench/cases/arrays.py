"""Scan and sort against the faster of PyOpenCL's and Boost.Compute's, and a histogram against
NumPy's. Each process loads its arrays once, works on them many times, and saves the same bytes."""

import json
import sys

import numpy as np

from harness import HERE, Contender, Row

COUNT = 16_000_000
PYTHON = [sys.executable, HERE / "peers" / "arrays.py"]


def build_boost(bench):
    program = bench.cache / "boost-arrays"
    if not program.exists():
        bench.cache.mkdir(exist_ok=True)
        options = ["-O2", "-std=c++17", "-w", "-DCL_TARGET_OPENCL_VERSION=120"]
        bench.call(["c++", *options, HERE / "peers" / "arrays.cpp", "-o", program, "-lOpenCL"])
    return program


def given(bench, name, array, kind):
    array.tofile(bench.folder / f"{name}.raw")
    return {"type": kind, "shape": array.size, "file": f"{name}.raw"}


def ours(bench, buffers, loop, outputs, times):
    job = {"name": "j", "buffers": buffers, "steps": times, "checkpoint": "off", "loop": loop}
    job["outputs"] = {name: {"format": "raw"} for name in outputs}
    path = bench.write("jobs.yaml", json.dumps({"jobs": [job]}))
    return bench.clrunner(path, outputs=("j/*.raw",))


def peer(bench, program, work, times):
    results = bench.folder / "peer"
    return Contender([*program, work, times, bench.folder, results], results, ("*.raw",))


def against_libraries(bench, title, work, job, turns):
    """To be 1.5 times as fast as each is to be so against the faster. PyOpenCL is by far the
    slower, and gets fewer turns."""
    for name, program in ("PyOpenCL", PYTHON), ("Boost.Compute", [build_boost(bench)]):
        times = bench.scaled(turns[name])
        seconds = bench.race(ours(bench, *job, times), peer(bench, program, work, times))
        yield Row(f"{title}, {times} times", name, *seconds, 1.5)


def scan(bench):
    """The terms are small whole numbers, so every order of adding gives the same floats."""
    turns = {"PyOpenCL": 50, "Boost.Compute": 500}
    for kind, dtype in ("int", np.int32), ("float", np.float32):
        terms = np.random.default_rng(1).integers(-9, 10, COUNT).astype(dtype)
        buffers = {"terms": given(bench, "terms", terms, kind)}
        buffers["sums"] = {"type": kind, "shape": COUNT}
        job = buffers, [{"scan": "terms", "to": "sums"}], ["sums"]
        title = f"Scan of 16 million {kind}s"
        yield from against_libraries(bench, title, f"scan-{kind}", job, turns)


def sort(bench):
    """Each sort begins from the same random keys."""
    turns = {"PyOpenCL": 2, "Boost.Compute": 5}
    keys = np.random.default_rng(2).integers(0, 2**32, COUNT, dtype=np.uint32)
    buffers, loop = {}, []
    for name, array in ("keys", keys), ("values", np.arange(COUNT, dtype=np.uint32)):
        buffers[f"first_{name}"] = given(bench, name, array, "uint")
        buffers[name] = {"type": "uint", "shape": COUNT}
        loop.append({"copy": f"first_{name}", "to": name})
    loop.append({"sort": "keys", "with": ["values"]})
    job = buffers, loop, ["keys", "values"]
    title = "Sort of 16 million keys with values"
    yield from against_libraries(bench, title, "sort", job, turns)


def histogram(bench):
    times = bench.scaled(20)
    values = np.random.default_rng(3).standard_normal(4 * COUNT, dtype=np.float32)
    buffers = {"values": given(bench, "values", values, "float")}
    buffers["counts"] = {"type": "long", "shape": 256}
    loop = [{"histogram": "values", "to": "counts", "range": [-3, 3]}]
    contender = ours(bench, buffers, loop, ["counts"], times)
    seconds = bench.race(contender, peer(bench, PYTHON, "histogram", times))
    yield Row(f"Histogram of 64 million floats in 256 bins, {times} times", "NumPy", *seconds, 4)


CASES = {"scan": scan, "sort": sort, "histogram": histogram}
