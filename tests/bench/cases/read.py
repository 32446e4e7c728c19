"""The `read` stage against the slower of the disk alone and the kernel alone."""

import json
import os

from harness import Contender, Row

PIECE_BYTES = 8 * 256 * 256 * 3
CODE = """
kernel void to_grey(global const uchar *bgr, global float *grey) {
    size_t at = get_global_id(0);
    float value = 0.114f * bgr[3 * at] + 0.587f * bgr[3 * at + 1] + 0.299f * bgr[3 * at + 2];
    #pragma unroll
    for (int round = 0; round < ROUNDS; round++)
        value = sqrt(value + 1);
    grey[at] = value;
}
"""


def from_the_disk(contender, path):
    """Drops the file from the page cache before each run."""
    script = 'dd if="$0" iflag=nocache count=0 status=none && exec "$@"'
    return Contender(["sh", "-c", script, path, *contender.command], contender.results)


def job(bench, name, pieces, rounds, stages):
    described = {
        "name": name,
        "code": CODE,
        "defines": {"ROUNDS": rounds},
        "buffers": {
            "bgr": {"type": "uchar", "shape": PIECE_BYTES},
            "grey": {"type": "float", "shape": PIECE_BYTES // 3},
        },
        "steps": pieces,
        "loop": [*stages, {"kernel": "to_grey", "global": "grey"}],
        "outputs": {"grey": {"reduce": "mean"}},
    }
    return bench.clrunner(bench.write(f"{name}.yaml", json.dumps({"jobs": [described]})))


def read(bench):
    pieces = bench.scaled(1365)
    path = bench.folder / "images.bin"
    with path.open("wb") as file:
        file.writelines([os.urandom(PIECE_BYTES)] * pieces)
        file.flush()
        os.fsync(file.fileno())
    dd = Contender(["dd", f"if={path}", "of=/dev/null", "bs=4M"], bench.folder / "dd")
    for weight, rounds in (("light", 0), ("heavy", 16)):
        reading = job(bench, "reading", pieces, rounds, [{"read": path.name, "to": "bgr"}])
        ours_s, disk_s, kernel_s = bench.race(
            from_the_disk(reading, path),
            from_the_disk(dd, path),
            job(bench, "alone", pieces, rounds, []),
        )
        work = f"`read`, {pieces * PIECE_BYTES / 2**30:.2g} GiB from the disk, a {weight} kernel"
        slower = (
            "`dd`, which is slower" if disk_s > kernel_s else "the kernel alone, which is slower"
        )
        yield Row(work, slower, ours_s, max(disk_s, kernel_s), 0.8)


CASES = {"read": read}
