budget: 2GiB
jobs:
  - name: lorenz
    source: lorenz.cl
    params: {n: 262144, sigma: 10, rho: 28, beta: 8 / 3, dt: 0.01, pixels: 256, interval: 1000}
    buffers:
      x: {type: float, shape: n, dims: system, init: 1 + i0 / n}
      y: {type: float, shape: n, dims: system, fill: 1}
      z: {type: float, shape: n, dims: system, fill: 1}
      density: {type: uint, shape: [pixels, pixels]}
    steps: 20000
    time: step * dt
    loop:
      - kernel: advance
        global: n
        independent: true      # no system reads another, so one launch may take many steps
    finish:
      - kernel: count
        global: n
    outputs:
      x: {every: interval}
      y: {every: interval}
      z: {every: interval}
      density: {format: png, range: [0, 12 * n / pixels ** 2]}
