#include "base/path.h"

#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

path_text path_format(const char *format, ...) {
    path_text path;
    va_list args;
    va_start(args, format);
    vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}

bool path_starts_at_home(const char *path) {
    return path[0] == '~' && (path[1] == '/' || path[1] == '\0');
}

char *path_from_home(arena *a, const char *path) {
    const char *home = getenv("HOME");
    return home != NULL && home[0] != '\0' ? arena_printf(a, "%s%s", home, path + 1) : NULL;
}

char *path_join(arena *a, const char *folder, const char *name) {
    if (name[0] == '/' || folder[0] == '\0' || strcmp(folder, ".") == 0) {
        return arena_string(a, name);
    }
    return arena_printf(a, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

path_text path_parent(const char *path) {
    path_text copy = path_format("%s", path);
    return path_format("%s", dirname(copy.text));
}

char *path_folder(arena *a, const char *path) {
    return arena_string(a, path_parent(path).text);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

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
