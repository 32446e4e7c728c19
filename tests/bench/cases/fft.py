"""The `fft` stage against VkFFT called from C, with its own settings and with tables of sines."""

import numpy as np

from harness import HERE, BenchError, Contender, Row

SIDE = 1024

JOB = """\
jobs:
  - name: fft
    buffers:
      u: {{type: float2, shape: [{side}, {side}], file: u.raw}}
    steps: {steps}
    checkpoint: off
    loop:
      - {{fft: u}}
      - {{fft: u, inverse: true}}
    finish:
      - {{fft: u}}
    outputs:
      u: {{format: raw}}
"""


def there_and_back(bench):
    steps = bench.scaled(500)
    start = np.random.default_rng(1).random((SIDE, 2 * SIDE), np.float32).view(np.complex64) - 0.5
    start.tofile(bench.folder / "u.raw")
    binary, theirs = bench.folder / "fft_loop", bench.folder / "peer"
    source = HERE / "peers" / "fft_loop.c"
    bench.call(["cc", "-DCL_TARGET_OPENCL_VERSION=120", source, "-o", binary, "-lOpenCL", "-lm"])
    command = [binary, bench.folder / "u.raw", theirs / "u.raw", SIDE, steps]
    contenders = [
        bench.clrunner(bench.write("jobs.yaml", JOB.format(side=SIDE, steps=steps))),
        Contender([*command, 0], theirs),
        Contender([*command, 1], theirs),
    ]
    expected = np.fft.fft2(start).ravel()
    for contender in contenders:
        bench.time(contender)
        found = np.fromfile(next(contender.results.rglob("u.raw")), np.complex64)
        if not np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected):
            raise BenchError(f"{contender.command} is far from NumPy's transform")
    ours, plain, with_tables = bench.race(*contenders, warm=False)
    work = f"FFT of {SIDE}² there and back, {steps} times"
    yield Row(work, "VkFFT from C", ours, plain, 0.95)
    yield Row(work, "VkFFT from C, `useLUT`", ours, with_tables, 0.95)


CASES = {"fft": there_and_back}
