"""A batch of pictures as it is usually filtered from Python: Pillow decodes, PyOpenCL adds up.

pictures.py KERNEL.cl FOLDER OUTPUT
"""

import os
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
from PIL import Image


def main():
    source, folder, output_path = sys.argv[1:]
    paths = sorted(Path(folder).glob("*.png"))
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    kernel = cl.Program(context, Path(source).read_text()).build().all_kernels()[0]
    with Image.open(paths[0]) as first:
        total = np.zeros((first.height, first.width), np.uint32)
    rgb = cl.Buffer(context, cl.mem_flags.READ_ONLY, 3 * total.size)
    sums = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=total)

    for path in paths:
        with Image.open(path) as picture:
            cl.enqueue_copy(queue, rgb, np.asarray(picture))
        kernel(queue, (total.size,), None, rgb, sums)

    cl.enqueue_copy(queue, total, sums)
    with open(output_path, "wb") as output:
        output.write(total)
        output.flush()
        os.fdatasync(output.fileno())


if __name__ == "__main__":
    main()
