"""`clrunner slurm` with mocks of sbatch and scontrol; tests/machines/slurm has the real ones."""

import os
import re
import signal
import subprocess

import pytest

import congruential as lcg
from harness.process import Process
from harness.runner import ROOT

MOCK_SBATCH = """\
#!/bin/bash
id=$((100 + $(find "$MOCK" -name '*.sh' | wc -l)))
cat >"$MOCK/$id.sh"
echo "$*" >"$MOCK/$id.options"
echo "$id;cluster"
"""
MOCK_SCONTROL = '#!/bin/bash\necho "$*" >>"$MOCK/scontrol.log"\n'


class Cluster:
    def __init__(self, clrunner):
        self.clrunner = clrunner
        self.mock = clrunner.scratch()
        self.started = []
        for name, text in {"sbatch": MOCK_SBATCH, "scontrol": MOCK_SCONTROL}.items():
            clrunner.write(self.mock / name, text).chmod(0o755)

    def script(self, *options, file="jobs.yaml", status=0, cwd=None):
        """Made where there is no device."""
        env = {"OCL_ICD_VENDORS": self.mock}
        self.made = self.clrunner.run("slurm", file, *options, env=env, status=status, cwd=cwd)
        return self.clrunner.write(self.mock / "script", self.made.stdout.encode())

    def start(self, script, task=0):
        env = {"PATH": f"{self.mock}:{os.environ['PATH']}", "MOCK": self.mock, "CLRUNNER": None}
        env |= {"SLURM_JOB_ID": 99, "SLURM_ARRAY_JOB_ID": 42, "SLURM_ARRAY_TASK_ID": task}
        self.started.append(Process(["bash", script], env=self.clrunner.environment(env), cwd="/"))
        return self.started[-1]

    def run_array(self, script, status=0):
        for task in reversed(range(task_count(script))):
            self.start(script, task).finish(status)

    def submit(self, script):
        """The arrays that a script submits, each with its options."""
        self.start(script).finish()
        paths = sorted(self.mock.glob("*.sh"))
        return [(path, path.with_suffix(".options").read_text().split()) for path in paths]

    @property
    def requeued(self):
        log = self.mock / "scontrol.log"
        return log.read_text().splitlines() if log.exists() else []


@pytest.fixture
def cluster(clrunner):
    made = Cluster(clrunner)
    yield made
    for process in made.started:
        process.close()


def directives(script):
    """sbatch reads up to the first command."""
    head = re.match(r"(#.*\n|\n)*", script.read_text())[0]
    return re.findall(r"^#SBATCH (.*)", head, re.MULTILINE)


def value_of(script, option):
    return dict(line.partition("=")[::2] for line in directives(script))[option]


def task_count(script):
    return int(value_of(script, "--array").removeprefix("0-")) + 1


def test_a_sweep_gives_equal_files_in_sequence_in_parallel_and_as_an_array(clrunner, cluster, slow):
    clrunner.jobs(lcg.job(sweep={"c": [1, 2, 3], "k": list(range(8 if slow else 2))}))
    script = cluster.script("--out", "array", "--set", "walk.steps=77")
    assert task_count(script) == (24 if slow else 6)
    assert not (clrunner.folder / "array").exists()
    cluster.run_array(script)
    assert cluster.requeued == []
    assert (clrunner.load("walk/c=3,k=1/x.npy", "array") == lcg.expected(77, c=3, k=1)).all()
    for out, more in {"sequence": [], "parallel": ["--parallel=2"]}.items():
        clrunner.run("jobs.yaml", "--set=steps=77", f"--out={out}", *more)
        assert lcg.visible_files(clrunner.folder / out) == lcg.visible_files(
            clrunner.folder / "array"
        )


def test_a_task_takes_several_points_of_one_sweep(clrunner, cluster):
    loop = [*lcg.job()["loop"], {"require": "c != 4"}]
    name = "it's $(a) b"
    first, second = lcg.job(name, sweep={"c": [1, 2, 3]}), lcg.job(sweep={"c": [4, 5]}, loop=loop)
    clrunner.jobs(first, second, lcg.job("alone"))
    script = cluster.script("--points-per-task=2")
    assert "4 tasks in 1 array" in cluster.made.stderr
    wanted = [[f"{name}/c=1", f"{name}/c=2"], [f"{name}/c=3"], ["walk/c=5"], ["alone"]]
    assert task_count(script) == len(wanted)
    for task, names in enumerate(wanted):
        said = cluster.start(script, task).finish(4 if task == 2 else 0).stderr
        assert re.findall(r'job "(.*)": done', said) == names
    assert (clrunner.load("walk/c=5/x.npy") == lcg.expected(10, c=5)).all()
    arrays = cluster.submit(cluster.script("--points-per-task=2", "--max-array=3"))
    assert [task_count(path) for path, _ in arrays] == [3, 1]
    cluster.script("--points-per-task=0", status=2)


def test_options_become_directives(clrunner, cluster):
    clrunner.jobs(lcg.job())
    more = ["--sbatch", "--account=physics", "--sbatch=--comment='a b'", "--grace=10min"]
    lines = directives(cluster.script("--partition=gpu,long", "--time=36h", "--device=gpu", *more))
    wanted = {"--partition=gpu,long", "--time=36:00:00", "--signal=B:USR1@600", "--gres=gpu:1"}
    assert wanted | {"--requeue"} <= set(lines)
    assert lines[-2:] == ["--account=physics", "--comment='a b'"]
    assert "no GPU" not in cluster.made.stderr

    assert not any("gpu" in line for line in directives(cluster.script()))
    assert "no GPU is requested" in cluster.made.stderr
    times = {"90:00": "01:30", "2:00:01": "02:01", "1-2": "26:00", "1-0:30": "24:30"}
    for written, limit in times.items():
        assert value_of(cluster.script("--time", written), "--time") == f"{limit}:00"


@pytest.mark.parametrize(
    "options",
    [
        ["--sbatch", "--x\necho"],
        ["--sbatch", "account"],
        ["--partition", "a b"],
        ["--time", "1:2:3:4"],
        ["--time", "1min"],
        ["--time", "10min", "--grace", "9min"],
        ["--restart"],
    ],
)
def test_a_bad_option_prints_no_script(clrunner, cluster, options):
    clrunner.jobs(lcg.job())
    assert cluster.script(*options, status=2).read_text() == ""


def test_memory_follows_the_plan_and_the_allowance(clrunner, cluster):
    def asked_mib(*options):
        return int(value_of(cluster.script(*options), "--mem").removesuffix("M"))

    clrunner.jobs(lcg.job(buffers={"x": {"type": "uint", "shape": 2**30}}))
    usual = asked_mib("--budget=64GiB")
    assert "allowance of 256 MiB" in cluster.made.stderr
    assert 4096 + 256 < usual < 4096 + 256 + 256
    assert 1024 <= asked_mib("--budget=64GiB", "--driver-memory=1280MiB") - usual < 1100
    assert 0.8 * asked_mib() > 4096 + 256
    assert asked_mib("--device=gpu") < 1536
    assert 0.8 * asked_mib("--device=gpu", "--shared-memory") > 4096 + 512
    assert asked_mib("--budget=64GiB", "--sbatch=-G1") - usual == 256
    assert asked_mib("--device=gpu", "--budget=64GiB", "--driver-memory=100MiB") == 200 + 32

    assert 4200 <= asked_mib("--budget=4200MiB") < 4300
    assert "the node will measure it" in cluster.made.stderr


@pytest.mark.parametrize("name", sorted(path.parent.name for path in ROOT.glob("jobs/*/jobs.yaml")))
def test_an_example_gets_a_gpu_and_room_for_its_driver_and_compiler(clrunner, cluster, name):
    clrunner.example(name)
    script = cluster.script("--device=gpu")
    assert "warning" not in cluster.made.stderr
    is_one_array = any(line.startswith("--array") for line in directives(script))
    for array in [script] if is_one_array else [path for path, _ in cluster.submit(script)]:
        assert value_of(array, "--gres") == "gpu:1"
        assert 1024 <= int(value_of(array, "--mem").removesuffix("M")) <= 2048


@pytest.mark.parametrize("budget", ["512MiB", "device=256MiB"])
def test_the_guess_at_a_gpus_context_refuses_nothing(clrunner, cluster, budget):
    clrunner.jobs(lcg.job(), lcg.job("large", buffers={"x": {"type": "uint", "shape": 2**27}}))
    assert task_count(cluster.script("--device=gpu", f"--budget={budget}", status=3)) == 1
    assert 'job "walk" fits its budget only if' in cluster.made.stderr
    assert 'job "large" refused' in cluster.made.stderr


OURS = ["--gres=gpu:1", "--mem"]


@pytest.mark.parametrize(
    ("lines", "added"),
    [
        (["--mem=4G"], ["--gres=gpu:1"]),
        (["--mem-per-cpu=2G"], ["--gres=gpu:1"]),
        (["-c 4 --mem-per-g 2G"], ["--gres=gpu:1"]),
        (["--gpus=1"], ["--mem"]),
        (["--gpus-per-node=a100:1"], ["--mem"]),
        (["--gpus-per-task 1"], ["--mem"]),
        (["--gpus-per-socket=1"], ["--mem"]),
        (["-G 1", "-A physics"], ["--mem"]),
        (["-A physics -HGa100:1"], ["--mem"]),
        (["--gres 'tmp:1G,gpu:a100:1'"], ["--mem"]),
        (["--gres=shard:2"], ["--mem"]),
        (["--tres-per-task=cpu=2,gres/gpu=1", "--mem-per-gpu=8G"], []),
        (["--gres=gpumem:10G"], ["--mem", "--gres=gpumem:10G,gpu:1"]),
        (["--gres=gpu:2", "--gres tmp:1G"], ["--mem", "--gres=tmp:1G,gpu:1"]),
        (["--mem-bind=local", "--gres-flags=enforce-binding", "--gpu-bind=closest"], OURS),
        (["--comment='not --gpus=1 nor --mem=1G'", "-JGo # --mem=1G"], OURS),
    ],
)
def test_our_lines_give_way_to_the_users(clrunner, cluster, lines, added):
    clrunner.jobs(lcg.job())
    written = directives(cluster.script("--device=gpu", *(f"--sbatch={line}" for line in lines)))
    assert [line for line in written if line in lines] == lines
    ours = [line for line in written if line not in lines and line.startswith(("--mem", "--gres"))]
    assert [re.sub(r"=\d+M$", "", line) for line in ours] == added
    assert ("a task needs up to" in cluster.made.stderr) == ("--mem" not in added)
    if any(",gpu:1" in line for line in added):
        assert written[-1] == added[-1]


def test_the_submitter_gets_a_gpu_only_if_a_line_assumes_one(clrunner, cluster):
    clrunner.jobs(lcg.job("a"), lcg.job("b"))
    options = ["--device=gpu", "--max-array=1"]
    assert "--gres=gpu:1" not in directives(cluster.script(*options))
    assert "--gres=gpu:1" in directives(cluster.script(*options, "--sbatch=--mem-per-gpu=8G"))


def test_a_job_that_cannot_fit_is_left_out(clrunner, cluster):
    clrunner.jobs(lcg.too_large(), lcg.job(), budget="2GiB")
    assert task_count(cluster.script(status=3)) == 1
    assert 'job "huge" refused' in cluster.made.stderr


def test_a_large_sweep_is_split(clrunner, cluster):
    clrunner.jobs(lcg.job(sweep={"c": {"from": 1, "to": 2500, "step": 1}}))
    arrays = cluster.submit(cluster.script())
    assert [task_count(script) for script, _ in arrays] == [1000, 1000, 500]
    assert [options for _, options in arrays] == [["--parsable"]] * 3
    cluster.start(arrays[2][0], 499).finish()
    assert [job["name"] for job in clrunner.status() if job["state"] == "done"] == ["walk/c=2500"]
    assert (clrunner.folder / "results/walk/summary.csv").read_text().count("pending") == 2499


def test_chained_jobs_wait_for_what_they_read(clrunner, cluster):
    chain = [lcg.reader_of("a", "b"), lcg.job("free"), lcg.reader_of("b", "c")]
    clrunner.jobs(lcg.job("a"), *chain)
    arrays = cluster.submit(cluster.script())
    waits = [options[1:] for _, options in arrays]
    assert waits == [[], ["--dependency=afterany:100"], ["--dependency=afterany:101"]]
    cluster.run_array(arrays[1][0], status=1)
    assert not list(clrunner.folder.rglob("x.npy"))
    for script, _ in arrays:
        cluster.run_array(script)
    assert (clrunner.load("c/x.npy") == lcg.expected(30)).all()
    assert cluster.requeued == []


def test_branches_wait_for_their_parent(clrunner, cluster):
    clrunner.jobs(lcg.job("a"), lcg.job("b", start={"job": "a"}, sweep={"c": [1, 2]}))
    arrays = cluster.submit(cluster.script("--set", "a.steps=20", "--set", "b.steps=7"))
    assert [options[1:] for _, options in arrays] == [[], ["--dependency=afterany:100"]]
    cluster.run_array(arrays[1][0], status=1)
    for script, _ in arrays:
        cluster.run_array(script)
    assert (clrunner.load("b/c=1/x.npy") == lcg.expected(27, c=1)).all()


def test_names_and_paths_stay_text(clrunner, cluster):
    nasty = 'it\'s $(touch x) `touch x` "é" %j \\'
    folder = f"{nasty}\n#SBATCH --hold\r\nEND_OF_ARRAY\n"
    clrunner.write(f"{folder}/{nasty}.yaml", {"jobs": [lcg.job(f"-{nasty}"), lcg.job("b")]})
    script = cluster.script("--out", folder, "--max-array=1", file=f"{nasty}.yaml", cwd=folder)
    assert "\r" not in script.read_bytes().decode()
    assert not re.search(r"^#SBATCH --hold", script.read_text(), re.MULTILINE)
    assert re.fullmatch(r"[\w.-]+", value_of(script, "--job-name"), re.ASCII)
    (first, _), _ = cluster.submit(script)
    cluster.run_array(first)
    assert (clrunner.load(f"-{nasty}/x.npy", f"{folder}/{folder}") == lcg.expected(10)).all()
    assert not list(clrunner.folder.rglob("x"))
    subprocess.run(["bash", "-n", script], check=True)


def signalled(clrunner, cluster, script, *numbers):
    """Runs the task until it gets further, signals its shell, and gives the step it stops at."""
    before = clrunner.status()[0]["step"]
    task = cluster.start(script)
    task.wait_until(lambda: clrunner.status()[0]["step"] > before)
    for number in numbers:
        task.send(number)
    task.finish(75)
    assert task.pids() == []
    (job,) = clrunner.status()
    assert (job["state"], job["checkpoint_step"]) == ("stopped", job["step"])
    return job["step"]


def test_the_time_limit_requeues_and_scancel_does_not(clrunner, cluster):
    clrunner.jobs(lcg.job(steps=lcg.ENDLESS))
    script = cluster.script("--no-tune")
    for _ in range(2):
        signalled(clrunner, cluster, script, signal.SIGUSR1)
    assert cluster.requeued == ["requeue 42_0"] * 2
    step = signalled(clrunner, cluster, script, signal.SIGTERM, signal.SIGUSR1)
    clrunner.jobs(lcg.job(steps=step + 100))
    cluster.run_array(script)
    assert len(cluster.requeued) == 2
    assert (clrunner.load("walk/x.npy") == lcg.expected(step + 100)).all()


def test_what_cannot_get_further_is_not_requeued(clrunner, cluster):
    clrunner.jobs(lcg.failing())
    cluster.run_array(cluster.script(), status=4)

    clrunner.jobs(lcg.job())
    script = cluster.script()
    clrunner.jobs(lcg.too_large("walk"))
    cluster.run_array(script, status=3)

    clrunner.jobs(lcg.job(steps=lcg.ENDLESS, checkpoint="off"))
    script = cluster.script()
    assert "checkpoints off" in cluster.made.stderr
    assert not any(line.startswith(("--signal", "--requeue")) for line in directives(script))
    assert cluster.requeued == []
