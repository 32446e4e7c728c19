/* The only file that includes VkFFT. Each OpenCL call that it makes lands in a function here: its
 * device, context, queue and programs are pointers to our own structures, and a buffer is its
 * argument's number plus one. */
#include "device/fft_recipe.h"

#include "base/checked.h"

#include <CL/cl.h>
#include <locale.h>

/* VkFFT is written for GPUs. With a CPU's megabytes of local memory its kernels would be huge, and
 * results would depend on the size of a cache. A CPU gains from four times a GPU's, which lets a
 * group take more neighbouring columns. */
#define MOST_LOCAL_BYTES (64 * KIB)
#define MOST_GROUP_ITEMS UINT64_C(1024)
#define CPU_FACTOR 4
/* NVIDIA's driver takes some of its 48 KiB for itself. */
#define RESERVED_LOCAL_BYTES 16

typedef struct {
    const device_facts *facts;
    arena *arena;
    fft_recipe recipe;
    uint32_t writes;
    fft_table_writer *write; /* may be NULL */
    void *context;
    bool has_write_failed;
    error *err;
} recorder;

typedef struct {
    const char *source;
    fft_launch launch;
} program;

static uint64_t limit_for(const device_facts *facts, uint64_t on_gpu) {
    return device_takes_long_loops(facts) ? CPU_FACTOR * on_gpu : on_gpu;
}

static uint64_t local_bytes_of(const device_facts *facts) {
    uint64_t bytes = min_u64(facts->local_memory_bytes, limit_for(facts, MOST_LOCAL_BYTES));
    return (bytes & (bytes - 1)) == 0 ? bytes : bytes - RESERVED_LOCAL_BYTES;
}

static cl_int tell(const recorder *r, cl_device_info what, void *out) {
    size_t items = min_u64(r->facts->max_group_items, limit_for(r->facts, MOST_GROUP_ITEMS));
    switch (what) {
    case CL_DEVICE_VENDOR_ID: *(cl_uint *)out = 0; break;
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: *(cl_uint *)out = 3; break;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: *(size_t *)out = items; break;
    case CL_DEVICE_LOCAL_MEM_SIZE: *(cl_ulong *)out = local_bytes_of(r->facts); break;
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        for (int axis = 0; axis < 3; axis++) {
            ((size_t *)out)[axis] = min_u64(r->facts->max_group_extent[axis], items);
        }
        break;
    default: return CL_INVALID_VALUE;
    }
    return CL_SUCCESS;
}

static cl_mem handle_of(uint32_t argument) {
    return (cl_mem)((uintptr_t)argument + 1);
}

static uint32_t argument_of(cl_mem handle) {
    return (uint32_t)((uintptr_t)handle - 1);
}

static cl_int write_table(recorder *r, cl_mem table, const void *bytes) {
    r->writes++;
    r->has_write_failed =
        r->write != NULL
        && !r->write(r->context, argument_of(table) - FFT_FIRST_TABLE, bytes, r->err);
    return r->has_write_failed ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

static cl_mem add_table(recorder *r, size_t size_bytes, const void *bytes, cl_int *code) {
    cl_mem table = handle_of(FFT_FIRST_TABLE + r->recipe.table_count);
    *ARENA_PUSH(r->arena, r->recipe.table_bytes, r->recipe.table_count) = size_bytes;
    *code = bytes != NULL ? write_table(r, table, bytes) : CL_SUCCESS;
    return table;
}

static cl_program add_program(recorder *r, const char *source) {
    program *p = ARENA_NEW(r->arena, program);
    p->source = r->write == NULL ? arena_string(r->arena, source) : "";
    return (cl_program)p;
}

static cl_int set_argument(program *p, cl_uint index, size_t size_bytes, const void *value) {
    if (index >= FFT_MOST_ARGUMENTS || size_bytes != sizeof(cl_mem)) {
        return CL_INVALID_ARG_SIZE;
    }
    p->launch.arguments[index] = argument_of(*(const cl_mem *)value);
    p->launch.argument_count = index + 1;
    return CL_SUCCESS;
}

static cl_int add_launch(recorder *r, program *p, const size_t *global, const size_t *local) {
    p->launch.range = (launch_range){.rank = 3,
                                     .has_local = true,
                                     .global = {global[0], global[1], global[2]},
                                     .local = {local[0], local[1], local[2]}};
    p->launch.fills_table = p->launch.arguments[1] >= FFT_FIRST_TABLE;
    p->launch.writes_before = r->writes;
    uint32_t count = r->recipe.launch_count;
    *ARENA_PUSH(r->arena, r->recipe.sources, count) = p->source;
    *ARENA_PUSH(r->arena, r->recipe.launches, r->recipe.launch_count) = p->launch;
    return CL_SUCCESS;
}

#define clGetDeviceInfo(d, what, size, out, used) tell((recorder *)(d), what, out)
#define clCreateBuffer(c, flags, size, bytes, code) add_table((recorder *)(c), size, bytes, code)
#define clEnqueueWriteBuffer(q, table, waits, at, size, bytes, ...)                                \
    write_table((recorder *)(q), table, bytes)
#define clCreateProgramWithSource(c, count, sources, ...) add_program((recorder *)(c), *(sources))
#define clSetKernelArg(k, ...) set_argument((program *)(k), __VA_ARGS__)
#define clEnqueueNDRangeKernel(q, k, rank, offset, global, local, ...)                             \
    add_launch((recorder *)(q), (program *)(k), global, local)
#define clCreateCommandQueue(c, ...) ((cl_command_queue)(c))
#define clCreateKernel(p, ...) ((cl_kernel)(p))
#define clBuildProgram(...) CL_SUCCESS
#define clFinish(...) CL_SUCCESS
#define clReleaseCommandQueue(...) CL_SUCCESS
#define clReleaseKernel(...) CL_SUCCESS
#define clReleaseMemObject(...) CL_SUCCESS
#define clReleaseProgram(...) CL_SUCCESS
/* It would change the locale under the driver's threads. Ours writes numbers as C's does. */
#define setlocale(...) NULL
/* It takes this for the most groups in a launch, and through a double that would not come back. */
#undef UINT64_MAX
#define UINT64_MAX (UINT64_C(1) << 62)

#define VKFFT_BACKEND 3
#include <vkFFT.h>

/* Complex lines are always planned in place. Those with gaps are the second axis of two. */
static VkFFTConfiguration configuration_of(const fft_lines *lines, const device_facts *facts) {
    bool is_strided = lines->inner > 1;
    uint64_t count = capped_mul(capped_mul(lines->outer, lines->length), lines->inner);
    return (VkFFTConfiguration){
        .FFTdim = is_strided ? 2 : 1,
        .size = {is_strided ? lines->inner : lines->length, is_strided ? lines->length : 1, 1},
        .omitDimension = {is_strided},
        .numberBatches = lines->outer,
        .doublePrecision = lines->is_double,
        .makeForwardPlanOnly = !lines->is_inverse,
        .makeInversePlanOnly = lines->is_inverse,
        .normalize = true,
        .performR2C = lines->is_real,
        .isInputFormatted = lines->is_real,
        .inverseReturnToInputBuffer = lines->is_real,
        .inputBufferStride = {lines->is_real ? lines->length : 0},
        /* Two real lines as one complex line would share their NaNs and their rounding. */
        .disableMergeSequencesR2C = true,
        /* Without tables it calls native_sin, whose error OpenCL does not bound. */
        .useLUT = true,
        .coalescedMemory = facts->shares_host_memory ? 64 : 32,
        .useUint64 = count >= UINT64_C(1) << 30, /* padding may take four times the room */
        .userTempBuffer = true,
    };
}

static VkFFTResult record(const fft_lines *lines, recorder *r) {
    cl_mem output = handle_of(FFT_OUTPUT), temporary = handle_of(FFT_TEMPORARY);
    uint64_t any_bytes = fft_complex_bytes(lines);
    VkFFTConfiguration configuration = configuration_of(lines, r->facts);
    configuration.device = &(cl_device_id){(cl_device_id)r};
    configuration.context = &(cl_context){(cl_context)r};
    configuration.buffer = configuration.inputBuffer = &output;
    configuration.tempBuffer = &temporary;
    configuration.tempBufferSize = &any_bytes;
    VkFFTApplication *app = ARENA_NEW(r->arena, VkFFTApplication);
    VkFFTResult result = initializeVkFFT(app, configuration);
    if (result != VKFFT_SUCCESS) {
        return result;
    }
    const VkFFTPlan *plan = lines->is_inverse ? app->localFFTPlan_inverse : app->localFFTPlan;
    uint64_t axis = configuration.FFTdim - 1;
    if (plan->numAxisUploads[axis] > 1) {
        r->recipe.temporary_bytes = plan->actualFFTSizePerAxis[axis][axis] * lines->outer
                                    * lines->inner * fft_complex_bytes(lines);
    }
    VkFFTLaunchParams launch = {.commandQueue = &(cl_command_queue){(cl_command_queue)r}};
    result = lines->is_real && (plan->multiUploadR2C || plan->numAxisUploads[0] > 1)
                 ? VKFFT_ERROR_UNSUPPORTED_FFT_LENGTH_R2C
                 : VkFFTAppend(app, lines->is_inverse ? 1 : -1, &launch);
    deleteVkFFT(app);
    return result;
}

/* VkFFT prepares the axis that it is told to leave out, too. */
static void drop_unused(fft_recipe *recipe, arena *a) {
    bool *is_used = ARENA_ARRAY(a, bool, FFT_FIRST_TABLE + recipe->table_count);
    uint32_t first = recipe->launch_count;
    for (uint32_t i = recipe->launch_count; i-- > 0;) {
        fft_launch launch = recipe->launches[i];
        if (launch.fills_table && !is_used[launch.arguments[1]]) {
            continue;
        }
        for (uint32_t k = 0; k < launch.argument_count; k++) {
            is_used[launch.arguments[k]] = true;
        }
        recipe->launches[--first] = launch;
        recipe->sources[first] = recipe->sources[i];
    }
    recipe->launches += first;
    recipe->sources += first;
    recipe->launch_count -= first;
    for (uint32_t i = 0; i < recipe->table_count; i++) {
        recipe->table_bytes[i] *= is_used[FFT_FIRST_TABLE + i];
    }
}

bool fft_recipe_make(const fft_lines *lines, const device_facts *facts, arena *a, fft_recipe *out,
                     error *err) {
    recorder r = {.facts = facts, .arena = a};
    bool is_too_long =
        lines->is_real && lines->length > local_bytes_of(facts) / fft_complex_bytes(lines);
    VkFFTResult result = is_too_long ? VKFFT_ERROR_UNSUPPORTED_FFT_LENGTH_R2C : record(lines, &r);
    if (result != VKFFT_SUCCESS) {
        return fail(err, ERROR_REFUSED,
                    "VkFFT has no transform of length %" PRIu64 " for %s (its error %d)",
                    lines->length, facts->name, (int)result);
    }
    *out = r.recipe;
    drop_unused(out, a);
    /* Only the first launch of the transform itself reads the array as it was. */
    fft_launch *first = out->launches;
    while (first->fills_table) {
        first++;
    }
    first->arguments[0] = FFT_INPUT;
    return true;
}

bool fft_recipe_write_tables(const fft_lines *lines, const device_facts *facts,
                             fft_table_writer *write, void *context, error *err) {
    arena scratch = {0};
    recorder r = {
        .facts = facts, .arena = &scratch, .write = write, .context = context, .err = err};
    VkFFTResult result = record(lines, &r);
    arena_free(&scratch);
    return result == VKFFT_SUCCESS
           || (!r.has_write_failed
               && fail(err, ERROR_SYSTEM, "VkFFT cannot work out its tables (its error %d)",
                       (int)result));
}
