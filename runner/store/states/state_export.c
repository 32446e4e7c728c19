#include "store/states/state_export.h"

#include "base/units.h"
#include "store/growing_file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#define LIST "state.json"
/* The list, while the files that it names are going or coming. */
#define PENDING_LIST ".export.json"
#define DRAFT_PREFIX ".export.part."
#define LIST_DRAFT DRAFT_PREFIX "json"
#define LIST_BYTES (64 * MIB)
/* Small enough to stay in the processor's cache between the read and the write. */
#define PIECE_BYTES (512 * KIB)

json_t *state_number_to_json(number value) {
    if (value.is_large || (value.is_real && !isfinite(value.real))) {
        return json_string(number_format(value).text);
    }
    return value.is_real ? json_real(value.real) : json_integer(value.integer);
}

json_t *state_shape_to_json(const shape *s) {
    json_t *extents = json_array();
    for (uint32_t axis = 0; axis < s->rank; axis++) {
        json_array_append_new(extents, json_size(s->extent[axis]));
    }
    return extents;
}

json_t *state_vars_to_json(const state_contents *contents) {
    json_t *vars = json_object();
    for (const state_var *v = contents->vars; v < contents->vars + contents->var_count; v++) {
        json_object_set_new(vars, v->name, state_number_to_json(v->value));
    }
    return vars;
}

json_t *state_buffers_to_json(const state_contents *contents) {
    json_t *buffers = json_object();
    for (uint32_t i = 0; i < contents->buffer_count; i++) {
        const state_buffer *b = &contents->buffers[i];
        json_object_set_new(buffers, b->name,
                            json_pack("{ss so}", "type", ELEMENT_FULL_NAME(b->type), "shape",
                                      state_shape_to_json(&b->shape)));
    }
    return buffers;
}

typedef struct {
    stored_state *state;
    file folder;
    json_t *earlier; /* the list of the export that is there, or NULL */
    json_t *files;   /* of this one: each name's size and checksum */
    unsigned char *piece;
    sigset_t held; /* signals that end the process, once the drafts are gone */
} exporter;

static file_name name_of(const state_buffer *b) {
    return layout_name("%s.npy", b->name);
}

static file_name draft_of(uint32_t index) {
    return layout_name(DRAFT_PREFIX "%" PRIu32, index);
}

/* What is there ------------------------------------------------------------------------------ */

static bool fail_in_the_way(const exporter *x, const char *name, const char *why, error *err) {
    return fail(err, ERROR_INPUT,
                "%s is in the way: %s\n  Nothing was written. Move it, or choose another folder "
                "with --to.",
                file_path_in(&x->folder, name).text, why);
}

static bool check_place(const exporter *x, const char *name, error *err) {
    const json_t *listed = json_object_get(json_object_get(x->earlier, "files"), name);
    const char *sum = json_string_value(json_object_get(listed, "checksum"));
    file_facts facts;
    if (!file_look_in(&x->folder, name, &facts, err)) {
        return false;
    }
    if (facts.kind == FILE_ABSENT || sum == NULL) {
        return facts.kind == FILE_ABSENT || fail_in_the_way(x, name, "no export wrote it", err);
    }
    file f = {0};
    err->kind = ERROR_INPUT;
    bool is_unchanged =
        facts.kind == FILE_REGULAR && strchr(name, '/') == NULL
        && (json_int_t)facts.size_bytes == json_integer_value(json_object_get(listed, "bytes"))
        && file_open_in(&f, &x->folder, name, O_RDONLY, err)
        && checksum_check_file(&f, 0, facts.size_bytes, strtoull(sum, NULL, 16), err);
    file_close(&f);
    return is_unchanged
           || (err->kind == ERROR_INPUT
               && fail_in_the_way(x, name, "it has changed since it was exported", err));
}

static bool check_places(exporter *x, error *err) {
    file_facts facts;
    if (!file_look_in(&x->folder, LIST, &facts, err)) {
        return false;
    }
    bool is_whole = facts.kind != FILE_ABSENT;
    x->earlier = json_from_file(&x->folder, is_whole ? LIST : PENDING_LIST, LIST_BYTES);
    json_t *listed = json_object_get(x->earlier, "files");
    if (is_whole && (listed == NULL || json_object_get(x->earlier, "clrunner") == NULL)) {
        return fail_in_the_way(x, LIST, "no export wrote it", err);
    }
    bool ok = true;
    for (void *i = json_object_iter(listed); ok && i != NULL;
         i = json_object_iter_next(listed, i)) {
        ok = check_place(x, json_object_iter_key(i), err);
    }
    for (uint32_t i = 0; ok && i < x->state->contents.buffer_count; i++) {
        file_name name = name_of(&x->state->contents.buffers[i]);
        ok = json_object_get(listed, name.text) != NULL || check_place(x, name.text, err);
    }
    return ok;
}

/* A job's outputs may need those names later, and its hidden folder is the runner's alone. */
static bool check_not_results(const char *to, arena *a, error *err) {
    const char *whole = arena_printf(a, "%s/", path_absolute(a, to));
    return (!file_exists_in(FOLDER_AT(to), LAYOUT_CLAIM)
            && strstr(whole, "/" LAYOUT_HIDDEN "/") == NULL)
           || fail(err, ERROR_INPUT,
                   "%s holds a job's results, whose files an export could be taken for; choose "
                   "another folder with --to",
                   to);
}

/* The disk may be that of a running job. */
static bool check_room(const exporter *x, error *err) {
    uint64_t free_bytes = 0;
    uint64_t bytes = x->state->contents.buffer_bytes;
    return file_free_disk(x->folder.path, &free_bytes, err)
           && (bytes <= free_bytes
               || fail(err, ERROR_SYSTEM, "the export needs %s, and the disk of %s has %s free",
                       format_bytes(bytes).text, x->folder.path, format_bytes(free_bytes).text));
}

static bool take_folder(exporter *x, const char *to, error *err) {
    if (!file_make_folders(to, err) || !file_open(&x->folder, to, O_RDONLY | O_DIRECTORY, err)) {
        err->kind = errno == EEXIST || errno == ENOTDIR ? ERROR_INPUT : err->kind;
        return false;
    }
    return flock(x->folder.descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK
           || fail(err, ERROR_SYSTEM, "another export is writing to %s", to);
}

/* Drafts ------------------------------------------------------------------------------------- */

static bool remove_drafts(const file *folder, error *err) {
    bool ok = true;
    for (file_listing l = {folder, .path = "."}; file_listing_next(&l, &ok, err);) {
        ok = strncmp(l.name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) != 0
             || file_remove_in(folder, l.name, err);
    }
    return ok;
}

static sigset_t ending_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&signals, numbers[i]);
        }
    }
    return signals;
}

static bool check_not_interrupted(const exporter *x, error *err) {
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &x->held);
    return sigisemptyset(&pending) || fail(err, ERROR_SYSTEM, "the export was interrupted");
}

static format_header header_of(const state_buffer *b) {
    output_spec array = {.scalar = b->type.scalar,
                         .fields = b->type.fields,
                         .shape = b->shape,
                         .is_complex = b->is_complex};
    if (b->type.lanes > 1) {
        array.shape.extent[array.shape.rank++] = b->type.lanes;
    }
    return npy_format.header(&array, 0);
}

/* A three-vector loses its fourth lane. Gives the bytes that are left. */
static uint64_t pack(element_type type, unsigned char *bytes, uint64_t size_bytes) {
    if (type.fields != NULL) {
        return size_bytes;
    }
    uint64_t stored = element_bytes(type);
    uint64_t packed = (uint64_t)scalar_bytes(type.scalar) * type.lanes;
    for (uint64_t i = 1; packed != stored && i < size_bytes / stored; i++) {
        memmove(bytes + i * packed, bytes + i * stored, packed);
    }
    return size_bytes / stored * packed;
}

static bool draft_buffer(exporter *x, uint32_t index, error *err) {
    const state_buffer *b = &x->state->contents.buffers[index];
    format_header header = header_of(b);
    stream out = {.folder = &x->folder, .name = name_of(b), .draft_name = draft_of(index)};
    bool ok = stream_append(&out, header.bytes, header.size_bytes, err);
    for (uint64_t at = 0; ok && at < b->bytes; at += PIECE_BYTES) {
        uint64_t size_bytes = min_u64(b->bytes - at, PIECE_BYTES);
        ok = check_not_interrupted(x, err)
             && stored_state_read(x->state, b, at, x->piece, size_bytes, err)
             && stream_append(&out, x->piece, pack(b->type, x->piece, size_bytes), err);
    }
    ok = ok && stream_sync(&out, err);
    file_close(&out.file);
    checksum_mark sum = checksum_now(&out.sum);
    json_object_set_new(x->files, out.name.text,
                        json_pack("{so so}", "bytes", json_size(sum.size_bytes), "checksum",
                                  json_sprintf("%016" PRIx64, sum.value)));
    return ok;
}

static bool draft_list(const exporter *x, const char *job_name, error *err) {
    const stored_state *s = x->state;
    /* clang-format off */
    json_t *list = json_pack("{so so sb so so sO ss}",
        "name", json_safe_string(job_name),
        "step", json_size(s->head.mark.step),
        "failed", s->head.generation == GENERATION_FAILED,
        "vars", state_vars_to_json(&s->contents),
        "buffers", state_buffers_to_json(&s->contents),
        "files", x->files,
        "clrunner", CLRUNNER_VERSION);
    /* clang-format on */
    char *written = json_dumps(list, JSON_INDENT(2));
    json_decref(list);
    stream out = {.folder = &x->folder, .name = {LIST}, .draft_name = {LIST_DRAFT}};
    bool ok = (written != NULL || fail(err, ERROR_SYSTEM, "out of memory"))
              && stream_append(&out, written, strlen(written), err)
              && stream_append(&out, "\n", 1, err) && stream_sync(&out, err);
    file_close(&out.file);
    free(written);
    return ok;
}

/* Showing ------------------------------------------------------------------------------------ */

static bool sync_folder(const exporter *x, error *err) {
    return file_sync_folder_in(&x->folder, ".", err);
}

static bool rename_durably(const exporter *x, const char *from, const char *to, error *err) {
    return file_rename_in(&x->folder, from, to, err) && sync_folder(x, err);
}

static bool remove_earlier(const exporter *x, error *err) {
    json_t *listed = json_object_get(x->earlier, "files");
    bool ok = !file_exists_in(&x->folder, LIST) || rename_durably(x, LIST, PENDING_LIST, err);
    for (void *i = json_object_iter(listed); ok && i != NULL;
         i = json_object_iter_next(listed, i)) {
        ok = file_remove_in(&x->folder, json_object_iter_key(i), err);
    }
    return ok && sync_folder(x, err);
}

static bool show_drafts(const exporter *x, error *err) {
    const state_contents *contents = &x->state->contents;
    bool ok = (x->earlier == NULL || remove_earlier(x, err))
              && rename_durably(x, LIST_DRAFT, PENDING_LIST, err);
    for (uint32_t i = 0; ok && i < contents->buffer_count; i++) {
        ok = file_rename_in(&x->folder, draft_of(i).text, name_of(&contents->buffers[i]).text, err);
    }
    return ok && sync_folder(x, err) && rename_durably(x, PENDING_LIST, LIST, err);
}

static bool write_all(exporter *x, const char *job_name, error *err) {
    bool ok = remove_drafts(&x->folder, err) && check_room(x, err);
    for (uint32_t i = 0; ok && i < x->state->contents.buffer_count; i++) {
        ok = draft_buffer(x, i, err);
    }
    ok = ok && stored_state_check(x->state, err) && draft_list(x, job_name, err)
         && show_drafts(x, err);
    error ignored;
    (void)(ok || remove_drafts(&x->folder, &ignored));
    return ok;
}

/* The folders that were made for the export are made durable, or after a failure removed. */
static bool settle_folders(const char *to, uint32_t made, bool ok, error *err) {
    path_text path = path_format("%s", to);
    for (uint32_t i = 0; i < made; i++) {
        if (!ok) {
            file_remove_if_empty_in(NULL, path.text);
        }
        path = path_parent(path.text);
        ok = ok && file_sync_folder_in(NULL, path.text, err);
    }
    return ok;
}

static uint32_t count_missing(const char *to) {
    uint32_t count = 0;
    for (path_text path = path_format("%s", to);
         !file_exists(path.text) && strcmp(path.text, path_parent(path.text).text) != 0;
         path = path_parent(path.text)) {
        count++;
    }
    return count;
}

bool state_export(stored_state *s, const char *job_name, const char *to, error *err) {
    arena a = {0};
    exporter x = {.state = s, .files = json_object(), .piece = arena_alloc(&a, PIECE_BYTES, 1)};
    uint32_t missing = count_missing(to);
    sigset_t before;
    x.held = ending_signals();
    sigprocmask(SIG_BLOCK, &x.held, &before);
    bool ok = check_not_results(to, &a, err) && take_folder(&x, to, err) && check_places(&x, err)
              && write_all(&x, job_name, err);
    file_close(&x.folder);
    json_decref(x.earlier);
    json_decref(x.files);
    arena_free(&a);
    ok = settle_folders(to, missing, ok, err);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ok;
}
