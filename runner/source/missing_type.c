#include "source/missing_type.h"

#include <string.h>

static const char *past(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

/* As double4, as_double and convert_double2_rte are named after double. */
static bool is_named_after(const char *name, const char *type) {
    const char *converted = past(name, "convert_");
    const char *reread = past(name, "as_");
    const char *rest = past(converted ? converted : reread ? reread : name, type);
    if (rest == NULL) {
        return false;
    }
    rest += strspn(rest, "123468");
    return *rest == '\0' || *rest == '\'' || (converted != NULL && *rest == '_');
}

static bool is_unknown_name(const char *words, token culprit, const char *type) {
    const char *quote = strchr(words, '\'');
    char spelling[32];
    token_spell(culprit, spelling, sizeof spelling);
    return (strstr(words, "undeclared") || strstr(words, "unknown type name")
            || strstr(words, "implicit declaration"))
           && (is_named_after(spelling, type) || (quote && is_named_after(quote + 1, type)));
}

/* Without its extension `half` is still a keyword, and a pointer may point to it. */
static bool forbids_half(const char *words) {
    return (strstr(words, "half'") || strstr(words, "half["))
           && (strstr(words, "is not allowed") || strstr(words, "cannot be used as the type"));
}

const char *missing_type_in(const char *words, token culprit, const device_facts *facts) {
    if (!facts->has_double
        && (strstr(words, "cl_khr_fp64") || is_unknown_name(words, culprit, "double"))) {
        return "double";
    }
    if (!facts->has_half
        && (strstr(words, "cl_khr_fp16") || is_unknown_name(words, culprit, "half")
            || forbids_half(words))) {
        return "half";
    }
    return NULL;
}
