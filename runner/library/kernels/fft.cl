/* What surrounds VkFFT's kernels. `real` and `real2` are defined before this, with EPSILON.
 * A task goes over an array [rows, length, inner] of real or complex numbers. */

enum { TASK_RESHAPE, TASK_POSE, TASK_JUDGE };

typedef struct {
    ulong length, is_real;
} side;

/* As in fft_task.c. */
typedef struct {
    ulong kind, count, inner;
    side from, to;
    ulong period;      /* the transform's length */
    ulong is_spectrum; /* of the test signal: which side, */
    ulong is_real;     /* and whether the transform is a real one */
    ulong run;         /* neighbours that a work-item takes in a row */
} task;

static real2 load(global const real *from, ulong index, side s) {
    return s.is_real ? (real2)(from[index], 0) : vload2(index, from);
}

static real2 turn(ulong part, ulong whole) {
    real half_turns = 2 * (real)(part % whole) / (real)whole;
    return (real2)(cospi(half_turns), sinpi(half_turns));
}

/* An impulse and a tone, elsewhere in each line. Each transforms into the other, so no number on
 * either side is zero. */
static real2 test_signal(task t, ulong line, ulong k) {
    ulong n = t.period, impulse = ((n * 3 / 8 + line * 14) | 1) % n, tone = (n / 3 + 1 + line) % n;
    real root = sqrt((real)n);
    real2 wave = turn(k * (t.is_spectrum ? n - impulse : tone), n);
    if (t.is_spectrum) {
        ulong mirrored = t.is_real ? (n - tone) % n : tone;
        return wave + (real2)(root / 2 * (real)((k == tone) + (k == mirrored)), 0);
    }
    return (real2)(wave.x / root + (real)(k == impulse), t.is_real ? 0 : wave.y / root);
}

static void perform(global const real *from, global real *to, task t, ulong i) {
    ulong column = i % t.inner, k = i / t.inner % t.to.length, row = i / t.inner / t.to.length;
    real2 z;
    if (t.kind == TASK_RESHAPE) { /* a spectrum's missing half is the conjugate of the other */
        bool is_missing = k >= t.from.length;
        z = load(from, (row * t.from.length + (is_missing ? t.period - k : k)) * t.inner + column,
                 t.from);
        z.y = is_missing ? -z.y : z.y;
    } else {
        z = test_signal(t, row * t.inner + column, k);
    }
    if (t.kind == TASK_JUDGE) {
        real root = sqrt((real)t.period);
        real2 off = fabs(load(from, i, t.to) - z) * (t.is_spectrum ? 1 : root);
        if (!(off.x + off.y <= 256 * EPSILON * (16 + root))) {
            to[0] = 1;
        }
    } else if (t.to.is_real) {
        to[i] = z.x;
    } else {
        vstore2(z, i, to);
    }
}

kernel void clr_fft_task(global const real *from, global real *to, task t) {
    for (ulong at = get_global_id(0) * t.run; at < t.count; at += get_global_size(0) * t.run) {
        for (ulong i = at; i < min(at + t.run, t.count); i++) {
            perform(from, to, t, i);
        }
    }
}
