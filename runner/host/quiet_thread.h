/* Starts a thread that leaves signals to the others, apart from those of its own crash. So its
 * waits are never interrupted, and a write past the limit on a file's size fails like any other. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* `purpose` ends the message "cannot start the thread that ...". */
MUST_USE bool quiet_thread_start(pthread_t *thread, void *(*run)(void *context), void *context,
                                 const char *purpose, error *err);
