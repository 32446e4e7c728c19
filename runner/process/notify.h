/* What a Type=notify unit tells systemd. Outside one, every call does nothing. */
#pragma once

#include "base/common.h"

typedef struct {
    bool active;
    bool stopping;
    uint64_t watchdog_ns; /* between two signs of life; 0 without a watchdog */
    uint64_t watchdog_due_ns;
    uint64_t extension_due_ns;
    char status[256]; /* the last that was sent */
} notifier;

notifier notify_open(void);

void notify_ready(void);

/* One line, which may hold users' bytes. One that equals the last is not sent. */
PRINTF_LIKE(2, 3) void notify_status(notifier *n, const char *format, ...);

/* STOPPING. From here on `notify_tick` also keeps extending the time allowed for the stop. */
void notify_stopping(notifier *n);

/* Sends what is due, and gives the time when it must be called again, or UINT64_MAX. */
uint64_t notify_tick(notifier *n, uint64_t now_ns);
