"""What a run shows of itself: `status`, metrics, the log, the bar, and systemd's socket."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import socket
import struct
import termios
import time

import pytest

import congruential as lcg


def states(clrunner):
    return {job["name"]: job["state"] for job in clrunner.status()}


def metrics_in(path):
    """By series, without the label that they all have."""
    text = path.read_text().replace(f'file="{path.name}",', "") if path.exists() else ""
    samples = [line.rpartition(" ") for line in text.splitlines() if not line.startswith("#")]
    return {name: float(value) for name, _, value in samples}


def test_status_follows_a_job_through_its_life(clrunner):
    clrunner.jobs(lcg.job(steps=lcg.ENDLESS, checkpoint="200ms"), lcg.job("next"), budget="2GiB")
    assert states(clrunner) == {"walk": "pending", "next": "pending"}
    assert not (clrunner.folder / "results").exists()

    began = time.time()
    run = clrunner.start("jobs.yaml", "--no-tune", "--metrics", "live.prom")

    def stepping():
        job = clrunner.status()[0]
        return job["steps_per_second"] and job["checkpoint_step"] and job

    live = run.wait_until(stepping)
    assert (live["state"], live["pid"], live["host"]) == ("running", run.pid, socket.gethostname())
    assert live["checkpoint_step"] <= live["step"] < live["steps"] == lcg.ENDLESS
    assert began - 1 <= live["checkpoint_time"] <= time.time() + 1
    assert 0 < live["memory_bytes"] < live["budget_bytes"] == 2 << 30
    assert live["seconds_left"] > 0
    assert live["replacements"] == 0
    words = clrunner.run("status", "jobs.yaml").stdout
    assert re.search(r"walk +running +[\d,]+/1,000,000,000,000,000 .* of 2 GiB", words)

    path = clrunner.folder / "live.prom"
    run.wait_until(lambda: metrics_in(path).get('clrunner_job_steps_per_second{name="walk"}'))
    assert metrics_in(path)['clrunner_jobs{state="running"}'] == 1

    run.send(signal.SIGTERM)
    run.finish(75)
    stopped = clrunner.status()[0]
    assert (stopped["state"], stopped["steps_per_second"]) == ("stopped", None)
    assert stopped["step"] == stopped["checkpoint_step"] >= live["step"]
    assert metrics_in(path)['clrunner_job_state{name="walk",state="stopped"}'] == 1
    assert metrics_in(path)['clrunner_job_step{name="walk"}'] == stopped["step"]

    steps = stopped["step"] + 5
    clrunner.run("jobs.yaml", "--only=walk", f"--set=steps={steps}")
    assert (clrunner.load("walk/x.npy") == lcg.expected(steps)).all()
    assert clrunner.status("jobs.yaml", f"--set=steps={steps}")[0]["state"] == "done"
    assert states(clrunner)["walk"] == "stopped"


def test_a_killed_run_does_not_look_alive(clrunner):
    clrunner.jobs(lcg.job(steps=lcg.ENDLESS, checkpoint="50ms"))
    run = clrunner.start("jobs.yaml", "--no-tune")
    run.wait_until(lambda: clrunner.status()[0]["checkpoint_step"])
    run.kill_tree()
    job = clrunner.status()[0]
    assert (job["state"], job["pid"], job["memory_bytes"]) == ("stopped", None, None)


def test_status_gives_the_reason_and_needs_no_device(clrunner):
    clrunner.jobs(lcg.too_large(), lcg.failing(), lcg.job(), budget="2GiB")
    clrunner.run("jobs.yaml", status=3)
    assert not (clrunner.folder / "results" / "huge").exists()
    no_device = {"OCL_ICD_VENDORS": clrunner.scratch().parent}
    huge, failing, walk = clrunner.status(env=no_device)
    assert (huge["state"], failing["state"], walk["state"]) == ("refused", "failed", "done")
    assert "1 TiB" in huge["reason"]
    assert "step < 3" in failing["reason"]
    assert failing["reason"] in clrunner.run("status", "jobs.yaml").stdout

    clrunner.jobs(lcg.job("huge", steps=5))
    clrunner.run("jobs.yaml")
    assert clrunner.status("jobs.yaml", "--set=steps=6")[0]["state"] == "stopped"


@pytest.mark.parametrize("junk", [b"", b"\0" * 99, b"[1]", b'{"state": 7, "replacements": -1}'])
def test_a_torn_status_file_changes_nothing(clrunner, junk):
    clrunner.jobs(lcg.job())
    clrunner.run("jobs.yaml")
    (path,) = clrunner.folder.glob("results/walk/.*/status.json")
    path.write_bytes(junk)
    job = clrunner.status()[0]
    assert (job["state"], job["step"], job["replacements"]) == ("done", 10, 0)


def test_two_files_of_metrics_have_no_series_in_common(clrunner):
    clrunner.jobs(lcg.job())
    series = []
    for name in ("a.prom", "b.prom"):
        clrunner.run("status", "jobs.yaml", "--metrics", name)
        series += re.findall(r"^(clrunner_.*) \S+$", (clrunner.folder / name).read_text(), re.M)
    assert len(set(series)) == len(series) > 0


def test_metrics_escape_names(clrunner):
    clrunner.jobs(lcg.job('a"}\\ é'))
    clrunner.run("status", "jobs.yaml", "--metrics", "m.prom")
    assert metrics_in(clrunner.folder / "m.prom")['clrunner_job_steps{name="a\\"}\\\\ é"}'] == 10
    assert sorted(os.listdir(clrunner.folder)) == ["jobs.yaml", "m.prom"]
    assert "--metrics" in clrunner.run("status", "jobs.yaml", "--metrics=no/m", status=1).stderr


# The log


def test_the_log_has_levels_and_leaves_standard_output_alone(clrunner):
    clrunner.jobs(lcg.job())
    runs = [clrunner.run("jobs.yaml", "--restart", *level) for level in (["-q"], [], ["-v"])]
    quiet, usual, verbose = (run.stderr.splitlines() for run in runs)
    assert len(quiet) == 0 < len(usual) <= len(verbose)
    assert all(line.startswith("clrunner: ") for line in usual)
    assert "80% of" in runs[1].stderr
    assert [run.stdout for run in runs] == ["", "", ""]


@pytest.mark.slow
def test_progress_is_logged_off_a_terminal(clrunner):
    loop = [{"kernel": "advance", "global": lcg.ITEMS}, {"stop": "step < 0"}]
    clrunner.jobs(lcg.job(steps=10**10, loop=loop), budget="2GiB")
    run = clrunner.start("jobs.yaml", "--no-tune")
    run.wait_for(r'job "walk": step [\d,]+ of [\d,]+ \(\d+%\), .*/s, at most .* left, .* of 2 GiB')
    run.wait_until(lambda: "at most" in clrunner.run("status", "jobs.yaml").stdout)
    assert "\x1b" not in run.stderr
    assert "\r" not in run.stderr


def test_the_journal_gets_a_priority_on_every_line(clrunner):
    clrunner.jobs(lcg.too_large(), lcg.job())
    path = clrunner.write("journal", "")
    stream = {"JOURNAL_STREAM": f"{path.stat().st_dev}:{path.stat().st_ino}"}
    with path.open("w") as journal:
        clrunner.run("jobs.yaml", env=stream, stderr=journal, status=3)
    assert {line[:3] for line in path.read_text().splitlines()} == {"<3>", "<6>"}
    assert "<3>" not in clrunner.run("jobs.yaml", env=stream, status=3).stderr


def test_a_closed_pipe_or_descriptor_does_not_end_a_run(clrunner):
    clrunner.jobs(lcg.job())
    reader, writer = os.pipe()
    os.close(reader)
    clrunner.run("jobs.yaml", "--json", stdout=writer, stderr=writer)
    os.close(writer)
    clrunner.run("jobs.yaml", "--json", "--out=b", wrap=["sh", "-c", '"$@" <&- >&- 2>&-', "-"])
    for results in ("results", "b"):
        assert (clrunner.load("walk/x.npy", results) == lcg.expected(10)).all()


# The progress bar


class Terminal:
    def __init__(self, columns):
        self.master, self.slave = pty.openpty()
        os.set_blocking(self.master, False)
        self.written = b""
        self.resize(columns)

    def resize(self, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def read(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.written += os.read(self.master, 1 << 16)
        return self.written.decode(errors="replace")

    def newest_bar(self):
        """Each drawing of the bar lies between turning line wrap off and on."""
        bars = re.findall(r"\x1b\[\?7l(.*?)\x1b\[\?7h", self.read(), re.DOTALL) or [""]
        return re.sub(r"\x1b\[[\d;]*[A-Za-z]|\r", "", bars[-1]).splitlines()


def test_the_bar_fits_the_terminal_and_outlives_it(clrunner):
    names = ["first", "a-second-job-with-a-name-that-is-far-too-long"]
    clrunner.jobs(*(lcg.job(name, lcg.ENDLESS) for name in names), budget="2GiB")
    terminal = Terminal(160)
    env = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": None}
    run = clrunner.start("jobs.yaml", "--no-tune", "--parallel=2", stderr=terminal.slave, env=env)
    full = r"\S+ +─+ +0% +[\d,]+/1,000,000,000,000,000 +\S+ steps/s .* left +\d+ MiB of 2 GiB"

    def shows(pattern, columns):
        lines = terminal.newest_bar()
        return [bool(re.fullmatch(pattern, s)) and len(s) < columns for s in lines] == [True] * 2

    run.wait_until(lambda: shows(full, 160))
    terminal.resize(80)
    run.wait_until(lambda: shows(r"\S+ .*0% .*/1P +\S+/s .* left +\d+ MiB/2 GiB", 80))
    terminal.resize(20)
    run.wait_until(lambda: shows(r"\S+ +0%", 20))

    os.close(terminal.master)
    step = clrunner.status()[0]["step"]
    run.wait_until(lambda: clrunner.status()[0]["step"] > step)
    run.send(signal.SIGTERM)
    run.finish(75)
    os.close(terminal.slave)


def test_the_bar_is_gone_at_the_end(clrunner):
    clrunner.jobs(lcg.job(steps=lcg.ENDLESS))
    terminal = Terminal(80)
    env = {"TERM": "xterm", "LC_ALL": "C", "NO_COLOR": "1"}
    run = clrunner.start("jobs.yaml", "--no-tune", stderr=terminal.slave, env=env)
    run.wait_until(terminal.newest_bar)
    run.send(signal.SIGINT)
    run.wait_until(lambda: terminal.read() and not run.running)
    run.finish(75)
    written = terminal.read()
    assert written.isascii()
    assert not re.search(r"\x1b\[[\d;]*m", written)
    assert written.rpartition("\x1b[?7h")[2].startswith("\r\x1b[J")
    os.close(terminal.master)
    os.close(terminal.slave)


# systemd


def test_systemd_hears_of_each_phase_in_order(clrunner):
    clrunner.jobs(lcg.job(steps=lcg.ENDLESS))
    path = clrunner.scratch()
    heard = []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(path))
        manager.setblocking(False)

        def listen():
            with contextlib.suppress(BlockingIOError):
                while True:
                    heard.extend(manager.recv(4096).decode().splitlines())
            return heard

        run = clrunner.start(
            "jobs.yaml", "--no-tune", env={"NOTIFY_SOCKET": path, "WATCHDOG_USEC": 300_000}
        )
        run.wait_until(lambda: listen().count("WATCHDOG=1") >= 3)
        run.wait_until(lambda: any(re.match(r"STATUS=.*walk.*step [1-9]", m) for m in listen()))
        run.send(signal.SIGTERM)
        run.wait_until(lambda: listen() and not run.running)
        run.finish(75)
        kinds = [message.partition("=")[0] for message in listen()]
    once = [kind for kind in dict.fromkeys(kinds) if kind not in ("STATUS", "WATCHDOG")]
    assert once == ["READY", "STOPPING", "EXTEND_TIMEOUT_USEC"]
    assert kinds.count("READY") == kinds.count("STOPPING") == 1


def test_status_takes_a_watched_folder(clrunner):
    for name in ("a.yaml", "b/jobs.yaml"):
        clrunner.write(f"inbox/{name}", {"jobs": [lcg.job()]})
    run = clrunner.start("--watch", "inbox", "--out=out")
    run.wait_until(lambda: all(j["state"] == "done" for j in clrunner.status("inbox", "--out=out")))
    verified = clrunner.run("verify", "inbox", "--out=out", "--json").json["jobs"]
    assert [(job["name"], job["sound"]) for job in verified] == [("a/walk", True), ("b/walk", True)]
    assert "takes one job file" in clrunner.run("slurm", "inbox", status=2).stderr


def test_a_stop_while_a_data_file_is_read_is_no_fault_of_the_file(clrunner):
    clrunner.write("large.csv", b"1,2,3,4\n" * 1_000_000)
    clrunner.jobs(lcg.job(buffers={"x": {"file": "large.csv"}}))
    said = clrunner.run("jobs.yaml", "--max-time", "1ms", status=75).stderr
    assert "jobs.yaml:" not in said
