budget: 2GiB
jobs:
  - name: vortices
    source: vortices.cl
    params:
      n: 64
      k: 2                     # waves across the square, whose side is 2 pi
      viscosity: 0.01
      drift: 0.5               # of the whole fluid, along x
      ripple: 0.0              # a disturbance, which breaks the vortices up
      dt: 1 / n
      interval: 64
    buffers:
      spectrum: {type: float2, shape: [n, n // 2 + 1], complex: true}   # of the vorticity
      # The vorticity, its two slopes and the velocity.
      fields:   {type: float, shape: [5, n, n], dims: [field, y, x], spacing: [1, 2 * pi / n, 2 * pi / n]}
      spectra:  {type: float2, shape: [5, n, n // 2 + 1], scratch: true}
      product:  {type: float, shape: [n, n], scratch: true}
      transport: {type: float2, shape: [n, n // 2 + 1], scratch: true}
      change:   {type: float2, shape: [n, n // 2 + 1]}
    setup:
      - {kernel: stir, global: product}
      - {fft: product, to: spectrum}
      - &to_grid
        - {kernel: differentiate, global: spectrum}
        - {fft: spectra, to: fields, axis: [1, 2], inverse: true}
    steps: 320
    time: step * dt
    loop:
      - repeat: 3
        as: substep
        do:
          - {kernel: advect, global: product}
          - {fft: product, to: transport}
          - {kernel: advance, global: spectrum}
          - *to_grid
    outputs:
      vorticity: {buffer: fields, slice: 0, every: interval, from: 0}
      strength: {buffer: fields, slice: 0, reduce: norm2, every: interval, from: 0, format: csv}
      picture: {buffer: fields, slice: 0, format: png, range: [-2 * k, 2 * k], colormap: diverging}
