budget: 2GiB
jobs:
  - name: resonance
    source: resonance.cl
    params:
      omega: 0.5
      n: 16
      friction: 0.05
      dt: 0.05
      settle: 8000             # steps before the swing is measured
    sweep:
      omega: {from: 0.1, to: 1.09, step: 0.01}
    buffers:
      x:      {type: float, shape: n}
      x_next: {type: float, shape: n}
      speed:  {type: float, shape: n}
      swing:  {type: float, shape: n, dims: mass}
    steps: 10000
    time: step * dt
    loop:
      - {kernel: advance, global: x, args: {now: step}}
      - swap: [x, x_next]
    outputs:
      swing:
      widest: {buffer: swing, reduce: max}
