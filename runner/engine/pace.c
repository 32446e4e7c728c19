#include "engine/pace.h"

#include "base/checked.h"

#define BATCH_TARGET_NS (100 * MILLISECOND_NS)
#define SLOW_BATCH_NS (500 * MILLISECOND_NS)
/* A slow batch is remembered for this many times its length. */
#define SLOW_MEMORY 10
/* Two batches may be in flight when the alarm is seen; together they use a quarter of the room. */
#define ROOM_SHARE_OF_BATCH 8

#define DISK_TARGET_NS (500 * MILLISECOND_NS)
#define LEAST_BLOCK_BYTES (4 * KIB)

void pace_begin(pace *p, uint64_t most_work, uint64_t room_bytes, uint64_t resident_bytes,
                uint64_t now_ns) {
    *p = (pace){.most_work = most_work,
                .room_bytes = room_bytes,
                .first_bytes = resident_bytes,
                .last_bytes = resident_bytes,
                .last_ns = now_ns};
    pace_restart(p);
}

void pace_restart(pace *p) {
    p->work = 1;
    p->earlier_work = 0;
    p->cautious = true;
}

void pace_skip_time(pace *p, uint64_t now_ns) {
    p->last_ns = now_ns;
}

static uint64_t work_by_growth(const pace *p) {
    return p->room_bytes / ROOM_SHARE_OF_BATCH / max_u64(p->bytes_per_work, 1);
}

uint64_t pace_round_work(const pace *p, uint64_t batches) {
    return min_u64(batches * p->work, 2 * clamp_u64(work_by_growth(p), 1, p->most_work));
}

void pace_observe(pace *p, uint64_t work, uint64_t now_ns, uint64_t resident_bytes) {
    uint64_t took_ns = max_u64(1, now_ns - p->last_ns);
    /* Unless this batch was waited for, the time may be the earlier one's. */
    uint64_t timed_work =
        p->cautious || p->earlier_work == 0 ? work : min_u64(work, p->earlier_work);
    uint64_t by_time = capped_mul(timed_work, BATCH_TARGET_NS) / took_ns;

    /* Heaps grow in jumps, so a rate fades slowly. */
    uint64_t grown_each = capped_sub(resident_bytes, p->last_bytes) / max_u64(work, 1);
    p->bytes_per_work = max_u64(grown_each, p->bytes_per_work / 2);

    if (took_ns > SLOW_BATCH_NS) {
        p->slow_until_ns = now_ns + SLOW_MEMORY * took_ns;
    }
    p->work = clamp_u64(min_u64(by_time, work_by_growth(p)), 1, min_u64(2 * p->work, p->most_work));
    p->cautious = now_ns < p->slow_until_ns;
    p->outgrown = capped_sub(resident_bytes, p->first_bytes) > p->room_bytes / 2;
    p->earlier_work = work;
    p->last_ns = now_ns;
    p->last_bytes = resident_bytes;
}

disk_pace disk_pace_begin(void) {
    return (disk_pace){.block_bytes = LEAST_BLOCK_BYTES, .cautious = true};
}

void disk_pace_observe(disk_pace *p, uint64_t bytes, uint64_t late_ns) {
    p->cautious = late_ns > DISK_TARGET_NS;
    if (late_ns <= DISK_TARGET_NS / 2) {
        p->block_bytes = max_u64(p->block_bytes, bytes * (late_ns == 0 ? 4 : 2));
    } else {
        p->block_bytes = max_u64(LEAST_BLOCK_BYTES, bytes * DISK_TARGET_NS / late_ns);
    }
}
