# Each stage and type is a kernel to compile, so there are few. The lengths give many work-groups,
# and one. Keys have many ties, and `many_bins` has more than a GPU counts in local memory.
jobs:
  - name: arrays
    checkpoint: off
    buffers:
      terms:     {type: short, shape: 1000003, random: {uniform: [-99, 100]}}
      sums:      {type: float, shape: 1000003}
      keys:      {type: short, shape: 300007, random: {uniform: [-3000, 3000]}}
      values:    {type: uint, shape: 300007, init: i0}
      few_keys:  {type: short, shape: 1009, random: {uniform: [-300, 300]}}
      rows:      {type: int, shape: [1009, 3], init: 3 * i0 + i1}
      reals:     {type: float, shape: 1000003, random: {normal: [0, 1]}}
      bins:      {type: short, shape: 256}
      many_bins: {type: short, shape: 8192}
      starts:    {type: float, shape: 8192}
    loop:
      - {scan: terms, to: sums}
      - {sort: keys, with: values}
      - {sort: few_keys, with: rows}
      - {histogram: reals, to: bins, range: [-2, 2]}
      - {histogram: reals, to: many_bins, range: [-4, 4]}
      - {scan: many_bins, to: starts, exclusive: true}
    outputs:
      sums:      {format: raw}
      keys:      {format: raw}
      values:    {format: raw}
      few_keys:  {format: raw}
      rows:      {format: raw}
      bins:      {format: raw}
      many_bins: {format: raw}
      starts:    {format: raw}
