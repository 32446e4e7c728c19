# There is one kernel for each size of scalar.
jobs:
  - name: slices
    checkpoint: off
    buffers:
      line:    {type: uchar, shape: 3000017, random: {uniform: [0, 256]}}
      plane:   {type: short, shape: [1009, 997], random: {uniform: [-32768, 32768]}}
      vectors: {type: float3, shape: [101, 103], random: {uniform: [-1, 1]}}
      block:   {type: long, shape: [7, 11, 13, 17], random: {uniform: [-2**62, 2**62]}}
    outputs:
      reversed: {format: raw, buffer: line, slice: "::-1"}
      sparse:   {format: raw, buffer: line, slice: "5::65537"}
      column:   {format: raw, buffer: plane, slice: ":, 500"}
      window:   {format: raw, buffer: plane, slice: "1000:3:-3, 1:-1:2"}
      lane:     {format: raw, buffer: vectors, slice: "..., 1"}
      inside:   {format: raw, buffer: block, slice: "1:, ::-2, 2:-2, 1::3"}
