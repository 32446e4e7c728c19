#include "input/pattern_reader.h"

#include "base/checked.h"
#include "base/files/file_pattern.h"
#include "base/files/file_stamp.h"
#include "base/units.h"
#include "host/together.h"
#include "input/opened_file.h"
#include "input/shape_fit.h"

#include <stdatomic.h>
#include <stdio.h>

/* Fewer files are read at once where that would take more than this. */
#define ALL_SLOTS_BYTES (32 * MIB)

/* Where one file at a time is open. */
typedef struct {
    opened_file file;
    uint32_t index;  /* of the file that it last took */
    bool is_open;    /* and ready to be read */
    bool has_failed; /* `err` says why */
    bool is_stale;   /* the file may not be the one that was hashed */
    path_text path;
    arena arena;
    void *memory;
    error err;
} file_slot;

typedef struct {
    const char *pattern;
    arena *arena;
    data_description *found;
    file_matches files;
    data_request part; /* what is asked of each file */
    scalar_type scalar;
    shape shape; /* of each */
    uint64_t each_scalars;

    data_proof *proof;
    uint64_t *stamps; /* by file: under which it is known to hold what was hashed */
    bool spares_cache;
    uint32_t threads, slot_count;
    uint64_t slot_bytes;
    file_slot *slots[TOGETHER_MOST_THREADS];
} pattern_reader;

/* Memory ------------------------------------------------------------------------------------- */

static uint64_t own_bytes(data_room room) {
    return room.own_bytes > 0 ? room.own_bytes : DATA_READER_BYTES;
}

static uint64_t slot_bytes(data_room room) {
    return capped_add(own_bytes(room), room.library_bytes + sizeof(file_slot));
}

static uint32_t slot_count(data_room room, uint64_t files) {
    return (uint32_t)clamp_u64(ALL_SLOTS_BYTES / slot_bytes(room), 1,
                               min_u64(files, TOGETHER_MOST_THREADS));
}

uint64_t pattern_reader_bytes(data_room room, uint64_t files, uint64_t list_bytes) {
    return capped_add(capped_mul(slot_bytes(room), slot_count(room, files)),
                      room.code_bytes + list_bytes + files * sizeof(uint64_t));
}

/* What was hashed ---------------------------------------------------------------------------- */

static bool hash_files(const file_matches *files, digest *out, error *err) {
    *out = (digest){0};
    for (uint32_t i = 0; i < files->count; i++) {
        digest contents;
        if (!data_digest(file_match_path(files, i).text, &contents, err)) {
            return false;
        }
        *out = digest_add_digest(*out, contents);
    }
    return true;
}

bool pattern_digest(const char *pattern, digest *out, error *err) {
    arena a = {0};
    file_matches files;
    bool ok = file_pattern_match(pattern, &a, &files, err) && hash_files(&files, out, err);
    arena_free(&a);
    return ok;
}

static file_stamp take_stamps(const void *reader) {
    const pattern_reader *r = reader;
    return stamp_of_matches(&r->files, r->stamps);
}

static bool hash_again(const void *reader, digest *out, error *err) {
    return hash_files(&((const pattern_reader *)reader)->files, out, err);
}

/* No file's own digest is kept, so all are hashed again. */
static bool prove_again(pattern_reader *r, const char *suspect, error *err) {
    return data_prove_again(r->proof, &(data_witness){take_stamps, hash_again, r}, suspect, err);
}

/* One file ----------------------------------------------------------------------------------- */

static bool open_file(const pattern_reader *r, const char *path, opened_file *f, arena *a,
                      error *err) {
    data_request request = r->part;
    request.path = path;
    return opened_file_open(f, &request, a, err);
}

static bool is_like_first(const pattern_reader *r, const data_description *found) {
    return found->scalar == r->scalar && found->has_fields == r->found->has_fields
           && shape_equal(&found->shape, &r->shape);
}

static bool refuse_unlike(const pattern_reader *r, const opened_file *f, error *err) {
    return fail_in_file(err, f->input.path,
                        "this holds %s, and %s holds %s. The files of a pattern must be alike: "
                        "save the odd one again, or move it away",
                        data_array_name(&f->found, &f->found.shape).text,
                        file_match_path(&r->files, 0).text,
                        data_array_name(r->found, &r->shape).text);
}

/* Opening and checking ----------------------------------------------------------------------- */

/* A stream of arrays is one long array. Raw bytes have no rows at all. */
static bool stack(const pattern_reader *r, const data_request *request, bool is_bare, error *err) {
    data_description *found = r->found;
    shape *s = &found->shape;
    if (is_bare) {
        *s = (shape){1, {r->each_scalars}};
    }
    bool has_rows = !found->is_picture && s->rank > found->is_complex;
    found->is_picture = found->is_table = false;
    found->warning.text[0] = '\0';
    memset(found->others, 0, sizeof found->others);
    if (has_rows && (request->in_pieces || is_bare) && !request->has_frame && !request->is_probe) {
        s->extent[0] = capped_mul(s->extent[0], r->files.count);
        return true;
    }
    if (s->rank == SHAPE_MAX_AXES) {
        return fail_in_file(err, r->pattern,
                            "with an axis for the files, there are more than the limit of %d",
                            LIMIT_AXES);
    }
    memmove(s->extent + 1, s->extent, s->rank++ * sizeof *s->extent);
    s->extent[0] = r->files.count;
    return true;
}

static bool open_pattern(const data_file *input, const data_request *request, arena *a,
                         data_description *found, void **state, error *err) {
    (void)input;
    pattern_reader *r = *state = ARENA_NEW(a, pattern_reader);
    *r = (pattern_reader){request->path,
                          a,
                          found,
                          .part = *request,
                          .proof = request->proof,
                          .threads = request->threads};
    r->part.is_part = true;
    r->part.proof = NULL;
    if (!file_pattern_match(r->pattern, a, &r->files, err)) {
        return false;
    }
    if (r->proof != NULL) {
        r->stamps = ARENA_ARRAY(a, uint64_t, r->files.count);
        file_stamp now = take_stamps(r);
        r->spares_cache = data_is_huge(now.size_bytes);
        if (!digest_equal(now.stamp, r->proof->stamp) && !prove_again(r, r->pattern, err)) {
            return false;
        }
    }
    arena passing = {0};
    opened_file first;
    path_text path = file_match_path(&r->files, 0);
    bool ok = open_file(r, path.text, &first, &passing, err);
    *found = first.found;
    opened_file_close(&first);
    arena_free(&passing);
    if (!ok) {
        return false;
    }
    r->part.options.format = first.format_name;
    r->scalar = found->scalar;
    r->shape = found->shape;
    r->each_scalars = shape_count(&r->shape);
    found->room = request->room.own_bytes > 0 ? request->room : found->room;
    return stack(r, request, first.is_bare, err);
}

static void take_findings(pattern_reader *r, const opened_file *f) {
    data_room *room = &r->found->room;
    data_warning *warning = &r->found->warning;
    room->own_bytes = max_u64(room->own_bytes, f->found.room.own_bytes);
    room->library_bytes = max_u64(room->library_bytes, f->found.room.library_bytes);
    if (warning->text[0] == '\0' && f->found.warning.text[0] != '\0') {
        snprintf(warning->text, sizeof warning->text, ": %s%s", f->input.path,
                 f->found.warning.text);
    }
}

static void warn_of_gaps(pattern_reader *r) {
    data_warning *warning = &r->found->warning;
    path_text first;
    uint64_t missing = file_matches_gaps(&r->files, &first);
    size_t used = strlen(warning->text);
    if (missing > 0) {
        snprintf(warning->text + used, sizeof warning->text - used,
                 "%s%s file%s missing from the numbering: %s%s\n  The %s that are there are read.",
                 used > 0 ? "\n  Also, " : ": ", format_count(missing).text,
                 missing == 1 ? " is" : "s are", first.text, missing == 1 ? "" : " is the first",
                 format_count(r->files.count).text);
    }
}

static bool check_pattern(void *state, uint64_t first, uint64_t count, error *err) {
    pattern_reader *r = state;
    bool ok = true;
    for (uint32_t i = 0; ok && i < r->files.count; i++) {
        arena passing = {0};
        opened_file f;
        path_text path = file_match_path(&r->files, i);
        ok = open_file(r, path.text, &f, &passing, err)
             && (is_like_first(r, &f.found) || refuse_unlike(r, &f, err))
             && (f.format->check == NULL || i * r->each_scalars - first >= count
                 || f.format->check(f.state, 0, r->each_scalars, err));
        take_findings(r, &f);
        opened_file_close(&f);
        arena_free(&passing);
    }
    warn_of_gaps(r);
    r->found->open_files = slot_count(r->found->room, r->files.count);
    r->found->held_bytes =
        pattern_reader_bytes(r->found->room, r->files.count, r->files.held_bytes);
    return ok;
}

static void ready_pattern(void *state) {
    pattern_reader *r = state;
    r->slot_bytes = own_bytes(r->found->room);
    r->slot_count = slot_count(r->found->room, r->files.count);
    for (uint32_t i = 0; i < r->slot_count; i++) {
        r->slots[i] = ARENA_NEW(r->arena, file_slot);
        r->slots[i]->memory = arena_alloc(r->arena, r->slot_bytes, 1);
    }
}

/* Reading ------------------------------------------------------------------------------------ */

static void close_slot(const pattern_reader *r, file_slot *slot) {
    if (slot->is_open && r->spares_cache) {
        file_drop_pages(&slot->file.input.handle, 0, 0);
    }
    opened_file_close(&slot->file);
    slot->is_open = false;
}

static bool open_slot(const pattern_reader *r, file_slot *slot, uint32_t index) {
    opened_file *f = &slot->file;
    close_slot(r, slot);
    slot->index = index;
    slot->path = file_match_path(&r->files, index);
    slot->arena = arena_within(slot->memory, r->slot_bytes);
    if (!open_file(r, slot->path.text, f, &slot->arena, &slot->err)) {
        return false;
    }
    if (!is_like_first(r, &f->found)) {
        return refuse_unlike(r, f, &slot->err);
    }
    if (f->found.room.own_bytes > r->slot_bytes) {
        return data_fail_changed(slot->path.text, &slot->err);
    }
    opened_file_ready(f);
    return slot->is_open = true;
}

typedef struct {
    const pattern_reader *reader;
    uint64_t first, end; /* scalars */
    uint8_t *out;
    _Atomic uint64_t *next_file;
} read_order;

/* A write changes the stamp before the bytes, so one look afterwards vouches for all of them. */
static bool read_file(const read_order *order, file_slot *slot, uint32_t index) {
    const pattern_reader *r = order->reader;
    const opened_file *f = &slot->file;
    uint64_t start = index * r->each_scalars;
    uint64_t from = max_u64(order->first, start), to = min_u64(order->end, start + r->each_scalars);
    element_type type = r->part.type;
    uint64_t scalar_size = type.fields != NULL ? element_bytes(type) : scalar_bytes(type.scalar);
    void *out = order->out + (from - order->first) * scalar_size;
    slot->has_failed = !((slot->is_open && slot->index == index) || open_slot(r, slot, index))
                       || !f->format->read(f->state, from - start, to - from, out, &slot->err);
    if (r->proof != NULL) {
        const file *handle = &f->input.handle;
        file_stamp now =
            handle->is_open ? stamp_of_descriptor(handle->descriptor) : stamp_of(slot->path.text);
        slot->is_stale = now.stamp.low != r->stamps[index];
    }
    return !slot->has_failed && !slot->is_stale;
}

/* Slot k begins with file k of the range, and then takes whichever is next. */
static bool read_share(const void *context, uint64_t share) {
    const read_order *order = context;
    const pattern_reader *r = order->reader;
    bool ok = true;
    for (uint64_t index = order->first / r->each_scalars + share;
         ok && index * r->each_scalars < order->end; index = (*order->next_file)++) {
        ok = read_file(order, r->slots[share], (uint32_t)index);
    }
    return ok;
}

/* The slot with the earliest trouble. All are closed. */
static const file_slot *give_up(pattern_reader *r, bool *is_stale) {
    const file_slot *first = NULL;
    for (uint32_t i = 0; i < r->slot_count; i++) {
        file_slot *slot = r->slots[i];
        if ((slot->has_failed || slot->is_stale) && (first == NULL || slot->index < first->index)) {
            first = slot;
            *is_stale = slot->is_stale;
        }
        slot->has_failed = slot->is_stale = false;
        close_slot(r, slot);
    }
    return first;
}

static bool read_pattern(void *state, uint64_t first, uint64_t count, void *out, error *err) {
    pattern_reader *r = state;
    if (count == 0) {
        return true;
    }
    uint64_t first_file = first / r->each_scalars;
    uint64_t files = (first + count - 1) / r->each_scalars - first_file + 1;
    uint64_t shares = min_u64(files, r->slot_count);
    for (uint32_t i = 1; i < r->slot_count; i++) { /* the last read may have ended inside a file */
        file_slot *slot = r->slots[i];
        if (slot->is_open && slot->index == first_file) {
            r->slots[i] = r->slots[0];
            r->slots[0] = slot;
        }
    }
    for (;;) {
        _Atomic uint64_t next_file = first_file + shares;
        read_order order = {r, first, first + count, out, &next_file};
        if (together_run(r->threads, shares, read_share, &order)) {
            return true;
        }
        bool is_stale = false;
        const file_slot *slot = give_up(r, &is_stale);
        *err = slot->err;
        if (!is_stale || !prove_again(r, slot->path.text, err)) {
            return false;
        }
    }
}

static void close_pattern(void *state) {
    pattern_reader *r = state;
    for (uint32_t i = 0; i < r->slot_count; i++) {
        close_slot(r, r->slots[i]);
    }
}

const input_format PATTERN_INPUT = {
    .open = open_pattern,
    .ready = ready_pattern,
    .read = read_pattern,
    .check = check_pattern,
    .close = close_pattern,
};
