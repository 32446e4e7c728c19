# Arguments, ranges, swaps and the order of launches. The host expects a buffer's first contents,
# so `init` is the formula of the last state; `setup` wipes it, and the steps build it up again.
jobs:
  - name: launches
    source: kernels.cl
    params: {rows: 101, columns: 103, steps: 301}
    buffers:
      u:
        type: uint
        shape: [rows, columns]
        init: "(i1 + 1) * (steps * (steps - 1) // 2) + (i0 + 1) * steps"
      u_next: {type: uint, shape: [rows, columns]}
    checkpoint: off
    stall_timeout: 30s
    setup:
      - fill: u
    loop:
      - {kernel: accumulate, global: u, args: {now: step}}
      - swap: [u, u_next]
    outputs:
      u: {format: raw}
