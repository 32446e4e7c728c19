#include "library/fft_task.h"

#include "base/checked.h"
#include "bind/range.h"

#define GROUP_ITEMS 64
/* On a CPU, so many lines share the sine and cosine of a place. */
#define CPU_RUN 32

static const char SOURCE[] = {
#include "fft.cl.inc"
};

enum { TASK_RESHAPE, TASK_POSE, TASK_JUDGE };

/* As in kernels/fft.cl. */
typedef struct {
    uint64_t kind, lines, inner;
    fft_side from, to;
    uint64_t period, is_spectrum, is_real, run, runs;
} task_order;

static fft_side side_of(const fft_lines *lines, bool is_spectrum) {
    return lines->is_real && is_spectrum ? (fft_side){lines->length / 2 + 1, false}
                                         : (fft_side){lines->length, lines->is_real};
}

fft_side fft_input_side(const fft_lines *lines) {
    return side_of(lines, lines->is_inverse);
}

fft_side fft_output_side(const fft_lines *lines) {
    return side_of(lines, !lines->is_inverse);
}

uint64_t fft_side_bytes(const fft_lines *lines, fft_side side) {
    return lines->outer * side.length * lines->inner * (fft_complex_bytes(lines) >> side.is_real);
}

bool fft_kernel_build(device *d, const char *source, const char *name, device_kernel **out,
                      error *err) {
    device_program *program = NULL;
    const char *said = "";
    if (!device_build(d, source, "-w", &program, &said, err)) {
        return err->kind == ERROR_INPUT
               && fail(err, ERROR_SYSTEM, "the driver of %s cannot compile the FFT's kernels:\n%s",
                       device_facts_of(d)->name, said);
    }
    return device_kernel_create(d, program, name, out, err);
}

bool fft_task_build(device *d, bool is_double, arena *a, device_kernel **out, error *err) {
    const char *types = is_double ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
                                    "typedef double real;\ntypedef double2 real2;\n"
                                    "#define PI M_PI\n#define EPSILON DBL_EPSILON\n"
                                  : "typedef float real;\ntypedef float2 real2;\n"
                                    "#define PI M_PI_F\n#define EPSILON FLT_EPSILON\n";
    return fft_kernel_build(d, arena_printf(a, "%s%s", types, SOURCE), "clr_fft_task", out, err);
}

static task_order order_of(fft_task task, const fft_lines *lines) {
    fft_side input = fft_input_side(lines), output = fft_output_side(lines);
    fft_side whole = {lines->length, false};
    bool back = lines->is_inverse;
    switch (task) {
    case FFT_WIDEN: return (task_order){.from = input, .to = whole};
    case FFT_NARROW: return (task_order){.from = whole, .to = output};
    case FFT_POSE: return (task_order){.kind = TASK_POSE, .to = input, .is_spectrum = back};
    case FFT_JUDGE: break;
    }
    return (task_order){.kind = TASK_JUDGE, .to = output, .is_spectrum = !back};
}

bool fft_task_launch(device *d, device_kernel *kernel, fft_task task, const fft_lines *lines,
                     device_memory *from, device_memory *to, error *err) {
    const device_facts *facts = device_facts_of(d);
    task_order order = order_of(task, lines);
    order.lines = lines->outer * lines->inner;
    order.inner = lines->inner;
    order.period = lines->length;
    order.is_real = lines->is_real;
    order.run = device_takes_long_loops(facts) ? CPU_RUN : 1;
    order.runs = divide_up(order.lines, order.run);
    uint64_t local = min_u64(GROUP_ITEMS, facts->max_group_extent[0]);
    uint64_t groups = clamp_u64(divide_up(order.runs * order.to.length, local), 1,
                                (RANGE_LARGE_GRID_ITEMS - 1) / local);
    launch_range range = {
        .rank = 1, .has_local = true, .global = {groups * local, 1, 1}, .local = {local, 1, 1}};
    return device_set_memory(kernel, 0, from, err) && device_set_memory(kernel, 1, to, err)
           && device_set_value(kernel, 2, &order, sizeof order, err)
           && device_launch(d, kernel, &range, err);
}
