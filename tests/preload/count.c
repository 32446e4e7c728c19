/* Counts a process's OpenCL calls from outside. The counts live in the mapped file
 * $COUNT_FOLDER/NAME.PID, so they can be read at any time and survive a kill.
 *
 * When the launches reach each number N in $COUNT_SAMPLE_AT (ascending, with commas), it adds:
 *   resident_bytes@N       this process's resident and swapped memory
 *   tree_bytes@N           the same, with its parent's
 *   own_allocations@N      calls so far to malloc and its kin from the program's own code
 *   library_allocations@N  and from libpng, zlib, zstd, jansson, libyaml and libxxhash
 * Allocations are not counted under a sanitizer, which has an allocator of its own. */
#include "interpose.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define COUNTERS(X)                                                                                \
    X(began_ns)                                                                                    \
    X(builds)                                                                                      \
    X(launches)                                                                                    \
    X(copies)                                                                                      \
    X(fills)                                                                                       \
    X(largest_fill_bytes)                                                                          \
    X(markers)                                                                                     \
    X(finishes)                                                                                    \
    X(reads)                                                                                       \
    X(writes)                                                                                      \
    X(maps)                                                                                        \
    X(events)      /* made in all */                                                               \
    X(events_held) /* now */                                                                       \
    X(most_events_held)                                                                            \
    X(buffers)      /* sub-buffers and images too */                                               \
    X(buffer_bytes) /* without sub-buffers */                                                      \
    X(late_buffers) /* made after the first launch */                                              \
    X(own_allocations)                                                                             \
    X(library_allocations)

#define AS_INDEX(name) AT_##name,
#define AS_NAME(name) #name,
enum { COUNTERS(AS_INDEX) COUNTER_COUNT, SLOT_COUNT = 256, MOST_SEGMENTS = 16 };
#define COUNTER(name) (report()[AT_##name].value)

typedef struct {
    char name[56];
    _Atomic uint64_t value;
} slot;

/* Code whose calls to the allocator are counted. */
typedef struct {
    uintptr_t from, until;
    int counter;
} segment;

static slot *_Atomic slots;
static int slots_used = COUNTER_COUNT;
static segment segments[MOST_SEGMENTS];
static int segment_count;
static char *later_samples;
static uint64_t next_sample;

static int counter_for(const char *object) {
    static const char *const libraries[] = {"/libpng",  "/libz.",     "/libjansson",
                                            "/libyaml", "/libxxhash", "/libzstd"};
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        if (strstr(object, libraries[i]) != NULL) {
            return AT_library_allocations;
        }
    }
    return object[0] == '\0' ? AT_own_allocations : -1;
}

static int note_segments(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size, (void)context;
    int counter = counter_for(object->dlpi_name);
    for (int i = 0; counter >= 0 && i < object->dlpi_phnum && segment_count < MOST_SEGMENTS; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        if (header->p_type == PT_LOAD && (header->p_flags & PF_X) != 0) {
            uintptr_t from = object->dlpi_addr + header->p_vaddr;
            segments[segment_count++] = (segment){from, from + header->p_memsz, counter};
        }
    }
    return 0;
}

static void choose_next_sample(void) {
    next_sample = later_samples != NULL ? strtoull(later_samples, &later_samples, 10) : 0;
    if (later_samples != NULL && *later_samples == ',') {
        later_samples++;
    }
}

/* The file gets its name only once it is whole. */
static void make_report(void) {
    static const char *const names[] = {COUNTERS(AS_NAME)};
    const char *folder = getenv("COUNT_FOLDER");
    char name[PROCESS_NAME_BYTES] = "";
    char hidden[PATH_MAX];
    char path[PATH_MAX];
    prctl(PR_GET_NAME, name);
    snprintf(hidden, sizeof hidden, "%s/.%d", folder, getpid());
    snprintf(path, sizeof path, "%s/%s.%d", folder, name, getpid());
    int file = open(hidden, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    size_t bytes = SLOT_COUNT * sizeof(slot);
    slot *mapped = file >= 0 && posix_fallocate(file, 0, (off_t)bytes) == 0
                       ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (mapped == MAP_FAILED) {
        perror("count: COUNT_FOLDER");
        _exit(1);
    }
    close(file);
    for (int i = 0; i < COUNTER_COUNT; i++) {
        snprintf(mapped[i].name, sizeof mapped[i].name, "%s", names[i]);
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    mapped[AT_began_ns].value = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    renameat(AT_FDCWD, hidden, AT_FDCWD, path);
    dl_iterate_phdr(note_segments, NULL);
    later_samples = getenv("COUNT_SAMPLE_AT");
    choose_next_sample();
    slots = mapped;
}

static slot *report(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_report);
    return slots;
}

static uint64_t status_bytes(const char *status, const char *key) {
    const char *line = strstr(status, key);
    return line != NULL ? 1024 * strtoull(line + strlen(key), NULL, 10) : 0;
}

static uint64_t resident_bytes(pid_t pid) {
    char path[64];
    char status[8192] = "";
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, status, sizeof status - 1) <= 0) {
        perror(path);
        _exit(1);
    }
    close(file);
    return status_bytes(status, "VmRSS:") + status_bytes(status, "VmSwap:");
}

static void add_sample(const char *name, uint64_t value) {
    if (slots_used < SLOT_COUNT) {
        slot *s = &report()[slots_used++];
        s->value = value;
        snprintf(s->name, sizeof s->name, "%s@%" PRIu64, name, next_sample);
    }
}

static void take_sample(void) {
    uint64_t own_bytes = resident_bytes(getpid());
    add_sample("resident_bytes", own_bytes);
    add_sample("tree_bytes", own_bytes + resident_bytes(getppid()));
    add_sample("own_allocations", COUNTER(own_allocations));
    add_sample("library_allocations", COUNTER(library_allocations));
    choose_next_sample();
}

static void note_event_held(void) {
    uint64_t held = ++COUNTER(events_held);
    if (held > COUNTER(most_events_held)) {
        COUNTER(most_events_held) = held;
    }
}

static void note_command(int counter, const cl_event *event) {
    report()[counter].value++;
    if (event != NULL) {
        COUNTER(events)++;
        note_event_held();
    }
}

static void note_buffer(size_t bytes) {
    COUNTER(buffers)++;
    COUNTER(buffer_bytes) += bytes;
    COUNTER(late_buffers) += COUNTER(launches) > 0;
}

cl_int clEnqueueNDRangeKernel(LAUNCH_PARAMETERS) {
    note_command(AT_launches, event);
    if (COUNTER(launches) == next_sample) {
        take_sample();
    }
    return NEXT(clEnqueueNDRangeKernel)(LAUNCH_ARGUMENTS);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t bytes, EVENT_PARAMETERS) {
    note_command(AT_copies, event);
    return NEXT(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, bytes,
                                     EVENT_ARGUMENTS);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_bytes, size_t offset, size_t bytes, EVENT_PARAMETERS) {
    note_command(AT_fills, event);
    if (bytes > COUNTER(largest_fill_bytes)) {
        COUNTER(largest_fill_bytes) = bytes;
    }
    return NEXT(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_bytes, offset, bytes,
                                     EVENT_ARGUMENTS);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, EVENT_PARAMETERS) {
    note_command(AT_markers, event);
    return NEXT(clEnqueueMarkerWithWaitList)(queue, EVENT_ARGUMENTS);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, EVENT_PARAMETERS) {
    note_command(AT_markers, event);
    return NEXT(clEnqueueBarrierWithWaitList)(queue, EVENT_ARGUMENTS);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t bytes, void *out, EVENT_PARAMETERS) {
    note_command(AT_reads, event);
    return NEXT(clEnqueueReadBuffer)(queue, buffer, blocking, offset, bytes, out, EVENT_ARGUMENTS);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t bytes, const void *in, EVENT_PARAMETERS) {
    note_command(AT_writes, event);
    return NEXT(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, bytes, in, EVENT_ARGUMENTS);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t bytes, EVENT_PARAMETERS,
                         cl_int *status) {
    note_command(AT_maps, event);
    return NEXT(clEnqueueMapBuffer)(queue, buffer, blocking, flags, offset, bytes, EVENT_ARGUMENTS,
                                    status);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *mapped,
                               EVENT_PARAMETERS) {
    if (event != NULL) {
        note_command(AT_markers, event);
    }
    return NEXT(clEnqueueUnmapMemObject)(queue, buffer, mapped, EVENT_ARGUMENTS);
}

cl_int clFinish(cl_command_queue queue) {
    COUNTER(finishes)++;
    return NEXT(clFinish)(queue);
}

cl_int clRetainEvent(cl_event event) {
    note_event_held();
    return NEXT(clRetainEvent)(event);
}

cl_int clReleaseEvent(cl_event event) {
    COUNTER(events_held)--;
    return NEXT(clReleaseEvent)(event);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                      cl_int *status) {
    note_buffer(bytes);
    return NEXT(clCreateBuffer)(context, flags, bytes, host, status);
}

cl_mem clCreateSubBuffer(cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *region, cl_int *status) {
    note_buffer(0);
    return NEXT(clCreateSubBuffer)(whole, flags, type, region, status);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *layout, void *host, cl_int *status) {
    note_buffer(image_bytes(format, layout));
    return NEXT(clCreateImage)(context, flags, format, layout, host, status);
}

cl_int clBuildProgram(cl_program program, cl_uint device_count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *done)(cl_program, void *),
                      void *context) {
    COUNTER(builds)++;
    return NEXT(clBuildProgram)(program, device_count, devices, options, done, context);
}

#ifndef UNDER_SANITIZER
/* glibc's own names for its allocator, which dlsym would need in order to find it. */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *old, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

static void note_allocation(const void *caller) {
    slot *counts = slots;
    for (int i = 0; counts != NULL && i < segment_count; i++) {
        if ((uintptr_t)caller >= segments[i].from && (uintptr_t)caller < segments[i].until) {
            counts[segments[i].counter].value++;
        }
    }
}

void *malloc(size_t bytes) {
    note_allocation(__builtin_return_address(0));
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes) {
    note_allocation(__builtin_return_address(0));
    return __libc_calloc(count, bytes);
}

void *realloc(void *old, size_t bytes) {
    note_allocation(__builtin_return_address(0));
    return __libc_realloc(old, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes) {
    note_allocation(__builtin_return_address(0));
    return __libc_memalign(alignment, bytes);
}

int posix_memalign(void **out, size_t alignment, size_t bytes) {
    note_allocation(__builtin_return_address(0));
    return NEXT(posix_memalign)(out, alignment, bytes);
}
#endif
