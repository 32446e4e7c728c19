"""Seeded jobs with true declarations. Whatever form they run in, and however they are swept,
extended, branched, stopped and killed, they end with the bytes of one unbroken plain run.

Compiling takes far longer than a job, so the loops come from a pool of sixty, and all else varies.
With --slow there are 1,500 jobs."""

import random
import re
import shutil
import signal
from collections import Counter

import numpy as np
import pytest

from harness import Preload
from harness.disk import Disk
from harness.trials import check_same, resumed_step
from random_conditions import ConditionalLoop
from random_loops import Loop

pytestmark = [pytest.mark.large, pytest.mark.unsanitized]

FORMS = ["local", "wrapper", "group", "item", "halo", "ahead"]
BATCHES = 10  # of one loop for each form
JOBS_A_LOOP, QUICK_JOBS_A_LOOP = 25, 5
# The tuner takes up a job of the first length, and one of the second gains from its cached choice.
TUNING_LAUNCHES, TUNED_LAUNCHES = 3_000_000, 50_000


def kernels_of(job):
    return [stage for stage in job["loop"] if "kernel" in stage and "every" not in stage]


class Family:
    """Jobs that share a loop, so that only the first of them compiles."""

    def __init__(self, clrunner, form, seed):
        self.has_conditions = form == "ahead"  # which take turns with those in `group`
        self.form, self.seed = "group" if self.has_conditions and seed % 2 else form, seed
        self.is_tuned = form == "group"
        self.has_teams = form == "group" and seed % 2 == 0
        self.doubles = "doubles" not in clrunner.implementation.skips
        self.reads = seed % 3 == 1
        self.sweeps_integer = seed % 4 == 2
        if self.is_tuned:
            while any("stop" in stage for stage in self.loop()["loop"]):
                self.seed += BATCHES  # the tuner expects little of a job that may stop
        self.kernels = len(kernels_of(self.loop()))
        if self.reads:
            clrunner.write("tables.npy", np.arange(35, dtype=np.uint32).reshape(7, 5))

    def loop(self):
        loop = Loop(self.form, self.seed, small=self.is_tuned, teams=self.has_teams)
        if self.has_conditions:
            loop = ConditionalLoop(self.form, self.seed, doubles=self.doubles)
        loop.steps = 150  # places its late branches and its `stop`, whatever a job's length
        return loop.job()

    def job(self, rng, steps):
        job = self.loop() | {"name": "j", "steps": steps}
        job["params"] |= {"start": rng.randrange(1000), "rate": rng.choice([0.0, 0.37, -0.11])}
        for name, buffer in job["buffers"].items():
            if "random" in buffer:
                seed = {"seed": f"start + {ord(name[0])}"}
                job["buffers"][name] = buffer | {"random": buffer["random"] | seed}
        for stage in job["loop"]:
            if "kernel" in stage:
                stage["args"] = ["rate" if given == "0.37" else given for given in stage["args"]]
        if self.reads:
            job["loop"].append({"read": "tables.npy", "to": "table", "wrap": True, "every": 3})
        for section in ("setup", "finish"):
            if rng.random() < 0.3:
                job[section] = [rng.choice(kernels_of(job))]
        often = f"{rng.randint(steps // 12, steps // 3)} steps"
        job["checkpoint"] = rng.choice([often, often, often, often, "auto", "off"])
        if self.sweeps_integer:
            job["sweep"] = {"salt": rng.sample(range(1000), rng.choice([1, 1, 2]))}
        elif rng.random() < 0.2:
            job["sweep"] = rng.choice([{"start": [1, 2]}, {"rate": [0.0, 0.25]}])
        return job


def forms_in(output):
    return set(re.findall(r"form (\w+) agreed with plain launches", output))


class Story:
    """One job's runs. `seen` gathers what really happened in them."""

    def __init__(self, clrunner, rng, options):
        self.clrunner, self.rng, self.options = clrunner, rng, options
        self.seen = set()

    def start(self, *options, preload=()):
        self.count = self.clrunner.count()
        arguments = ["jobs.yaml", "--verbose", *self.options, *options]
        return self.clrunner.start(*arguments, preload=[self.count, *preload])

    def finish(self, process, status):
        result = process.finish(status)
        assert "differs from plain launches" not in result.output, str(result)
        self.seen |= forms_in(result.output)
        if resumed_step(result.output) and self.seen & {"killed", "stopped"}:
            self.seen.add("resumed")
        return result

    def run(self, *options):
        return self.finish(self.start(*options), 0)

    def interrupt(self, how, most_launches):
        """The worker is held at a launch, or in a checkpoint, so it is truly under way."""
        if how == "kill in a checkpoint":
            hold = Disk(
                self.clrunner, "stall", match="* */checkpoint.part", at=self.rng.randint(1, 15)
            )
            gate = hold.gate
        else:
            gate = self.clrunner.scratch()
            launch = self.rng.randint(1, most_launches)
            hold = Preload("pause_launch", {"PAUSE_LAUNCH": launch, "PAUSE_GATE": gate})
        process = self.start(preload=[hold])
        process.wait_until(lambda: gate.exists() or not process.running)
        if how == "stop" and gate.exists():
            process.send(signal.SIGTERM)
            process.wait_for("stopping")
            gate.write_text("go on")
        else:
            process.kill_tree()
        status = self.finish(process, (0, 75, -signal.SIGKILL)).status
        if status != 0:
            assert gate.exists()
            self.seen.add("stopped" if status == 75 else "killed")


def check_other_way(story, job, points):
    """Branches the job from its own first steps, or adds its outputs only after them."""
    clrunner, first = story.clrunner, story.rng.randint(20, 60)
    early = job | {"steps": first, "outputs": {}}
    clrunner.jobs(early)
    story.run("--out", "other")
    if any(point["step"] < first for point in clrunner.status("jobs.yaml", "--out", "other")):
        return
    way, name = story.rng.choice([("branched", "k"), ("given outputs", "j")])
    branch = job | {"name": "k", "start": {"job": "j"}, "steps": job["steps"] - first}
    clrunner.jobs(*([early, branch] if way == "branched" else [job]))
    story.run("--out", "other")
    for point in points:
        folder = (
            clrunner.folder / "other" / name / point.relative_to(clrunner.folder / "unbroken/j")
        )
        for path in point.glob("*.npy"):
            found, whole = np.load(folder / path.name), np.load(path)
            steps = folder / f"{path.name.split('.')[0]}.steps.npy"
            if steps.exists():
                assert len(found) == len(np.load(steps))
                whole = whole[len(whole) - len(found) :]
            assert found.tobytes() == whole.tobytes(), path
    story.seen.add(way)


def run_job(clrunner, family, rng, *, is_tuned, cache):
    steps = TUNED_LAUNCHES // family.kernels if is_tuned else 0
    job = family.job(rng, steps + rng.randint(64, 400))
    clrunner.jobs(job)
    for folder in ("results", "unbroken", "other"):
        shutil.rmtree(clrunner.folder / folder, ignore_errors=True)
    warm = dict(clrunner.env)
    plain = clrunner.count()
    clrunner.run("jobs.yaml", "--no-tune", "--out", "unbroken", preload=plain)
    if is_tuned:
        clrunner.plan("jobs.yaml", "--set", f"steps={TUNING_LAUNCHES // family.kernels}")
    if cache == "cold":
        clrunner.cold_cache()
    elif cache == "only the driver's":
        clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()

    story = Story(clrunner, rng, [] if is_tuned else ["--form", family.form])
    points = [path.parent for path in (clrunner.folder / "unbroken").rglob("job.json")]
    launches = sum(worker["launches"] for worker in plain.workers) // len(points)
    if job["checkpoint"] != "off" and rng.random() < 0.35:
        story.run("--set", f"steps={rng.randint(31, job['steps'] // 2)}")
        story.seen.add("extended")
    for _ in range(rng.choice([0, 1, 1, 2])):
        how = rng.choice(["kill", "kill", "kill in a checkpoint", "stop"])
        story.interrupt(how, min(launches // 2, 150 if family.form in FORMS[:2] else 30))
    if rng.random() < 0.1:
        story.options = ["--no-tune"]
    said = story.run().output
    if forms_in(said) - {"local"} and len(points) == 1:
        assert story.count.workers[-1]["builds"] > plain.workers[-1]["builds"]
    if job["checkpoint"] != "off" and rng.random() < 0.3:
        check_other_way(story, job, points)
    clrunner.env = warm

    for point in points:
        name = point.relative_to(clrunner.folder / "unbroken")
        check_same(clrunner.folder / "results" / name, point)
    facts = {"swept": len(points) > 1, "tuned": is_tuned and story.seen & set(FORMS)}
    return story.seen | {fact for fact, holds in facts.items() if holds}


@pytest.mark.parametrize(
    "batch", [0, *(pytest.param(batch, marks=pytest.mark.slow) for batch in range(1, BATCHES))]
)
@pytest.mark.costly
def test_random_jobs_end_with_the_bytes_of_an_unbroken_plain_run(clrunner, batch, slow):
    each = JOBS_A_LOOP if slow else QUICK_JOBS_A_LOOP
    seen = Counter()
    forms = FORMS if slow else FORMS[:-1]  # conditions take long to compile
    for position, form in enumerate(forms):
        family = Family(clrunner, form, batch)
        caches = {1: "only the driver's", 13: "only the driver's"}
        caches |= {2: "cold"} if position == batch % len(FORMS) else {}
        for number in range(each):
            print(f"form {form}, batch {batch}, job {number}")
            rng = random.Random(f"{form} {batch} {number}")
            is_tuned = family.is_tuned and number % 3 == 0
            seen.update(run_job(clrunner, family, rng, is_tuned=is_tuned, cache=caches.get(number)))
    jobs = each * len(forms)
    print(f"of {jobs} jobs: {dict(seen)}")
    assert sum(seen[form] for form in FORMS) >= jobs * 0.6, seen
    assert seen["killed"] >= jobs * 0.25, seen
    assert seen["resumed"] >= jobs * 0.15, seen
    assert all(seen[fact] > 0 for fact in ("tuned", "swept", "extended")), seen
    assert seen["branched"] + seen["given outputs"] > 0, seen
