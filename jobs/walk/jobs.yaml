budget: 2GiB
jobs:
  - name: walk
    source: walk.cl
    params: {walkers: 4, seed: 1}
    buffers:
      position: {type: int2, shape: walkers, dims: [walker, axis]}
    steps: 2_000_000
    loop:
      - {kernel: wander, global: walkers, args: {now: step}, independent: true}
    outputs:
      position: {every: 1}
