/* Finds the machine's devices and asks each for its facts. */
#include "device/opencl.h"

#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define NVIDIA_QUERIES "cl_nv_device_attribute_query"
#define AMD_QUERIES "cl_amd_device_attribute_query"

/* These and AMD's structure are missing from Khronos's headers. */
#define NVIDIA_PCI_BUS 0x4008
#define NVIDIA_PCI_SLOT 0x4009
#define NVIDIA_PCI_DOMAIN 0x400A
#define AMD_TOPOLOGY_IS_PCI 1

typedef struct {
    cl_uint type;
    cl_uchar unused[17];
    cl_uchar bus;
    cl_uchar device;
    cl_uchar function;
} amd_topology;

typedef struct {
    uint32_t count;
    cl_platform_id platforms[LIMIT_DEVICES]; /* each device's */
    uint32_t platform_indices[LIMIT_DEVICES];
    cl_device_id ids[LIMIT_DEVICES];
} device_census;

/* Queries of any width; one that the driver does not know gives 0. */
static uint64_t ask_number(cl_device_id id, cl_device_info what) {
    uint64_t value = 0;
    return clGetDeviceInfo(id, what, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

/* Asks the device, or with no device the platform. The caller frees the answer. */
static char *ask_text(cl_platform_id platform, cl_device_id id, cl_uint what) {
    size_t size = 0;
    cl_int code = id != NULL ? clGetDeviceInfo(id, what, 0, NULL, &size)
                             : clGetPlatformInfo(platform, what, 0, NULL, &size);
    char *answer = calloc(size + 1, 1);
    if (answer != NULL && code == CL_SUCCESS && id != NULL) {
        clGetDeviceInfo(id, what, size, answer, NULL);
    } else if (answer != NULL && code == CL_SUCCESS) {
        clGetPlatformInfo(platform, what, size, answer, NULL);
    }
    return answer;
}

/* Adds the answer to `out`, without the spaces that some drivers pad it with. */
static void append_answer(char *out, size_t size, char *answer) {
    if (answer != NULL) {
        const char *start = answer + strspn(answer, " ");
        size_t length = strlen(start);
        while (length > 0 && start[length - 1] == ' ') {
            length--;
        }
        size_t used = strlen(out);
        snprintf(out + used, size - used, "%s%.*s", used > 0 ? "; " : "", (int)length, start);
    }
    free(answer);
}

static void ask_uuid(cl_device_id id, device_facts *facts) {
    static const cl_uchar blank[CL_UUID_SIZE_KHR];
    cl_uchar uuid[CL_UUID_SIZE_KHR] = {0};
    clGetDeviceInfo(id, CL_DEVICE_UUID_KHR, sizeof uuid, uuid, NULL);
    if (memcmp(uuid, blank, sizeof uuid) == 0) {
        return;
    }
    char *end = facts->uuid;
    for (size_t i = 0; i < sizeof uuid; i++) {
        end += snprintf(end, 4, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
    }
}

/* Domain, bus, device and function, from the first of three extensions that tells them. */
static bool ask_pci_numbers(cl_device_id id, const char *extensions, cl_uint at[4]) {
    if (strstr(extensions, "cl_khr_pci_bus_info") != NULL
        && clGetDeviceInfo(id, CL_DEVICE_PCI_BUS_INFO_KHR, 4 * sizeof *at, at, NULL)
               == CL_SUCCESS) {
        return true;
    }
    cl_uint slot = 0;
    if (strstr(extensions, NVIDIA_QUERIES) != NULL
        && clGetDeviceInfo(id, NVIDIA_PCI_SLOT, sizeof slot, &slot, NULL) == CL_SUCCESS) {
        at[0] = (cl_uint)ask_number(id, NVIDIA_PCI_DOMAIN);
        at[1] = (cl_uint)ask_number(id, NVIDIA_PCI_BUS) & 0xff;
        at[2] = slot >> 3;
        at[3] = slot & 7;
        return true;
    }
    amd_topology topology = {0};
    if (strstr(extensions, AMD_QUERIES) != NULL) {
        clGetDeviceInfo(id, CL_DEVICE_TOPOLOGY_AMD, sizeof topology, &topology, NULL);
    }
    at[0] = 0; /* it has no domain */
    at[1] = topology.bus;
    at[2] = topology.device;
    at[3] = topology.function;
    return topology.type == AMD_TOPOLOGY_IS_PCI;
}

static void ask_extensions(cl_device_id id, device_facts *facts) {
    char *extensions = ask_text(NULL, id, CL_DEVICE_EXTENSIONS);
    if (extensions == NULL) {
        return;
    }
    facts->has_double = strstr(extensions, "cl_khr_fp64") != NULL;
    facts->has_half = strstr(extensions, "cl_khr_fp16") != NULL;
    if (strstr(extensions, NVIDIA_QUERIES) != NULL) {
        facts->has_watchdog = ask_number(id, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV) != 0;
        facts->spins_to_wait = true;
    }
    if (strstr(extensions, AMD_QUERIES) != NULL) {
        append_answer(facts->board, sizeof facts->board,
                      ask_text(NULL, id, CL_DEVICE_BOARD_NAME_AMD));
        facts->max_required_group_items = ask_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD);
        facts->max_global_extent = UINT32_MAX; /* whatever its address bits */
        facts->max_argument_bytes = 0;         /* it states 1024, and launches more */
    }
    if (strstr(extensions, "cl_khr_device_uuid") != NULL) {
        ask_uuid(id, facts);
    }
    cl_uint at[4] = {0};
    if (ask_pci_numbers(id, extensions, at)) {
        snprintf(facts->pci_address, sizeof facts->pci_address, "%04x:%02x:%02x.%x", at[0],
                 at[1] & 0xff, at[2] & 0xff, at[3] & 0xf);
    }
    free(extensions);
}

static device_kind ask_kind(cl_device_id id) {
    uint64_t type = ask_number(id, CL_DEVICE_TYPE);
    if (type & CL_DEVICE_TYPE_CPU) { /* first, because a simulator claims to be every kind */
        return DEVICE_KIND_CPU;
    }
    return type & CL_DEVICE_TYPE_GPU ? DEVICE_KIND_GPU : DEVICE_KIND_OTHER;
}

/* The query is deprecated since OpenCL 2.0, so a driver may not know it. */
static bool ask_shares_memory(cl_device_id id, device_kind kind) {
    cl_bool shares = CL_FALSE;
    cl_int code = clGetDeviceInfo(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof shares, &shares, NULL);
    return code == CL_SUCCESS ? shares != CL_FALSE : kind == DEVICE_KIND_CPU;
}

/* Every driver must state these, but on a CPU they bind nothing. Nor does the count where constant
 * memory is ordinary memory, as on AMD's and Intel's GPUs. */
static void ask_argument_limits(cl_device_id id, device_facts *facts) {
    if (facts->kind == DEVICE_KIND_CPU) {
        return;
    }
    facts->max_argument_bytes = ask_number(id, CL_DEVICE_MAX_PARAMETER_SIZE);
    if (facts->constant_buffer_bytes < facts->largest_buffer_bytes) {
        facts->max_constant_arguments = ask_number(id, CL_DEVICE_MAX_CONSTANT_ARGS);
    }
}

static void ask_image_limits(cl_device_id id, device_facts *facts) {
    facts->has_images = ask_number(id, CL_DEVICE_IMAGE_SUPPORT) != 0;
    facts->max_image_extent[0][0] = ask_number(id, CL_DEVICE_IMAGE2D_MAX_WIDTH);
    facts->max_image_extent[0][1] = ask_number(id, CL_DEVICE_IMAGE2D_MAX_HEIGHT);
    facts->max_image_extent[1][0] = ask_number(id, CL_DEVICE_IMAGE3D_MAX_WIDTH);
    facts->max_image_extent[1][1] = ask_number(id, CL_DEVICE_IMAGE3D_MAX_HEIGHT);
    facts->max_image_extent[1][2] = ask_number(id, CL_DEVICE_IMAGE3D_MAX_DEPTH);
    facts->max_read_images = ask_number(id, CL_DEVICE_MAX_READ_IMAGE_ARGS);
    facts->max_written_images = ask_number(id, CL_DEVICE_MAX_WRITE_IMAGE_ARGS);
    facts->max_samplers = ask_number(id, CL_DEVICE_MAX_SAMPLERS);
}

static void describe(const device_census *census, uint32_t index, device_facts *facts) {
    cl_platform_id platform = census->platforms[index];
    cl_device_id id = census->ids[index];
    memset(facts, 0, sizeof *facts); /* padding too: facts cross a pipe */
    facts->index = index;
    facts->platform_index = census->platform_indices[index];
    facts->kind = ask_kind(id);
    facts->memory_bytes = ask_number(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    facts->largest_buffer_bytes = ask_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    facts->local_memory_bytes = ask_number(id, CL_DEVICE_LOCAL_MEM_SIZE);
    facts->constant_buffer_bytes = ask_number(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    ask_argument_limits(id, facts);
    ask_image_limits(id, facts);
    facts->address_bits = (uint32_t)ask_number(id, CL_DEVICE_ADDRESS_BITS);
    facts->alignment_bytes = max_u64(1, ask_number(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
    facts->max_group_items = max_u64(1, ask_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    facts->compute_units = (uint32_t)max_u64(1, ask_number(id, CL_DEVICE_MAX_COMPUTE_UNITS));
    facts->shares_host_memory = ask_shares_memory(id, facts->kind);
    size_t extents[16] = {0};
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof extents, extents, NULL);
    for (int axis = 0; axis < 3; axis++) {
        facts->max_group_extent[axis] = max_u64(1, extents[axis]);
    }
    append_answer(facts->name, sizeof facts->name, ask_text(NULL, id, CL_DEVICE_NAME));
    append_answer(facts->platform, sizeof facts->platform,
                  ask_text(platform, NULL, CL_PLATFORM_NAME));
    append_answer(facts->driver, sizeof facts->driver, ask_text(NULL, id, CL_DRIVER_VERSION));
    append_answer(facts->driver, sizeof facts->driver,
                  ask_text(platform, NULL, CL_PLATFORM_VERSION));
    ask_extensions(id, facts);
}

static void count_platform(device_census *census, cl_platform_id platform, uint32_t index) {
    cl_device_id ids[LIMIT_DEVICES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, LIMIT_DEVICES, ids, &count) != CL_SUCCESS) {
        return;
    }
    for (cl_uint i = 0; i < count && i < LIMIT_DEVICES && census->count < LIMIT_DEVICES; i++) {
        if (ask_number(ids[i], CL_DEVICE_AVAILABLE)
            && ask_number(ids[i], CL_DEVICE_COMPILER_AVAILABLE)) {
            census->platforms[census->count] = platform;
            census->platform_indices[census->count] = index;
            census->ids[census->count++] = ids[i];
        }
    }
}

static bool fail_without_platform(error *err) {
    error_set(
        err, ERROR_SYSTEM,
        "no OpenCL platform is installed; install your GPU's OpenCL driver, or PoCL to run on "
        "the CPU (Debian and Ubuntu: pocl-opencl-icd)");
    const char *vendors = getenv("OCL_ICD_VENDORS");
    if (vendors != NULL && vendors[0] != '\0') {
        error_append(err,
                     "\n  OCL_ICD_VENDORS is set, so only %s is searched. Unset it, or check that "
                     "this user can read the driver there.",
                     vendors);
    }
    return false;
}

/* A CPU's driver keeps the private memory of a whole work-group on a stack: that of a thread which
 * it starts, or the caller's. Only the pages that are touched cost memory. */
static void make_stacks_large(void) {
    const size_t least_bytes = 64 * MIB;
    pthread_attr_t threads;
    size_t size_bytes = 0;
    if (pthread_getattr_default_np(&threads) == 0) {
        pthread_attr_getstacksize(&threads, &size_bytes);
        pthread_attr_setstacksize(&threads, max_u64(size_bytes, least_bytes));
        pthread_setattr_default_np(&threads);
        pthread_attr_destroy(&threads);
    }
    struct rlimit own;
    if (getrlimit(RLIMIT_STACK, &own) == 0) {
        own.rlim_cur = clamp_u64(least_bytes, own.rlim_cur, own.rlim_max);
        setrlimit(RLIMIT_STACK, &own);
    }
}

static bool take_census(device_census *census, error *err) {
    make_stacks_large();
    *census = (device_census){0};
    cl_platform_id platforms[LIMIT_DEVICES];
    cl_uint count = 0;
    if (clGetPlatformIDs(LIMIT_DEVICES, platforms, &count) != CL_SUCCESS || count == 0) {
        return fail_without_platform(err);
    }
    for (uint32_t i = 0; i < count && i < LIMIT_DEVICES; i++) {
        count_platform(census, platforms[i], i);
    }
    if (census->count == 0) {
        return fail(err, ERROR_SYSTEM,
                    "OpenCL is installed but offers no device; check that the driver is loaded, "
                    "that this user may open the GPU (groups video and render), and for PoCL that "
                    "its cache folder can be written");
    }
    return true;
}

bool device_list(device_facts facts[LIMIT_DEVICES], uint32_t *count, error *err) {
    device_census census;
    if (!take_census(&census, err)) {
        return false;
    }
    for (uint32_t i = 0; i < census.count; i++) {
        describe(&census, i, &facts[i]);
    }
    *count = census.count;
    return true;
}

bool opencl_find(const device_facts *wanted, cl_platform_id *platform, cl_device_id *id,
                 error *err) {
    device_census census;
    if (!take_census(&census, err)) {
        return false;
    }
    device_facts found = {0};
    if (wanted->index < census.count) {
        describe(&census, wanted->index, &found);
    }
    if (wanted->index >= census.count || strcmp(found.name, wanted->name) != 0
        || strcmp(found.driver, wanted->driver) != 0) {
        return fail(err, ERROR_SYSTEM,
                    "device %" PRIu32 " (%s) is gone, or its driver has changed; see "
                    "`clrunner devices`",
                    wanted->index, wanted->name);
    }
    *platform = census.platforms[wanted->index];
    *id = census.ids[wanted->index];
    return true;
}
