"""Kernels with local memory and barriers, in one work-group."""

import re

import numpy as np
import pytest
from test_forms import compare_with_plain, remarks


@pytest.fixture(autouse=True)
def loops_are_fused(clrunner):
    if "rusticl" in clrunner.implementation.name:
        pytest.skip("llvmpipe cuts loops short, so kernels that have one are not fused")


CODE = """
#define N 16
#define AT(dy, dx) tile[y + 1 + dy][x + 1 + dx]
kernel void blur(global const uint *u, global uint *next) {
    const int x = get_local_id(0), y = get_local_id(1);
    local uint tile[N + 2][N + 2];
    for (int k = y * N + x; k < sizeof tile / sizeof(uint); k += N * N) {
        int row = k / (N + 2), column = k % (N + 2);
        tile[row][column] = u[(row + N - 1) % N * N + (column + N - 1) % N];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    next[y * N + x] = 3 * AT(-1, 0) + 5 * AT(1, 0) + 7 * AT(0, -1) + AT(0, 1) / 2;
}
uint tree_sum(local uint *tile, int lane, int count) {
    for (int half_of = count / 2; half_of > 0; half_of /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < half_of) tile[lane] += tile[lane + half_of];
    }
    return tile[lane];
}
kernel void total(global const uint *u, global uint *sum, local uint *parts) {
    int lane = get_local_id(1) * get_local_size(0) + get_local_id(0);
    local uint dot;
    parts[lane] = u[lane];
    uint all = tree_sum(parts, lane, get_local_size(0) * get_local_size(1));
    if (lane == 0) dot = all;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 5) sum[0] = dot;
}
kernel void shift(global uint *u, global const uint *sum) { u[get_global_id(0)] += sum[0] >> 7; }
"""


def tiled(name, **changes):
    group = {"global": [16, 16], "local": [16, 16]}
    total = {"kernel": "total", "args": ["u", "sum", {"local_bytes": 1024}]} | group | changes
    field = {"type": "uint", "shape": [16, 16], "init": "i0 * 16 + i1"}
    return {
        "name": name,
        "code": CODE,
        "buffers": {"u": field, "next": field, "sum": {"type": "uint", "shape": 1}},
        "steps": 501,
        "loop": [
            {"kernel": "blur"} | group,
            {"swap": ["u", "next"]},
            total,
            {"kernel": "shift", "global": 200},
        ],
        "outputs": {"u": {}, "sum": {"every": 1}},
    }


def test_a_tile_and_a_tree_sum_beside_an_ordinary_kernel(clrunner):
    assert compare_with_plain(clrunner, tiled("j"), "group")
    u, sums = np.arange(256, dtype=np.uint32).reshape(16, 16), [0]
    for _ in range(501):
        up, down, left, right = (np.roll(u, by, axis) for axis in (0, 1) for by in (1, -1))
        u = 3 * up + 5 * down + 7 * left + right // 2
        sums.append(u.sum(dtype=np.uint32))
        u.flat[:200] += sums[-1] >> np.uint32(7)
    assert np.array_equal(clrunner.load("j/u.npy"), u)
    assert clrunner.load("j/sum.npy").ravel().tolist() == sums[1:]


def test_what_one_work_group_cannot_be_is_declined(clrunner):
    changing = ["u", "sum", {"local_bytes": "1024 + step"}]
    reasons = {
        "in 4 work-groups; .*`local` equals its `global`": tiled("groups", local=[8, 8]),
        "another shape than loop stage 1": tiled("shapes", **{"global": 256, "local": 256}),
        "argument parts .* a size that changes": tiled("sizes", args=changing),
    }
    clrunner.jobs(*reasons.values())
    said = remarks(clrunner, "--form", "group")
    for words, job in reasons.items():
        assert re.search(f"form group declined: .*{words}", said[job["name"]]), said[job["name"]]
