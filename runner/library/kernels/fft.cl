/* What surrounds VkFFT's kernels. `real` and `real2` are defined before this, with PI and EPSILON.
 * A task goes over an array [rows, length, inner] of real or complex numbers, which has
 * rows * inner lines. */

enum { TASK_RESHAPE, TASK_POSE, TASK_JUDGE };

typedef struct {
    ulong length, is_real;
} side;

/* As in fft_task.c. */
typedef struct {
    ulong kind, lines, inner;
    side from, to;
    ulong period;      /* the transform's length */
    ulong is_spectrum; /* of the test signal: which side, */
    ulong is_real;     /* and whether the transform is a real one */
    ulong run, runs;   /* lines in which a work-item takes one place, and runs of so many */
} task;

static real2 load(global const real *from, ulong index, side s) {
    return s.is_real ? (real2)(from[index], 0) : vload2(index, from);
}

/* An impulse and a tone. Each transforms into the other, so both sides are full of numbers. */
static real2 test_signal(task t, ulong k) {
    ulong n = t.period, impulse = (n * 3 / 8) | 1, tone = n / 3;
    real angle = 2 * PI * (real)(k * (t.is_spectrum ? n - impulse : tone) % n) / (real)n;
    real x = cos(angle), y = sin(angle), root = sqrt((real)n);
    if (t.is_spectrum) {
        ulong mirrored = t.is_real && tone > 0 ? n - tone : tone;
        return (real2)(x + root / 2 * (real)((k == tone) + (k == mirrored)), y);
    }
    return (real2)(x / root + (real)(k == impulse), t.is_real ? 0 : y / root);
}

static void perform(global const real *from, global real *to, task t, ulong k, ulong first_line) {
    real2 signal = t.kind != TASK_RESHAPE ? test_signal(t, k) : (real2)(0, 0);
    real root = sqrt((real)t.period);
    real tolerance = 256 * EPSILON * (16 + root) / (t.is_spectrum ? 1 : root);
    bool is_mirrored = k >= t.from.length; /* in the half of a spectrum that is not kept */
    ulong from_k = is_mirrored ? t.period - k : k;
    ulong row = first_line / t.inner, column = first_line % t.inner;
    for (ulong line = first_line; line < min(first_line + t.run, t.lines); line++) {
        ulong i = (row * t.to.length + k) * t.inner + column;
        real2 z = signal * (1 - (real)(int)(line % 61) / 128); /* so that lines differ */
        if (t.kind == TASK_RESHAPE) {
            z = load(from, (row * t.from.length + from_k) * t.inner + column, t.from);
            z.y = is_mirrored ? -z.y : z.y;
        }
        if (t.kind == TASK_JUDGE) {
            real2 off = fabs(load(from, i, t.to) - z);
            if (!(off.x + off.y <= tolerance)) {
                to[0] = 1;
            }
        } else if (t.to.is_real) {
            to[i] = z.x;
        } else {
            vstore2(z, i, to);
        }
        if (++column == t.inner) {
            column = 0;
            row++;
        }
    }
}

/* Neighbouring work-items take neighbours in memory. */
kernel void clr_fft_task(global const real *from, global real *to, task t) {
    ulong width = t.inner > 1 ? t.runs : t.to.length;
    for (ulong at = get_global_id(0); at < t.runs * t.to.length; at += get_global_size(0)) {
        ulong slow = at / width, fast = at % width;
        perform(from, to, t, t.inner > 1 ? slow : fast, (t.inner > 1 ? fast : slow) * t.run);
    }
}
