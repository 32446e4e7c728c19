#include "process/notify.h"

#include "base/safe_text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

/* A stop is granted much more time than passes between two requests, so a late one does no harm. */
#define EXTENSION_NS (60 * SECOND_NS)
#define EXTENSION_INTERVAL_NS (2 * SECOND_NS)
#define MICROSECOND_NS UINT64_C(1000)

notifier notify_open(void) {
    notifier n = {.active = getenv("NOTIFY_SOCKET") != NULL};
    uint64_t timeout_us = 0;
    if (n.active && sd_watchdog_enabled(0, &timeout_us) > 0) {
        n.watchdog_ns = timeout_us * MICROSECOND_NS / 3;
    }
    return n;
}

/* A manager that does not listen is no reason to stop, so no answer is looked at. */
void notify_ready(void) {
    (void)sd_notify(0, "READY=1");
}

void notify_status(notifier *n, const char *format, ...) {
    if (!n->active) {
        return;
    }
    char raw[sizeof n->status];
    char line[sizeof n->status];
    va_list args;
    va_start(args, format);
    vsnprintf(raw, sizeof raw, format, args);
    va_end(args);
    encoding_make_safe(raw, SAFE_FOR_ONE_LINE, line, sizeof line);
    if (strcmp(line, n->status) == 0) {
        return;
    }
    memcpy(n->status, line, strlen(line) + 1);
    (void)sd_notifyf(0, "STATUS=%s", line);
}

void notify_stopping(notifier *n) {
    n->stopping = n->active;
    (void)sd_notify(0, "STOPPING=1");
}

uint64_t notify_tick(notifier *n, uint64_t now_ns) {
    uint64_t next_ns = UINT64_MAX;
    if (n->watchdog_ns > 0) {
        if (now_ns >= n->watchdog_due_ns) {
            (void)sd_notify(0, "WATCHDOG=1");
            n->watchdog_due_ns = now_ns + n->watchdog_ns;
        }
        next_ns = n->watchdog_due_ns;
    }
    if (n->stopping) {
        if (now_ns >= n->extension_due_ns) {
            (void)sd_notifyf(0, "EXTEND_TIMEOUT_USEC=%" PRIu64, EXTENSION_NS / MICROSECOND_NS);
            n->extension_due_ns = now_ns + EXTENSION_INTERVAL_NS;
        }
        next_ns = min_u64(next_ns, n->extension_due_ns);
    }
    return next_ns;
}
