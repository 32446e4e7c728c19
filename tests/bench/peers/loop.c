/* The host loop that a careful programmer would write by hand.
 *
 *     loop SOURCE.cl KERNEL GLOBAL LOCAL STEPS EVERY INPUT OUTPUT ARGUMENT...
 *
 * A range is written as 16x4. The kernel's first argument is a buffer that starts as INPUT and is
 * saved. Each further one is `swapped` with that after every step, a buffer of its size with `ones`
 * as floats, the step's `parity`, or a value: int=7, float=0.2 or double=0.2.
 *
 * Arguments are set once. Nothing waits inside a batch, and the device has the next batch while
 * the host waits for the last. Frames gather in two device blocks, one of which is mapped and
 * written while the other fills. The output is synced once. EVERY 0 writes the last state alone,
 * and LOCAL 0 leaves the work-group to the driver. */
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
    size_t global[3], local[3];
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

static cl_uint read_range(char *word, size_t axes[3]) {
    cl_uint rank = 0;
    do {
        axes[rank++] = strtoul(word, &word, 10);
    } while (rank < 3 && *word++ == 'x');
    return rank;
}

static void set_both(loop *l, cl_uint index, size_t size_bytes, const void *even, const void *odd) {
    CHECK(clSetKernelArg(l->kernels[0], index, size_bytes, even));
    CHECK(clSetKernelArg(l->kernels[1], index, size_bytes, odd));
}

static void set_argument(loop *l, cl_uint index, const char *word) {
    const char *equals = strchr(word, '=');
    cl_double value = equals ? strtod(equals + 1, NULL) : 0;
    if (strcmp(word, "swapped") == 0) {
        l->results[0] = make_buffer(l, l->frame_bytes, NULL);
        set_both(l, index, sizeof(cl_mem), &l->results[0], &l->results[1]);
    } else if (strcmp(word, "ones") == 0) {
        cl_mem ones = make_buffer(l, l->frame_bytes, NULL);
        CHECK(clEnqueueFillBuffer(l->queue, ones, &(cl_float){1}, sizeof(cl_float), 0,
                                  l->frame_bytes, 0, NULL, NULL));
        set_both(l, index, sizeof(cl_mem), &ones, &ones);
    } else if (strcmp(word, "parity") == 0) {
        set_both(l, index, sizeof(cl_int), &(cl_int){0}, &(cl_int){1});
    } else if (strncmp(word, "int=", 4) == 0) {
        cl_int whole = (cl_int)value;
        set_both(l, index, sizeof whole, &whole, &whole);
    } else if (strncmp(word, "float=", 6) == 0) {
        cl_float single = (cl_float)value;
        set_both(l, index, sizeof single, &single, &single);
    } else {
        require(strncmp(word, "double=", 7) == 0, word);
        set_both(l, index, sizeof value, &value, &value);
    }
}

/* `words` ends with NULL. */
static void set_up_kernels(loop *l, const char *name, const char *input_path, char **words) {
    char *input = map_file(input_path, &l->frame_bytes);
    l->results[0] = l->results[1] = make_buffer(l, l->frame_bytes, input);
    for (int k = 0; k < 2; k++) {
        l->kernels[k] = clCreateKernel(l->program, name, NULL);
    }
    for (cl_uint i = 0; words[i]; i++) {
        set_argument(l, i + 1, words[i]);
    }
    set_both(l, 0, sizeof(cl_mem), &l->results[1], &l->results[0]);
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
    require(argc >= 9, "reading the arguments");
    loop l = {.output = open(argv[8], O_WRONLY | O_CREAT | O_TRUNC, 0644)};
    require(l.output >= 0, argv[8]);
    l.rank = read_range(argv[3], l.global);
    read_range(argv[4], l.local);
    open_device(&l, argv[1]);
    set_up_kernels(&l, argv[2], argv[7], argv + 9);
    run(&l, strtoul(argv[5], NULL, 10), strtoul(argv[6], NULL, 10));
    require(fdatasync(l.output) == 0, "fdatasync");
    return 0;
}
