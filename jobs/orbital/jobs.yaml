budget: 2GiB
jobs:
  - name: orbital
    source: orbital.cl
    params:
      walkers: 16384
      stride: 6                # the longest move along an axis, in Bohr radii
      seed: 1
      settle: 200              # steps before the first sample
      reach: 40                # of the histogram of radii
      view: 18                 # half the picture's width
      pixels: 64
    buffers:
      position: {type: float3, shape: walkers, random: {normal: [0, 5], seed: seed + 1}}
      radius:   {type: float, shape: walkers}
      pixel:    {type: int, shape: walkers}
      shells:   {type: uint, shape: 80, dims: r, spacing: reach / 80, origin: reach / 160}
      slab:     {type: uint, shape: [pixels, pixels]}
    steps: 1000
    loop:
      - {kernel: move, global: walkers, args: {now: step}, independent: true}
      - {kernel: measure, global: walkers, every: 10}
      - {histogram: radius, to: shells, range: [0, reach], every: 10}
      - {histogram: pixel, to: slab, range: [0, pixels ** 2], every: 10}
    outputs:
      shells: {over: &settled {op: mean, every: 10, from: settle}}
      mean_radius: {buffer: radius, reduce: mean, over: *settled, format: csv}
      picture: {buffer: slab, over: *settled, format: png}
