budget: 2GiB
jobs:
  - name: dense
    source: dense.cl
    params: {calls: 20, batch: 64, width: 96, wide: 4 * width}
    buffers:
      x:      {type: float, shape: [batch, width], dims: [item, feature], random: {normal: [0, 1], seed: 1}}
      w_in:   {type: float, shape: [width, wide], random: {normal: [0, width ** -0.5], seed: 2}}
      w_out:  {type: float, shape: [wide, width], random: {normal: [0, wide ** -0.5], seed: 3}}
      normed: {type: float, shape: [batch, width], scratch: true}
      hidden: {type: float, shape: [batch, wide], scratch: true}
      update: {type: float, shape: [batch, width], scratch: true}
    steps: calls
    loop:
      - {kernel: rescale, global: batch}
      - {kernel: dense, global: hidden, args: [normed, w_in, hidden, width, wide, 1]}
      - {kernel: dense, global: update, args: [hidden, w_out, update, wide, width, 0]}
      - {kernel: add, global: size(x)}
    outputs:
      x:
