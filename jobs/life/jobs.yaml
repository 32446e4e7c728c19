budget: 2GiB

x-grid: &grid
  cells:      {type: uchar, shape: [n + 2, n + 2], dims: [y, x]}
  cells_next: {type: uchar, shape: [n + 2, n + 2]}

x-life: &life
  source: life.cl
  setup:
    - kernel: place
      global: pattern
      args: {rows: "dim(pattern, 0)", columns: "dim(pattern, 1)"}
  loop:
    - {kernel: generation, global: [n, n]}
    - swap: [cells, cells_next]
  outputs:
    population: {buffer: cells, reduce: sum, every: 1, from: 0, format: csv}
    cells: {slice: "1:-1, 1:-1", format: png, range: [0, 1]}

jobs:
  - <<: *life
    name: diehard
    params: {n: 64}
    buffers: {<<: *grid, pattern: {type: uchar, file: diehard.csv}}
    steps: 130

  - <<: *life
    name: gun
    params: {n: 256}
    buffers: {<<: *grid, pattern: {type: uchar, file: gun.csv}}
    steps: 450

  - <<: *life
    name: r-pentomino
    params: {n: 1024}
    buffers: {<<: *grid, pattern: {type: uchar, file: r-pentomino.csv}}
    steps: 1103
