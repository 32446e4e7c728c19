# Each pair of an operation and a type is a kernel to compile, so there are few pairs, and many
# lengths and axes for each. Up to 65,536 terms take one launch; a float cannot count past 2**24.
jobs:
  - name: reductions
    checkpoint: off
    buffers:
      bytes:   {type: uchar, shape: 16777259, random: {uniform: [0, 256]}}
      floats:  {type: float, shape: [1009, 997], random: {uniform: [-1, 3]}}
      others:  {type: float, shape: [1009, 997], random: {uniform: [0, 1]}}
      chars:   {type: char, shape: [5003, 3], random: {uniform: [-128, 128]}}
      words:   {type: uint, shape: 262147, random: {uniform: [0, 2**32]}}
      shorts:  {type: short, shape: 65537, random: {uniform: [-32768, 32768]}}
      ints:    {type: int, shape: [31, 37, 41], random: {uniform: [-2**31, 2**31]}}
      longs:   {type: ulong, shape: [3, 100003], random: {uniform: [0, 0xFFFFFFFFFFFFFFFF]}}
      halves:  {type: half, shape: [257, 251], random: {normal: [0, 10]}}
      product: {type: float, shape: 1}
    loop:
      - {reduce: [floats, others], op: dot, to: product}
    outputs:
      sum_uchar:          {format: raw, buffer: bytes, reduce: sum}
      sum_uchar_one:      {format: raw, buffer: bytes, reduce: sum, slice: "-1:"}
      sum_float:          {format: raw, buffer: floats, reduce: sum}
      sum_float_rows:     {format: raw, buffer: floats, reduce: sum, axis: 1}
      sum_float_columns:  {format: raw, buffer: floats, reduce: sum, axis: 0}
      sum_float_window:   {format: raw, buffer: floats, reduce: sum, slice: "::-3, 5::7"}
      sum_uint:           {format: raw, buffer: words, reduce: sum}
      mean_short:         {format: raw, buffer: shorts, reduce: mean}
      mean_short_65536:   {format: raw, buffer: shorts, reduce: mean, slice: "1:"}
      min_float:          {format: raw, buffer: floats, reduce: min}
      min_float_columns:  {format: raw, buffer: floats, reduce: min, axis: 0}
      min_char_rows:      {format: raw, buffer: chars, reduce: min, axis: 1}
      max_ulong_rows:     {format: raw, buffer: longs, reduce: max, axis: 1}
      max_ulong_columns:  {format: raw, buffer: longs, reduce: max, axis: 0}
      absmax_int:         {format: raw, buffer: ints, reduce: absmax}
      absmax_int_planes:  {format: raw, buffer: ints, reduce: absmax, axis: [0, 2]}
      absmax_half_rows:   {format: raw, buffer: halves, reduce: absmax, axis: 1}
      norm2_half:         {format: raw, buffer: halves, reduce: norm2}
      norm2_half_rows:    {format: raw, buffer: halves, reduce: norm2, axis: 1}
      dot_float:          {format: raw, buffer: product}
