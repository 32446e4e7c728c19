"""What `clrunner.run` adds to the command's time, with the start of Python and the import."""

import sys

from harness import HERE, ROOT, Contender, Row

ALLOWED_S = 0.3

HEAT = """
jobs:
  - name: job
    source: {kernels}/heat.cl
    params: {{n: 64, alpha: 0.2}}
    sweep: {{alpha: {{from: 0.001, to: {points} / 1000, step: 0.001}}}}
    buffers:
      u: {{type: float, shape: [n, n], init: (7 * i0 + 13 * i1) % 32}}
      u_next: {{type: float, shape: [n, n]}}
    steps: {steps}
    loop:
      - {{kernel: diffuse, global: u}}
      - swap: [u, u_next]
    outputs:
      u: {{}}
"""
SCRIPT = "import clrunner, sys; clrunner.run(sys.argv[1], out=sys.argv[2])"


def python(bench):
    env = {"CLRUNNER": str(bench.binary), "PYTHONPATH": str(ROOT / "runner" / "python")}
    for work, points, steps in (
        ("A short job", 1, 100),
        ("A sweep of small points", bench.scaled(200), 100),
    ):
        text = HEAT.format(kernels=HERE / "kernels", points=points, steps=steps)
        command = bench.clrunner(bench.write("jobs.yaml", text), outputs=("job/*/u.npy",))
        script = [sys.executable, "-c", SCRIPT, bench.folder / "jobs.yaml", command.results]
        module = Contender(script, command.results, command.outputs, env)
        module_s, command_s = bench.race(module, command, repeats=3 * bench.repeats)
        against = f"The command ({command_s:.3g} s), and {ALLOWED_S} s more"
        yield Row(f"{work}, through `clrunner.run`", against, module_s, command_s + ALLOWED_S, 1)


CASES = {"python": python}
