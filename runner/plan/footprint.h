/* A job's whole footprint and the verdict on it. The sizes that are printed
 * are the sizes that the engine allocates: both read this one structure. */
#pragma once

#include "base/text.h"
#include "job/loop.h"
#include "model/device_facts.h"
#include "model/fft_memory.h"
#include "model/stage_space.h"

typedef enum {
    SCOPE_TOTAL, /* device and host together, in the run phase */
    SCOPE_DEVICE,
    SCOPE_HOST,
    SCOPE_RAM, /* the host, and the device if it shares host memory; in both phases */
    SCOPE_DISK,
    SCOPE_BUILD,
    SCOPE_BUFFER, /* one buffer; only the device sets such a limit */
} limit_scope;

/* A bound from outside the job. The device's own limits need none: they are in its facts. */
typedef struct {
    limit_scope scope;
    uint64_t bytes;
    const char *name;   /* "budget", "device budget", "the cgroup's limit", "free disk" */
    const char *origin; /* "jobs.yaml:1", a path, or NULL */
    bool passing;       /* free RAM or disk: another try may find more, so it refuses nothing */
    bool is_default;    /* it stands in for a budget that nobody gave */
} plan_limit;

typedef enum { WHERE_DEVICE, WHERE_HOST, WHERE_DISK } item_where;

typedef struct {
    const char *name;
    item_where where;
    uint64_t bytes;
    const char *note; /* what decides it: "float[8192, 16384]", "measured" */
} plan_item;

/* What the builder measured. */
typedef struct {
    uint64_t driver_bytes; /* a worker with its kernels loaded, and no buffers */
    uint64_t build_bytes;  /* the whole tree's peak while building */
    bool estimated;        /* an allowance stands in for the measurement */
    uint64_t gpu_bytes;    /* that worker's context on a GPU; 0 if the system does not tell */
    fft_memory fft;
} driver_share;

/* What the layers that the plan cannot see will take. */
typedef struct {
    uint64_t workspace_bytes;
    stage_space_list stage_spaces;
    uint64_t steering_bytes;
    uint64_t writer_bytes;
    uint64_t reader_bytes; /* for each file that is open */
    uint64_t checkpoint_disk_bytes;
    uint64_t view_disk_bytes;
    const uint64_t *output_disk_bytes; /* by output */
} plan_needs;

typedef struct {
    const job *job;
    const device_facts *device;
    const plan_limit *limits;
    uint32_t limit_count;
    uint64_t supervisor_bytes;
    /* NULL before the build. The plan is then a lower bound: enough to refuse, not to run. */
    const driver_share *driver;
    const loop_stage *loop; /* by stage id */
    uint64_t decoder_bytes; /* for pictures and patterns; 0 until the inputs are checked */
    plan_needs needs;
    bool for_checking; /* no shared scratch and the smallest blocks, as a memory checker wants */
} plan_request;

/* Where a buffer lives: in memory of its own, or in a pool that scratch buffers share. */
typedef struct {
    uint32_t pool; /* NO_INDEX for its own */
    uint64_t offset_bytes;
    uint64_t bytes; /* never 0 */
} buffer_home;

/* An output's share of each staging block. */
typedef struct {
    uint64_t offset_bytes;
    uint64_t bytes;      /* on the device; for a var, on the host */
    uint64_t step_slots; /* room on the host for listed steps */
} block_region;

typedef struct {
    const buffer_home *homes; /* by buffer */
    const uint64_t *pool_bytes;
    uint32_t pool_count;
    uint64_t workspace_bytes;
    uint64_t steering_bytes;
    uint64_t block_bytes; /* of each staging block */
    uint32_t block_count;
    const block_region *regions; /* by output */
    uint64_t read_block_bytes;   /* of each of a `read` stage's blocks */
    uint32_t read_block_count;
    uint64_t batch_commands; /* the most in one batch */
    uint64_t queue_bytes;
    uint64_t driver_bytes;
    uint64_t headroom_bytes;
} plan_layout;

typedef enum {
    VERDICT_ADMITTED,
    VERDICT_REFUSED,
    VERDICT_NOT_NOW, /* only a passing limit is in the way */
} plan_verdict;

typedef struct {
    const job *job;
    plan_verdict verdict;
    plan_item *items;
    uint32_t item_count;
    uint64_t total_bytes; /* the device and host items together */
    uint64_t device_bytes;
    uint64_t host_bytes;
    uint64_t ram_bytes; /* the part of the total that is in the machine's RAM */
    uint64_t disk_bytes;
    uint64_t sure_disk_bytes; /* without frames that `when` or `stop` may spare */
    bool omits_view;          /* there are grids, and no room for view.xmf2 */
    bool keeps_failed_state;  /* there is room for the state at which a `require` fails */
    uint64_t supervisor_bytes;
    uint64_t context_bytes; /* the driver's own on a GPU; 0 before the build */
    uint64_t build_bytes;
    uint64_t scratch_saved_bytes;
    /* The limit that is exceeded or, for an admitted job, that leaves the least room; its name
     * is NULL if there is none. `needed_bytes` is what the job takes of it. */
    plan_limit deciding;
    uint64_t needed_bytes;
    /* How far memory could grow before it meets a limit: on the host, on a card, and on both. */
    uint64_t spare_ram_bytes;
    uint64_t spare_device_bytes;
    uint64_t spare_total_bytes;
    const char **remarks; /* shared scratch, waits for the device, a display's watchdog */
    uint32_t remark_count;
    const char *advice; /* a way out, if the job is not admitted */
    plan_layout layout;
} plan;
