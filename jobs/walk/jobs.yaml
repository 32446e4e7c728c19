budget: 2GiB
jobs:
  - name: walk
    source: walk.cl
    params: {walkers: 4}
    buffers:
      position: {type: int2, shape: walkers, dims: [walker, axis]}
      state:    {type: ulong, shape: walkers, random: {uniform: [0, 2 ** 62], seed: 1}}
    steps: 2_000_000
    loop:
      - {kernel: wander, global: walkers, independent: true}
    outputs:
      position: {every: 1}
