budget: 2GiB
jobs:
  - name: cavity
    source: cavity.cl
    params:
      n: 97                    # odd, so that a column of cells lies on the centre line
      reynolds: 100
      lid: 0.1                 # the lid's speed, in cells a step
      omega: 1 / (3 * lid * n / reynolds + 0.5)
      interval: 500
      tolerance: 1e-4
    buffers:
      f:        {type: float, shape: [9, n, n]}
      f_next:   {type: float, shape: [9, n, n]}
      velocity: {type: float2, shape: [n, n], dims: [y, x], spacing: 1 / n, origin: 0.5 / n}
      speed:    {type: float, shape: [n, n], dims: [y, x], spacing: 1 / n, origin: 0.5 / n}
      change:   {type: float, shape: [n, n], scratch: true}
      residual: {type: float, shape: 1}
    steps: 1_000_000           # at most
    time: step * lid / n       # in crossings of the lid
    loop:
      - {kernel: flow, global: [n, n]}
      - swap: [f, f_next]
      - {kernel: measure, global: [n, n], every: interval}
      - {reduce: change, op: absmax, to: residual, every: interval}
      - require: isfinite(residual[0])
        every: interval
      - stop: residual[0] < tolerance
        every: interval
    outputs:
      velocity:
      centre_line: {buffer: velocity, slice: ":, n // 2, 0"}
      least_u: {buffer: velocity, slice: ":, n // 2, 0", reduce: min, format: csv}
      residual: {every: interval, format: csv}
      speed: {format: png, range: [0, 0.6]}
