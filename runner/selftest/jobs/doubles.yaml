# Values far beyond a float's range.
jobs:
  - name: doubles
    checkpoint: off
    buffers:
      doubles: {type: double, shape: [503, 499], random: {uniform: [-1e100, 3e100]}}
    outputs:
      norm2:         {format: raw, buffer: doubles, reduce: norm2}
      norm2_columns: {format: raw, buffer: doubles, reduce: norm2, axis: 0}
