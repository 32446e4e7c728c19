#include "plan/staging.h"

#include "base/checked.h"

#define USUAL_BLOCK_BYTES (4 * MIB)
#define LARGEST_BLOCK_BYTES (16 * MIB)
#define SMALLEST_BLOCK_BYTES (64 * KIB)
/* Each refill waits twice for a driver that is busy with kernels, so read blocks are large. */
#define READ_BLOCK_BYTES LARGEST_BLOCK_BYTES
/* Blocks stay small on a small device. A simulator's time also goes by all the memory in use. */
#define BLOCK_SHARE_OF_DEVICE 256
#define REGION_ALIGNMENT_BYTES ELEMENT_MAX_BYTES
/* One fills, one is written, and one absorbs the disk's moods. */
#define USUAL_BLOCK_COUNT 3
#define SMALLEST_BLOCK_COUNT 2
/* A block lists one step, or one var's frame, for each of this many of its bytes. */
#define BLOCK_BYTES_PER_STEP 128

/* A longer queue falls out of the cache; with a much shorter one, the waits begin to count. */
#define USUAL_BATCH_COMMANDS 1024
#define SMALLEST_BATCH_COMMANDS 512
/* Two batches are queued at once, and a waiting command takes about 1 KiB of the driver's heap. */
#define QUEUE_BYTES_PER_COMMAND 2560
/* Blocks shrink to 1 MiB or less before the batch does. */
#define SHRINK_BEFORE_BATCH 4

static bool is_gathered(const job_output *output) {
    return output->spec.framed && output->var == NO_INDEX;
}

static uint64_t wanted_block_bytes(const job *j) {
    uint64_t frames_bytes = 0;
    for (uint32_t i = 0; i < j->output_count; i++) {
        if (j->outputs[i].spec.framed) {
            frames_bytes = capped_add(frames_bytes, max_u64(1, j->outputs[i].spec.frame_bytes));
        }
    }
    if (frames_bytes > 0) {
        return clamp_u64(frames_bytes, USUAL_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
    }
    uint64_t largest_bytes = 0;
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        largest_bytes = max_u64(largest_bytes, j->buffers[i].bytes);
    }
    return min_u64(largest_bytes, USUAL_BLOCK_BYTES);
}

uint64_t staging_read_stages(const job *j) {
    uint64_t count = 0;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        count += j->stages[id]->kind == STAGE_READ;
    }
    return count;
}

static uint64_t shrunk(uint64_t wanted_bytes, uint32_t shrink, const device_facts *device) {
    uint64_t most_bytes =
        min_u64(device->largest_buffer_bytes / 2, device->memory_bytes / BLOCK_SHARE_OF_DEVICE);
    uint64_t bytes = min_u64(wanted_bytes, most_bytes) >> shrink;
    return round_up(max_u64(bytes, 1), SMALLEST_BLOCK_BYTES);
}

/* Bytes a step, so that all regions of a block fill at about the same time. */
static double output_rate(const job_output *output) {
    uint64_t gap = output->at_count > 0 ? output->at[output->at_count - 1] / output->at_count
                                        : output->spec.every;
    bool only_last = output->at_count == 0 && output->spec.every == 0 && output->when == NULL;
    return only_last ? 1e-9 : (double)output->spec.frame_bytes / (double)max_u64(gap, 1);
}

static void share_block(const job *j, block_region *regions, plan_layout *layout) {
    double total_rate = 0;
    uint64_t gathered = 0;
    for (uint32_t i = 0; i < j->output_count; i++) {
        if (is_gathered(&j->outputs[i])) {
            total_rate += output_rate(&j->outputs[i]);
            gathered++;
        }
    }
    /* A quarter is shared evenly, so that a rare large frame is not cut into crumbs. */
    uint64_t units = layout->block_bytes / REGION_ALIGNMENT_BYTES;
    uint64_t even_units = max_u64(1, units / 4 / max_u64(gathered, 1));
    uint64_t rated_units = units - even_units * gathered;
    uint64_t used_units = 0;
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        if (is_gathered(output)) {
            double share = total_rate > 0 ? output_rate(output) / total_rate : 0;
            uint64_t own_units = even_units + (uint64_t)(share * (double)rated_units);
            regions[i].offset_bytes = used_units * REGION_ALIGNMENT_BYTES;
            regions[i].bytes = own_units * REGION_ALIGNMENT_BYTES;
            used_units += own_units;
        }
    }
}

static const block_region *make_regions(const job *j, plan_layout *layout, arena *a) {
    block_region *regions = ARENA_ARRAY(a, block_region, j->output_count);
    share_block(j, regions, layout);
    uint64_t steps = min_u64(layout->block_bytes, USUAL_BLOCK_BYTES) / BLOCK_BYTES_PER_STEP;
    for (uint32_t i = 0; i < j->output_count; i++) {
        const output_spec *spec = &j->outputs[i].spec;
        if (j->outputs[i].var != NO_INDEX) {
            regions[i].bytes = spec->frame_bytes * (spec->framed ? steps : 1);
        } else if (!spec->framed) {
            regions[i].bytes = layout->block_bytes; /* it has the blocks to itself, at the end */
        }
        if (spec->frame_bytes > 0 && spec->frame_bytes <= regions[i].bytes) {
            regions[i].bytes = round_down(regions[i].bytes, spec->frame_bytes);
        }
        if (spec->lists_steps) {
            regions[i].step_slots =
                min_u64(steps, regions[i].bytes / max_u64(spec->frame_bytes, 1) + 1);
        }
    }
    return regions;
}

void staging_size(const plan_request *request, uint32_t shrink, arena *a, plan_layout *layout) {
    const job *j = request->job;
    uint32_t count = shrink < STAGING_MOST_SHRINK ? USUAL_BLOCK_COUNT : SMALLEST_BLOCK_COUNT;
    _Static_assert(LIMIT_OUTPUTS * REGION_ALIGNMENT_BYTES <= SMALLEST_BLOCK_BYTES,
                   "every output has room in the smallest block");
    layout->block_bytes = shrunk(wanted_block_bytes(j), shrink, request->device);
    layout->block_count = count;
    layout->regions = make_regions(j, layout, a);
    layout->read_block_bytes =
        staging_read_stages(j) > 0 ? shrunk(READ_BLOCK_BYTES, shrink, request->device) : 0;
    layout->read_block_count = count;
    layout->batch_commands = max_u64(
        SMALLEST_BATCH_COMMANDS, USUAL_BATCH_COMMANDS >> capped_sub(shrink, SHRINK_BEFORE_BATCH));
    layout->queue_bytes = layout->batch_commands * QUEUE_BYTES_PER_COMMAND;
}

uint64_t staging_side_bytes(const job *j, const plan_layout *layout) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < j->output_count; i++) {
        bytes += layout->regions[i].step_slots * sizeof(uint64_t);
        bytes += j->outputs[i].var != NO_INDEX ? layout->regions[i].bytes : 0;
    }
    return bytes;
}
