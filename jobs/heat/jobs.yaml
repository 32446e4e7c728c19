budget: 2GiB
jobs:
  - name: heat
    source: heat.cl
    params: {n: 512, alpha: 0.2, interval: 2000}
    buffers:
      plate:  {type: float, file: plate.npy}
      u:      {type: float, shape: [n, n], dims: [y, x], spacing: 1 / n}
      u_next: {type: float, shape: [n, n]}
    setup:
      - kernel: stretch
        global: u
        args: {rows: "dim(plate, 0)", columns: "dim(plate, 1)"}
    steps: 20000
    time: step * alpha / n ** 2
    loop:
      - kernel: diffuse
        global: u
      - swap: [u, u_next]
    outputs:
      u: {every: interval, from: 0}
      picture: {buffer: u, every: interval, from: 0, format: png, range: [0, 100]}
