#include "base/shell.h"

#include "base/safe_text.h"
#include "base/text.h"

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
