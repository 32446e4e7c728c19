# For the forms that compute conditions on the device. Each check sets `n` and `steps`.
jobs:
  - name: steered
    source: kernels.cl
    params: {n: 32}
    vars: {salt: 0}
    buffers:
      u:      {type: uint, shape: [n, n], random: {uniform: [0, 2**32]}}
      u_next: {type: uint, shape: [n, n]}
      top:    {type: uint, shape: 1}
    steps: 10_000_000
    checkpoint: 250ms
    stall_timeout: 30s
    loop:
      - {kernel: stencil, global: u}
      - {reduce: u_next, op: max, to: top}
      - set: {salt: "(salt + top[0]) % 1009"}
      - {swap: [u, u_next], when: "salt % 3 != 0"}
      - {kernel: wander, global: n, args: [u, salt]}
    outputs:
      last:   {format: raw, buffer: u}
      frames: {format: raw, buffer: u, every: 101, slice: "n // 2, 3:7"}
