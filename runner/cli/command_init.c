/* `clrunner init`. */
#include "cli/commands.h"

#include "base/file.h"
#include "base/shell.h"
#include "base/suggest.h"
#include "cli/own_path.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_EXAMPLE "heat"
#define EXAMPLE_FILE_BYTES (256 * MIB)

typedef struct {
    arena *arena;
    const char *root;
    const char *inner; /* the folder being listed, under the root */
    string_list found;
} listing;

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool list_sorted(listing *l, file_visitor *visit, error *err) {
    bool listed = file_list(l->root, visit, l, err);
    if (l->found.count > 0) {
        qsort((void *)l->found.items, l->found.count, sizeof *l->found.items, by_name);
    }
    return listed;
}

static bool note_example(void *context, const char *name, error *err) {
    (void)err;
    listing *l = context;
    if (file_exists(path_format("%s/%s/jobs.yaml", l->root, name).text)) {
        *ARENA_PUSH(l->arena, l->found.items, l->found.count) = arena_string(l->arena, name);
    }
    return true;
}

/* An example in a checkout may have been run in place. */
static bool note_file(void *context, const char *name, error *err) {
    listing *l = context;
    if (name[0] == '.' || strcmp(name, "results") == 0 || strcmp(name, "__pycache__") == 0) {
        return true;
    }
    const char *outer = l->inner;
    const char *relative = path_join(l->arena, outer, name);
    const char *path = path_join(l->arena, l->root, relative);
    file_facts facts;
    if (!file_look(path, &facts, err)) {
        return false;
    }
    if (facts.kind != FILE_FOLDER) {
        *ARENA_PUSH(l->arena, l->found.items, l->found.count) = relative;
        return true;
    }
    l->inner = relative;
    bool listed = file_list(path, note_file, l, err);
    l->inner = outer;
    return listed;
}

/* Found from the program, so that an installed tree can move. */
static bool list_examples(listing *examples, error *err) {
    static const char *const places[] = {"examples", "../share/clrunner/examples"};
    const char *program = NULL;
    if (!own_path(examples->arena, &program, err)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(places) && examples->found.count == 0; i++) {
        examples->root = path_join(examples->arena, path_parent(program).text, places[i]);
        if (!list_sorted(examples, note_example, err)) {
            return false;
        }
    }
    return examples->found.count > 0
           || fail(err, ERROR_SYSTEM, "no examples are installed in %s", examples->root);
}

static const char *joined(const string_list *names, arena *a) {
    text all = {.arena = a};
    for (uint32_t i = 0; i < names->count; i++) {
        text_printf(&all, "%s%s", i > 0 ? ", " : "", names->items[i]);
    }
    return text_string(&all);
}

static bool check_name(const listing *examples, const char *name, error *err) {
    suggestion nearest = {.word = name};
    for (uint32_t i = 0; i < examples->found.count; i++) {
        if (strcmp(name, examples->found.items[i]) == 0) {
            return true;
        }
        suggestion_offer(&nearest, examples->found.items[i]);
    }
    error_set(err, ERROR_INPUT, "there is no example \"%s\"", name);
    bool near = suggestion_append(&nearest, err);
    error_append(err, "\n  The examples are %s.", joined(&examples->found, examples->arena));
    if (!near) {
        error_append(err, "\n  To make a folder of that name: clrunner init " DEFAULT_EXAMPLE " %s",
                     shell_quote(name, examples->arena));
    }
    return false;
}

static bool check_room(const listing *files, const char *folder, error *err) {
    for (uint32_t i = 0; i < files->found.count; i++) {
        const char *path = path_join(files->arena, folder, files->found.items[i]);
        file_facts facts;
        if (!file_look(path, &facts, err)) {
            return false;
        }
        if (facts.kind != FILE_ABSENT) {
            return fail(err, ERROR_INPUT,
                        "%s is there already, so nothing was copied\n"
                        "  Name another folder: clrunner init %s DIR",
                        path, path_name(files->root));
        }
    }
    return true;
}

static bool copy_file(const char *from, const char *to, arena *a, error *err) {
    char *bytes = NULL;
    uint64_t size_bytes = 0;
    file copy = {0};
    bool copied = file_read_all(from, EXAMPLE_FILE_BYTES, a, &bytes, &size_bytes, err)
                  && file_make_folders(path_parent(to).text, err)
                  && file_open(&copy, to, O_WRONLY | O_CREAT | O_EXCL, err)
                  && file_write_at(&copy, bytes, size_bytes, 0, err);
    error ignored;
    if (!copied && copy.is_open && !file_remove(to, &ignored)) {
        error_append(err, "\n  %s is left incomplete.", to);
    }
    file_close(&copy);
    return copied;
}

static bool copy_files(const listing *files, const char *folder, error *err) {
    arena *a = files->arena;
    for (uint32_t i = 0; i < files->found.count; i++) {
        const char *name = files->found.items[i];
        if (!copy_file(path_join(a, files->root, name), path_join(a, folder, name), a, err)) {
            return false;
        }
    }
    return true;
}

exit_status command_init(const invocation *call) {
    arena *a = call->arena;
    const string_list *operands = &call->line->operands;
    const char *name = operands->count > 0 ? operands->items[0] : DEFAULT_EXAMPLE;
    const char *folder = operands->count > 1 ? operands->items[1] : name;
    listing examples = {.arena = a};
    error err;
    if (!list_examples(&examples, &err) || !check_name(&examples, name, &err)) {
        return command_failure(call, &err);
    }
    listing files = {.arena = a, .root = path_join(a, examples.root, name), .inner = ""};
    if (!list_sorted(&files, note_file, &err) || !check_room(&files, folder, &err)
        || !copy_files(&files, folder, &err)) {
        return command_failure(call, &err);
    }
    text out = {.arena = a};
    const char *jobs = shell_quote(path_join(a, folder, "jobs.yaml"), a);
    text_printf(&out, "Copied %s to %s. Next:\n  clrunner plan %s\n  clrunner %s\n",
                joined(&files.found, a), folder, jobs, jobs);
    if (operands->count == 0) {
        text_printf(&out, "`clrunner init EXAMPLE` copies any of %s.\n",
                    joined(&examples.found, a));
    }
    console_print(call->console, text_string(&out));
    return EXIT_DONE;
}
