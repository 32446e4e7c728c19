# Patterns of 1 to 128 bytes, over prime lengths.
jobs:
  - name: fills
    checkpoint: off
    buffers:
      zeros:   {type: int, shape: 100003}
      chars:   {type: char, shape: 1000003, fill: -77}
      halves:  {type: half, shape: 65537, fill: 0.333}
      floats:  {type: float, shape: 5000011, fill: 0.1}
      doubles: {type: double, shape: 1009, fill: -1e300}
      vectors: {type: float4, shape: 10007, fill: [1, -2, 3.5, 1e-30]}
      widest:  {type: long16, shape: 251, fill: -0x0123456789ABCDEF}
    outputs:
      zeros:   {format: raw}
      chars:   {format: raw}
      halves:  {format: raw}
      floats:  {format: raw}
      doubles: {format: raw}
      vectors: {format: raw}
      widest:  {format: raw}
