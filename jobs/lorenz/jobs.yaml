budget: 2GiB
jobs:
  - name: lorenz
    source: lorenz.cl
    params: {n: 65536, sigma: 10, rho: 28, beta: 8 / 3, dt: 0.01, pixels: 256}
    buffers:
      x: {type: float, shape: n, init: 1 + i0 / n}
      y: {type: float, shape: n, fill: 1}
      z: {type: float, shape: n, fill: 1}
      density: {type: uint, shape: [pixels, pixels]}
    steps: 4000
    loop:
      - kernel: advance
        global: n
        independent: true      # no system reads another, so one launch may take many steps
    finish:
      - kernel: count
        global: n
    outputs:
      x: {every: 200}
      y: {every: 200}
      z: {every: 200}
      density: {format: png, range: [0, 12 * n / pixels ** 2]}
