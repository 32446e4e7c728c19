"""Every example in jobs/ against itself with plain launches."""

import shutil

from harness import ROOT, Row

OUTPUTS = [f"**/*.{suffix}" for suffix in ("npy", "csv", "png", "raw")]


def examples(bench):
    for job_file in sorted(ROOT.glob("jobs/*/jobs.yaml")):
        folder = shutil.copytree(job_file.parent, bench.folder / job_file.parent.name)
        tuned = bench.clrunner(folder / "jobs.yaml", outputs=OUTPUTS)
        plain = bench.clrunner(folder / "jobs.yaml", "--no-tune", outputs=OUTPUTS)
        bench.time(tuned)
        # Most take a fraction of a second, so they need more runs to tell 2% from noise.
        repeats = bench.repeats * (5 if bench.time(plain) < 1 else 1)
        times = bench.race(tuned, plain, warm=False, repeats=repeats)
        yield Row(f"Example `{folder.name}`", "itself with `--no-tune`", *times, 0.98)


CASES = {"examples": examples}
