/* A builder's clock runs thirty times as fast, so that its time limits come soon. */
#include "interpose.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SPEED 30
#define SECOND_NS INT64_C(1000000000)

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (status == 0 && clock == CLOCK_MONOTONIC && is_named("clrunner-build")) {
        int64_t now_ns = (now->tv_sec * SECOND_NS + now->tv_nsec) * SPEED;
        *now = (struct timespec){now_ns / SECOND_NS, now_ns % SECOND_NS};
    }
    return status;
}
