#include "base/absolute_path.h"

#include "base/path.h"

#include <string.h>
#include <unistd.h>

const char *path_absolute(arena *a, const char *path) {
    path_text here;
    if (path[0] == '/' || getcwd(here.text, sizeof here.text) == NULL) {
        here.text[0] = '\0';
    }
    const char *from = arena_printf(a, "%s/%s", here.text, path);
    char *whole = arena_alloc(a, strlen(from) + 2, 1);
    char *end = whole;
    while (*from != '\0') {
        size_t length = strcspn(from, "/");
        if (length == 2 && memcmp(from, "..", 2) == 0) {
            end = end > whole ? memrchr(whole, '/', (size_t)(end - whole)) : whole;
        } else if (length > 1 || (length == 1 && from[0] != '.')) {
            *end++ = '/';
            end = mempcpy(end, from, length);
        }
        from += length + (from[length] == '/');
    }
    *end = '\0';
    return end > whole ? whole : "/";
}
