budget: 1GiB
x-params: &params {n: 256, pictures: 24}
jobs:
  - name: chart                # makes something to read
    params: *params
    buffers:
      rings: {type: float, shape: [n, n], dims: [y, x]}
    code: |
      // A zone plate: its rings are two pixels apart at the edges, and drift inward.
      kernel void draw(global float *rings, int n, float phase) {
          int x = get_global_id(0), y = get_global_id(1);
          int dx = x - n / 2, dy = y - n / 2;
          rings[y * n + x] = cospi((dx * dx + dy * dy) % (2 * n) / (float)n + phase);
      }
    steps: pictures
    loop:
      - {kernel: draw, global: rings, args: {phase: 2 * step / pictures}}
    outputs:
      sharp: {buffer: rings, every: 1, format: png, range: [-1, 1], colormap: grey}

  - name: blur
    params: *params
    programs:                  # one file, compiled once for each direction
      rows:    {source: blur.cl, defines: {DX: 1, DY: 0}}
      columns: {source: blur.cl, defines: {DX: 0, DY: 1}}
    buffers:
      photo:   {type: uchar, shape: [n, n], image: true}
      halfway: {type: float, shape: [n, n], image: true, scratch: true}
      blurred: {type: float, shape: [n, n], image: true, dims: [y, x]}
    steps: pictures
    loop:
      - {read: {job: chart, output: sharp}, to: photo}
      - kernel: rows.blur
        global: photo
        args: [photo, halfway, &smooth {sampler: {filter: linear, address: clamp_to_edge}}]
      - kernel: columns.blur
        global: photo
        args: [halfway, blurred, *smooth]
    outputs:
      blurred: {every: 1}
      soft: {buffer: blurred, every: 1, format: png, range: [0, 1], colormap: grey}
