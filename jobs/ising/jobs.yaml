budget: 2GiB
jobs:
  - name: ising
    source: ising.cl
    params:
      T: 2.0
      n: 128                   # even
      settle: 1000             # steps before the first sample
      seed: 1
    sweep:
      T: {from: 1.7, to: 2.9, step: 0.3}
    vars: {samples: 0, magnetisation: 0.0}
    buffers:
      spin:  {type: int, shape: [n, n], dims: [y, x], fill: 1}
      total: {type: long, shape: 1}
    steps: 3000
    loop:
      - repeat: 2
        as: colour
        do:
          - kernel: flip
            global: [n // 2, n]
            args: {chance: exp(-4 / T), now: step}
      - {reduce: spin, op: sum, to: total, every: 10}
      - set:
          samples: samples + 1
          magnetisation: magnetisation + (abs(total[0]) / n ** 2 - magnetisation) / samples
        when: step >= settle and (step + 1) % 10 == 0
    outputs:
      magnetisation:
      spin: {format: png, range: [-1.5, 1.5]}
