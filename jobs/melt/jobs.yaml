budget: 2GiB
jobs:
  - name: melt
    source: melt.cl
    params:
      lattice: 10              # cubes of four atoms along each side
      density: 0.8442
      heat: 1.44               # the first temperature
      cutoff: 2.5
      dt: 0.005
      seed: 1
      pixels: 384
      n: 4 * lattice ** 3
      side: lattice * (4 / density) ** (1 / 3)
      cells: floor(side / cutoff)
    buffers:
      atoms:
        type:
          fields: {pos: float3, vel: float3, force: float3, id: int, energy: float, temperature: float}
        shape: n
        dims: atom
      cell:    {type: int, shape: n}
      count:   {type: int, shape: cells ** 3}
      first:   {type: int, shape: cells ** 3}
      picture: {type: float, shape: [pixels, pixels]}
    setup:
      - {kernel: crystal, global: n}
      - &list_cells            # the sort is stable, so forces always add up in one order
        - {kernel: locate, global: n}
        - {sort: cell, with: [atoms]}
        - {histogram: cell, to: count, range: [0, cells ** 3]}
        - {scan: count, to: first, exclusive: true}
      - {kernel: interact, global: n, args: {dt: 0}}
    steps: 200
    time: step * dt
    loop:
      - {kernel: drift, global: n}
      - *list_cells
      - {kernel: interact, global: n}
    finish:
      - {kernel: draw, global: picture}
    outputs:
      atoms: {every: 100, from: 0}
      positions: {buffer: atoms, field: pos, every: 50, format: xyz}
      energy: &series {buffer: atoms, field: energy, reduce: mean, every: 10, from: 0, format: csv}
      temperature: {<<: *series, field: temperature}
      picture: {format: png, range: [0, 1]}
