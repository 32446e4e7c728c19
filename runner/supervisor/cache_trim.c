#include "supervisor/cache_trim.h"

#include "base/checked.h"
#include "base/file.h"
#include "supervisor/cache_folder.h"

#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define WALK (FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV)
/* For coarse times of files, and for a file server whose clock differs. */
#define SLACK_S 60

/* A finding, or the folder of one of PoCL's programs. PoCL touches a file there at each use. */
typedef struct {
    char *path;
    bool is_drivers;
    uint64_t bytes;
    int64_t made_s, used_s;
} entry;

typedef struct {
    arena arena;
    entry *entries;
    uint32_t count;
    uint64_t bytes;
} census;

/* PoCL sorts its programs into folders that are named with two letters. */
static bool is_shelf(const FTSENT *found) {
    return found->fts_level == 1 && found->fts_namelen == 2 && found->fts_info == FTS_D;
}

static void add_to_entry(entry *e, const FTSENT *found, uint64_t bytes) {
    e->bytes += bytes;
    if (found->fts_info != FTS_D) {
        int64_t changed_s = found->fts_statp->st_mtime;
        e->made_s = changed_s < e->made_s ? changed_s : e->made_s;
        e->used_s = changed_s > e->used_s ? changed_s : e->used_s;
    }
}

static void take_census(census *c, const char *folder, bool is_drivers) {
    FTS *walk = fts_open((char *[]){arena_string(&c->arena, folder), NULL}, WALK, NULL);
    int entry_level = 1;
    for (const FTSENT *found; walk != NULL && (found = fts_read(walk)) != NULL;) {
        if (found->fts_level == 0 || found->fts_info == FTS_DP || found->fts_info == FTS_NS) {
            continue;
        }
        uint64_t bytes = (uint64_t)found->fts_statp->st_blocks * S_BLKSIZE;
        c->bytes += bytes;
        if (found->fts_level == 1) {
            bool is_entry = !is_shelf(found) && strcmp(found->fts_name, DRIVER_STAMP) != 0;
            entry_level = is_entry ? 1 : 2;
        }
        if (found->fts_level == entry_level) {
            *ARENA_PUSH(&c->arena, c->entries, c->count) =
                (entry){arena_string(&c->arena, found->fts_path), is_drivers, .made_s = INT64_MAX};
        }
        if (found->fts_level >= entry_level && c->count > 0) {
            add_to_entry(&c->entries[c->count - 1], found, bytes);
        }
    }
    if (walk != NULL) {
        fts_close(walk);
    }
}

static bool is_needed(const entry *e, const trim_request *request) {
    for (uint32_t i = 0; e->is_drivers && i < request->need_count; i++) {
        const cache_need *need = &request->needs[i];
        if (e->made_s - SLACK_S <= need->made_by_s && e->used_s + SLACK_S >= need->used_since_s) {
            return true;
        }
    }
    return false;
}

static bool remove_tree(char *path) {
    FTS *walk = fts_open((char *[]){path, NULL}, WALK, NULL);
    bool is_gone = false;
    for (const FTSENT *found; walk != NULL && (found = fts_read(walk)) != NULL;) {
        is_gone = found->fts_info != FTS_D && remove(found->fts_path) == 0; /* the top comes last */
    }
    if (walk != NULL) {
        fts_close(walk);
    }
    return is_gone;
}

static int by_last_use(const void *a, const void *b) {
    int64_t a_s = ((const entry *)a)->used_s, b_s = ((const entry *)b)->used_s;
    return (a_s > b_s) - (a_s < b_s);
}

/* The stamp goes first, so that no finding says that a lost program is compiled. */
static bool drop(const entry *e, const trim_request *request) {
    error ignored;
    return (!e->is_drivers || file_remove_in(FOLDER_AT(request->driver), DRIVER_STAMP, &ignored))
           && remove_tree(e->path);
}

uint64_t cache_trim(const trim_request *request) {
    census c = {0};
    take_census(&c, request->findings, false);
    if (request->driver != NULL) {
        take_census(&c, request->driver, true);
    }
    if (c.bytes > request->most_bytes && c.count > 0) {
        /* A new stamp costs each later job a measurement, so it makes room for some time. */
        uint64_t wanted_bytes = request->most_bytes / 4 * 3;
        qsort(c.entries, c.count, sizeof *c.entries, by_last_use);
        for (const entry *e = c.entries; e < c.entries + c.count && c.bytes > wanted_bytes; e++) {
            c.bytes -= !is_needed(e, request) && drop(e, request) ? e->bytes : 0;
        }
    }
    arena_free(&c.arena);
    return c.bytes;
}
