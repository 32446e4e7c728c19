# For the forms that work on a grid, and for the kill. Each check sets `n` and `steps`.
jobs:
  - name: stencil
    source: kernels.cl
    params: {n: 32}
    buffers:
      u:      {type: uint, shape: [n, n], random: {uniform: [0, 2**32]}}
      u_next: {type: uint, shape: [n, n]}
    steps: 10_000_000
    checkpoint: 250ms
    stall_timeout: 30s
    loop:
      - {kernel: stencil, global: u, halo: 1}
      - swap: [u, u_next]
    outputs:
      last:   {format: raw, buffer: u}
      frames: {format: raw, buffer: u, every: 101, slice: "n // 2, 3:7"}
