#include "base/files/file_stamp.h"

#include "base/checked.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* How coarse a file system's times may be, with and without fractions of a second. */
#define FINE_TIMES_NS (20 * MILLISECOND_NS)
#define COARSE_TIMES_NS (2 * SECOND_NS)
#define PAGE_BYTES (4 * KIB)

static file_stamp stamp_from(struct stat facts) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age_s = fabs((double)now.tv_sec - (double)facts.st_ctim.tv_sec
                        + 1e-9 * (double)(now.tv_nsec - facts.st_ctim.tv_nsec));
    uint64_t age_ns = (uint64_t)(fmin(age_s, 1e9) * 1e9);
    int64_t parts[] = {(int64_t)facts.st_dev, (int64_t)facts.st_ino, facts.st_size,
                       facts.st_mtim.tv_sec,  facts.st_mtim.tv_nsec, facts.st_ctim.tv_sec,
                       facts.st_ctim.tv_nsec};
    return (file_stamp){
        .exists = true,
        .is_fresh = age_ns < (facts.st_ctim.tv_nsec != 0 ? FINE_TIMES_NS : COARSE_TIMES_NS),
        .size_bytes = (uint64_t)facts.st_size,
        .age_ns = age_ns,
        .stamp = digest_of(parts, sizeof parts),
    };
}

file_stamp stamp_of(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? stamp_from(facts) : (file_stamp){0};
}

file_stamp stamp_of_descriptor(int descriptor) {
    struct stat facts;
    return fstat(descriptor, &facts) == 0 ? stamp_from(facts) : (file_stamp){0};
}

file_stamp stamp_of_matches(const file_matches *matches, uint64_t *each) {
    file_stamp all = {.exists = true, .age_ns = UINT64_MAX};
    for (uint32_t i = 0; i < matches->count; i++) {
        file_stamp one = stamp_of(file_match_path(matches, i).text);
        all.is_fresh = all.is_fresh || one.is_fresh;
        all.size_bytes = capped_add(all.size_bytes, round_up(one.size_bytes, PAGE_BYTES));
        all.age_ns = one.exists ? min_u64(all.age_ns, one.age_ns) : all.age_ns;
        all.stamp = digest_add_digest(all.stamp, one.stamp);
        if (each != NULL) {
            each[i] = one.stamp.low;
        }
    }
    return all;
}

file_stamp stamp_of_files(const char *path) {
    if (!path_is_pattern(path)) {
        return stamp_of(path);
    }
    arena a = {0};
    file_matches matches;
    error ignored;
    file_stamp all = file_pattern_match(path, &a, &matches, &ignored)
                         ? stamp_of_matches(&matches, NULL)
                         : (file_stamp){0};
    arena_free(&a);
    return all;
}

stamp_list stamp_list_join(stamp_list first, stamp_list second, arena *a) {
    uint32_t count = first.count + second.count;
    stamp_list both = {ARENA_ARRAY(a, stamped_file, count), count};
    for (uint32_t i = 0; i < count; i++) {
        stamped_file f = i < first.count ? first.files[i] : second.files[i - first.count];
        both.files[i] = (stamped_file){arena_string(a, f.path), f.stamp};
    }
    return both;
}

uint64_t stamp_list_change_age_ns(const stamp_list *list) {
    uint64_t age_ns = UINT64_MAX;
    for (uint32_t i = 0; i < list->count; i++) {
        file_stamp now = stamp_of_files(list->files[i].path);
        if (now.exists && !digest_equal(now.stamp, list->files[i].stamp)) {
            age_ns = min_u64(age_ns, now.age_ns);
        }
    }
    return age_ns;
}

void stamp_set_add(stamp_set *set, const char *path) {
    if (set != NULL && name_table_find(&set->paths, path) == NO_INDEX) {
        const char *kept = arena_string(set->paths.arena, path);
        name_table_add(&set->paths, kept, 0);
        *ARENA_PUSH(set->paths.arena, set->list.files, set->list.count) =
            (stamped_file){kept, stamp_of_files(path).stamp};
    }
}
