#include "source/source_copy.h"

#include "base/path.h"
#include "base/text.h"
#include "source/source_files.h"

#include <string.h>

/* One way to place a job's files. Folders end with a slash, but for the top, which is "". */
typedef struct {
    const job *job;
    const program_source_files *files;
    const copied_files *others;
    arena *arena;
    const char *base, *prefix; /* what lies in the one folder goes to the other */
    const char **names;        /* by file; NULL for `code` and a built-in header */
    name_table own;
    copied_source out;
} placing;

void copied_files_add(copied_files *all, const char *name, const char *contents) {
    if (name_table_add(&all->names, name, all->count) == NO_INDEX) {
        *ARENA_PUSH(all->names.arena, all->items, all->count) = (copied_file){name, contents};
    }
}

static bool begins_with(const char *string, const char *start) {
    return strncmp(string, start, strlen(start)) == 0;
}

static const char *folder_of(const char *name, arena *a) {
    return arena_copy(a, name, (size_t)(path_name(name) - name));
}

static const char *absolute_folder(const char *path, arena *a) {
    const char *whole = path_absolute(a, path);
    return whole[1] != '\0' ? arena_printf(a, "%s/", whole) : whole;
}

static bool is_code(const placing *p, const source_file *f) {
    return p->job->source_count > 0 && p->job->sources[0].code != NULL && f == p->files->roots[0];
}

static bool is_copied(const placing *p, const source_file *f) {
    return !is_code(p, f) && !f->is_built_in;
}

/* Places ------------------------------------------------------------------------------------- */

static const char *common_folder(const placing *p) {
    const char *base = NULL;
    for (uint32_t i = 0; i < p->files->count; i++) {
        if (is_copied(p, p->files->files[i])) {
            const char *path = path_absolute(p->arena, p->files->files[i]->path);
            base = base != NULL ? base : folder_of(path, p->arena);
            while (!begins_with(path, base)) {
                base = folder_of(arena_copy(p->arena, base, strlen(base) - 1), p->arena);
            }
        }
    }
    return base != NULL ? base : "/";
}

static bool holds_a_copy(const placing *p, const char *folder) {
    for (uint32_t i = 0; i < p->files->count; i++) {
        if (p->names[i] != NULL && begins_with(p->names[i], folder)) {
            return true;
        }
    }
    return false;
}

static void add_folder(placing *p, const char *path) {
    const char *whole = absolute_folder(path, p->arena);
    if (!begins_with(whole, p->base)) {
        return;
    }
    const char *folder = arena_printf(p->arena, "%s%s", p->prefix, whole + strlen(p->base));
    bool is_wanted = holds_a_copy(p, folder);
    for (uint32_t i = 0; i < p->out.folder_count; i++) {
        is_wanted = is_wanted && strcmp(p->out.folders[i], folder) != 0;
    }
    if (is_wanted) {
        *ARENA_PUSH(p->arena, p->out.folders, p->out.folder_count) = folder;
    }
}

static void place(placing *p, const char *base, const char *prefix) {
    arena *a = p->arena;
    *p = (placing){p->job, p->files, p->others, a, base, prefix, .own = {.arena = a}};
    p->names = ARENA_ARRAY(a, const char *, p->files->count);
    for (uint32_t i = 0; i < p->files->count; i++) {
        const source_file *f = p->files->files[i];
        if (!is_copied(p, f)) {
            continue;
        }
        p->names[i] = arena_printf(a, "%s%s", prefix, path_absolute(a, f->path) + strlen(base));
        while (name_table_add(&p->own, p->names[i], i) != NO_INDEX) { /* through a link and ".." */
            p->names[i] = arena_printf(a, "%s_", p->names[i]);
        }
    }
    bool keeps_job_folder =
        prefix[0] == '\0' && strcmp(base, absolute_folder(p->job->folder, a)) == 0;
    if (p->files->count > 0 && is_code(p, p->files->files[0]) && !keeps_job_folder) {
        add_folder(p, p->job->folder);
    }
    for (uint32_t i = 0; i < p->files->folder_count; i++) {
        add_folder(p, p->files->folders[i]);
    }
}

/* Includes ----------------------------------------------------------------------------------- */

/* Where the name leads among the copies; NULL if out of them. */
static const char *follow(const placing *p, const char *folder, const char *name) {
    for (const char *slash = NULL; (slash = strchr(name, '/')) != NULL; name = slash + 1) {
        int length = (int)(slash - name);
        if (begins_with(name, "../")) {
            if (folder[0] == '\0' || !holds_a_copy(p, folder)) {
                return NULL;
            }
            folder = folder_of(arena_copy(p->arena, folder, strlen(folder) - 1), p->arena);
        } else if (length > 0 && !begins_with(name, "./")) {
            folder = arena_printf(p->arena, "%s%.*s/", folder, length, name);
        }
    }
    return arena_printf(p->arena, "%s%s", folder, name);
}

static bool finds_its_file(const placing *p, const char *beside, const source_directive *d) {
    for (uint32_t i = 0; d->name[0] != '/' && i <= p->out.folder_count; i++) {
        const char *found = follow(p, i == 0 ? beside : p->out.folders[i - 1], d->name);
        if (found != NULL
            && (name_table_find(&p->own, found) != NO_INDEX
                || name_table_find(&p->others->names, found) != NO_INDEX)) {
            return strcmp(found, p->names[d->target->index]) == 0;
        }
    }
    return false;
}

static const char *text_of(const placing *p, const source_file *f) {
    const char *beside = is_code(p, f) ? "" : folder_of(p->names[f->index], p->arena);
    text out = {.arena = p->arena};
    const char *copied = f->text;
    for (const source_directive *d = f->directives; d < f->directives + f->directive_count; d++) {
        if (d->target == NULL || d->target->is_built_in || finds_its_file(p, beside, d)) {
            continue;
        }
        text_add_bytes(&out, copied, (size_t)(d->operand.start - copied));
        text_add(&out, "\"");
        for (const char *at = beside; (at = strchr(at, '/')) != NULL; at++) {
            text_add(&out, "../");
        }
        text_printf(&out, "%s\"", p->names[d->target->index]);
        copied = d->end.start;
    }
    text_add(&out, copied);
    return text_string(&out);
}

/* Choosing ----------------------------------------------------------------------------------- */

/* Whether the files can lie at the top: for the first job beside what is there, and for a later one
 * as what is there. */
static bool fits(const placing *p, bool is_first) {
    for (uint32_t i = 0; i < p->files->count; i++) {
        if (p->names[i] == NULL) {
            continue;
        }
        uint32_t there = name_table_find(&p->others->names, p->names[i]);
        bool is_shared =
            there != NO_INDEX
            && strcmp(p->others->items[there].text, text_of(p, p->files->files[i])) == 0;
        if (!is_shared && !(is_first && there == NO_INDEX)) {
            return false;
        }
    }
    return true;
}

/* Jobs with the same files get the same one. */
static const char *own_folder(const program_source *source, arena *a) {
    digest sum = source->meaning;
    for (uint32_t i = 0; i < source->files->count; i++) {
        sum = digest_add_string(sum, path_name(source->files->files[i]->path));
    }
    return arena_printf(a, "kernels-%.8s/", digest_hex(sum).text);
}

copied_source program_source_copy(const job *j, const program_source *source, bool is_first,
                                  copied_files *all) {
    arena *a = all->names.arena;
    placing p = {j, source->files, all, .arena = a};
    const char *common = common_folder(&p);
    const char *job_folder = absolute_folder(j->folder, a);
    place(&p, begins_with(common, job_folder) ? job_folder : common, "");
    if (!fits(&p, is_first)) {
        place(&p, common, own_folder(source, a));
    }
    p.out.sources = ARENA_ARRAY(a, const char *, j->source_count);
    for (uint32_t i = 0; i < j->source_count; i++) {
        p.out.sources[i] = p.names[p.files->roots[i]->index];
    }
    for (uint32_t i = 0; i < p.files->count; i++) {
        const source_file *f = p.files->files[i];
        if (p.names[i] != NULL) {
            copied_files_add(all, p.names[i], text_of(&p, f));
        } else if (is_code(&p, f)) {
            p.out.code = text_of(&p, f);
        }
    }
    return p.out;
}
