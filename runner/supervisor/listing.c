#include "supervisor/listing.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *folder;
    arena *arena;
    listing *out;
} search;

bool listing_is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool listing_is_yaml(const char *name) {
    const char *ending = strrchr(name, '.');
    return ending != NULL && (strcmp(ending, ".yaml") == 0 || strcmp(ending, ".yml") == 0);
}

listed_file listed_file_copy(const listed_file *listed, arena *a) {
    return (listed_file){arena_string(a, listed->path),
                         listed->label != NULL ? arena_string(a, listed->label) : NULL,
                         listed->rival != NULL ? arena_string(a, listed->rival) : NULL};
}

static void add_file(const search *s, const char *path, const char *label) {
    if (file_exists(path)) {
        *ARENA_PUSH(s->arena, s->out->files, s->out->count) = (listed_file){path, label, NULL};
    }
}

static bool consider(void *context, const char *name, error *err) {
    (void)err;
    const search *s = context;
    if (name[0] == '.') {
        return true;
    }
    const char *path = path_join(s->arena, s->folder, name);
    if (listing_is_folder(path)) {
        *ARENA_PUSH(s->arena, s->out->subfolders, s->out->subfolder_count) = path;
        add_file(s, path_join(s->arena, path, "jobs.yaml"), arena_string(s->arena, name));
    } else if (listing_is_yaml(name)) {
        add_file(s, path, arena_copy(s->arena, name, (size_t)(strrchr(name, '.') - name)));
    }
    return true;
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const listed_file *)a)->path, ((const listed_file *)b)->path);
}

static int by_label(const void *a, const void *b) {
    int order = strcmp(((const listed_file *)a)->label, ((const listed_file *)b)->label);
    return order != 0 ? order : by_path(a, b);
}

static void find_rivals(listing *l) {
    qsort(l->files, l->count, sizeof *l->files, by_label);
    for (uint32_t i = 1; i < l->count; i++) {
        if (strcmp(l->files[i].label, l->files[i - 1].label) == 0) {
            l->files[i].rival = l->files[i - 1].path;
        }
    }
    qsort(l->files, l->count, sizeof *l->files, by_path);
}

bool listing_read(const char *path, arena *a, listing *out, error *err) {
    *out = (listing){0};
    if (!listing_is_folder(path)) {
        ARENA_PUSH(a, out->files, out->count)->path = path;
        return true;
    }
    if (!file_list(path, consider, &(search){path, a, out}, err)) {
        return false;
    }
    if (out->count > 1) {
        find_rivals(out);
    }
    return true;
}
