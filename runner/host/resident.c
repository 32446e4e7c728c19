#include "host/resident.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t field_bytes(const char *status, const char *label) {
    const char *line = strstr(status, label);
    return line != NULL ? strtoull(line + strlen(label), NULL, 10) * KIB : 0;
}

resident_memory resident_memory_of(pid_t pid) {
    char path[40] = "/proc/self/status";
    if (pid != 0) {
        snprintf(path, sizeof path, "/proc/%ld/status", (long)pid);
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return (resident_memory){0};
    }
    char status[16 * KIB]; /* a long list of groups stands before the figures */
    ssize_t length = read(descriptor, status, sizeof status - 1);
    close(descriptor);
    status[length > 0 ? length : 0] = '\0';
    return (resident_memory){
        .now_bytes = field_bytes(status, "\nVmRSS:") + field_bytes(status, "\nVmSwap:"),
        .peak_bytes = field_bytes(status, "\nVmHWM:"),
    };
}

bool resident_forget_peak(void) {
    int descriptor = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    bool is_reset = write(descriptor, "5", 1) == 1;
    close(descriptor);
    return is_reset;
}
