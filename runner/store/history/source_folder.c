#include "store/history/source_folder.h"

#include "base/name_table.h"
#include "store/file_names.h"
#include "store/record.h"

#include <errno.h>
#include <string.h>

#define INDEX LAYOUT_HIDDEN "/sources"
#define DRAFT LAYOUT_HIDDEN "/source.part"
#define SMALLEST_ENTRY_BYTES 24

typedef struct {
    const char *name;
    digest contents;
} entry;

typedef struct {
    digest identity;
    uint64_t steps;
    entry *entries;
    uint32_t count;
    output_list outputs;
} source_index;

static digest record_digest(record *r, digest value) {
    value.low = record_number(r, value.low, UINT64_MAX);
    value.high = record_number(r, value.high, UINT64_MAX);
    return value;
}

static bool stays_inside(const char *name) {
    return name[0] != '\0' && name[0] != '/'
           && strstr(path_format("/%s/", name).text, "/../") == NULL;
}

static void fields(record *r, void *subject) {
    source_index *index = subject;
    index->identity = record_digest(r, index->identity);
    index->steps = record_number(r, index->steps, UINT64_MAX);
    index->count = (uint32_t)record_number(r, index->count, r->size_bytes / SMALLEST_ENTRY_BYTES);
    index->entries = r->arena != NULL ? ARENA_ARRAY(r->arena, entry, index->count) : index->entries;
    for (entry *e = index->entries; e < index->entries + index->count; e++) {
        e->name = record_text(r, e->name);
        e->contents = record_digest(r, e->contents);
        r->is_spoilt |= r->arena != NULL && !stays_inside(e->name);
    }
    output_list *outputs = &index->outputs;
    outputs->count = (uint32_t)record_number(r, outputs->count, LIMIT_OUTPUTS);
    output_spec *read =
        r->arena != NULL ? ARENA_ARRAY(r->arena, output_spec, outputs->count) : NULL;
    outputs->items = read != NULL ? read : outputs->items;
    for (uint32_t i = 0; i < outputs->count; i++) {
        output_spec one = record_output(r, outputs->items[i]);
        if (read != NULL) {
            read[i] = one;
        }
    }
}

static const record_kind INDEX_RECORD = {"srcs", fields};

static bool read_index(const file *folder, arena *a, source_index *out, error *err) {
    record source;
    *out = (source_index){0};
    bool ok = record_read(folder, INDEX, &INDEX_RECORD, out, a, &source, err);
    out->count = ok ? out->count : 0;
    return ok;
}

static path_text place_of(const char *name) {
    return path_format(LAYOUT_SOURCE "/%s", name);
}

/* Checking ----------------------------------------------------------------------------------- */

bool source_folder_exists(const file *folder) {
    return file_exists_in(folder, INDEX) || file_exists_in(folder, LAYOUT_SOURCE);
}

static bool check_file(const file *folder, const char *place, digest contents, error *err) {
    arena a = {0};
    char *bytes = NULL;
    uint64_t size_bytes = 0;
    bool ok = file_read_all_in(folder, place, 4 * LIMIT_SOURCE_BYTES, &a, &bytes, &size_bytes, err)
              && (digest_equal(digest_of(bytes, size_bytes), contents)
                  || fail(err, ERROR_INPUT, "%s is not as it was written",
                          file_path_in(folder, place).text));
    arena_free(&a);
    return ok;
}

bool source_folder_check(const file *folder, source_copy *out, error *err) {
    arena a = {0};
    source_index index;
    bool ok = read_index(folder, &a, &index, err);
    for (uint32_t i = 0; ok && i < index.count; i++) {
        ok = check_file(folder, place_of(index.entries[i].name).text, index.entries[i].contents,
                        err);
    }
    *out = (source_copy){.identity = index.identity, .steps = index.steps};
    arena_free(&a);
    return ok;
}

const output_list *source_folder_outputs(const file *folder, arena *a) {
    source_index *index = ARENA_NEW(a, source_index);
    error ignored;
    return read_index(folder, a, index, &ignored) ? &index->outputs : NULL;
}

/* Removing ----------------------------------------------------------------------------------- */

static bool is_top(const char *place) {
    return strcmp(place, LAYOUT_HIDDEN) == 0;
}

static bool has_link_above(const file *folder, const char *place) {
    for (path_text up = path_parent(place); !is_top(up.text); up = path_parent(up.text)) {
        file_facts facts;
        error ignored;
        if (file_look_in(folder, up.text, &facts, &ignored) && facts.kind == FILE_LINK) {
            return true;
        }
    }
    return false;
}

/* Durably, so that no file outlasts the index that covers it. */
static bool remove_file(const file *folder, const char *name, error *err) {
    path_text place = place_of(name);
    if (has_link_above(folder, place.text)) {
        return true;
    }
    if (!file_remove_in(folder, place.text, err)) {
        return errno == EISDIR;
    }
    do {
        place = path_parent(place.text);
        file_remove_if_empty_in(folder, place.text);
    } while (!is_top(place.text) && !file_exists_in(folder, place.text));
    return file_sync_folder_in(folder, place.text, err);
}

bool source_folder_remove(const file *folder, error *err) {
    arena a = {0};
    source_index index;
    bool ok = read_index(folder, &a, &index, err) || err->kind == ERROR_INPUT;
    for (uint32_t i = 0; ok && i < index.count; i++) {
        ok = remove_file(folder, index.entries[i].name, err);
    }
    ok = ok
         && (index.count > 0 || !source_folder_exists(folder)
             || remove_file(folder, SOURCE_JOB_FILE, err));
    arena_free(&a);
    return ok;
}

/* Writing ------------------------------------------------------------------------------------ */

typedef struct {
    const file *folder;
    bool is_first, is_durable;
    name_table unsynced; /* folders, each once */
    const char **folders;
} copier;

static bool put(copier *c, const char *place, const void *bytes, uint64_t size_bytes, error *err) {
    error ignored;
    if (!c->is_first && check_file(c->folder, place, digest_of(bytes, size_bytes), &ignored)) {
        return true;
    }
    if (!c->is_first && has_link_above(c->folder, place)) {
        return fail(err, ERROR_INPUT,
                    "%s lies behind a link, and results are not written through one",
                    file_path_in(c->folder, place).text);
    }
    file f = {0};
    bool ok =
        file_make_folders_in(c->folder, path_parent(place).text, err)
        && file_create_in(&f, c->folder, DRAFT, err) && file_write_at(&f, bytes, size_bytes, 0, err)
        && (!c->is_durable || file_sync(&f, err)) && file_rename_in(c->folder, DRAFT, place, err);
    file_close(&f);
    (void)(ok || file_remove_in(c->folder, DRAFT, &ignored));
    for (const char *up = place; !is_top(up);) {
        up = path_folder(c->unsynced.arena, up);
        uint32_t count = c->unsynced.count;
        if (name_table_add(&c->unsynced, up, count) == NO_INDEX) {
            *ARENA_PUSH(c->unsynced.arena, c->folders, count) = up;
        }
    }
    return ok;
}

static bool remove_unwanted(const file *folder, const source_index *wanted, arena *a, error *err) {
    name_table names = {.arena = a};
    for (uint32_t i = 0; i < wanted->count; i++) {
        name_table_add(&names, wanted->entries[i].name, i);
    }
    source_index old;
    bool ok = read_index(folder, a, &old, err) || err->kind == ERROR_INPUT;
    for (uint32_t i = 0; ok && i < old.count; i++) {
        ok = name_table_find(&names, old.entries[i].name) != NO_INDEX
             || remove_file(folder, old.entries[i].name, err);
    }
    return ok;
}

bool source_folder_write(const file *folder, const source_copy *copy, file_durability durability,
                         error *err) {
    arena a = {0};
    source_index index = {copy->identity, copy->steps, ARENA_ARRAY(&a, entry, copy->count),
                          copy->count, copy->outputs};
    for (uint32_t i = 0; i < copy->count; i++) {
        const source_text *f = &copy->files[i];
        index.entries[i] = (entry){f->name, digest_of(f->text, strlen(f->text))};
    }
    void *bytes = arena_alloc(&a, record_encode(&INDEX_RECORD, &index, NULL), 1);
    uint64_t size_bytes = record_encode(&INDEX_RECORD, &index, bytes);
    copier c = {folder, .is_first = !source_folder_exists(folder), .unsynced = {.arena = &a}};
    c.is_durable = !c.is_first || durability == FILE_DURABLE;
    bool ok = (c.is_first || remove_unwanted(folder, &index, &a, err))
              && put(&c, INDEX, bytes, size_bytes, err);
    for (const source_text *f = copy->files; ok && f < copy->files + copy->count; f++) {
        ok = put(&c, place_of(f->name).text, f->text, strlen(f->text), err);
    }
    for (uint32_t i = 0; ok && c.is_durable && i < c.unsynced.count; i++) {
        ok = file_sync_folder_in(folder, c.folders[i], err);
    }
    arena_free(&a);
    return ok;
}
