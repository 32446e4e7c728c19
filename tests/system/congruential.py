"""A job whose state after any number of steps has a closed form."""

import numpy as np

from harness import MIB

MULTIPLIER = 1664525
ITEMS = 16
ENDLESS = 10**15
CODE = f"""
kernel void advance(global uint *x, uint c) {{
    size_t i = get_global_id(0);
    x[i] = x[i] * {MULTIPLIER}u + c;
}}
"""


def job(name="walk", steps=10, **keys):
    """An endless job is not tuned unless it asks to be, since that takes many seconds."""
    if steps == ENDLESS:
        keys.setdefault("fuse", "off")
    return {
        "name": name,
        "code": CODE,
        "params": {"c": 1, "k": 0},
        "buffers": {"x": {"type": "uint", "shape": ITEMS, "init": "i0 + k"}},
        "steps": steps,
        "loop": [{"kernel": "advance", "global": ITEMS}],
        "outputs": {"x": {}, "total": {"buffer": "x", "reduce": "sum"}},
    } | keys


def reader_of(producer, name="reader", **keys):
    """A job that goes on from another's result."""
    return job(name, buffers={"x": {"file": {"job": producer, "output": "x"}}}, **keys)


def too_large(name="huge"):
    return job(name, buffers={"x": {"type": "uint", "shape": 2**38}})


def failing(name="failing"):
    return job(name, loop=[{"kernel": "advance", "global": ITEMS}, {"require": "step < 3"}])


def expected(steps, c=1, k=0):
    """a^n x + c (a^n - 1) / (a - 1), modulo 2^32."""
    power = pow(MULTIPLIER, steps, (MULTIPLIER - 1) << 32)
    series = (power - 1) // (MULTIPLIER - 1)
    return np.array([(power * (i + k) + c * series) % 2**32 for i in range(ITEMS)], np.uint32)


def driver_excess_bytes(clrunner):
    """By how much the driver's share passes PoCL 3.1's, for which the tests' budgets are sized."""
    clrunner.jobs(job())
    (planned,) = clrunner.plan()
    (driver,) = [item for item in planned["items"] if item["name"] == "OpenCL driver"]
    return max(0, driver["bytes"] - 96 * MIB)


def budget_for(clrunner, total_bytes, workers=1):
    """A budget that leaves as much room on any driver. The kernel is built beforehand."""
    return {"total": total_bytes + workers * driver_excess_bytes(clrunner), "build": "1GiB"}


def visible_files(folder):
    """The bytes of every output and summary under a folder, by relative path."""
    paths = [path for path in folder.rglob("*") if path.suffix in (".npy", ".csv")]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
