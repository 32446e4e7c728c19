budget: 2GiB
jobs:
  - name: wave
    source: wave.cl
    params: {n: 2048, courant: 0.7, width: n / 100}
    buffers:
      u:       {type: float, shape: [n, n], dims: [y, x], spacing: 1 / n}
      u_other: {type: float, shape: [n, n]}   # the step before, and then the step after
    setup:
      - {kernel: drops, global: u}
      - {copy: u, to: u_other}
    steps: 2000
    time: step * courant / n
    loop:
      - {kernel: leapfrog, global: u, halo: 1}   # it reads one row up and one row down
      - swap: [u, u_other]
    outputs:
      u: {}
      picture: {buffer: u, every: 500, slice: "::4, ::4", format: png, range: [-0.1, 0.1]}
