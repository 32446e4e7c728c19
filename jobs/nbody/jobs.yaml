budget: 2GiB
jobs:
  - name: nbody
    source: nbody.cl
    params: {n: 5, dt: 0.01}
    buffers:
      bodies:   {type: double, shape: [n, 7], file: bodies.csv}
      position: {type: double3, shape: n, dims: [body, axis], units: au}
      velocity: {type: double3, shape: n}
      mass:     {type: double, shape: n}
      energy:   {type: double, shape: n}
    setup:
      - {kernel: unpack, global: n}
      - {kernel: measure, global: n}
    steps: 20000
    time: step * dt            # in years
    loop:
      - {kernel: kick, global: n}
      - {kernel: drift, global: n}
      - {kernel: measure, global: n, every: 100}
    outputs:
      position: {every: 10, from: 0}
      energy: {every: 100, from: 0, reduce: sum, format: csv}
