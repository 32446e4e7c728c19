"""What `checkpoint: auto` and `export` cost, and whether a resume slows down as outputs grow."""

import json
import math
import re
import shlex
import statistics
import time

from harness import BenchError, Contender, Row
from models import Work

CHECKPOINTS = 3
EXPORT_BYTES = 64 << 20


def auto(bench):
    """Takes over three minutes, since `auto` waits for most of one. The profile gives the cost:
    one hundredth is less than two whole runs differ by."""
    side = 8 * math.ceil(724.1 * bench.scale**0.5)  # two grids of floats: 256 MiB
    job_file = Work("heat", side, 10**12).job_file(bench)
    last = bench.folder / "results" / "job" / ".clrunner" / f"checkpoint.{CHECKPOINTS}"
    process = bench.start([bench.binary, job_file, "--profile"])
    while not last.exists() and process.poll() is None:
        time.sleep(0.5)
    process.terminate()
    log = process.communicate()[1]
    row = re.search(r"([\d.]+) s +([\d.]+)% +(\d+) +checkpoints", log)
    if process.returncode != 75 or not row:
        raise BenchError(f"no profile of a stopped run in:\n{log}")
    spent_s = sum(map(float, re.findall(r"^ +([\d.]+) s +[\d.]+%", log, re.MULTILINE)))
    stepping_s = spent_s - float(row[1])
    each_s = float(row[1]) / int(row[3])  # the stop's own checkpoint is not one of auto's
    work = f"Heat with {CHECKPOINTS} `auto` checkpoints of {side * side / 2**17:.0f} MiB"
    yield Row(work, "its time without them", stepping_s + CHECKPOINTS * each_s, stepping_s, 0.99)


def resume(bench):
    """Extends a finished job by one step, again and again."""
    few = bench.scaled(50)
    runs = {}
    for frames in 10 * few, few:
        job_file = Work("heat", 1024, frames, 1).job_file(bench)
        runs[frames] = [bench.binary, job_file, "--out", bench.folder / str(frames)]
        bench.call(runs[frames])
    times = {frames: [] for frames in runs}
    for more in range(1, 5 * bench.repeats + 1):
        for frames, command in runs.items():
            start = time.perf_counter()
            bench.call([*command, "--set", f"steps={frames + more}"])
            times[frames].append(time.perf_counter() - start)
    medians = map(statistics.median, times.values())
    yield Row(f"Resuming behind {40 * few:,} MiB of frames", "a tenth of them", *medians, 0.9)


def export(bench):
    """Both sides read the checkpoint from the disk, and sync what they write. The export cannot
    take more memory than it may: its address space is held to that."""
    rows = bench.scaled(4096 // 8)  # eight buffers, with rows of 1 MiB
    buffers = {f"u{i}": {"type": "uint", "shape": [rows, 2**18], "fill": i + 1} for i in range(8)}
    job = {"name": "job", "buffers": buffers, "steps": 0}
    job_file = bench.write("jobs.yaml", json.dumps({"jobs": [job]}))
    bench.call([bench.binary, job_file, "--out", bench.folder / "stored"])
    stored, to = bench.folder / "stored" / "job", bench.folder / "exported"
    checkpoint = stored / ".clrunner" / "checkpoint.1"

    def cold(command):
        forget = f"dd if={shlex.quote(str(checkpoint))} iflag=nocache count=0 status=none"
        return Contender(["sh", "-c", f'{forget} && exec "$@"', "-", *command], to)

    ours = cold(["prlimit", f"--as={EXPORT_BYTES}", bench.binary, "export", stored, "--to", to])
    theirs = cold(["dd", f"if={checkpoint}", f"of={to}/copy", "bs=4M", "conv=fsync"])
    work = f"Exporting {8 * rows:,} MiB in {EXPORT_BYTES >> 20} MiB of memory"
    yield Row(work, "`dd`", *bench.race(ours, theirs, warm=False), 0.8)


CASES = {"checkpoints": auto, "resume": resume, "export": export}
