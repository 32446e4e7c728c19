"""Today's program against the release: it finishes what the release stopped, to the same bytes, and
keeps its commands, options, JSON keys and exit statuses.

Where there is no history to build the release from, two records in tests/stopped stand in for it:
`format-1`, which test_resume.py takes up, and `interface.json`."""

import contextlib
import json
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, Preload, release
from harness.trials import check_same, resumed_step

pytestmark = [pytest.mark.large, pytest.mark.unsanitized]

STOPPED = ROOT / "tests" / "stopped"
DOUBLES = pytest.mark.doubles

# Each of the release's examples, and the settings that shorten it.
EXAMPLES = [
    ("cavity", "steps=400 interval=50 n=33"),
    ("dense", "calls=60 batch=8"),
    ("heat", "steps=2000 n=64"),
    ("images", "images=400 side=16 batch=2"),
    ("ising", "steps=200 settle=20 n=16"),
    ("life", "steps=200 n=64"),
    ("lorenz", "steps=1000 n=256 pixels=32"),
    pytest.param("nbody", "steps=600", marks=DOUBLES),
    pytest.param("poisson", "steps=12 n=31", marks=DOUBLES),
    ("shock", "n=200"),
    ("walk", "steps=2000"),
]

# What `format-1` and the examples leave out.
REMAINING_FEATURES = """
    version: 1
    budget: {total: 1GiB, disk: 1GiB}
    jobs:
      - name: rest
        code: |
          #include "turn.h"
          typedef struct { int shift; long stride; } pair;
          kernel void turn(global float *v, global uchar *rgb, global int *raw, local T *room,
                           pair p, float gain) {
              size_t i = get_global_id(0);
              room[get_local_id(0)] = raw[i] + p.shift;
              v[i] = TURN(v[i]) * gain + (float)(room[get_local_id(0)] % 7) / p.stride;
              rgb[i] += (uchar)(i + 3);
          }
        include: headers
        defines: {T: {text: int}}
        params: {gain: 0.5}
        sweep: {gain: [0.3, 0.7, 1.1]}
        stall_timeout: 10min
        checkpoint: 1h
        fuse: off
        vars: {x: 0.1}
        buffers:
          v: {type: float3, shape: [4, 6], random: {normal: [0, 2]}}
          plane: {type: float, shape: [12, 8]}
          rgb: {type: uchar, shape: [4, 8, 3], init: i0 * 60 + i1 * i2}
          rgba: {type: float4, shape: [4, 6]}
          small: {type: half, shape: 3, values: [0.1, -65504, 6e-8]}
          raw: {type: int, shape: 96, file: numbers.raw}
          table: {type: short, file: table.csv}
          none: {type: float, shape: [2, 2]}
        steps: 120
        loop:
          - kernel: turn
            global: 88
            offset: 8
            local: 8
            args:
              v: {reinterpret: v}
              room: {local_bytes: 32}
              p: {struct: [int(step), long(3)]}
          - {copy: v, to: plane}
          - {copy: plane, to: rgba}
          - set: {x: x * -37.1}
        outputs:
          v: {every: 7, format: raw}
          lanes: {buffer: v, every: 9, from: 2, format: csv}
          norms: {buffer: plane, every: 3, reduce: norm2, axis: [1]}
          small: {every: 30, format: csv}
          table: {format: csv}
          x: {when: step % 2 == 1, format: csv}
          none: {every: 10, slice: "0:0", format: csv}
          nothing: {buffer: none, at: [3, 100], slice: "0:0"}
          plane: {every: 10, format: png, colormap: diverging}
          dark: {buffer: plane, at: [5, 110], last: true, format: png}
          rgb: {every: 15, format: png}
          rgba: {every: 15, format: png, range: [-1, 1]}
"""


@pytest.fixture
def old(tmp_path, opencl):
    """The release, in the same folder as `clrunner`."""
    if not release.is_in_history():
        pytest.skip(f"the history does not reach {release.COMMIT}")
    with contextlib.closing(release.runner(tmp_path, opencl)) as made:
        yield made


def stop_at_launch(runner, launch, *command):
    """The launch is held until the runner has acted on the signal, so no run is too fast."""
    gate = runner.scratch()
    pause = Preload("pause_launch", {"PAUSE_LAUNCH": launch, "PAUSE_GATE": gate})
    process = runner.start(*command, preload=pause)
    process.wait_until(gate.exists, f"launch {launch}")
    process.send(signal.SIGTERM)
    process.wait_for("stopping")
    stat = Path(f"/proc/{process.pid}/stat")
    process.wait_until(lambda: ") S " in stat.read_text(), "the supervisor to wait again")
    gate.write_text("open")
    process.finish(75)


def check_takes_over(old, new, *options):
    """The release finishes the jobs before the middle one, and is stopped in that."""
    command = ("jobs.yaml", *options)
    count = old.count()
    unbroken = old.run(*command, "--no-tune", "--json", "--out", "unbroken", preload=count)
    jobs = unbroken.json["jobs"]
    launches = [worker["launches"] for worker in count.workers if worker["launches"]]
    assert len(launches) == len(jobs)
    middle = len(jobs) // 2
    if middle:
        old.run(*command, *(f"--only={job['name']}" for job in jobs[:middle]))
    # Batches double, and the one that is held runs to its end.
    stop_at_launch(old, launches[middle] // 3, *command, "--no-tune")

    found = new.status(*command)
    later = len(jobs) - middle - 1
    assert [job["state"] for job in found] == ["done"] * middle + ["stopped"] + ["pending"] * later
    step, steps = found[middle]["step"], jobs[middle]["step"]
    assert steps / 5 < step < steps * 0.9
    new.run("verify", *command)
    stopped = f"results/{jobs[middle]['name']}"
    assert new.run("show", stopped, "--json").json["jobs"][0]["checkpoints"][-1] == step
    new.run("export", stopped, "--to", "state")
    assert json.loads((new.folder / "state" / "state.json").read_text())["step"] == step
    assert resumed_step(new.run(*command).output) == step
    new.run("verify", *command)

    for job in jobs:
        (new.folder / "results" / job["name"] / "view.xmf2").unlink(missing_ok=True)  # it had none
        check_same(new.folder / "results" / job["name"], new.folder / "unbroken" / job["name"])
    for summary in (new.folder / "unbroken").glob("*/summary.csv"):
        made = new.folder / "results" / summary.parent.name / summary.name
        assert made.read_bytes() == summary.read_bytes()
    old.run("verify", *command)


@pytest.mark.parametrize(("name", "settings"), EXAMPLES)
@pytest.mark.costly
def test_an_example_that_the_release_stopped_ends_the_same(old, clrunner, name, settings):
    shutil.copytree(release.SOURCE / "jobs" / name, old.folder, dirs_exist_ok=True)
    check_takes_over(old, clrunner, *(f"--set={setting}" for setting in settings.split()))


def test_no_example_is_left_out(old):
    listed = [getattr(example, "values", example)[0] for example in EXAMPLES]
    assert listed == sorted(path.parent.name for path in release.SOURCE.glob("jobs/*/jobs.yaml"))


def test_a_job_with_every_stage_that_the_release_stopped_ends_the_same(old, clrunner):
    shutil.copytree(STOPPED / "format-1", old.folder, dirs_exist_ok=True)
    check_takes_over(old, clrunner)


@pytest.mark.costly
def test_a_sweep_with_every_output_that_the_release_stopped_ends_the_same(old, clrunner):
    old.write("jobs.yaml", REMAINING_FEATURES)
    old.write("headers/turn.h", "#define TURN(x) (1 - fabs(x))\n")
    old.write("numbers.raw", np.arange(96, dtype="<i4").tobytes())
    old.write("table.csv", "a,b\n1,-2\n300,4\n")
    check_takes_over(old, clrunner)


# The interface

SMALL = {
    "name": "j",
    "code": "kernel void add(global int *u) { u[get_global_id(0)] += 1; }",
    "params": {"n": 4, "good": 1},
    "buffers": {"u": {"type": "int", "shape": "n"}},
    "steps": 300,
    "loop": [{"kernel": "add", "global": "n"}, {"require": "good"}],
    "outputs": {"u": {"every": 100}},
}
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "text", type(None): "null"}


def keys(value, path=""):
    """Such as "jobs[].step: number"."""
    if isinstance(value, dict):
        return {key for name, part in value.items() for key in keys(part, f"{path}.{name}")}
    if isinstance(value, list):
        return {f"{path[1:]}: list"} | {key for part in value for key in keys(part, f"{path}[]")}
    return {f"{path[1:]}: {JSON_TYPES[type(value)]}"}


def options_of(runner):
    """For each command, such as "--out VALUE" and "-q"."""
    listing = runner.run("--help").stdout.partition("Commands")[2].partition("\n\n")[0]
    found = {}
    for command in re.findall(r"^  (\w+) ", listing, re.MULTILINE):
        lines = re.findall(r"^  (-.*?)  ", runner.run(command, "--help").stdout, re.MULTILINE)
        names = [name for line in lines for name in line.split(", ")]
        found[f"options of {command}"] = {re.sub(" .*", " VALUE", name) for name in names}
    return found


def reports_of(runner):
    """The keys of each JSON object, and the names of the metrics."""
    found = {"devices": runner.run("devices", "--json").json}
    for command in ("plan", "run", "status", "verify"):
        found[command] = runner.run(command, "jobs.yaml", "--json").json
    found["job.json"] = json.loads((runner.folder / "results/j/job.json").read_text())
    runner.run("status", "jobs.yaml", "--metrics", "m.prom")
    metrics = re.findall(r"^clrunner_\w+", (runner.folder / "m.prom").read_text(), re.MULTILINE)
    return {f"keys of {name}": keys(found[name]) for name in found} | {"metrics": set(metrics)}


def statuses_of(runner):
    """After `reports_of`, which leaves a finished job."""

    def status(line):
        return f"{line}: {runner.run(*line.split(), status=None).status}"

    lines = [
        "--version",
        "--no-such-option",
        "absent.yaml",
        "init heat copy",
        "slurm jobs.yaml",
        "jobs.yaml",
        "jobs.yaml --only absent",
        "jobs.yaml --set n=8",
        "jobs.yaml --out other --device no-such-device",
        "jobs.yaml --out large --budget 1MiB",
        "plan jobs.yaml --budget 1MiB",
        "jobs.yaml --out failed --set good=0",
        "status jobs.yaml --out failed --set good=0",
        "jobs.yaml --out long --set steps=10**9 --no-tune --max-time 0.1s",
    ]
    found = {status(line) for line in lines}
    (runner.folder / "results/j/u.npy").write_bytes(b"damaged")
    return {"exit statuses": found | {status("verify jobs.yaml")}}


def interface_of(runner):
    runner.jobs(SMALL)
    return options_of(runner) | reports_of(runner) | statuses_of(runner)


def check_keeps_the_interface(found):
    """A key that was null may have a value now."""
    for topic, recorded in json.loads((STOPPED / "interface.json").read_text()).items():
        has = found.get(topic, set())
        has = has | {re.sub(": .*", ": null", entry) for entry in has}
        assert [entry for entry in recorded if entry not in has] == [], topic


def test_the_interface_of_the_release_is_kept(clrunner):
    check_keeps_the_interface(interface_of(clrunner))


def test_the_record_of_the_interface_is_the_releases(old):
    found = interface_of(old)
    check_keeps_the_interface(found)
    recorded = json.loads((STOPPED / "interface.json").read_text())
    assert {topic: len(found[topic]) for topic in found} == {t: len(recorded[t]) for t in recorded}
