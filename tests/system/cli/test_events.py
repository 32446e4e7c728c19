"""What a program that drives clrunner uses: a job file on standard input, and --events."""

import json
import os

import numpy as np
import pytest

COUNTING = {
    "name": "count",
    "vars": {"t": 0},
    "params": {"third": "1 / 3"},
    "loop": [{"set": {"t": "t + 1"}}],
    "outputs": {"t": None},
}


def test_a_job_file_on_standard_input_has_its_paths_start_at_the_working_folder(clrunner):
    clrunner.write("u.npy", np.arange(5.0))
    job = {"name": "j", "buffers": {"u": {"file": "u.npy"}}, "outputs": {"u": None}}
    with clrunner.write("elsewhere/jobs.yaml", {"jobs": [job]}).open() as text:
        clrunner.run("-", stdin=text)
    assert clrunner.load("j/u.npy").tolist() == [0, 1, 2, 3, 4]
    assert "only once" in clrunner.run("slurm", "-", status=2).stderr
    clrunner.write("-", {"jobs": [COUNTING]})
    assert clrunner.status("-")[0]["name"] == "count"


def events_of(clrunner, *arguments, status=0):
    with (clrunner.folder / "events").open("w+") as file:
        events = f"--events={file.fileno()}"
        result = clrunner.run(*arguments, events, pass_fds=[file.fileno()], status=status)
        file.seek(0)
        assert result.stderr == ""
        return [json.loads(line) for line in file]


def test_events_carry_the_log_and_the_progress(clrunner):
    clrunner.jobs(COUNTING | {"sweep": {"k": [1, 2, 3]}, "steps": 10})
    events = events_of(clrunner, "jobs.yaml", "--out", "there")
    assert {"event": "begin", "results": "there", "jobs": 3} in events
    progress = [event for event in events if event["event"] == "progress"]
    assert progress[0]["ended"] == 0 < progress[-1]["ended"] <= 3
    assert "count/k=1" in {job["name"] for event in progress for job in event["running"]}
    clrunner.write("jobs.yaml", "jobs:\n  - nmae: x\n")
    (error,) = events_of(clrunner, "plan", "jobs.yaml", status=2)
    assert (error["level"], error["place"]) == ("error", "jobs.yaml:2:5")
    assert "not open for writing" in clrunner.run("devices", "--events=9", status=2).stderr


@pytest.mark.large
def test_a_run_stops_with_a_checkpoint_when_nobody_reads_its_events(clrunner):
    clrunner.jobs(COUNTING | {"steps": 10**15})
    reading, writing = os.pipe()
    process = clrunner.start("jobs.yaml", f"--events={writing}", pass_fds=[writing])
    os.close(writing)
    with open(reading) as events:
        next(e for e in map(json.loads, events) if any(j["step"] for j in e.get("running", [])))
    process.finish(75)
    assert clrunner.status()[0]["checkpoint_step"] > 0


def test_reals_in_json_read_back_exactly(clrunner):
    clrunner.run(clrunner.jobs(COUNTING))
    assert clrunner.run("show", "--json", "results").json["jobs"][0]["params"]["third"] == 1 / 3
