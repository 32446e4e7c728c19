#include "engine/holdings.h"

#include "base/checked.h"
#include "base/clock.h"
#include "host/resident.h"

/* Steady readings of the GPU take at most this share of the time. Batches double at the start of a
 * run, so there each is followed by a reading. */
#define READING_SHARE 50
#define EAGER_READINGS 20

static uint64_t all_of(gpu_memory gpu) {
    return capped_add(gpu.card_bytes, gpu.system_bytes);
}

static uint64_t gpu_ram_bytes(const holdings *h) {
    return h->device->shares_host_memory ? all_of(h->gpu) : h->gpu.system_bytes;
}

static void read_gpu(holdings *h) {
    if (h->meter == NULL) {
        return;
    }
    uint64_t earlier_bytes = all_of(h->gpu);
    uint64_t start_ns = clock_now_ns();
    gpu_meter_read(h->meter, &h->gpu);
    bool is_steady = ++h->readings > EAGER_READINGS && all_of(h->gpu) <= earlier_bytes;
    h->due_ns = is_steady ? start_ns + READING_SHARE * (clock_now_ns() - start_ns) : 0;
    h->link->gpu_bytes =
        max_u64(1, h->device->shares_host_memory ? all_of(h->gpu) : h->gpu.card_bytes);
}

uint64_t holdings_gpu_bytes(holdings *h) {
    read_gpu(h);
    return h->link->gpu_bytes;
}

/* A driver's RAM is resident memory as well where it comes from the process's heap, and is not
 * where the kernel provides it. So only its growth beyond that of resident memory is added. */
static uint64_t unseen_bytes(const holdings *h, uint64_t ram_bytes, uint64_t resident_bytes) {
    return h->unseen_bytes
           + capped_sub(capped_sub(ram_bytes, h->gpu_ram_bytes),
                        capped_sub(resident_bytes, h->resident_bytes));
}

void holdings_before_allocating(holdings *h) {
    read_gpu(h);
    h->resident_bytes = resident_memory_of(0).now_bytes;
    h->gpu_ram_bytes = h->device->shares_host_memory ? 0 : gpu_ram_bytes(h);
}

void holdings_after_allocating(holdings *h, uint64_t device_bytes) {
    read_gpu(h);
    uint64_t resident_bytes = resident_memory_of(0).now_bytes;
    bool goes_by_plan =
        h->meter == NULL && h->device->kind != DEVICE_KIND_CPU && h->device->shares_host_memory;
    h->unseen_bytes =
        unseen_bytes(h, goes_by_plan ? device_bytes : gpu_ram_bytes(h), resident_bytes);
    h->resident_bytes = resident_bytes;
    h->gpu_ram_bytes = gpu_ram_bytes(h);
    h->link->unseen_bytes = h->unseen_bytes;
}

uint64_t holdings_bytes(holdings *h) {
    if (h->meter != NULL && clock_now_ns() >= h->due_ns) {
        read_gpu(h);
    }
    uint64_t resident_bytes = resident_memory_of(0).now_bytes;
    uint64_t more_bytes = unseen_bytes(h, gpu_ram_bytes(h), resident_bytes);
    h->link->unseen_bytes = more_bytes;
    return resident_bytes + more_bytes + (h->device->shares_host_memory ? 0 : h->gpu.card_bytes);
}
