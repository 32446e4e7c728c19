/* Time that never goes back, the same in every process of a machine. */
#pragma once

#include "base/common.h"

#include <time.h>

static inline uint64_t clock_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

/* A signal may end it early. */
static inline void clock_sleep_ns(uint64_t duration_ns) {
    struct timespec span = {(time_t)(duration_ns / SECOND_NS), (long)(duration_ns % SECOND_NS)};
    nanosleep(&span, NULL);
}
