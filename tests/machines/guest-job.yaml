# One lost or repeated step changes every later frame.
jobs:
  - name: chain
    code: |
      kernel void advance(global uint *x, uint k) {
          size_t i = get_global_id(0);
          x[i] = (x[i] ^ (x[i] >> 15)) * 1664525u + k;
      }
    params: {n: 131072}
    buffers:
      x: {type: uint, shape: n, init: i0}
    steps: 18000
    checkpoint: 1000 steps
    loop:
      - {kernel: advance, global: n, args: [x, step]}
    outputs:
      x: {every: 700}
