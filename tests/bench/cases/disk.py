"""The write path against the disk's own speed."""

from harness import Contender, Row
from models import Work


def disk(bench):
    work = Work("heat", 1024, 512, 1).scaled(bench.scale)
    results = bench.folder / "dd"
    size = ["bs=4M", f"count={work.steps}"]
    dd = Contender(["dd", "if=/dev/zero", f"of={results}/zeros", *size, "conv=fdatasync"], results)
    bench.time(work.clrunner(bench))
    times = bench.race(work.clrunner(bench), dd, warm=False)
    yield Row(f"{work}, {work.steps / 256:.3g} GiB", "`dd conv=fdatasync`", *times, 0.9)


CASES = {"disk": disk}
