/* Makes PoCL's device behave like a GPU:
 * 1. It has the limits of the card in `cards` that DISCRETE_CARD names (small). With
 *    DISCRETE_KERNEL_ITEMS, its kernels take smaller groups, as if they were short of registers.
 * 2. With DISCRETE_MEMORY_BYTES it has that much memory, and a buffer may take a quarter of it.
 * 3. Creating a buffer never fails for lack of room. Commands do, while the buffers take more than
 *    DISCRETE_FREE_BYTES (all of the memory).
 * 4. A mapped pointer is a copy: bytes go back at the unmap, and only if it was mapped for writing.
 * 5. New memory holds junk.
 * 6. The device's memory is not part of a process's resident memory, as /proc tells it.
 * 7. A build that fails gives DISCRETE_BUILD_ERROR (CL_BUILD_PROGRAM_FAILURE).
 * 8. Images have PoCL's formats and limits, or at most DISCRETE_IMAGE_SIDE pixels a side; with 0 it
 *    has none. They take memory and hold junk as buffers do.
 * 4 and 6 do not hold for a card that shares the host's memory. */
#include "interpose.h"

#include <CL/cl_ext.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define KIB(count) ((cl_ulong)(count) << 10)
#define MIB(count) ((cl_ulong)(count) << 20)
#define JUNK 0xA5
#define EXTENSIONS                                                                                 \
    "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "                              \
    "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "                        \
    "cl_khr_local_int32_extended_atomics"

/* Facts ---------------------------------------------------------------------------------------- */

typedef struct {
    const char *key, *name, *extensions;
    const char *board; /* AMD's driver names the chip, and has this beside it */
    cl_ulong memory_bytes, largest_buffer_bytes, local_bytes, constant_bytes;
    cl_uint alignment_bytes, compute_units;
    size_t group_items, group_extent[3];
    size_t required_group_items; /* for a kernel with reqd_work_group_size, if that is more */
    bool shares_memory;
} card_limits;

/* The first is no real card. The others' figures are those that their drivers report. */
static const card_limits cards[] = {
    {.key = "small",
     .name = "Simulated discrete GPU",
     .extensions = EXTENSIONS,
     .memory_bytes = MIB(4096),
     .largest_buffer_bytes = MIB(1024),
     .local_bytes = KIB(48),
     .constant_bytes = KIB(64),
     .alignment_bytes = 512,
     .compute_units = 2,
     .group_items = 256,
     .group_extent = {256, 256, 64}},
    {.key = "h100",
     .name = "NVIDIA H100 80GB HBM3",
     .extensions = EXTENSIONS " cl_khr_fp64",
     .memory_bytes = MIB(81105),
     .largest_buffer_bytes = MIB(81105) / 4,
     .local_bytes = KIB(48),
     .constant_bytes = KIB(64),
     .alignment_bytes = 512,
     .compute_units = 132,
     .group_items = 1024,
     .group_extent = {1024, 1024, 64}},
    {.key = "rtx4090",
     .name = "NVIDIA GeForce RTX 4090",
     .extensions = EXTENSIONS " cl_khr_fp64",
     .memory_bytes = MIB(24217),
     .largest_buffer_bytes = MIB(24217) / 4,
     .local_bytes = KIB(48),
     .constant_bytes = KIB(64),
     .alignment_bytes = 512,
     .compute_units = 128,
     .group_items = 1024,
     .group_extent = {1024, 1024, 64}},
    {.key = "rx7900xtx",
     .name = "gfx1100",
     .board = "AMD Radeon RX 7900 XTX",
     .extensions = EXTENSIONS " cl_khr_fp64 cl_amd_device_attribute_query",
     .memory_bytes = 25753026560,
     .largest_buffer_bytes = 21890072576,
     .local_bytes = KIB(64),
     .constant_bytes = 21890072576,
     .alignment_bytes = 256,
     .compute_units = 48,
     .group_items = 256,
     .group_extent = {1024, 1024, 1024},
     .required_group_items = 1024},
    {.key = "iris-xe",
     .name = "Intel(R) Iris(R) Xe Graphics",
     .extensions = EXTENSIONS,
     .memory_bytes = MIB(29462),
     .largest_buffer_bytes = KIB(4194296),
     .local_bytes = KIB(64),
     .constant_bytes = KIB(4194296),
     .alignment_bytes = 128,
     .compute_units = 96,
     .group_items = 512,
     .group_extent = {512, 512, 512},
     .shares_memory = true},
};

static const card_limits *card(void) {
    const char *key = getenv("DISCRETE_CARD");
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++) {
        if (key == NULL || strcmp(key, cards[i].key) == 0) {
            return &cards[i];
        }
    }
    fprintf(stderr, "discrete_gpu: no card is called \"%s\"\n", key);
    _exit(1);
}

static bool has_double(void) {
    return strstr(card()->extensions, "cl_khr_fp64") != NULL;
}

static cl_ulong memory_bytes(void) {
    return (cl_ulong)setting("DISCRETE_MEMORY_BYTES", (int64_t)card()->memory_bytes);
}

static cl_ulong largest_buffer_bytes(void) {
    return getenv("DISCRETE_MEMORY_BYTES") != NULL ? memory_bytes() / 4
                                                   : card()->largest_buffer_bytes;
}

static size_t kernel_items(cl_kernel kernel) {
    size_t required[3] = {0};
    if (card()->required_group_items > 0) {
        NEXT(clGetKernelWorkGroupInfo)
        (kernel, NULL, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, NULL);
    }
    size_t items = required[0] * required[1] * required[2];
    bool is_granted = items > 0 && items <= card()->required_group_items;
    return (size_t)setting("DISCRETE_KERNEL_ITEMS",
                           (int64_t)(is_granted ? items : card()->group_items));
}

static cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *out_bytes) {
    if (out != NULL && room < bytes) {
        return CL_INVALID_VALUE;
    }
    if (out != NULL) {
        memcpy(out, value, bytes);
    }
    if (out_bytes != NULL) {
        *out_bytes = bytes;
    }
    return CL_SUCCESS;
}

#define ANSWER(type, ...)                                                                          \
    answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), room, out, out_bytes)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, out, out_bytes)

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *out,
                      cl_uint *count) {
    if ((type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)) == 0) {
        return CL_DEVICE_NOT_FOUND;
    }
    return NEXT(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, room, out, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *out,
                       size_t *out_bytes) {
    const card_limits *c = card();
    switch (what) {
    case CL_DEVICE_TYPE: return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_NAME: return ANSWER_TEXT(c->name);
    case CL_DEVICE_EXTENSIONS: return ANSWER_TEXT(c->extensions);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return ANSWER(cl_bool, c->shares_memory);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return ANSWER(cl_ulong, memory_bytes());
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return ANSWER(cl_ulong, largest_buffer_bytes());
    case CL_DEVICE_LOCAL_MEM_SIZE: return ANSWER(cl_ulong, c->local_bytes);
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return ANSWER(cl_ulong, c->constant_bytes);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return ANSWER(cl_uint, c->alignment_bytes * 8);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return ANSWER(cl_uint, c->compute_units);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return ANSWER(size_t, c->group_items);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return answer(c->group_extent, sizeof c->group_extent, room, out, out_bytes);
    case CL_DEVICE_BOARD_NAME_AMD: return c->board ? ANSWER_TEXT(c->board) : CL_INVALID_VALUE;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD:
        return c->board ? ANSWER(size_t, c->required_group_items) : CL_INVALID_VALUE;
    case CL_DEVICE_IMAGE_SUPPORT: return ANSWER(cl_bool, setting("DISCRETE_IMAGE_SIDE", 1) > 0);
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_WIDTH:
    case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_DEPTH:
        return getenv("DISCRETE_IMAGE_SIDE") != NULL
                   ? ANSWER(size_t, (size_t)setting("DISCRETE_IMAGE_SIDE", 0))
                   : NEXT(clGetDeviceInfo)(device, what, room, out, out_bytes);
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return has_double() ? NEXT(clGetDeviceInfo)(device, what, room, out, out_bytes)
                            : ANSWER(cl_device_fp_config, 0);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE: return ANSWER(cl_uint, has_double());
    default: return NEXT(clGetDeviceInfo)(device, what, room, out, out_bytes);
    }
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, size_t room, void *out,
                                size_t *out_bytes) {
    if (what == CL_KERNEL_WORK_GROUP_SIZE) {
        return ANSWER(size_t, kernel_items(kernel));
    }
    return NEXT(clGetKernelWorkGroupInfo)(kernel, device, what, room, out, out_bytes);
}

/* No doubles ----------------------------------------------------------------------------------- */

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **pieces,
                                     const size_t *lengths, cl_int *status) {
    if (has_double()) {
        return NEXT(clCreateProgramWithSource)(context, count, pieces, lengths, status);
    }
    char *source = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&source, &length);
    fputs("#undef cl_khr_fp64\n", text);
    static const char *const widths[] = {"", "2", "3", "4", "8", "16"};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        fprintf(text, "#define double%s this_device_has_no_double\n", widths[i]);
    }
    fputs("#line 1\n", text);
    for (cl_uint i = 0; i < count; i++) {
        fwrite(pieces[i], 1, lengths != NULL && lengths[i] > 0 ? lengths[i] : strlen(pieces[i]),
               text);
    }
    fclose(text);
    const char *whole = source;
    cl_program program = NEXT(clCreateProgramWithSource)(context, 1, &whole, &length, status);
    free(source);
    return program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *context) {
    cl_int outcome = NEXT(clBuildProgram)(program, count, devices, options, notify, context);
    return outcome == CL_BUILD_PROGRAM_FAILURE ? (cl_int)setting("DISCRETE_BUILD_ERROR", outcome)
                                               : outcome;
}

/* Memory --------------------------------------------------------------------------------------- */

/* The device's bytes, or the host's copy of mapped ones. */
typedef struct region {
    struct region *next;
    void *bytes;
    size_t size_bytes;
    size_t offset_bytes;
    bool goes_back; /* a copy that was mapped for writing */
    bool is_pinned; /* a buffer that takes none of the device's memory */
} region;

static _Atomic uint64_t allocated_bytes;
static region *copies;
static pthread_mutex_t copies_lock = PTHREAD_MUTEX_INITIALIZER;

static region *region_of_junk(size_t size_bytes, int sharing) {
    region *r = calloc(1, sizeof *r);
    void *bytes = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (r == NULL || bytes == MAP_FAILED) {
        perror("discrete_gpu");
        _exit(1);
    }
    *r = (region){.bytes = memset(bytes, JUNK, size_bytes), .size_bytes = size_bytes};
    return r;
}

static void region_free(region *r) {
    munmap(r->bytes, r->size_bytes);
    free(r);
}

static void *refuse(cl_int *status, cl_int error) {
    if (status != NULL) {
        *status = error;
    }
    return NULL;
}

static void CL_CALLBACK forget_buffer(cl_mem buffer, void *context) {
    (void)buffer;
    region *r = context;
    allocated_bytes -= r->is_pinned ? 0 : r->size_bytes;
    region_free(r);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                      cl_int *status) {
    if (bytes == 0 || bytes > largest_buffer_bytes()) {
        return refuse(status, CL_INVALID_BUFFER_SIZE);
    }
    if (host != NULL) {
        return refuse(status, CL_INVALID_HOST_PTR); /* not simulated */
    }
    region *r = region_of_junk(bytes, card()->shares_memory ? MAP_PRIVATE : MAP_SHARED);
    cl_mem_flags access = flags & ~(cl_mem_flags)CL_MEM_ALLOC_HOST_PTR;
    cl_mem buffer =
        NEXT(clCreateBuffer)(context, access | CL_MEM_USE_HOST_PTR, bytes, r->bytes, status);
    if (buffer == NULL) {
        region_free(r);
        return NULL;
    }
    r->is_pinned = access != flags;
    allocated_bytes += r->is_pinned ? 0 : bytes;
    NEXT(clSetMemObjectDestructorCallback)(buffer, forget_buffer, r);
    return buffer;
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *layout, void *host, cl_int *status) {
    if (host != NULL) {
        return refuse(status, CL_INVALID_HOST_PTR); /* not simulated */
    }
    region *r = region_of_junk(image_bytes(format, layout),
                               card()->shares_memory ? MAP_PRIVATE : MAP_SHARED);
    cl_mem image =
        NEXT(clCreateImage)(context, flags | CL_MEM_USE_HOST_PTR, format, layout, r->bytes, status);
    if (image == NULL) {
        region_free(r);
        return NULL;
    }
    allocated_bytes += r->size_bytes;
    NEXT(clSetMemObjectDestructorCallback)(image, forget_buffer, r);
    return image;
}

cl_mem clCreateSubBuffer(cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *part, cl_int *status) {
    if (((const cl_buffer_region *)part)->origin % card()->alignment_bytes != 0) {
        return refuse(status, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    }
    return NEXT(clCreateSubBuffer)(whole, flags, type, part, status);
}

static bool is_overcommitted(void) {
    return allocated_bytes > (uint64_t)setting("DISCRETE_FREE_BYTES", (int64_t)memory_bytes());
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t bytes, EVENT_PARAMETERS,
                         cl_int *status) {
    if (is_overcommitted()) {
        return refuse(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    }
    if (card()->shares_memory) {
        return NEXT(clEnqueueMapBuffer)(queue, buffer, blocking, flags, offset, bytes,
                                        EVENT_ARGUMENTS, status);
    }
    region *copy = region_of_junk(bytes, MAP_PRIVATE);
    copy->offset_bytes = offset;
    copy->goes_back = (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) != 0;
    cl_int outcome = (flags & CL_MAP_WRITE_INVALIDATE_REGION) != 0
                         ? NEXT(clEnqueueMarkerWithWaitList)(queue, EVENT_ARGUMENTS)
                         : NEXT(clEnqueueReadBuffer)(queue, buffer, blocking, offset, bytes,
                                                     copy->bytes, EVENT_ARGUMENTS);
    refuse(status, outcome);
    pthread_mutex_lock(&copies_lock);
    copy->next = copies;
    copies = copy;
    pthread_mutex_unlock(&copies_lock);
    return outcome == CL_SUCCESS ? copy->bytes : NULL;
}

static region *take_copy(const void *mapped) {
    pthread_mutex_lock(&copies_lock);
    region **link = &copies;
    while (*link != NULL && (*link)->bytes != mapped) {
        link = &(*link)->next;
    }
    region *copy = *link;
    if (copy != NULL) {
        *link = copy->next;
    }
    pthread_mutex_unlock(&copies_lock);
    return copy;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *mapped,
                               EVENT_PARAMETERS) {
    if (card()->shares_memory) {
        return NEXT(clEnqueueUnmapMemObject)(queue, buffer, mapped, EVENT_ARGUMENTS);
    }
    region *copy = take_copy(mapped);
    if (copy == NULL) {
        return CL_INVALID_VALUE;
    }
    cl_int outcome =
        copy->goes_back ? NEXT(clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, copy->offset_bytes,
                                                     copy->size_bytes, copy->bytes, EVENT_ARGUMENTS)
                        : NEXT(clEnqueueMarkerWithWaitList)(queue, EVENT_ARGUMENTS);
    region_free(copy);
    return outcome;
}

/* Commands ------------------------------------------------------------------------------------- */

#define IF_ROOM(call) (is_overcommitted() ? CL_MEM_OBJECT_ALLOCATION_FAILURE : (call))

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    size_t items = 1;
    for (cl_uint axis = 0; local != NULL && axis < axes; axis++) {
        items *= local[axis];
    }
    if (items > kernel_items(kernel)) {
        return CL_INVALID_WORK_GROUP_SIZE;
    }
    if (local != NULL && axes == 3 && local[2] > card()->group_extent[2]) {
        return CL_INVALID_WORK_ITEM_SIZE;
    }
    return IF_ROOM(NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS));
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_bytes, size_t offset, size_t bytes, EVENT_PARAMETERS) {
    return IF_ROOM(NEXT(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_bytes, offset, bytes,
                                             EVENT_ARGUMENTS));
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t bytes, EVENT_PARAMETERS) {
    return IF_ROOM(
        NEXT(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, bytes, EVENT_ARGUMENTS));
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t bytes, const void *in, EVENT_PARAMETERS) {
    return IF_ROOM(
        NEXT(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, bytes, in, EVENT_ARGUMENTS));
}

/* Resident memory ------------------------------------------------------------------------------ */

static int64_t status_kib(const char *status, const char *key) {
    const char *line = strstr(status, key);
    return line != NULL ? strtoll(line + strlen(key), NULL, 10) : 0;
}

/* The device's bytes are shared mappings, so they are the status file's RssShmem. A reader finds
 * the lines that leave them out ahead of the true ones. */
static int without_device_memory(int file) {
    char status[16384] = "";
    ssize_t length = read(file, status, sizeof status - 1);
    close(file);
    int altered = memfd_create("status", MFD_CLOEXEC);
    if (length > 0) {
        int64_t device_kib = status_kib(status, "\nRssShmem:");
        dprintf(altered, "\nVmHWM:\t%" PRId64 " kB\nVmRSS:\t%" PRId64 " kB\n%s",
                status_kib(status, "\nVmHWM:") - device_kib,
                status_kib(status, "\nVmRSS:") - device_kib, status);
    }
    lseek(altered, 0, SEEK_SET);
    return altered;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    int file = NEXT(open64)(path, flags, mode);
    bool is_status = file >= 0 && fnmatch("/proc/*/status", path, FNM_PATHNAME) == 0;
    return is_status ? without_device_memory(file) : file;
}

/* The peak of a worker that has ended cannot be told apart from the device's bytes, so there is
 * none, and what was sampled while it ran stands. */
pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
    char path[40], name[PROCESS_NAME_BYTES] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool was_worker = read(file, name, sizeof name - 1) > 0 && strcmp(name, "clrunner-worker") == 0;
    close(file);
    pid_t ended = NEXT(wait4)(pid, status, options, usage);
    if (was_worker && usage != NULL && !card()->shares_memory) {
        usage->ru_maxrss = 0;
    }
    return ended;
}
