#include "plan/items.h"

#include "base/checked.h"
#include "base/units.h"
#include "job/images.h"
#include "job/window.h"
#include "job/words.h"
#include "output/output_format.h"
#include "plan/staging.h"

#define LEAST_HEADROOM_BYTES (8 * MIB)
#define MOST_HEADROOM_BYTES (256 * MIB)
#define HEADROOM_SHARE 100

/* The runner's tables and the driver's own objects, the last page of each buffer among them. */
#define TABLES_BASE_BYTES (256 * KIB)
#define TABLES_BYTES_PER_BUFFER (8 * KIB)
#define TABLES_BYTES_PER_STAGE (2 * KIB)

/* A discrete GPU gives large allocations whole pages of this size, and its context takes memory
 * that OpenCL cannot ask about. */
#define GPU_PAGE_BYTES (2 * MIB)
#define GPU_CONTEXT_SHARE 64
#define LEAST_GPU_CONTEXT_BYTES (64 * MIB)
#define MOST_GPU_CONTEXT_BYTES (512 * MIB)

/* A GPU lays an image out in tiles, whose size it does not tell. */
#define IMAGE_TILE_ROW_BYTES 256
#define IMAGE_TILE_ROWS 32

typedef struct {
    const plan_request *request;
    const job *job;
    plan *plan;
    arena *arena;
    uint64_t sums[WHERE_DISK + 1];
    uint64_t rounding_bytes;
} lister;

static void add(lister *l, item_where where, const char *name, uint64_t bytes, const char *note) {
    *ARENA_PUSH(l->arena, l->plan->items, l->plan->item_count) =
        (plan_item){name, where, bytes, note};
    l->sums[where] = capped_add(l->sums[where], bytes);
}

static void add_allocations(lister *l, const char *name, uint64_t count, uint64_t each_bytes,
                            const char *note) {
    uint64_t unit =
        each_bytes >= GPU_PAGE_BYTES / 2 ? GPU_PAGE_BYTES : l->request->device->alignment_bytes;
    l->rounding_bytes += count * (round_up(each_bytes, max_u64(unit, 1)) - each_bytes);
    add(l, WHERE_DEVICE, name, capped_mul(count, each_bytes), note);
}

static void add_image(lister *l, const job_buffer *image, const char *type) {
    const uint64_t *height = &image->shape.extent[image->shape.rank - 2], *width = height + 1;
    uint64_t bytes = image->bytes;
    if (l->request->device->kind != DEVICE_KIND_CPU) {
        bytes = capped_mul(round_up(*width * element_bytes(image->type), IMAGE_TILE_ROW_BYTES),
                           round_up(*height, IMAGE_TILE_ROWS));
        bytes = capped_mul(bytes, image->shape.rank == 3 ? image->shape.extent[0] : 1);
    }
    add_allocations(l, image->name, 1, bytes,
                    arena_printf(l->arena, "%s, an image%s", type,
                                 bytes > image->bytes ? ", with an allowance for tiles" : ""));
}

static void add_image_copies(lister *l) {
    flat_images flats = job_flat_images(l->job);
    if (job_has_images(l->job)) {
        add_allocations(l, "image relay", 1, IMAGE_RELAY_BYTES, "for fills and parts of pixels");
    }
    if (flats.count > 0) {
        add_allocations(l, "flat images", flats.count, flats.each_bytes,
                        "an image's copy, for stages and outputs that compute on it");
    }
}

static void add_buffers(lister *l) {
    const plan_layout *layout = &l->plan->layout;
    uint64_t unshared_bytes = 0;
    uint64_t pooled_bytes = 0;
    for (uint32_t i = 0; i < l->job->buffer_count; i++) {
        const job_buffer *buffer = &l->job->buffers[i];
        const buffer_home *home = &layout->homes[i];
        const char *type = arena_string(l->arena, array_name(buffer->type, &buffer->shape).text);
        if (buffer->image != IMAGE_NONE) {
            add_image(l, buffer, type);
            continue;
        }
        if (home->pool == NO_INDEX) {
            add_allocations(l, buffer->name, 1, home->bytes, type);
            continue;
        }
        unshared_bytes = capped_add(unshared_bytes, home->bytes);
        add(l, WHERE_DEVICE, buffer->name, 0,
            arena_printf(l->arena, "%s: %s of scratch pool %" PRIu32 ", from %s", type,
                         format_bytes(home->bytes).text, home->pool + 1,
                         format_bytes(home->offset_bytes).text));
    }
    for (uint32_t pool = 0; pool < layout->pool_count; pool++) {
        pooled_bytes = capped_add(pooled_bytes, layout->pool_bytes[pool]);
        add_allocations(l, arena_printf(l->arena, "scratch pool %" PRIu32, pool + 1), 1,
                        layout->pool_bytes[pool], "shared by buffers that never live at once");
    }
    l->plan->scratch_saved_bytes = capped_sub(unshared_bytes, pooled_bytes);
    if (layout->workspace_bytes > 0) {
        add_allocations(l, "reduction workspace", 1, layout->workspace_bytes, "partial results");
    }
    if (layout->steering_bytes > 0) {
        add_allocations(l, "conditions", 1, layout->steering_bytes,
                        "vars, for a form that takes them to the device");
    }
}

static void add_ffts(lister *l) {
    const driver_share *driver = l->request->driver;
    bool has_fft = false;
    for (uint32_t id = 0; id < l->job->stage_count; id++) {
        has_fft |= l->job->stages[id]->kind == STAGE_FFT;
    }
    if (has_fft && (driver == NULL || driver->estimated)) {
        add(l, WHERE_DEVICE, "FFT workspace", 0, "not known before the build");
    } else if (has_fft) {
        add_allocations(l, "FFT workspace", 1, driver->fft.workspace_bytes,
                        "shared by the `fft` stages");
        add_allocations(l, "FFT tables", 1, driver->fft.table_bytes, "VkFFT's sines and cosines");
    }
}

static void add_stage_spaces(lister *l) {
    stage_space_list spaces = l->request->needs.stage_spaces;
    for (uint32_t i = 0; i < spaces.count; i++) {
        const stage_space *space = &spaces.items[i];
        if (space->bytes == 0) {
            continue;
        }
        add_allocations(l, space->name, 1, space->bytes, space->note);
        if (space->is_mapped && !l->request->device->shares_host_memory) {
            add(l, WHERE_HOST, space->name, space->bytes, "on their way to the device");
        }
    }
}

static void add_output_memory(lister *l, const job_output *output) {
    const output_spec *spec = &output->spec;
    if (output->how.points != NULL) {
        add_allocations(l, arena_printf(l->arena, "points of %s", spec->name), 1,
                        extract_points_bytes(&output->how), "where each lies");
    }
    if (output_has_window(output)) {
        add_allocations(
            l, arena_printf(l->arena, "samples of %s", spec->name), 1, window_device_bytes(output),
            arena_printf(
                l->arena, "for the %s over time of %s", reduce_op_word(output->over.op),
                array_name((element_type){output->how.result, .lanes = 1}, &spec->shape).text));
    }
}

static void add_blocks(lister *l, const char *name, uint64_t count, uint64_t each_bytes,
                       uint32_t shrink) {
    const char *state = shrink == STAGING_MOST_SHRINK ? ", already at its smallest"
                                                      : (shrink > 0 ? ", shrunk to fit" : "");
    add_allocations(l, name, count, each_bytes,
                    arena_printf(l->arena, "%" PRIu64 " blocks of %s%s", count,
                                 format_bytes(each_bytes).text, state));
    if (!l->request->device->shares_host_memory) {
        add(l, WHERE_HOST, arena_printf(l->arena, "pinned %s", name), count * each_bytes,
            "the host's side of each block");
    }
}

static void add_staging(lister *l, uint32_t shrink) {
    const plan_layout *layout = &l->plan->layout;
    add_blocks(l, "staging", layout->block_count, layout->block_bytes, shrink);
    uint64_t reads = staging_read_stages(l->job);
    if (reads > 0) {
        add_blocks(l, "read-ahead", reads * layout->read_block_count, layout->read_block_bytes,
                   shrink);
    }
    bool loads_file = false;
    for (uint32_t i = 0; i < l->job->buffer_count; i++) {
        loads_file |= l->job->buffers[i].start == START_FILE;
    }
    if (reads + loads_file > 0) {
        add(l, WHERE_HOST, "file readers", (reads + loads_file) * l->request->needs.reader_bytes,
            "for converting input");
    }
    if (l->request->decoder_bytes > 0) {
        add(l, WHERE_HOST, "decoders", l->request->decoder_bytes,
            "for pictures, and for the files of patterns");
    }
    add(l, WHERE_HOST, "output writer",
        capped_add(l->request->needs.writer_bytes,
                   layout->block_count * staging_side_bytes(l->job, layout)),
        "its thread, formats and checksums");
}

static bool is_discrete_gpu(const device_facts *device) {
    return device->kind != DEVICE_KIND_CPU && !device->shares_host_memory;
}

uint64_t items_context_allowance_bytes(const device_facts *device) {
    return !is_discrete_gpu(device) ? 0
                                    : clamp_u64(device->memory_bytes / GPU_CONTEXT_SHARE,
                                                LEAST_GPU_CONTEXT_BYTES, MOST_GPU_CONTEXT_BYTES);
}

static bool is_gpu_measured(const plan_request *request) {
    return request->driver != NULL && request->driver->gpu_bytes > 0;
}

/* Before the build nothing is counted, since the measurement may be below the allowance. */
static void add_context(lister *l) {
    const plan_request *request = l->request;
    const char *how = "not measured yet";
    uint64_t bytes = 0;
    if (is_gpu_measured(request)) {
        how = "measured, with the kernels loaded";
        bytes = request->driver->gpu_bytes;
    } else if (request->driver != NULL) {
        how = request->driver->estimated ? "an allowance"
                                         : "an allowance: the system does not tell what it takes";
        bytes = items_context_allowance_bytes(request->device);
    }
    l->plan->context_bytes = bytes;
    if (is_gpu_measured(request) || is_discrete_gpu(request->device)) {
        add(l, WHERE_DEVICE, "GPU context", bytes, how);
    }
}

static void add_driver(lister *l) {
    const plan_request *request = l->request;
    const plan_layout *layout = &l->plan->layout;
    if (is_discrete_gpu(request->device)) {
        add(l, WHERE_DEVICE, "page rounding", l->rounding_bytes,
            "large allocations, up to 2 MiB each");
    }
    add_context(l);
    const char *how = "not measured yet";
    if (request->driver != NULL) {
        how = request->driver->estimated ? "an allowance" : "measured, with the kernels loaded";
    }
    add(l, WHERE_HOST, "OpenCL driver", layout->driver_bytes, how);
    add(l, WHERE_HOST, "command queue", layout->queue_bytes,
        arena_printf(l->arena, "batches of up to %s commands",
                     format_count(layout->batch_commands).text));
}

static void add_runner(lister *l) {
    uint64_t tables_bytes = TABLES_BASE_BYTES + l->job->buffer_count * TABLES_BYTES_PER_BUFFER
                            + l->job->stage_count * TABLES_BYTES_PER_STAGE;
    add(l, WHERE_HOST, "clrunner", l->request->supervisor_bytes + round_up(tables_bytes, MIB),
        "the supervisor, and the worker's tables");
    uint64_t so_far = capped_add(l->sums[WHERE_DEVICE], l->sums[WHERE_HOST]);
    l->plan->layout.headroom_bytes = clamp_u64(round_down(so_far / HEADROOM_SHARE, MIB),
                                               LEAST_HEADROOM_BYTES, MOST_HEADROOM_BYTES);
    add(l, WHERE_HOST, "headroom", l->plan->layout.headroom_bytes, "room to notice a leak in time");
    if (is_gpu_measured(l->request) && is_discrete_gpu(l->request->device)) {
        add(l, WHERE_DEVICE, "GPU headroom", l->plan->layout.headroom_bytes,
            "the same on the card");
    }
}

static const char *file_name(const output_spec *spec, arena *a) {
    return output_has(spec, FORMAT_IS_FOLDER)
               ? arena_printf(a, "%s/", spec->name)
               : arena_printf(a, "%s.%s", spec->name, output_ending(spec));
}

static void add_output(lister *l, uint32_t index, bool may_stop) {
    const job_output *output = &l->job->outputs[index];
    const output_spec *spec = &output->spec;
    uint64_t bytes = l->request->needs.output_disk_bytes[index];
    uint64_t frames = output_frame_bound(output, l->job->steps);
    bool unsure = spec->framed && (may_stop || output->when != NULL);
    text note = {.arena = l->arena};
    if (spec->framed) {
        text_printf(&note, "%s%s frame%s of ", unsure ? "at most " : "", format_count(frames).text,
                    plural(frames));
    }
    if (spec->columns != NULL) {
        text_printf(&note, "%" PRIu32 " column%s", spec->columns->count,
                    plural(spec->columns->count));
    } else {
        text_add(&note, array_name(output_element(spec), &spec->shape).text);
    }
    add(l, WHERE_DISK, file_name(spec, l->arena), bytes, text_string(&note));
    l->plan->sure_disk_bytes = capped_add(l->plan->sure_disk_bytes, unsure ? 0 : bytes);
}

static bool has_require(const job *j) {
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_REQUIRE) {
            return true;
        }
    }
    return false;
}

/* Beside those of the schedule, there is that of the last step or a stop, and perhaps the first. A
 * clock may ask for one at any step. No draft is written while a failed state takes its room. */
static void add_checkpoints(lister *l, bool may_stop) {
    const job *j = l->job;
    bool by_steps = j->checkpoint == CHECKPOINT_BY_STEPS;
    uint64_t every = by_steps ? j->checkpoint_interval : 1;
    uint64_t most = j->steps / every - j->start.step / every + 2;
    uint64_t kept = clamp_u64(j->checkpoints_kept, 2, most);
    bool unsure = kept > 2 && (may_stop || (!by_steps && j->checkpoints_kept == CHECKPOINTS_ALL));
    uint64_t each_bytes = l->request->needs.checkpoint_disk_bytes;
    l->plan->keeps_failed_state = has_require(j);
    add(l, WHERE_DISK, "checkpoints", capped_mul(kept + 1, each_bytes),
        arena_printf(l->arena, "%s%s generations of %s, and the one being written%s",
                     unsure ? "at most " : "", kept == 2 ? "two" : format_count(kept).text,
                     format_bytes(each_bytes).text,
                     l->plan->keeps_failed_state ? " or a failed state" : ""));
    l->plan->sure_disk_bytes =
        capped_add(l->plan->sure_disk_bytes, capped_mul((unsure ? 2 : kept) + 1, each_bytes));
}

/* No job is refused for the sake of a file that it did not ask for. */
static bool add_if_room(lister *l, const char *name, uint64_t bytes, const char *note) {
    bool fits = true;
    for (uint32_t i = 0; i < l->request->limit_count; i++) {
        const plan_limit *limit = &l->request->limits[i];
        fits = fits
               && (limit->scope != SCOPE_DISK || limit->passing
                   || capped_add(l->sums[WHERE_DISK], bytes) <= limit->bytes);
    }
    if (fits) {
        add(l, WHERE_DISK, name, bytes, note);
    }
    return fits;
}

static void add_disk(lister *l) {
    bool may_stop = job_may_stop_early(l->job);
    for (uint32_t i = 0; i < l->job->output_count; i++) {
        add_output(l, i, may_stop);
    }
    if (l->job->checkpoint != CHECKPOINT_OFF) {
        add_checkpoints(l, may_stop);
    } else if (has_require(l->job)) {
        l->plan->keeps_failed_state =
            add_if_room(l, "failed state", l->request->needs.checkpoint_disk_bytes,
                        "only if a `require` fails");
    }
    l->plan->omits_view = l->request->needs.view_disk_bytes > 0
                          && !add_if_room(l, "view.xmf2", l->request->needs.view_disk_bytes,
                                          "for ParaView, and the one being written");
}

void items_list(const plan_request *request, uint32_t shrink, arena *a, plan *p) {
    lister l = {.request = request, .job = request->job, .plan = p, .arena = a};
    add_buffers(&l);
    add_image_copies(&l);
    for (uint32_t i = 0; i < l.job->output_count; i++) {
        add_output_memory(&l, &l.job->outputs[i]);
    }
    add_stage_spaces(&l);
    add_ffts(&l);
    add_staging(&l, shrink);
    add_driver(&l);
    add_runner(&l);
    add_disk(&l);
    p->device_bytes = l.sums[WHERE_DEVICE];
    p->host_bytes = l.sums[WHERE_HOST];
    p->disk_bytes = l.sums[WHERE_DISK];
    p->total_bytes = capped_add(p->device_bytes, p->host_bytes);
    p->ram_bytes = request->device->shares_host_memory ? p->total_bytes : p->host_bytes;
}
