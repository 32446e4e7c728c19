# A step reads one buffer and writes the other. It is stopped by the clock: with a small `n` it
# shows the cost of a launch, and with a large one the bandwidth.
jobs:
  - name: stream
    source: kernels.cl
    params: {n: 64}
    buffers:
      u:      {type: uint, shape: n, fill: 1}
      u_next: {type: uint, shape: n}
    steps: 100_000_000
    checkpoint: off
    stall_timeout: 30s
    loop:
      - {kernel: stream, global: u}
      - swap: [u, u_next]
    outputs:
      frames: {format: raw, buffer: u, every: 100, slice: "0"}
