/* A driver that never returns from opening a device, or from closing it.
 *   HANG_IN    the name of the processes that hang, such as clrunner-worker
 *   HANG_LATE  if 1, they hang when they close it
 *   HANG_MARK  a path, where each of them leaves its id
 *   HANG_SKIP  if 1, the supervisor skips its waits while one hangs, and its clock runs on
 *   HANG_TELL  a path, where the supervisor keeps the nanoseconds that it has skipped
 */
#undef _FORTIFY_SOURCE
#include "interpose.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Less than the leap that the supervisor takes for a suspension. */
#define SKIP_NS INT64_C(800000000)
#define SECOND_NS INT64_C(1000000000)

static int64_t skipped_ns;

static const char *text_setting(const char *variable) {
    const char *value = getenv(variable);
    return value != NULL ? value : "";
}

static void hang_if_due(bool is_late) {
    if (!is_named(text_setting("HANG_IN")) || is_late != (setting("HANG_LATE", 0) != 0)) {
        return;
    }
    pid_t self = getpid();
    int mark = open(text_setting("HANG_MARK"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (write(mark, &self, sizeof self) != sizeof self) {
        abort();
    }
    for (;;) {
        pause();
    }
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
                           void *user_data, cl_int *status) {
    hang_if_due(false);
    return NEXT(clCreateContext)(properties, count, devices, notify, user_data, status);
}

cl_int clReleaseContext(cl_context context) {
    hang_if_due(true);
    return NEXT(clReleaseContext)(context);
}

static bool one_hangs(void) {
    pid_t hanging = 0;
    int mark = open(text_setting("HANG_MARK"), O_RDONLY | O_CLOEXEC);
    if (mark < 0) {
        return false;
    }
    bool is_whole = read(mark, &hanging, sizeof hanging) == sizeof hanging;
    close(mark);
    return is_whole && kill(hanging, 0) == 0;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (status == 0 && clock == CLOCK_MONOTONIC) {
        int64_t now_ns = now->tv_sec * SECOND_NS + now->tv_nsec + skipped_ns;
        *now = (struct timespec){now_ns / SECOND_NS, now_ns % SECOND_NS};
    }
    return status;
}

static void tell_skipped(void) {
    int told = open(text_setting("HANG_TELL"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (told >= 0 && (write(told, &skipped_ns, sizeof skipped_ns) < 0 || close(told) != 0)) {
        abort();
    }
}

int ppoll(struct pollfd *waited, nfds_t count, const struct timespec *span, const sigset_t *mask) {
    if (setting("HANG_SKIP", 0) == 0 || !is_named("clrunner") || !one_hangs()) {
        return NEXT(ppoll)(waited, count, span, mask);
    }
    skipped_ns += SKIP_NS;
    tell_skipped();
    return NEXT(ppoll)(waited, count, &(struct timespec){0}, mask);
}

/* What a build with _FORTIFY_SOURCE calls. NOLINTBEGIN */
int __ppoll_chk(struct pollfd *waited, nfds_t count, const struct timespec *span,
                const sigset_t *mask, size_t room_bytes);

int __ppoll_chk(struct pollfd *waited, nfds_t count, const struct timespec *span,
                const sigset_t *mask, size_t room_bytes) {
    (void)room_bytes;
    return ppoll(waited, count, span, mask);
}
/* NOLINTEND */
