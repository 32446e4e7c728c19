# Bytes go to the device and come back. `large` takes more than one staging block.
jobs:
  - name: transfers
    checkpoint: off
    buffers:
      one:   {type: short, shape: 1, values: [-12345]}
      odd:   {type: uchar, shape: 100003, random: {uniform: [0, 256]}}
      large: {type: ulong, shape: 2500009, random: {uniform: [0, 0xFFFFFFFFFFFFFFFF]}}
    outputs:
      one:    {format: raw}
      odd:    {format: raw}
      large:  {format: raw}
      middle: {format: raw, buffer: odd, slice: "3:-7"}
