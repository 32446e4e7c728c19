/* A piece of work for a short-lived child, which the supervisor watches and waits for. Running
 * jobs are tended meanwhile. A stop ends the subtask, as `events_may_go_on` does. */
#pragma once

#include "model/device_facts.h"
#include "process/events.h"

typedef struct {
    const char *doing; /* "building the kernels" */
    child_work *work;
    const void *order;
    const char *subject; /* of its log lines; may be NULL */
    uint64_t cap_bytes;  /* on the supervisor, the child and its programs together; 0 for none */
    uint64_t timeout_ns; /* 0 for none */
    const device_facts *device; /* whose driver is named if it crashes; may be NULL */
    uint64_t *held_bytes;       /* kept up to date with all that the cap covers; may be NULL */
} subtask;

typedef struct {
    const void *reply; /* with a NUL behind it */
    uint64_t reply_bytes;
    uint64_t peak_bytes; /* of all that the cap covers */
    /* After a failure. */
    bool outgrew;
    bool died;
    int signal;
    const char *last_words; /* the end of its standard error */
    uint32_t variant;       /* as in the link, if it died or hung while one was launched */
} subtask_result;

MUST_USE bool subtask_run(event_loop *loop, const subtask *what, arena *a, subtask_result *result,
                          error *err);
