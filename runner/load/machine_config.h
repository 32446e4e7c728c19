/* The machine's configuration, clrunner.yaml. */
#pragma once

#include "job/job.h"

#define CONFIG_DEFAULT_PATH "/etc/clrunner/clrunner.yaml"
#define CONFIG_DEFAULT_CACHE_BYTES GIB

typedef struct {
    const char *path;     /* NULL where the machine has none */
    budget budget;        /* caps every job's, and --budget too */
    const char *device;   /* for jobs that name none; or NULL */
    const char *cache;    /* usable from the working folder; or NULL */
    uint64_t cache_bytes; /* 0 if it names none */
} machine_config;

/* `path` is --config's, and must exist. NULL reads the default, which may be missing. */
MUST_USE bool config_load(const char *path, arena *a, machine_config *out, error *err);
