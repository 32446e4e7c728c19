budget: 2GiB
jobs:
  - name: poisson
    source: poisson.cl
    params:
      n: 63                    # unknowns along a side
      h: 1 / (n + 1)
      tolerance: 1e-10         # of the residual, relative to the first
      steps: 1000              # each solves for another right-hand side
    sweep:
      n: [15, 31, 63]
    vars: {lean: 0.0, iterations: 0, goal: 0.0}
    buffers:
      u:       {type: double, shape: [n, n], dims: [y, x], spacing: h, origin: h}
      r:       {type: double, shape: [n, n]}      # the residual
      p:       {type: double, shape: [n, n]}      # the direction of search
      q:       {type: double, shape: [n, n]}      # the operator applied to p
      error:   {type: double, shape: [n, n]}
      rr:      {type: double, shape: 1}
      rr_next: {type: double, shape: 1}
      pq:      {type: double, shape: 1}
    loop:
      - set: {lean: (step + 1) / steps, iterations: 0}
      - {kernel: start, global: u}
      - {copy: r, to: p}
      - {reduce: [r, r], op: dot, to: rr}
      - set: {goal: "rr[0] * tolerance ** 2"}
      - repeat: 10 * n
        do:
          - {kernel: apply, global: u}
          - {reduce: [p, q], op: dot, to: pq}
          - {kernel: descend, global: size(u)}
          - {reduce: [r, r], op: dot, to: rr_next}
          - {kernel: turn, global: size(u)}
          - swap: [rr, rr_next]
          - set: {iterations: iterations + 1}
          - break: rr[0] <= goal
      - require: rr[0] <= goal
    finish:
      - {kernel: compare, global: u}
    outputs:
      u:
      iterations:
      error: {reduce: absmax}
