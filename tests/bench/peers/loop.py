"""The host loop as it is usually written with PyOpenCL: launch, copy each frame back, save.

loop.py heat|lorenz KERNEL.cl N STEPS EVERY INPUT OUTPUT
"""

import os
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl


def main():
    model, source, n, steps, every, input_path, output_path = sys.argv[1:]
    n, steps, every = int(n), int(steps), int(every)
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    kernel = cl.Program(context, Path(source).read_text()).build().all_kernels()[0]
    start = np.fromfile(input_path, np.float32)

    def buffer(values):
        return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)

    if model == "heat":
        state, extent = [buffer(start), buffer(start)], (n, n)
        values = np.int32(n), np.float32(0.2)
    else:
        state, extent = [buffer(start), *(buffer(np.ones_like(start)) for _ in "yz")], (n,)
        values = np.float32(0.001), np.float32(28)

    frame = np.empty_like(start)
    with open(output_path, "wb") as output:
        for step in range(1, steps + 1):
            kernel(queue, extent, None, *state, *values)
            if model == "heat":
                state.reverse()
            if step % (every or steps) == 0:
                cl.enqueue_copy(queue, frame, state[0])
                output.write(frame)
        output.flush()
        os.fdatasync(output.fileno())


if __name__ == "__main__":
    main()
