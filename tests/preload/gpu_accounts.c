/* Stands before discrete_gpu, and keeps the accounts that a system keeps of a GPU's memory.
 *
 * The card is at PCI address 0000:c1:00.0. A context takes ACCOUNTS_CONTEXT_BYTES of it, each
 * buffer its size, a process's first launch ACCOUNTS_FIRST_LAUNCH_BYTES, and every launch
 * ACCOUNTS_LEAK_BYTES more, or ACCOUNTS_RAM_LEAK_BYTES of RAM that is not resident memory.
 * With ACCOUNTS_SHARED it says that it shares the host's memory, and all of this is in RAM.
 * ACCOUNTS_PLATFORM renames the platform. ACCOUNTS_TOLD_BY says who tells:
 *
 *   drm     /proc/self/fdinfo, as in the kernel's drm-usage-stats.rst. One client has two
 *           descriptors, and another card has a client with the same id.
 *   blind   The same, but it counts no buffers.
 *   nvml    This library, loaded as libnvidia-ml.so.1. It lists two strangers too.
 *   hidden  The same, but our own figure is "not available".
 *
 * With ACCOUNTS_CONTAINER, NVML knows us by another process id, and ours is a growing stranger's.
 */
#include "interpose.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define ADDRESS "0000:c1:00.0"
#define PCI_BUS_INFO 0x410F
#define MIB (UINT64_C(1) << 20)

static _Atomic uint64_t context_bytes, buffer_bytes, pinned_bytes, launches;
static int own_client = -1, own_duplicate = -1, other_client = -1;

static bool is_told_by(const char *who) {
    const char *chosen = getenv("ACCOUNTS_TOLD_BY");
    return chosen != NULL && strcmp(chosen, who) == 0;
}

static uint64_t bytes_of(const char *variable) {
    return (uint64_t)setting(variable, 0);
}

static uint64_t card_bytes(void) {
    return context_bytes + (is_told_by("blind") ? 0 : buffer_bytes)
           + (launches > 0 ? bytes_of("ACCOUNTS_FIRST_LAUNCH_BYTES") : 0)
           + launches * bytes_of("ACCOUNTS_LEAK_BYTES");
}

/* OpenCL --------------------------------------------------------------------------------------- */

static cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *out_bytes) {
    if (out_bytes != NULL) {
        *out_bytes = bytes;
    }
    if (out != NULL) {
        memcpy(out, value, bytes < room ? bytes : room);
    }
    return out != NULL && room < bytes ? CL_INVALID_VALUE : CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room, void *out,
                         size_t *out_bytes) {
    const char *name = what == CL_PLATFORM_NAME ? getenv("ACCOUNTS_PLATFORM") : NULL;
    return name != NULL ? answer(name, strlen(name) + 1, room, out, out_bytes)
                        : NEXT(clGetPlatformInfo)(platform, what, room, out, out_bytes);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *out,
                       size_t *out_bytes) {
    if (what == CL_DEVICE_EXTENSIONS) {
        char names[4096] = "cl_khr_pci_bus_info ";
        size_t length = strlen(names);
        NEXT(clGetDeviceInfo)(device, what, sizeof names - length, names + length, NULL);
        return answer(names, strlen(names) + 1, room, out, out_bytes);
    }
    if (what == PCI_BUS_INFO) {
        return answer((cl_uint[]){0, 0xc1, 0, 0}, 4 * sizeof(cl_uint), room, out, out_bytes);
    }
    if (what == CL_DEVICE_HOST_UNIFIED_MEMORY && setting("ACCOUNTS_SHARED", 0)) {
        return answer(&(cl_bool){CL_TRUE}, sizeof(cl_bool), room, out, out_bytes);
    }
    return NEXT(clGetDeviceInfo)(device, what, room, out, out_bytes);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
                           void *context, cl_int *status) {
    context_bytes = bytes_of("ACCOUNTS_CONTEXT_BYTES");
    if (own_client < 0 && (is_told_by("drm") || is_told_by("blind"))) {
        other_client = memfd_create("renderD128", MFD_CLOEXEC);
        own_client = memfd_create("renderD129", MFD_CLOEXEC);
        own_duplicate = fcntl(own_client, F_DUPFD_CLOEXEC, 0);
    }
    return NEXT(clCreateContext)(properties, count, devices, notify, context, status);
}

typedef struct {
    _Atomic uint64_t *account;
    size_t bytes;
} charge;

static void CL_CALLBACK refund(cl_mem buffer, void *context) {
    (void)buffer;
    charge *c = context;
    *c->account -= c->bytes;
    free(c);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                      cl_int *status) {
    cl_mem buffer = NEXT(clCreateBuffer)(context, flags, bytes, host, status);
    charge *c = buffer != NULL ? malloc(sizeof *c) : NULL;
    if (c != NULL) {
        *c = (charge){(flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? &pinned_bytes : &buffer_bytes, bytes};
        *c->account += bytes;
        NEXT(clSetMemObjectDestructorCallback)(buffer, refund, c);
    }
    return buffer;
}

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    launches++;
    return NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS);
}

/* DRM ------------------------------------------------------------------------------------------ */

static int serve_fdinfo(const char *address, uint64_t vram_bytes, uint64_t gtt_bytes) {
    int file = memfd_create("fdinfo", MFD_CLOEXEC);
    dprintf(file, "pos:\t0\nflags:\t02100002\ndrm-driver:\tamdgpu\ndrm-client-id:\t7\n");
    dprintf(file, "drm-pdev:\t%s\ndrm-engine-compute:\t123456789 ns\n", address);
    static const char *const views[] = {"total", "resident", "memory"};
    for (size_t i = 0; i < sizeof views / sizeof *views; i++) {
        dprintf(file, "drm-%s-vram:\t%" PRIu64 " KiB\ndrm-%s-gtt:\t%" PRIu64 "\n", views[i],
                vram_bytes / 1024, views[i], gtt_bytes);
    }
    lseek(file, 0, SEEK_SET);
    return file;
}

int open64(const char *path, int flags, ...) {
    static const char folder[] = "/proc/self/fdinfo/";
    if (own_client >= 0 && strncmp(path, folder, strlen(folder)) == 0) {
        long descriptor = strtol(path + strlen(folder), NULL, 10);
        uint64_t ram_bytes = pinned_bytes + launches * bytes_of("ACCOUNTS_RAM_LEAK_BYTES");
        if (descriptor == own_client || descriptor == own_duplicate) {
            return setting("ACCOUNTS_SHARED", 0)
                       ? serve_fdinfo(ADDRESS, 0, ram_bytes + card_bytes())
                       : serve_fdinfo(ADDRESS, card_bytes(), ram_bytes);
        }
        if (descriptor == other_client) {
            return serve_fdinfo("0000:03:00.0", 900 * MIB, 0);
        }
    }
    va_list rest;
    va_start(rest, flags);
    mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return NEXT(open64)(path, flags, mode);
}

/* NVML ----------------------------------------------------------------------------------------- */

enum { SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };

typedef struct {
    unsigned pid;
    unsigned long long used_gpu_memory;
    unsigned gpu_instance_id, compute_instance_id;
} process_info;

int nvmlInit_v2(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device);
int nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned *count, process_info *out);

static pid_t initialised_by;

ssize_t readlink(const char *path, char *out, size_t room) {
    if (strcmp(path, "/proc/self/ns/pid") != 0) {
        return NEXT(readlink)(path, out, room);
    }
    return snprintf(out, room, "pid:[%s]",
                    setting("ACCOUNTS_CONTAINER", 0) ? "4026532504" : "4026531836");
}

int nvmlInit_v2(void) {
    if (is_named("clrunner")) { /* every child would inherit a library that is already in use */
        abort();
    }
    initialised_by = getpid();
    return SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device) {
    *device = &initialised_by;
    if (initialised_by != getpid()) {
        return UNINITIALIZED;
    }
    return strcasecmp(address, ADDRESS) == 0 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned *count, process_info *out) {
    static uint64_t calls;
    unsigned own = (unsigned)getpid();
    unsigned other = own + 100000;
    bool is_contained = setting("ACCOUNTS_CONTAINER", 0);
    const process_info all[] = {
        {is_contained ? own : other, (700 + 8 * calls++) * MIB, ~0U, ~0U},
        {is_contained ? other : own, is_told_by("hidden") ? ~0ULL : card_bytes(), ~0U, ~0U},
        {other + 1, 300 * MIB, ~0U, ~0U},
    };
    unsigned room = *count;
    *count = sizeof all / sizeof *all;
    if (device != &initialised_by || room < *count) {
        return room < *count ? INSUFFICIENT_SIZE : INVALID_ARGUMENT;
    }
    memcpy(out, all, sizeof all);
    return SUCCESS;
}
