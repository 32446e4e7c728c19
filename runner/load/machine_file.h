/* The machine's configuration, clrunner.yaml. */
#pragma once

#include "job/job.h"

typedef struct {
    budget budget;
    const char *device; /* NULL where not given */
    const char *cache;  /* usable from the working folder; NULL where not given */
} machine_file;

/* An empty file gives nothing; a missing one is bad input. */
MUST_USE bool machine_file_load(const char *path, arena *a, machine_file *out, error *err);
