/* The machine's configuration, and where the cache lies. */
#pragma once

#include "base/log.h"
#include "job/job.h"

#define CONFIG_DEFAULT_PATH "/etc/clrunner/clrunner.yaml"

typedef struct {
    const char *path;   /* NULL where the machine has none */
    budget budget;      /* caps every job's, and --budget too */
    const char *device; /* for jobs that name none; or NULL */
    const char *cache;  /* or NULL */
} service_config;

/* `path` is --config's, and must exist. NULL reads the default, which may be missing. */
MUST_USE bool config_load(const char *path, arena *a, service_config *out, error *err);

/* Makes the cache folder, and gives its absolute path: the configuration's; or else the first
 * that can be written and allows execution of systemd's $CACHE_DIRECTORY,
 * $XDG_CACHE_HOME/clrunner, ~/.cache/clrunner and a private folder in the temporary one. */
MUST_USE bool config_cache_folder(const service_config *config, const logger *log, arena *a,
                                  const char **out, error *err);
