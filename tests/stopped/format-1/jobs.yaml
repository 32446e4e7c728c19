# The job whose run lies in stored/, killed between its second and third checkpoints.
# Nothing in this folder may ever change.
jobs:
  - name: j
    source: kernels.cl
    defines: {FACTOR: 3, SHARE: float(share)}
    options: -cl-std=CL1.2
    params: {n: 48, salt: 5, share: 0.25, length: 100}
    vars: {t: 0, clock: 0.0}
    buffers:
      u: {type: uint, shape: [6, 8], random: {uniform: [0, 1000000], seed: 3}}
      v: {type: uint, shape: [6, 8], init: i0 * 8 + i1}
      w: {type: uint, shape: [6, 8], file: start.npy}
      piece: {type: uint, shape: [6, 8], fill: 9}
      spare: {type: uint, shape: [6, 8], scratch: true}
      total: {type: long, shape: 1, values: [4]}
    setup:
      - {kernel: churn, global: n, args: {now: step}}
    steps: length
    checkpoint: 23 steps
    loop:
      - {read: pieces.npy, to: piece, wrap: true, when: step % 3 != 1}
      - {fill: spare, value: 2}
      - {copy: w, to: spare, every: 2}
      - repeat: 3
        as: k
        do:
          - {kernel: fold, global: n, local: 8, args: [u, piece, spare, k]}
          - break: k == step % 4
      - {kernel: fold, global: n, args: [spare, u, v, uint(t)]}
      - swap: [u, v, w]
      - {reduce: u, op: sum, to: total, every: 7}
      - set: {t: "(t * 31 + total[0]) % 1000003", clock: clock + 0.1}
      - require: t >= 0
      - stop: step == 88
    finish:
      - {kernel: churn, global: n, args: {now: step}}
    outputs:
      u: {every: 5, from: 0}
      plain: {buffer: v, every: 4, format: raw}
      chosen: {buffer: w, at: [1, 46, 47, 60], slice: "1::2, 3"}
      sometimes: {buffer: u, when: t % 3 == 0, every: 2, reduce: max}
      sums: {buffer: u, every: 11, reduce: sum, axis: 0, format: csv}
      clock: {every: 13, last: true, format: csv}
      pictures: {buffer: u, every: 20, format: png, colormap: grey, range: [0, 4e9]}
      final: {buffer: u}
