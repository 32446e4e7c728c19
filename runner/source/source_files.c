/* Finds and reads the files. source_expand.c puts them together. */
#include "source/source_files.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/lookalike.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    source_file *file;   /* NULL if it could not be read */
    const char *problem; /* why not */
} known_file;

typedef struct {
    const job *job;
    stamp_set *sought;
    arena *arena;
    program_source_files *out;
    known_file *known;
    uint32_t known_count;
    name_table known_by_inode;
    uint64_t read_bytes;
    uint32_t include_count;
    source_file *random_header; /* NULL until it is included */
} loader;

/* Options ------------------------------------------------------------------------------------ */

/* Gives the next word, in which double quotes may hold spaces, and moves past it. */
static const char *take_word(const char **at, arena *a) {
    const char *start = *at + strspn(*at, " \t\r\n");
    const char *end = start;
    for (bool quoted = false; *end != '\0' && (quoted || strchr(" \t\r\n", *end) == NULL); end++) {
        quoted ^= *end == '"';
    }
    *at = end;
    return arena_copy(a, start, (size_t)(end - start));
}

static const char *unquoted(const char *word, arena *a) {
    size_t length = strlen(word);
    bool is_quoted = length >= 2 && word[0] == '"' && word[length - 1] == '"';
    return is_quoted ? arena_copy(a, word + 1, length - 2) : word;
}

/* Drivers differ over -I, and would hide a changed header from us, so its folders become ours. */
static void take_folders(loader *l) {
    arena *a = l->arena;
    for (uint32_t i = 0; i < l->job->include_folder_count; i++) {
        *ARENA_PUSH(a, l->out->folders, l->out->folder_count) = l->job->include_folders[i];
    }
    text options = {.arena = a};
    const char *at = l->job->options;
    for (const char *word = take_word(&at, a); *word != '\0'; word = take_word(&at, a)) {
        if (strncmp(word, "-I", 2) != 0) {
            text_printf(&options, " %s", word);
            continue;
        }
        const char *folder = unquoted(word[2] != '\0' ? word + 2 : take_word(&at, a), a);
        *ARENA_PUSH(a, l->out->folders, l->out->folder_count) =
            path_join(a, l->job->folder, folder);
    }
    l->out->options = text_string(&options);
}

/* Reading ------------------------------------------------------------------------------------ */

static const char *problem_of(const error *err, arena *a) {
    return arena_printf(a, "%s%s%s", err->place, err->place[0] != '\0' ? ": " : "", err->message);
}

static bool add_file(loader *l, source_file start, const char *bytes, size_t size_bytes,
                     source_file **out, error *err) {
    source_file *f = ARENA_NEW(l->arena, source_file);
    *f = start;
    f->index = l->out->count;
    const char *decoded = NULL;
    size_t length = 0;
    if (!encoding_decode(f->path, bytes, size_bytes, l->arena, &decoded, &length, err)
        || !source_file_parse(f, decoded, length, l->arena, err)) {
        return false;
    }
    *out = *ARENA_PUSH(l->arena, l->out->files, l->out->count) = f;
    return true;
}

static bool read_file(loader *l, const char *path, uint64_t listed_bytes, source_file **out,
                      error *err) {
    uint64_t room_bytes = LIMIT_SOURCE_BYTES - l->read_bytes;
    if (listed_bytes > room_bytes) {
        return fail(err, ERROR_INPUT, "with %s, the kernel source is larger than the limit of %s",
                    path, format_bytes(LIMIT_SOURCE_BYTES).text);
    }
    if (!arena_check_room(l->arena, 2 * listed_bytes, err)) { /* it is expanded too */
        return fail_within(err, "%s", path);
    }
    char *bytes = NULL;
    uint64_t size_bytes = 0;
    if (!file_read_all(path, room_bytes, l->arena, &bytes, &size_bytes, err)) {
        return false;
    }
    l->read_bytes += size_bytes;
    source_file start = {.path = path, .folder = path_folder(l->arena, path), .first_line = 1};
    return add_file(l, start, bytes, size_bytes, out, err);
}

/* A file is read once, under however many names. */
static bool open_file(loader *l, const char *path, source_file **out, error *err) {
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return fail_errno(err, ERROR_INPUT, "cannot read the kernel source %s", path);
    }
    const char *inode =
        arena_printf(l->arena, "%ju:%ju", (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino);
    uint32_t index = name_table_add(&l->known_by_inode, inode, l->known_count);
    if (index != NO_INDEX) {
        *out = l->known[index].file;
        return *out != NULL || fail(err, ERROR_INPUT, "%s", l->known[index].problem);
    }
    bool is_read = read_file(l, path, (uint64_t)facts.st_size, out, err);
    *ARENA_PUSH(l->arena, l->known, l->known_count) =
        is_read ? (known_file){.file = *out} : (known_file){.problem = problem_of(err, l->arena)};
    return is_read;
}

static bool open_root(loader *l, const job_source *given, source_file **out, error *err) {
    if (given->path != NULL) {
        stamp_set_add(l->sought, given->path);
        return open_file(l, given->path, out, err) || fail_near(err, given->place);
    }
    source_file start = {
        .path = given->place.file != NULL ? given->place.file : "code",
        .folder = l->job->folder,
        .first_line = (uint32_t)max_u64(given->place.line, 1),
        .indent = given->place.column > 0 ? given->place.column - 1 : 0,
    };
    return add_file(l, start, given->code, strlen(given->code), out, err);
}

/* Includes ----------------------------------------------------------------------------------- */

/* What follows `#include`, or the text of the job's define of that name. */
static const char *included_text(const loader *l, const source_directive *d) {
    uint32_t define = name_table_find(&l->out->defines, token_spelling(d->operand, l->arena));
    if (define != NO_INDEX) {
        return l->job->defines[define].text;
    }
    token rest = d->operand;
    rest.kind = TOKEN_STRING;
    rest.length = (size_t)(d->end.start - rest.start);
    return token_spelling(rest, l->arena);
}

static bool included_name(const char *written, arena *a, const char **name, error *err) {
    bool is_opened = written[0] == '"' || written[0] == '<';
    const char *end = is_opened ? strchr(written + 1, written[0] == '<' ? '>' : '"') : NULL;
    if (end != NULL && end > written + 1) {
        *name = arena_copy(a, written + 1, (size_t)(end - written - 1));
        return true;
    }
    size_t length = 0;
    const char *imitation = written[0] != '\0' ? lookalike_at(written, &length).name : NULL;
    if (imitation != NULL) {
        return fail(err, ERROR_INPUT, "the file's name begins with %s; type plain \" quotes",
                    imitation);
    }
    return fail(err, ERROR_INPUT,
                "#include needs a name in quotes, as in #include \"x.h\", or a macro from the "
                "job's \"defines\" that gives one");
}

static bool fail_not_found(const loader *l, const source_file *from, const char *written,
                           const char *name, error *err) {
    error_set(err, ERROR_INPUT, "cannot find \"%s\" beside %s", name, from->path);
    for (uint32_t i = 0; i < l->out->folder_count; i++) {
        error_append(err, "%s%s", i == 0 ? " or in " : ", ", l->out->folders[i]);
    }
    if (strstr(name, "random") != NULL || strstr(name, "clrunner") != NULL) {
        error_append(err, "; clrunner's own header is <clrunner/random.h>");
    } else if (written[0] == '<') {
        error_append(err, "; OpenCL C has no standard headers, and its functions need none");
    } else if (strchr(name, '\\') != NULL) {
        error_append(err, "; write / between folders");
    } else {
        error_append(err, "; add its folder to the job's \"include\"");
    }
    return false;
}

static bool is_file_at(const loader *l, const char *folder, const char *name) {
    struct stat facts;
    path_text path = name[0] == '/' ? path_format("%s", name) : path_format("%s/%s", folder, name);
    stamp_set_add(l->sought, path.text);
    return stat(path.text, &facts) == 0 && !S_ISDIR(facts.st_mode);
}

#define RANDOM_HEADER "clrunner/random.h"

/* Its meaning is its name, so that stored results outlive a change to its text. */
static bool open_random_header(loader *l, source_file **out, error *err) {
    static const char bytes[] = {
#include "random.cl.inc"
    };
    source_file start = {.path = "<" RANDOM_HEADER ">", .first_line = 1, .is_built_in = true};
    if (l->random_header == NULL
        && !add_file(l, start, bytes, sizeof bytes - 1, &l->random_header, err)) {
        return false;
    }
    *out = l->random_header;
    (*out)->token_digest = digest_add_string((digest){0}, RANDOM_HEADER);
    return true;
}

static bool open_included(loader *l, const source_file *from, source_directive *d, error *err) {
    const char *written = included_text(l, d);
    const char *name = NULL;
    if (!included_name(written, l->arena, &name, err)) {
        return false;
    }
    for (uint32_t i = 0; i <= l->out->folder_count; i++) {
        const char *folder = i == 0 ? from->folder : l->out->folders[i - 1];
        if (is_file_at(l, folder, name)) {
            d->name = name;
            return open_file(l, path_join(l->arena, folder, name), &d->target, err);
        }
    }
    return strcmp(name, RANDOM_HEADER) == 0 ? open_random_header(l, &d->target, err)
                                            : fail_not_found(l, from, written, name, err);
}

static bool open_includes(loader *l, source_file *f, error *err) {
    for (uint32_t i = 0; i < f->directive_count; i++) {
        source_directive *d = &f->directives[i];
        if (d->kind != DIRECTIVE_INCLUDE) {
            continue;
        }
        if (++l->include_count > LIMIT_INCLUDES) {
            return fail_at(err, source_file_place(f, d->opening.start, l->arena),
                           "the kernel source has more than the limit of %s includes",
                           format_count(LIMIT_INCLUDES).text);
        }
        if (!open_included(l, f, d, err)) {
            if (err->kind == ERROR_REFUSED) { /* the budget must not decide what the source means */
                return false;
            }
            d->problem = problem_of(err, l->arena);
        }
    }
    return true;
}

/* Guards ------------------------------------------------------------------------------------- */

/* A guard says that its file has been included only if nothing else defines or undefines it. */
static void drop_shared_guards(const program_source_files *all) {
    arena scratch = {0};
    name_table met = {.arena = &scratch}, met_again = {.arena = &scratch};
    for (uint32_t i = 0; i < all->count; i++) {
        for (uint32_t k = 0; k < all->files[i]->directive_count; k++) {
            const source_directive *d = &all->files[i]->directives[k];
            const char *name =
                d->kind == DIRECTIVE_MACRO ? token_spelling(d->operand, &scratch) : "";
            if (name_table_add(&met, name, 0) != NO_INDEX) {
                name_table_add(&met_again, name, 0);
            }
        }
    }
    for (uint32_t i = 0; i < all->count; i++) {
        const char *guard = all->files[i]->guard;
        if (guard != NULL
            && (name_table_find(&met_again, guard) != NO_INDEX
                || name_table_find(&all->defines, guard) != NO_INDEX
                || strstr(all->options, guard))) {
            all->files[i]->guard = NULL;
        }
    }
    arena_free(&scratch);
}

/* A source may outlive the job that it was loaded for. */
static void copy_names(const job *j, arena *a, program_source_files *out) {
    out->params = out->defines = (name_table){.arena = a};
    for (uint32_t i = 0; i < j->param_count; i++) {
        name_table_add(&out->params, arena_string(a, j->params[i].name), i);
    }
    for (uint32_t i = 0; i < j->define_count; i++) {
        name_table_add(&out->defines, arena_string(a, j->defines[i].name), i);
    }
}

bool source_files_load(const job *j, stamp_set *sought, arena *a, program_source_files *out,
                       error *err) {
    *out = (program_source_files){.job_place = j->place,
                                  .roots = ARENA_ARRAY(a, source_file *, j->source_count)};
    loader l = {.job = j, .sought = sought, .arena = a, .out = out, .known_by_inode = {.arena = a}};
    copy_names(j, a, out);
    take_folders(&l);
    for (uint32_t i = 0; i < j->source_count; i++) {
        if (!open_root(&l, &j->sources[i], &out->roots[i], err)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < out->count; i++) {
        if (!open_includes(&l, out->files[i], err)) {
            return false;
        }
    }
    drop_shared_guards(out);
    return true;
}
