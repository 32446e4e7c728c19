#include "host/together.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

typedef struct {
    together_task *task;
    const void *context;
    uint64_t count;
    _Atomic uint64_t next;
    atomic_bool has_failed;
} work;

static void *take_tasks(void *shared) {
    work *w = shared;
    for (uint64_t number; !w->has_failed && (number = w->next++) < w->count;) {
        if (!w->task(w->context, number)) {
            w->has_failed = true;
        }
    }
    return NULL;
}

bool together_run(uint32_t threads, uint64_t count, together_task *task, const void *context) {
    work w = {.task = task, .context = context, .count = count};
    uint64_t wanted = min_u64(min_u64(threads, count), TOGETHER_MOST_THREADS), started = 0;
    cpu_set_t processors;
    if (wanted > 1 && sched_getaffinity(0, sizeof processors, &processors) == 0) {
        wanted = min_u64(wanted, (uint64_t)CPU_COUNT(&processors));
    }
    pthread_t helpers[TOGETHER_MOST_THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, TOGETHER_STACK_BYTES);
    while (started + 1 < wanted
           && pthread_create(&helpers[started], &attributes, take_tasks, &w) == 0) {
        started++;
    }
    pthread_attr_destroy(&attributes);
    take_tasks(&w);
    while (started > 0) {
        pthread_join(helpers[--started], NULL);
    }
    return !w.has_failed;
}
