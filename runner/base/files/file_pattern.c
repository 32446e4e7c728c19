#include "base/files/file_pattern.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/units.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define WILDCARDS "*?["
#define DIGITS "0123456789"

/* A link that leads nowhere is there too, so that it gets named. */
static bool is_there(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0;
}

/* The length of the leading names that exist as written, with their slashes. */
static size_t literal_length(const char *path) {
    size_t length = strspn(path, "/");
    while (path[length] != '\0') {
        size_t end = length + strcspn(path + length, "/");
        if (!is_there(path_format("%.*s", (int)end, path).text)) {
            break;
        }
        length = end + strspn(path + end, "/");
    }
    return length;
}

bool path_is_pattern(const char *path) {
    return strpbrk(path, WILDCARDS) != NULL
           && strpbrk(path + literal_length(path), WILDCARDS) != NULL;
}

/* Matching ----------------------------------------------------------------------------------- */

/* It counts the files and their names' bytes, and keeps them as far as `out` has room. */
typedef struct {
    file_matches *out;
    size_t folder_length;
    uint64_t count, name_bytes, room_bytes;
} gatherer;

static void keep(gatherer *g, const char *path) {
    const char *name = path + g->folder_length;
    uint64_t bytes = strlen(name) + 1;
    if (g->count < g->out->count && g->name_bytes + bytes <= g->room_bytes) {
        g->out->starts[g->count] = (uint32_t)g->name_bytes;
        memcpy(g->out->names + g->name_bytes, name, bytes);
    }
    g->count++;
    g->name_bytes += bytes;
}

/* `found` ends with a slash, or is empty, unless nothing is left of the pattern. */
static bool gather(gatherer *g, const char *found, const char *rest, error *err) {
    if (rest[0] == '\0') {
        keep(g, found);
        return true;
    }
    size_t length = strcspn(rest, "/");
    const char *further = rest + length + strspn(rest + length, "/");
    const char *slash = further[0] != '\0' ? "/" : "";
    path_text wanted = path_format("%.*s", (int)length, rest);
    if (strpbrk(wanted.text, WILDCARDS) == NULL) {
        return !is_there(path_format("%s%s", found, wanted.text).text)
               || gather(g, path_format("%s%s%s", found, wanted.text, slash).text, further, err);
    }
    bool ok = true;
    for (file_listing l = {.path = found[0] != '\0' ? found : "."};
         file_listing_next(&l, &ok, err);) {
        ok = fnmatch(wanted.text, l.name, FNM_PERIOD | FNM_NOESCAPE) != 0
             || gather(g, path_format("%s%s%s", found, l.name, slash).text, further, err);
    }
    return ok;
}

/* Runs of digits compare by their value. */
static int compare_naturally(const char *a, const char *b) {
    while (*a != '\0' && (*a == *b || (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)))) {
        if (!isdigit((unsigned char)*a)) {
            a++;
            b++;
            continue;
        }
        a += strspn(a, "0");
        b += strspn(b, "0");
        size_t digits = strspn(a, DIGITS), others = strspn(b, DIGITS);
        int order = digits != others ? (digits > others) - (digits < others) : memcmp(a, b, digits);
        if (order != 0) {
            return order;
        }
        a += digits;
        b += digits;
    }
    return (unsigned char)*a - (unsigned char)*b;
}

static int by_name(const void *first, const void *second, void *names) {
    const char *a = (const char *)names + *(const uint32_t *)first;
    const char *b = (const char *)names + *(const uint32_t *)second;
    int order = compare_naturally(a, b);
    return order != 0 ? order : strcmp(a, b);
}

/* The folders are read twice, so that the list takes no more than it needs. */
bool file_pattern_match(const char *pattern, arena *a, file_matches *out, error *err) {
    source_place place = {.file = pattern};
    size_t length = literal_length(pattern);
    *out = (file_matches){.folder = arena_copy(a, pattern, length)};
    gatherer counted = {out, .folder_length = length};
    if (!gather(&counted, out->folder, pattern + length, err)) {
        return false;
    }
    if (counted.count == 0) {
        return fail_at(err, place, "no file matches this pattern");
    }
    if (counted.count > LIMIT_PATTERN_FILES || counted.name_bytes > UINT32_MAX) {
        return fail_at(err, place, "%s files match, and the limit is %s, with 4 GiB of names",
                       format_count(counted.count).text, format_count(LIMIT_PATTERN_FILES).text);
    }
    out->count = (uint32_t)counted.count;
    out->names = arena_alloc(a, counted.name_bytes, 1);
    out->starts = ARENA_ARRAY(a, uint32_t, out->count);
    out->held_bytes = counted.name_bytes + out->count * sizeof *out->starts;
    gatherer kept = {out, length, .room_bytes = counted.name_bytes};
    if (!gather(&kept, out->folder, pattern + length, err)) {
        return false;
    }
    if (kept.count != counted.count || kept.name_bytes != counted.name_bytes) {
        return fail_at(err, place, "files come or go while they are listed; wait until that ends");
    }
    qsort_r(out->starts, out->count, sizeof *out->starts, by_name, out->names);
    return true;
}

static const char *name_at(const file_matches *matches, uint32_t index) {
    return matches->names + matches->starts[index];
}

path_text file_match_path(const file_matches *matches, uint32_t index) {
    return path_format("%s%s", matches->folder, name_at(matches, index));
}

/* Gaps --------------------------------------------------------------------------------------- */

/* How far the next name's number lies on, or 0 unless they differ in one number alone. That number
 * begins at `*at`. */
static uint64_t stride_after(const file_matches *matches, uint32_t index, size_t *at) {
    const char *a = name_at(matches, index), *b = name_at(matches, index + 1);
    for (*at = 0; a[*at] != '\0' && a[*at] == b[*at];) {
        ++*at;
    }
    while (*at > 0 && isdigit((unsigned char)a[*at - 1])) {
        --*at;
    }
    size_t digits = strspn(a + *at, DIGITS), others = strspn(b + *at, DIGITS);
    return digits > 0 && others > 0 && strcmp(a + *at + digits, b + *at + others) == 0
               ? capped_sub(strtoull(b + *at, NULL, 10), strtoull(a + *at, NULL, 10))
               : 0;
}

uint64_t file_matches_gaps(const file_matches *matches, path_text *first) {
    uint64_t stride = UINT64_MAX, missing = 0;
    size_t at = 0;
    for (uint32_t i = 0; i + 1 < matches->count; i++) {
        uint64_t step = stride_after(matches, i, &at);
        stride = step > 0 ? min_u64(stride, step) : stride;
    }
    for (uint32_t i = 0; i + 1 < matches->count; i++) {
        uint64_t step = stride_after(matches, i, &at);
        if (step % stride != 0) {
            return 0;
        }
        if (step > stride && missing == 0) {
            const char *name = name_at(matches, i);
            size_t digits = strspn(name + at, DIGITS);
            *first =
                path_format("%s%.*s%0*" PRIu64 "%s", matches->folder, (int)at, name, (int)digits,
                            (uint64_t)strtoull(name + at, NULL, 10) + stride, name + at + digits);
        }
        missing = capped_add(missing, capped_sub(step / stride, 1));
    }
    return missing <= matches->count / 2 ? missing : 0;
}
