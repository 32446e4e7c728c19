# For the form that needs independent work-items.
jobs:
  - name: particles
    source: kernels.cl
    params: {n: 4096}
    buffers:
      u: {type: uint, shape: n, random: {uniform: [0, 2**32]}}
    steps: 10_000_000
    checkpoint: off
    stall_timeout: 30s
    loop:
      - {kernel: wander, global: u, args: {now: step}, independent: true}
    outputs:
      last:   {format: raw, buffer: u}
      frames: {format: raw, buffer: u, every: 1001, slice: "3:7"}
