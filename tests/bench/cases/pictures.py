"""A folder of PNG files through a light kernel, against a loop of Pillow and PyOpenCL."""

import io
import json
import sys

import numpy as np
from PIL import Image

from harness import HERE, Contender, Row

SIDE = 256
KINDS = 50
CODE = """
kernel void add_grey(global const uchar *rgb, global uint *sum) {
    size_t at = get_global_id(0);
    sum[at] += 77 * rgb[3 * at] + 150 * rgb[3 * at + 1] + 29 * rgb[3 * at + 2];
}
"""


def picture(seed):
    """Smooth shapes under a sensor's noise, which packs about as a photograph does."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (8, 8, 3), np.uint8))
    values = np.asarray(coarse.resize((SIDE, SIDE))) + random.normal(0, 3, (SIDE, SIDE, 3))
    file = io.BytesIO()
    Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(file, "PNG")
    return file.getvalue()


def with_new_files(contender, path):
    """What clrunner has found out about files is kept until one is touched."""
    script = 'touch "$0" && exec "$@"'
    return Contender(
        ["sh", "-c", script, path, *contender.command], contender.results, contender.outputs
    )


def pictures(bench):
    count = bench.scaled(2000)
    kinds = [picture(seed) for seed in range(min(count, KINDS))]
    folder = bench.folder / "frames"
    folder.mkdir()
    for index in range(count):
        (folder / f"{index:05}.png").write_bytes(kinds[index % KINDS])
    source = bench.write("grey.cl", CODE)
    job = {
        "name": "grey",
        "source": source.name,
        "buffers": {
            "rgb": {"type": "uchar", "shape": [SIDE, SIDE, 3]},
            "sum": {"type": "uint", "shape": SIDE * SIDE},
        },
        "steps": count,
        "loop": [{"read": "frames/*.png", "to": "rgb"}, {"kernel": "add_grey", "global": "sum"}],
        "outputs": {"sum": {"format": "raw"}},
    }
    job_file = bench.write("jobs.yaml", json.dumps({"jobs": [job]}))
    ours = bench.clrunner(job_file, outputs=["grey/sum.raw"])
    results = bench.folder / "python"
    loop = [sys.executable, HERE / "peers" / "pictures.py", source, folder, results / "sum.raw"]
    theirs = Contender(loop, results, ("sum.raw",))
    ours_s, theirs_s = bench.race(
        *(with_new_files(c, folder / "00000.png") for c in (ours, theirs))
    )
    work = f"{count:,} PNG files of {SIDE}² in colour, a light kernel"
    yield Row(work, "a loop of Pillow and PyOpenCL", ours_s, theirs_s, 1.5)


CASES = {"pictures": pictures}
