"""Jobs in which one lost or repeated step changes every later frame, and the trial by kill -9."""

import itertools
import random
import re
import shutil
import time
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from .disk import Disk
from .viewed import viewed_frames

KERNELS = """
uint scramble(uint x) {
    x = (x ^ (x >> 15)) * 0x2c1b3c6du;
    return x ^ (x >> 12);
}
kernel void stir(global const uint *u, global uint *v, uint n, uint salt, ulong now) {
    uint i = get_global_id(0);
    v[i] = scramble(u[i] + 3 * u[(i + 1) % n] + salt + (uint)now);
}
kernel void churn(global uint *u, uint salt, ulong now) {
    uint i = get_global_id(0);
    u[i] = scramble(u[i] + i + salt + (uint)now);
}
kernel void fold(global const uint *from, global const uint *with, global uint *to, uint k) {
    uint i = get_global_id(0);
    to[i] = scramble(from[i] ^ (with[i] + to[i] + k));
}
"""
CHURN = {"kernel": "churn", "global": ["n"], "args": {"now": "step"}}
STIR = {"kernel": "stir", "global": ["n"], "args": {"now": "step"}}
ITEMS = 48
SALT = 5


def stirring(steps, checkpoint, outputs=None, **keys):
    """A stencil and a swap, between a `setup` and a `finish` that must each run once."""
    return {
        "name": "j",
        "code": KERNELS,
        "params": {"n": ITEMS, "salt": SALT},
        "buffers": {"u": {"type": "uint", "shape": "n"}, "v": {"type": "uint", "shape": "n"}},
        "setup": [CHURN],
        "loop": [STIR, {"swap": ["u", "v"]}],
        "finish": [CHURN],
        "steps": steps,
        "checkpoint": checkpoint,
        "outputs": outputs or {"u": {"every": 3}, "final": {"buffer": "u"}},
        **keys,
    }


def churning(steps, checkpoint, outputs=None, **keys):
    """The same with work-items that ignore each other."""
    return stirring(steps, checkpoint, outputs, loop=[CHURN | {"independent": True}], **keys)


def stirred(steps, items=ITEMS):
    """What `stirring` holds after each step from 0, and after `finish`."""

    def scramble(x):
        x = (x ^ (x >> np.uint32(15))) * np.uint32(0x2C1B3C6D)
        return x ^ (x >> np.uint32(12))

    def churn(u, now):
        return scramble(u + np.arange(items, dtype=np.uint32) + np.uint32(SALT + now))

    states = [churn(np.zeros(items, np.uint32), 0)]
    for now in range(steps):
        u = states[-1]
        states.append(scramble(u + np.uint32(3) * np.roll(u, -1) + np.uint32(SALT + now)))
    return np.array(states), churn(states[-1], steps)


def everything(runner, steps, checkpoint):
    """Every kind of state and of output. Writes the file that it reads."""
    runner.write("pieces.npy", np.arange(13 * ITEMS, dtype=np.uint32).reshape(13, 6, 8))
    grid = {"type": "uint", "shape": [6, 8]}

    def fold(*args):
        return {"kernel": "fold", "global": ["n"], "args": list(args)}

    return stirring(
        steps,
        checkpoint,
        vars={"t": 0, "clock": 0.0},
        buffers={
            "u": grid | {"random": {"uniform": [0, 1000000], "seed": 3}},
            "v": grid | {"init": "i0 * 8 + i1"},
            "w": grid | {"fill": 9},
            "piece": grid,
            "spare": grid | {"scratch": True},
            "total": {"type": "long", "shape": 1},
        },
        loop=[
            {"read": "pieces.npy", "to": "piece", "wrap": True, "when": "step % 3 != 1"},
            {"copy": "w", "to": "spare"},
            {"repeat": 2, "as": "k", "do": [fold("u", "piece", "spare", "k")]},
            fold("spare", "u", "v", "t"),
            {"swap": ["u", "v", "w"]},
            {"reduce": "u", "op": "sum", "to": "total", "every": 7},
            {"set": {"t": "(t * 31 + total[0]) % 1000003"}, "every": 7},
            {"set": {"clock": "clock + 0.1"}},
            {"stop": f"step == {steps - 12}"},
        ],
        outputs={
            "u": {"every": 5, "from": 0},
            "plain": {"buffer": "v", "every": 4, "format": "raw"},
            "chosen": {"buffer": "w", "at": [1, 50, 51, steps // 2], "slice": "1::2, 3"},
            "sometimes": {"buffer": "u", "when": "t % 3 == 0", "every": 2, "reduce": "max"},
            "sums": {"buffer": "u", "every": 11, "reduce": "sum", "axis": 0, "format": "csv"},
            "clock": {"every": 13, "last": True, "format": "csv"},
            "pictures": {"buffer": "u", "every": 41, "last": True, "format": "png"},
            "portrait": {"buffer": "u", "format": "png"},
            "final": {"buffer": "u"},
        },
    )


def with_viewed_outputs(job, every):
    """Adds Zarr, XYZ and APNG to a job with a grid `u`. Three frames of `wide` fill a chunk."""
    frames = {"buffer": "u", "every": every, "last": True}
    return job | {
        "buffers": job["buffers"] | {"wide": {"type": "uint", "shape": 40000}},
        "loop": [CHURN | {"args": {"u": "wide", "now": "step"}}, *job["loop"]],
        "outputs": job["outputs"]
        | {
            "wide": {"every": every, "format": "zarr"},
            "small": frames | {"format": "zarr"},
            "path": frames | {"format": "xyz", "slice": ":, :3"},
            "film": frames | {"format": "apng"},
        },
    }


def outputs_of(folder):
    """The bytes of each file that a user takes from a job's folder."""
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if not name.startswith(".") and name != "job.json"
    }


def check_same(folder, unbroken):
    found, expected = outputs_of(folder), outputs_of(unbroken)
    assert expected
    assert sorted(found) == sorted(expected)
    assert [name for name in found if found[name] != expected[name]] == []


def check_loadable(folder, *unbroken):
    """Every .npy, Zarr, XYZ and APNG output loads, and holds the beginning of an unbroken run's."""
    for path in folder.glob("*.npy"):
        found = np.load(path)
        wholes = [np.load(other / path.name) for other in unbroken]
        assert any(np.array_equal(found, whole[: len(found)]) for whole in wholes), path.name
    viewed = [viewed_frames(other) for other in unbroken]
    for name, found in viewed_frames(folder).items():
        beginnings = [whole[name][: len(found)] for whole in viewed]
        assert len(found) == 0 or any(np.array_equal(found, b) for b in beginnings), name


def resumed_step(output):
    """The step from which a run says that it resumes; None if it does not."""
    found = re.search(r"resuming from step ([\d,]+)", output)
    return int(found[1].replace(",", "")) if found else None


@dataclass
class Kills:
    moments: Counter = field(default_factory=Counter)
    resumed: list = field(default_factory=list)  # for each kill, where the job then went on


STALLS = {
    "resume": ("[wst]* */u.npy", 3),
    "checkpoint": ("* */checkpoint.part", 7),
    "finish": ("* */final.npy.part", 5),
}


def kill_trial(runner, job, count, seed, options=(), **start):
    """Kills the job `count` times, up to four in a row, and holds it to an unbroken run's bytes.
    The job needs a single array named "final". `options` and `start` go to the broken runs."""
    rng, kills = random.Random(seed), Kills()
    runner.jobs(job)
    folder, unbroken = runner.folder / "results" / "j", runner.folder / "unbroken" / "j"
    runner.run("jobs.yaml", "--out", "unbroken", "--no-tune")
    whole = Disk(runner)
    seconds = runner.run("jobs.yaml", *options, preload=whole, **start).seconds
    check_same(folder, unbroken)

    def run_until(moment):
        """Gives the run's output, and whether it was killed."""
        match, most = STALLS.get(moment, ("rename */.done.*", 1))
        disk = Disk(runner, "stall", match=match, at=rng.randint(1, most))
        enough = rng.uniform(0.15, 0.45) * whole.journal.stat().st_size
        process = runner.start("jobs.yaml", *options, preload=disk, **start)

        def has_come():
            by_size = moment == "anywhere" and disk.journal.stat().st_size > enough
            by_start = moment == "start-up" and (folder / ".clrunner").exists()
            return by_size or by_start or disk.gate.exists() or not process.running

        process.wait_until(has_come)
        time.sleep(rng.uniform(0, min(seconds / 3, 0.1) if moment == "start-up" else 0.003))
        process.kill_tree()
        result = process.finish((0, -9))
        return result.output, result.status != 0

    rounds = [
        ["start-up", "anywhere", "resume", "anywhere"],
        ["anywhere", "checkpoint", "anywhere", "finish"],
        ["anywhere", "start-up", "checkpoint", "anywhere"],
    ]
    for moments in itertools.cycle(rounds):
        shutil.rmtree(folder.parent)
        for moment in [*moments[: count - kills.moments.total()], None]:
            if moment is None:
                output, killed = runner.run("jobs.yaml", *options, **start).output, False
            else:
                output, killed = run_until(moment)
            step = resumed_step(output)
            if step is not None or moment != "start-up":
                kills.resumed += [step or 0] * (kills.moments.total() - len(kills.resumed))
            check_loadable(folder, unbroken)
            if not killed:
                break
            kills.moments[moment] += 1
        check_same(folder, unbroken)
        runner.run("verify", "jobs.yaml")
        if kills.moments.total() == count:
            break
    assert 2 * sum(step > 0 for step in kills.resumed) >= count, kills
    return kills
