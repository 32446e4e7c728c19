"""Compares the results of guest-job.yaml, in the given folder, with NumPy's."""

import sys

import numpy as np

x = np.arange(131072, dtype=np.uint32)
frames = []
for step in range(18000):
    x = (x ^ (x >> np.uint32(15))) * np.uint32(1664525) + np.uint32(step)
    if (step + 1) % 700 == 0:
        frames.append(x)
np.testing.assert_array_equal(np.load(f"{sys.argv[1]}/x.npy"), np.stack(frames))
