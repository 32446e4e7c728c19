"""clrunner.run, plan and status."""

import contextlib
import os
import pickle
import pty
import re
import signal
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest

from harness.process import PATIENCE_S, wait_until

pytestmark = pytest.mark.unsanitized

COUNTING = {
    "name": "count",
    "params": {"by": 1},
    "vars": {"t": 0},
    "loop": [{"set": {"t": "t + by"}}],
    "outputs": {"t": None},
}
ENDLESS = f"import clrunner; clrunner.run({COUNTING | {'steps': 10**15}})"


def test_a_dict_takes_arrays_and_numpys_values_and_its_paths_start_here(module):
    start = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    Path("scale.h").write_text("#define SCALE 2\n")
    job = {
        "name": 'naïve "job": #1 \U0001f600',
        "code": """
            #include "scale.h"
            kernel void add(global float *u, global const float *piece, float k) {
            \tu[get_global_id(0)] = SCALE * u[get_global_id(0)] + k * piece[0];
            }""",
        "sweep": {"k": np.array([0.5, 1e-20])},
        "buffers": {"u": {"file": start}, "piece": {"type": np.float32, "shape": (np.int64(1),)}},
        "steps": np.int32(2),
        "loop": [{"read": np.array([1, 10]), "to": "piece"}, {"kernel": "add", "global": 6}],
        "outputs": {"u": {"at": range(1, 3)}},
    }
    results = module.run({"results": Path("there"), "jobs": [job]}, no_tune=True)
    assert [each["state"] for each in results.jobs] == ["done", "done"]
    written = np.load(Path(results, job["name"], "k=0.5", "u.npy"))
    assert np.array_equal(written, [2 * start + 0.5, 4 * start + 6])

    kept = module.show("there")["jobs"][0]
    again = module.run(kept["source"], out="again", no_tune=True)
    assert (
        Path(again, kept["name"], "u.npy").read_bytes()
        == Path(kept["folder"], "u.npy").read_bytes()
    )

    job["buffers"]["u"]["file"] = start + 1
    with pytest.raises(module.BadInput, match="has changed") as caught:
        module.run(job, out="there")
    assert "restart=True" in caught.value.__notes__[0]
    assert module.run(kept["source"], out="there").jobs[0]["state"] == "done"


def test_run_resumes_and_plan_and_status_give_what_json_prints(module, clrunner):
    clrunner.jobs(COUNTING, COUNTING | {"name": "other"})
    options = {"set": {"by": np.int64(3), "count.steps": 5}, "only": "count"}
    assert module.plan("jobs.yaml", **options)["jobs"][0]["steps"] == 5
    assert not Path("results").exists()
    module.run("jobs.yaml", **options)
    module.run(Path("."), set={"by": 3, "steps": 7}, only=["count"])
    assert clrunner.load("count/t.npy") == 21
    assert module.status("results") == clrunner.run("status", "results", "--json").json
    Path("-").touch()
    assert module.status(COUNTING | {"steps": 8})["jobs"][0]["state"] == "stopped"


def test_each_exit_status_has_its_exception(module, monkeypatch):
    huge = {"name": "huge", "buffers": {"u": {"type": "float", "shape": 10**8}}}
    with pytest.raises(module.Refused, match="huge") as caught:
        module.run({"jobs": [huge | {"budget": "1MiB"}, COUNTING]})
    assert {job["name"]: job["state"] for job in caught.value.jobs} == {
        "huge": "refused",
        "count": "done",
    }
    assert pickle.loads(pickle.dumps(caught.value)).jobs == caught.value.jobs
    assert not module.plan(huge, budget={"device": 2**20})["jobs"][0]["admitted"]
    with pytest.raises(module.Failed, match="step < 3"):
        module.run({"name": "fails", "steps": 5, "loop": [{"require": "step < 3"}]})
    with pytest.raises(module.Stopped):
        module.run(COUNTING | {"name": "long", "steps": 10**15}, max_time="200ms")
    with pytest.raises(module.BadInput, match='did you mean "--restart"'):
        module.run(COUNTING, restrat=True)
    with pytest.raises(TypeError, match=r"\['params'\]\['by'\] is 1j"):
        module.run(COUNTING | {"params": {"by": 1j}})
    with pytest.raises(ValueError, match="only is empty"):
        module.run(COUNTING, only=[], restart=True)
    with pytest.raises(ValueError, match="masked"):
        module.run({"name": "m", "buffers": {"u": {"file": np.ma.masked_less([1, 2], 2)}}})
    monkeypatch.setenv("OCL_ICD_VENDORS", "/nowhere")
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    with pytest.raises(module.TryAgain, match="pocl-opencl-icd"):
        module.run(COUNTING | {"name": "driverless"})


def pointed_at(error):
    """The quoted line, from its caret on."""
    line, caret = re.search(r"^( *\d+ \| .*)\n( *\| *)\^", str(error), re.MULTILINE).groups()
    return line[len(caret) :]


def test_errors_keep_their_place_and_caret(module, clrunner, capsys):
    clrunner.write("jobs.yaml", "jobs:\n  - name: a\n    stpes: 3\n")
    with pytest.raises(module.BadInput) as caught:
        module.run("jobs.yaml")
    assert (caught.value.place, pointed_at(caught.value)) == ("jobs.yaml:3:5", "stpes: 3")
    assert f"{caught.value}\n" == clrunner.run("jobs.yaml", status=2).stderr
    with pytest.raises(module.BadInput) as caught:
        module.plan(COUNTING | {"steps": "2 * bye"})
    assert pointed_at(caught.value) == 'bye"'
    assert capsys.readouterr().err == ""


@pytest.mark.pocl
def test_a_kernels_fault_and_its_printf_reach_python(module, capsys):
    code = 'kernel void k() {\n    printf("said %d\\n", WHAT);\n}'
    job = {"name": "j", "code": code, "loop": [{"kernel": "k", "global": 1}]}
    with pytest.raises(module.BadInput) as caught:
        module.run(job)
    assert pointed_at(caught.value) == "WHAT);"
    module.run(job | {"defines": {"WHAT": "6 ^ 3"}})
    printed = capsys.readouterr().err
    assert "said 5\n" in printed
    assert "warning" in printed


@contextlib.contextmanager
def stepping(clrunner, **options):
    """A script, in a process group of its own, whose endless job has begun."""
    command = [sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, start_new_session=True, **options) as script:
        try:
            clrunner.jobs(COUNTING | {"steps": 10**15})
            wait_until(lambda: clrunner.status()[0]["step"] > 0)
            yield script
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)


@pytest.mark.large
@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["as a terminal", "to Python alone"])
def test_ctrl_c_stops_with_a_checkpoint(module, clrunner, send):
    with stepping(clrunner, stderr=subprocess.PIPE, text=True) as script:
        send(script.pid, signal.SIGINT)
        printed = script.communicate(timeout=PATIENCE_S)[1]
    (job,) = clrunner.status()
    assert f"stopped with a checkpoint at step {job['checkpoint_step']:,}" in printed
    assert printed.endswith("KeyboardInterrupt\n")
    steps = job["checkpoint_step"] + 5
    module.run("jobs.yaml", set={"steps": steps})
    assert clrunner.load("count/t.npy") == steps


@pytest.mark.large
@pytest.mark.costly
def test_a_killed_python_leaves_a_checkpoint_and_no_run(module, clrunner):
    with stepping(clrunner) as script:
        script.kill()
        wait_until(lambda: clrunner.status()[0]["state"] == "stopped")
    assert clrunner.status()[0]["checkpoint_step"] > 0


@pytest.mark.readers
def test_a_terminal_shows_a_bar(module, clrunner):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 120))
    with open(ours, "rb", buffering=0) as terminal, stepping(clrunner, stderr=theirs):
        os.close(theirs)
        seen = b""
        while len(set(re.findall(rb"\rcount: +0%\|.*?step ([\d,]+) of 1,000,000,", seen))) < 3:
            seen += terminal.read(4096)
            assert len(seen) < 100_000, seen


def test_a_short_run_imports_nothing_heavy(module):
    script = f"import clrunner, sys; clrunner.run({COUNTING}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "xarray", "pandas", "tqdm"}.isdisjoint(loaded)
