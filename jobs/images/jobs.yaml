budget: 2GiB
jobs:
  - name: camera               # makes something to read
    source: images.cl
    params: {images: 512, side: 256}
    buffers:
      bgr: {type: uchar, shape: [side, side, 3], dims: [y, x, colour]}
    steps: images
    loop:
      - {kernel: paint, global: [side, side], args: {index: step}}
    outputs:
      bgr: {every: 1, format: raw}

  - name: grey
    source: images.cl
    params: {images: 512, side: 256, batch: 8}
    buffers:
      bgr:  {type: uchar, shape: [batch, side, side, 3]}
      grey: {type: float, shape: [batch, side, side], dims: [image, y, x]}
    steps: images // batch
    loop:
      - read: {job: camera, output: bgr}
        to: bgr
      - {kernel: to_grey, global: size(grey)}
    outputs:
      thumbnails: {buffer: grey, every: 1, slice: ":, ::8, ::8"}
      brightness: {buffer: grey, every: 1, reduce: mean, format: csv}
      grey:
      picture: {buffer: grey, slice: "-1", format: png, range: [0, 1], colormap: grey}
