#include "host/config.h"

#include "load/machine_file.h"

#include <errno.h>
#include <unistd.h>

bool config_load(const char *path, arena *a, service_config *out, error *err) {
    *out = (service_config){0};
    if (path == NULL) {
        /* One that is there but cannot be read is an error, or its cap would be lost unnoticed. */
        if (access(CONFIG_DEFAULT_PATH, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
            return true;
        }
        path = CONFIG_DEFAULT_PATH;
    }
    machine_file written;
    if (!machine_file_load(path, a, &written, err)) {
        return false;
    }
    *out = (service_config){
        .path = path, .budget = written.budget, .device = written.device, .cache = written.cache};
    return true;
}
