#include "process/descendants.h"

#include "base/file.h"
#include "host/resident.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Between vfork and exec, a program shows its parent's memory as its own. */
static bool is_still_this_program(long pid) {
    struct stat ours;
    struct stat theirs;
    return stat("/proc/self/exe", &ours) == 0
           && stat(path_format("/proc/%ld/exe", pid).text, &theirs) == 0
           && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

typedef struct {
    long pid;
    uint64_t bytes;
} census;

static bool count_children_of_thread(void *context, const char *thread, error *err) {
    census *count = context;
    path_text path = path_format("/proc/%ld/task/%s/children", count->pid, thread);
    char list[512];
    uint64_t length = 0;
    file f = {0};
    if (file_open(&f, path.text, O_RDONLY, err)
        && file_read_up_to(&f, list, sizeof list - 1, 0, &length, err)) {
        list[length] = '\0';
        char *at = list;
        for (long pid = 0; (pid = strtol(at, &at, 10)) > 0;) {
            if (!is_still_this_program(pid)) {
                count->bytes += resident_memory_of((pid_t)pid).now_bytes + descendants_bytes(pid);
            }
        }
    }
    file_close(&f);
    return true;
}

uint64_t descendants_bytes(long pid) {
    census count = {.pid = pid};
    error gone;
    return file_list(path_format("/proc/%ld/task", pid).text, count_children_of_thread, &count,
                     &gone)
               ? count.bytes
               : 0;
}
