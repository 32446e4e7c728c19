#include "cli/shell.h"

#include "base/limits.h"
#include "base/safe_text.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=,:+@"

const char *shell_quote(const char *string, arena *a) {
    if (string[0] != '\0' && string[0] != '=' && string[strspn(string, PLAIN)] == '\0') {
        return arena_string(a, string);
    }
    if (strchr(string, '\'') == NULL
        && strcmp(encoding_safe_copy(string, SAFE_FOR_ONE_LINE, a), string) == 0) {
        return arena_printf(a, "'%s'", string);
    }
    text word = {.arena = a};
    text_add(&word, "$'");
    for (const char *at = string; *at != '\0'; at++) {
        if (*at == ' ' || strchr(PLAIN, *at) != NULL) {
            text_add_bytes(&word, at, 1);
        } else {
            text_printf(&word, "\\x%02x", (unsigned char)*at);
        }
    }
    text_add(&word, "'");
    return text_string(&word);
}

bool own_path(arena *a, const char **path, error *err) {
    char found[LIMIT_PATH_BYTES];
    if (realpath("/proc/self/exe", found) == NULL) {
        return fail_errno(err, ERROR_SYSTEM, "cannot find this program through /proc/self/exe");
    }
    *path = arena_string(a, found);
    return true;
}
