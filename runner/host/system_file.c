#include "host/system_file.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_FILE_BYTES (64 * MIB)

char *system_file_read(const char *path, arena *a) {
    char *contents = NULL;
    error ignored;
    return file_read_all(path, LARGEST_FILE_BYTES, a, &contents, NULL, &ignored)
               ? contents
               : arena_string(a, "");
}

uint64_t system_file_figure(const char *lines, const char *key) {
    size_t length = strlen(key);
    for (const char *line = lines; *line != '\0'; line += *line == '\n') {
        if (strncmp(line, key, length) == 0) {
            char *end = NULL;
            uint64_t value = strtoull(line + length, &end, 10);
            return end == line + length ? UINT64_MAX : value;
        }
        line += strcspn(line, "\n");
    }
    return UINT64_MAX;
}
