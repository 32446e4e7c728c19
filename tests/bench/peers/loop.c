/* The host loop that a careful programmer would write by hand, for heat and Lorenz.
 *
 *     loop heat|lorenz KERNEL.cl N STEPS EVERY LOCAL_X LOCAL_Y INPUT OUTPUT
 *
 * Arguments are set once. Nothing waits inside a batch, and the device has the next batch while
 * the host waits for the last. Frames gather in two device blocks, one of which is mapped and
 * written while the other fills. The output is synced once. EVERY 0 writes the last state alone,
 * and LOCAL_X 0 leaves the work-group to the driver. */
#include <CL/cl.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BATCH_STEPS = 1024, BLOCK_BYTES = 4 << 20 };

typedef struct {
    cl_context context;
    cl_command_queue queue, transfers;
    cl_program program;
    cl_kernel kernels[2]; /* for even and odd steps */
    cl_mem results[2];    /* what each of them leaves to be saved */
    cl_uint rank;
    size_t global[2], local[2];
    size_t frame_bytes;
    cl_event marker;
    cl_mem blocks[2];
    size_t block_bytes, filled_bytes;
    size_t due_bytes; /* of the other block, which is complete once `marker` is */
    int filling;
    int output;
} loop;

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "loop: %s failed\n", what);
        exit(1);
    }
}

#define CHECK(call) require((call) == CL_SUCCESS, #call)

static char *map_file(const char *path, size_t *size_bytes) {
    int file = open(path, O_RDONLY);
    struct stat facts;
    require(file >= 0 && fstat(file, &facts) == 0, path);
    *size_bytes = (size_t)facts.st_size;
    char *bytes = mmap(NULL, *size_bytes, PROT_READ, MAP_PRIVATE, file, 0);
    require(bytes != MAP_FAILED, path);
    close(file);
    return bytes;
}

static void open_device(loop *l, const char *source_path) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    l->context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    l->queue = clCreateCommandQueue(l->context, device, 0, NULL);
    l->transfers = clCreateCommandQueue(l->context, device, 0, NULL);
    size_t length = 0;
    const char *source = map_file(source_path, &length);
    l->program = clCreateProgramWithSource(l->context, 1, &source, &length, NULL);
    CHECK(clBuildProgram(l->program, 1, &device, "", NULL, NULL));
}

static cl_mem make_buffer(loop *l, size_t size_bytes, char *contents) {
    cl_mem_flags flags = contents ? CL_MEM_COPY_HOST_PTR : CL_MEM_ALLOC_HOST_PTR;
    cl_mem buffer = clCreateBuffer(l->context, flags, size_bytes, contents, NULL);
    require(buffer != NULL, "clCreateBuffer");
    return buffer;
}

static void set_up_heat(loop *l, size_t n, char *input) {
    cl_int side = (cl_int)n;
    cl_float alpha = 0.2F;
    l->rank = 2;
    l->frame_bytes = n * n * sizeof(cl_float);
    l->results[0] = make_buffer(l, l->frame_bytes, NULL);
    l->results[1] = make_buffer(l, l->frame_bytes, input);
    for (int k = 0; k < 2; k++) {
        l->kernels[k] = clCreateKernel(l->program, "diffuse", NULL);
        CHECK(clSetKernelArg(l->kernels[k], 0, sizeof(cl_mem), &l->results[1 - k]));
        CHECK(clSetKernelArg(l->kernels[k], 1, sizeof(cl_mem), &l->results[k]));
        CHECK(clSetKernelArg(l->kernels[k], 2, sizeof side, &side));
        CHECK(clSetKernelArg(l->kernels[k], 3, sizeof alpha, &alpha));
    }
}

/* The input is x; y and z start at 1. */
static void set_up_lorenz(loop *l, size_t n, char *input) {
    cl_float one = 1, dt = 0.001F, rho = 28;
    l->rank = 1;
    l->frame_bytes = n * sizeof(cl_float);
    l->kernels[0] = l->kernels[1] = clCreateKernel(l->program, "advance", NULL);
    l->results[0] = l->results[1] = make_buffer(l, l->frame_bytes, input);
    CHECK(clSetKernelArg(l->kernels[0], 0, sizeof(cl_mem), &l->results[0]));
    for (cl_uint k = 1; k < 3; k++) {
        cl_mem axis = make_buffer(l, l->frame_bytes, NULL);
        CHECK(clEnqueueFillBuffer(l->queue, axis, &one, sizeof one, 0, l->frame_bytes, 0, NULL,
                                  NULL));
        CHECK(clSetKernelArg(l->kernels[0], k, sizeof(cl_mem), &axis));
    }
    CHECK(clSetKernelArg(l->kernels[0], 3, sizeof dt, &dt));
    CHECK(clSetKernelArg(l->kernels[0], 4, sizeof rho, &rho));
}

static void save(loop *l, cl_mem memory, size_t size_bytes) {
    char *bytes = clEnqueueMapBuffer(l->transfers, memory, CL_TRUE, CL_MAP_READ, 0, size_bytes, 0,
                                     NULL, NULL, NULL);
    require(bytes && write(l->output, bytes, size_bytes) == (ssize_t)size_bytes, "write");
    CHECK(clEnqueueUnmapMemObject(l->transfers, memory, bytes, 0, NULL, NULL));
    CHECK(clFinish(l->transfers));
}

/* Waits for the batch before this one, and writes the block that it completed. */
static void end_batch(loop *l, bool ends_block) {
    cl_event before = l->marker;
    CHECK(clEnqueueMarkerWithWaitList(l->queue, 0, NULL, &l->marker));
    CHECK(clFlush(l->queue));
    if (before) {
        CHECK(clWaitForEvents(1, &before));
        CHECK(clReleaseEvent(before));
    }
    if (l->due_bytes > 0) {
        save(l, l->blocks[1 - l->filling], l->due_bytes);
    }
    l->due_bytes = 0;
    if (ends_block) {
        l->due_bytes = l->filled_bytes;
        l->filled_bytes = 0;
        l->filling = 1 - l->filling;
    }
}

static void run(loop *l, size_t steps, size_t every) {
    if (every > 0) {
        size_t frames = BLOCK_BYTES / l->frame_bytes;
        l->block_bytes = (frames > 0 ? frames : 1) * l->frame_bytes;
        for (int k = 0; k < 2; k++) {
            l->blocks[k] = make_buffer(l, l->block_bytes, NULL);
        }
    }
    for (size_t step = 0; step < steps; step++) {
        CHECK(clEnqueueNDRangeKernel(l->queue, l->kernels[step % 2], l->rank, NULL, l->global,
                                     l->local[0] ? l->local : NULL, 0, NULL, NULL));
        if (every > 0 && (step + 1) % every == 0) {
            CHECK(clEnqueueCopyBuffer(l->queue, l->results[step % 2], l->blocks[l->filling], 0,
                                      l->filled_bytes, l->frame_bytes, 0, NULL, NULL));
            l->filled_bytes += l->frame_bytes;
        }
        bool full = every > 0 && l->filled_bytes == l->block_bytes;
        if (full || (step + 1) % BATCH_STEPS == 0) {
            end_batch(l, full);
        }
    }
    end_batch(l, true);
    end_batch(l, true);
    if (every == 0) {
        save(l, l->results[(steps - 1) % 2], l->frame_bytes);
    }
}

int main(int argc, char **argv) {
    require(argc == 10, "reading the arguments");
    size_t n = strtoul(argv[3], NULL, 10), input_bytes = 0;
    loop l = {.global = {n, n}, .local = {strtoul(argv[6], NULL, 10), strtoul(argv[7], NULL, 10)}};
    char *input = map_file(argv[8], &input_bytes);
    l.output = open(argv[9], O_WRONLY | O_CREAT | O_TRUNC, 0644);
    require(l.output >= 0, argv[9]);
    open_device(&l, argv[2]);
    if (strcmp(argv[1], "heat") == 0) {
        set_up_heat(&l, n, input);
    } else {
        set_up_lorenz(&l, n, input);
    }
    run(&l, strtoul(argv[4], NULL, 10), strtoul(argv[5], NULL, 10));
    require(fdatasync(l.output) == 0, "fdatasync");
    return 0;
}
