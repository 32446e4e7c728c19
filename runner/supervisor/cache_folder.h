/* Where the cache lies, and the driver's own cache of compiled kernels. */
#pragma once

#include "base/hash.h"
#include "base/log.h"
#include "load/machine_config.h"

/* Makes the cache folder, and gives its absolute path: the configuration's; or else the first
 * that can be written and allows execution of systemd's $CACHE_DIRECTORY,
 * $XDG_CACHE_HOME/clrunner, ~/.cache/clrunner and a private folder in the temporary one. */
MUST_USE bool cache_folder_choose(const machine_config *config, const logger *log, arena *a,
                                  const char **out, error *err);

/* Has the children that start from now on keep PoCL's cache inside `folder`, unless POCL_CACHE_DIR
 * names another place. Gives the place, and warns if it is of no use. */
const char *cache_folder_for_driver(const char *folder, const logger *log, arena *a);

#define DRIVER_FOLDER "pocl"
#define DRIVER_STAMP "clrunner-stamp"

/* Changes when the driver's cache is moved, trimmed, emptied or deleted. */
digest cache_folder_driver_key(const char *driver_folder);
