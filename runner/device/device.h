/* OpenCL 1.2, thinly. Callers have checked their arguments. Commands go to one in-order queue
 * and carry no event; the only event is the device's one marker. A failed command is
 * an ERROR_DEVICE, after which the device is good only for closing. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/limits.h"
#include "model/device_facts.h"
#include "model/image.h"

typedef struct device device;
typedef struct device_memory device_memory;
typedef struct device_program device_program;
typedef struct device_kernel device_kernel;

/* Every usable device of every platform. None at all is an error that names the likely cause. */
MUST_USE bool device_list(device_facts facts[LIMIT_DEVICES], uint32_t *count, error *err);

/* Opens the device that `device_list` described so. Fails with ERROR_SYSTEM if it has gone. */
MUST_USE bool device_open(const device_facts *facts, arena *a, device **out, error *err);
const device_facts *device_facts_of(const device *d);

/* Releases every kernel and memory, and counts commands from 0 again. The queues must be idle.
 * What is made from now on is listed in `a`, which may replace the arena that listed those.
 * Programs become spares: to build the same source with the same options again takes one back. */
void device_clear(device *d, arena *a);
void device_release_spares(device *d);

/* Releases all that, and the device. Takes NULL. */
void device_close(device *d);

/* Programs and kernels ----------------------------------------------------------------------- */

/* `log` gets the compiler's words, or "". Source or options that it rejects are ERROR_INPUT. */
MUST_USE bool device_build(device *d, const char *source, const char *options, device_program **out,
                           const char **log, error *err);

/* The program's kernels, separated by ';'. */
MUST_USE bool device_kernel_names(device *d, device_program *program, const char **names,
                                  error *err);

/* Each call makes a kernel with arguments of its own. */
MUST_USE bool device_kernel_create(device *d, device_program *program, const char *name,
                                   device_kernel **out, error *err);

typedef struct {
    uint32_t argument_count;
    uint64_t max_group_items;
    uint64_t required_group[3]; /* zeros without reqd_work_group_size */
    uint64_t local_memory_bytes;
} device_kernel_facts;

typedef enum { SPACE_PRIVATE, SPACE_GLOBAL, SPACE_CONSTANT, SPACE_LOCAL } address_space;

typedef struct {
    const char *name;
    const char *type_name; /* as the driver spells it: "float4*", or a typedef's name */
    address_space space;
    bool is_const; /* or a read_only image */
} device_argument_facts;

MUST_USE bool device_kernel_describe(device *d, device_kernel *kernel, device_kernel_facts *out,
                                     error *err);

/* The program must have been built with -cl-kernel-arg-info. */
MUST_USE bool device_argument_describe(device *d, device_kernel *kernel, uint32_t index,
                                       device_argument_facts *out, error *err);

/* NULL `bytes` asks for local memory of that size. */
MUST_USE bool device_set_value(device_kernel *kernel, uint32_t index, const void *bytes,
                               uint64_t size_bytes, error *err);
MUST_USE bool device_set_memory(device_kernel *kernel, uint32_t index, device_memory *memory,
                                error *err);
MUST_USE bool device_set_sampler(device *d, device_kernel *kernel, uint32_t index,
                                 sampler_spec spec, error *err);

/* Memory ------------------------------------------------------------------------------------- */

/* What a GPU's driver holds for this process. */
typedef struct {
    uint64_t card_bytes;   /* in the GPU's own memory */
    uint64_t system_bytes; /* in the machine's RAM; may be resident memory too, or not */
} gpu_memory;

/* The driver may commit nothing until the memory is filled. `host_visible` memory suits mapping. */
MUST_USE bool device_allocate(device *d, uint64_t size_bytes, bool host_visible,
                              device_memory **out, error *err);
MUST_USE bool device_allocate_part(device *d, device_memory *whole, uint64_t offset_bytes,
                                   uint64_t size_bytes, device_memory **out, error *err);

/* `device_copy`, `device_fill` and `device_read_later` take an image as they take a buffer, though
 * only whole pixels can be written. The first one also takes IMAGE_RELAY_BYTES. */
MUST_USE bool device_allocate_image(device *d, const image_spec *spec, device_memory **out,
                                    error *err);
image_formats device_image_formats(device *d);

/* Gives back all the memory made so far. The queues must be idle. */
void device_release_memory(device *d);

/* Commands, which return at once ------------------------------------------------------------- */

MUST_USE bool device_launch(device *d, device_kernel *kernel, const launch_range *range,
                            error *err);
MUST_USE bool device_copy(device *d, device_memory *from, uint64_t from_offset, device_memory *to,
                          uint64_t to_offset, uint64_t size_bytes, error *err);
/* With one element over and over; NULL gives zeros. */
MUST_USE bool device_fill(device *d, device_memory *memory, const void *element,
                          uint64_t element_size_bytes, uint64_t size_bytes, error *err);

/* `out` holds the bytes once a later marker has been waited for. */
MUST_USE bool device_read_later(device *d, device_memory *memory, uint64_t offset_bytes,
                                uint64_t size_bytes, void *out, error *err);

/* To the memory's start. `bytes` must stay as they are until a later marker has been waited for. */
MUST_USE bool device_write_later(device *d, device_memory *memory, uint64_t size_bytes,
                                 const void *bytes, error *err);

/* How many commands have been enqueued so far, and how many of them were launches. */
uint64_t device_command_count(const device *d);
uint64_t device_launch_count(const device *d);

/* The marker --------------------------------------------------------------------------------- */

/* Waits for the marker, if one is placed, checks it and releases it. The device
 * goes on with later commands meanwhile, and the wait does not spin a core. */
MUST_USE bool device_marker_wait(device *d, error *err);

/* Puts the marker behind all commands so far. The last one must have been waited for. */
MUST_USE bool device_marker_place(device *d, error *err);

/* Waits for every command so far, and checks it. */
MUST_USE bool device_drain(device *d, error *err);

/* Transfers, which block, on a queue of their own -------------------------------------------- */
/* No unfinished command may use the memory. */

/* MAP_TO_WRITE does not bring the old bytes. */
typedef enum { MAP_TO_READ, MAP_TO_WRITE, MAP_TO_BOTH } map_purpose;

MUST_USE bool device_map(device *d, device_memory *memory, uint64_t size_bytes, map_purpose purpose,
                         void **out, error *err);
MUST_USE bool device_unmap(device *d, device_memory *memory, void *mapped, error *err);
MUST_USE bool device_download(device *d, device_memory *memory, uint64_t size_bytes, void *out,
                              error *err);
MUST_USE bool device_upload(device *d, device_memory *memory, uint64_t size_bytes,
                            const void *bytes, error *err);
