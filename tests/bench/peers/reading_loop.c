/* The host loops that a careful programmer would write by hand for two solvers that need one number
 * of the device's in each turn.
 *
 *     reading_loop poisson KERNELS.cl N SOLVES OUTPUT
 *     reading_loop shock KERNELS.cl N RUNS OUTPUT INPUT
 *
 * A reduction is one launch, step lengths stay on the device where they can, and a turn has one
 * blocking read. The sums are added in clrunner's order, so that the bytes can be compared. */
#include <CL/cl.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILE_BYTES = 1 << 20 };

static const char REDUCTIONS[] =
    "#pragma OPENCL FP_CONTRACT OFF\n"
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "#define REDUCE(type, term, combine) type t[LANES] = {0}; int i = 0; "
    "for (; i + LANES <= TERMS; i += LANES) for (int l = 0; l < LANES; l++) "
    "t[l] = combine(t[l], term); "
    "for (int l = 0; l < TERMS % LANES; l++) t[l] = combine(t[l], term); "
    "for (int w = LANES / 2; w > 0; w /= 2) for (int l = 0; l < w; l++) "
    "t[l] = combine(t[l], t[l + w]); *to = t[0];\n"
    "#define SUM(a, b) (a + b)\n"
    "#define MOST(a, b) (a > b ? a : b)\n"
    "kernel void inner(global const double *a, global const double *b, global double *to) "
    "{ REDUCE(double, a[i + l] * b[i + l], SUM) }\n"
    "kernel void greatest(global const float *a, global float *to) "
    "{ REDUCE(float, a[i + l], MOST) }\n";

typedef struct {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
} device;

typedef struct {
    size_t size_bytes;
    const void *bytes;
} argument;

#define ARG(variable) ((argument){sizeof(__typeof__(variable)), &(variable)})
#define KERNEL(d, name, ...) make_kernel(d, name, (argument[]){__VA_ARGS__, {0}})

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "reading_loop: %s failed\n", what);
        exit(1);
    }
}

#define CHECK(call) require((call) == CL_SUCCESS, #call)

static size_t read_file(const char *path, char bytes[MOST_FILE_BYTES]) {
    FILE *file = fopen(path, "rb");
    require(file != NULL, path);
    size_t size_bytes = fread(bytes, 1, MOST_FILE_BYTES - 1, file);
    fclose(file);
    return size_bytes;
}

static device open_device(const char *source_path, size_t terms) {
    static char source[MOST_FILE_BYTES];
    cl_platform_id platform = NULL;
    cl_device_id id = NULL;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    device d = {.context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL)};
    d.queue = clCreateCommandQueue(d.context, id, 0, NULL);
    read_file(source_path, source);
    size_t lanes = 1;
    while (lanes < 256 && 2 * lanes <= terms / 16) {
        lanes *= 2;
    }
    char options[64];
    snprintf(options, sizeof options, "-DTERMS=%zu -DLANES=%zu", terms, lanes);
    d.program =
        clCreateProgramWithSource(d.context, 2, (const char *[]){source, REDUCTIONS}, NULL, NULL);
    CHECK(clBuildProgram(d.program, 1, &id, options, NULL, NULL));
    return d;
}

static cl_mem make_buffer(const device *d, size_t size_bytes) {
    cl_mem buffer = clCreateBuffer(d->context, CL_MEM_READ_WRITE, size_bytes, NULL, NULL);
    require(buffer != NULL, "clCreateBuffer");
    return buffer;
}

static cl_kernel make_kernel(const device *d, const char *name, const argument *arguments) {
    cl_kernel kernel = clCreateKernel(d->program, name, NULL);
    for (cl_uint i = 0; arguments[i].bytes != NULL; i++) {
        CHECK(clSetKernelArg(kernel, i, arguments[i].size_bytes, arguments[i].bytes));
    }
    return kernel;
}

static void launch(const device *d, cl_kernel kernel, size_t x, size_t y) {
    CHECK(clEnqueueNDRangeKernel(d->queue, kernel, y > 1 ? 2 : 1, NULL, (size_t[]){x, y}, NULL, 0,
                                 NULL, NULL));
}

static void fetch(const device *d, cl_mem memory, size_t size_bytes, void *out) {
    CHECK(clEnqueueReadBuffer(d->queue, memory, CL_TRUE, 0, size_bytes, out, 0, NULL, NULL));
}

/* Of each `stride` bytes, it keeps the first `kept`. */
static void save(const device *d, cl_mem memory, size_t size_bytes, size_t stride, size_t kept,
                 const char *path) {
    static char bytes[MOST_FILE_BYTES];
    require(size_bytes <= sizeof bytes, "holding the result");
    fetch(d, memory, size_bytes, bytes);
    FILE *file = fopen(path, "wb");
    for (size_t at = 0; at < size_bytes; at += stride) {
        require(file != NULL && fwrite(bytes + at, 1, kept, file) == kept, path);
    }
    require(fflush(file) == 0 && fdatasync(fileno(file)) == 0 && fclose(file) == 0, path);
}

static void run_poisson(const char *source_path, size_t n, size_t solves, const char *output) {
    size_t count = n * n, bytes = count * sizeof(double);
    device own = open_device(source_path, count), *d = &own;
    cl_int side = (cl_int)n;
    double h = 1 / (double)(n + 1), lean = 0, residual = 0;
    cl_mem u = make_buffer(d, bytes), r = make_buffer(d, bytes), p = make_buffer(d, bytes);
    cl_mem q = make_buffer(d, bytes), pq = make_buffer(d, sizeof(double));
    cl_mem rr[2] = {make_buffer(d, sizeof(double)), make_buffer(d, sizeof(double))};
    cl_kernel start = KERNEL(d, "start", ARG(u), ARG(r), ARG(side), ARG(h));
    cl_kernel apply = KERNEL(d, "apply", ARG(p), ARG(q), ARG(side), ARG(h));
    cl_kernel curve = KERNEL(d, "inner", ARG(p), ARG(q), ARG(pq));
    cl_kernel measure[2], descend[2], turn[2]; /* by which of `rr` is the present one */
    for (int k = 0; k < 2; k++) {
        measure[k] = KERNEL(d, "inner", ARG(r), ARG(r), ARG(rr[k]));
        descend[k] = KERNEL(d, "descend", ARG(u), ARG(r), ARG(p), ARG(q), ARG(rr[k]), ARG(pq));
        turn[k] = KERNEL(d, "turn", ARG(p), ARG(r), ARG(rr[k]), ARG(rr[1 - k]));
    }
    for (size_t solve = 0; solve < solves; solve++) {
        lean = (double)(solve + 1) / (double)solves;
        CHECK(clSetKernelArg(start, 4, sizeof lean, &lean));
        launch(d, start, n, n);
        CHECK(clEnqueueCopyBuffer(d->queue, r, p, 0, 0, bytes, 0, NULL, NULL));
        launch(d, measure[0], 1, 1);
        fetch(d, rr[0], sizeof residual, &residual);
        double goal = residual * pow(1e-10, 2);
        for (int k = 0; residual > goal; k = 1 - k) {
            launch(d, apply, n, n);
            launch(d, curve, 1, 1);
            launch(d, descend[k], count, 1);
            launch(d, measure[1 - k], 1, 1);
            launch(d, turn[k], count, 1);
            fetch(d, rr[1 - k], sizeof residual, &residual);
        }
    }
    save(d, u, bytes, bytes, bytes, output);
}

static void run_shock(const char *source_path, size_t n, size_t runs, const char *output,
                      const char *input) {
    static char first[MOST_FILE_BYTES];
    size_t bytes = read_file(input, first);
    device own = open_device(source_path, n), *d = &own;
    cl_int cells = (cl_int)n;
    float gamma = 1.4F, speed = 0;
    double dx = 1 / (double)n, t_end = 0.2;
    cl_mem gas[2] = {make_buffer(d, bytes), make_buffer(d, bytes)};
    cl_mem signal = make_buffer(d, n * sizeof speed), fastest = make_buffer(d, sizeof speed);
    cl_kernel greatest = KERNEL(d, "greatest", ARG(signal), ARG(fastest)), measure[2], advance[2];
    for (int k = 0; k < 2; k++) {
        measure[k] = KERNEL(d, "signal_speed", ARG(gas[k]), ARG(signal), ARG(gamma));
        advance[k] = KERNEL(d, "advance", ARG(gas[k]), ARG(gas[1 - k]), ARG(cells), ARG(gamma));
    }
    int k = 0;
    for (size_t run = 0; run < runs; run++) {
        CHECK(clEnqueueWriteBuffer(d->queue, gas[k], CL_FALSE, 0, bytes, first, 0, NULL, NULL));
        double t = 0;
        for (; t < t_end; k = 1 - k) {
            launch(d, measure[k], n, 1);
            launch(d, greatest, 1, 1);
            fetch(d, fastest, sizeof speed, &speed);
            double dt = fmin(0.9 * dx / speed, t_end - t);
            float dt_by_dx = (float)(dt / dx);
            CHECK(clSetKernelArg(advance[k], 4, sizeof dt_by_dx, &dt_by_dx));
            launch(d, advance[k], n, 1);
            t += dt;
        }
    }
    save(d, gas[k], bytes, bytes / n, 3 * sizeof(float), output);
}

int main(int argc, char **argv) {
    bool is_poisson = argc > 1 && strcmp(argv[1], "poisson") == 0;
    require(argc == (is_poisson ? 6 : 7), "reading the arguments");
    size_t n = strtoul(argv[3], NULL, 10), times = strtoul(argv[4], NULL, 10);
    if (is_poisson) {
        run_poisson(argv[2], n, times, argv[5]);
    } else {
        run_shock(argv[2], n, times, argv[5], argv[6]);
    }
    return 0;
}
