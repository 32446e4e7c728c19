/* Puts each included file in the place of its #include. No #if is evaluated, since only the
 * compiler knows its own macros: a file goes in wherever it may be wanted, guard and all, and is
 * left out only where it has certainly been included before. */
#include "base/text.h"
#include "base/units.h"
#include "source/source_files.h"

#include <string.h>

/* A file without a guard may include itself, as a template does. Deeper than this it is a cycle,
 * unless that passes through a guarded file, which will end it. */
enum { MOST_OPEN_COPIES = 2 };

/* One branch of an #if, or what lies outside them all. */
typedef struct branch {
    struct branch *outer;
    bool has_ended;
} branch;

/* How many copies of a file have been opened since the innermost guarded file was. */
typedef struct {
    uint32_t count;
    uint32_t guarded_depth;
} open_copies;

typedef struct {
    open_copies copies;
    const branch *included_in; /* or NULL */
} file_state;

typedef struct {
    program_source_files *files;
    arena *arena;
    text out;
    file_state *states; /* by file */
    branch *branch;     /* the innermost */
    uint32_t file_depth;
    uint32_t guarded_depth;
    uint32_t expansions;
} expander;

static bool expand_file(expander *x, const source_file *f, error *err);

/* Branches ----------------------------------------------------------------------------------- */

static void enter_branch(expander *x) {
    branch *inner = ARENA_NEW(x->arena, branch);
    inner->outer = x->branch;
    x->branch = inner;
}

static void leave_branch(expander *x) {
    x->branch->has_ended = true;
    x->branch = x->branch->outer;
}

static void follow_branches(expander *x, const source_file *f, const source_directive *d) {
    if (f->guard != NULL && d->depth == 0) {
        return;
    }
    if (d->kind != DIRECTIVE_IF) {
        leave_branch(x);
    }
    if (d->kind != DIRECTIVE_ENDIF) {
        enter_branch(x);
    }
}

static bool is_guarded(const source_file *f) {
    return f->guard != NULL || f->is_always_once;
}

static bool is_certainly_included(const expander *x, const source_file *f) {
    const branch *b = x->states[f->index].included_in;
    return is_guarded(f) && b != NULL && !b->has_ended;
}

/* Text --------------------------------------------------------------------------------------- */

static void mark_line(expander *x, const source_file *f, uint32_t line_in_text) {
    text_printf(&x->out, "#line %" PRIu32 " \"%s\"\n", f->first_line + line_in_text - 1, f->mark);
}

static void copy_up_to(expander *x, const char **copied, const char *end) {
    text_add_bytes(&x->out, *copied, (size_t)(end - *copied));
    *copied = end;
}

/* Goes on behind a directive, telling the compiler which line that is. */
static void resume_after(expander *x, const source_file *f, const source_directive *d,
                         const char **copied) {
    text_add(&x->out, "\n");
    mark_line(x, f, d->end.line + 1);
    *copied = d->end.start + (*d->end.start == '\n');
}

/* Includes ----------------------------------------------------------------------------------- */

static uint32_t count_open_copies(const expander *x, const source_file *f) {
    open_copies copies = x->states[f->index].copies;
    return copies.guarded_depth == x->guarded_depth ? copies.count : 0;
}

static const char *problem_with(const expander *x, const source_directive *d) {
    if (count_open_copies(x, d->target) >= MOST_OPEN_COPIES) {
        return arena_printf(x->arena, "%s includes itself without end; put #pragma once at its top",
                            d->target->path);
    }
    if (x->file_depth > LIMIT_INCLUDE_DEPTH) {
        return arena_printf(x->arena, "includes are nested deeper than the limit of %d",
                            LIMIT_INCLUDE_DEPTH);
    }
    return NULL;
}

static bool expand_include(expander *x, const source_file *f, const source_directive *d,
                           error *err) {
    if (d->target != NULL && is_certainly_included(x, d->target)) {
        return true;
    }
    if (++x->expansions > LIMIT_INCLUDES) {
        return fail_at(err, source_file_place(f, d->opening.start, x->arena),
                       "the kernel source expands to more than the limit of %s includes; give "
                       "its headers #pragma once, and include them outside any #if",
                       format_count(LIMIT_INCLUDES).text);
    }
    const char *problem = d->target != NULL ? problem_with(x, d) : d->problem;
    if (d->target != NULL && problem == NULL) {
        text_add(&x->out, "\n");
        return expand_file(x, d->target, err);
    }
    if (x->branch->outer == NULL) {
        return fail_at(err, source_file_place(f, d->operand.start, x->arena), "%s", problem);
    }
    text_printf(&x->out, "#error " SOURCE_FAULT_MARK " %" PRIu32, x->files->fault_count);
    *ARENA_PUSH(x->arena, x->files->faults, x->files->fault_count) =
        (source_fault){f, d->operand.start, problem};
    return true;
}

/* Files -------------------------------------------------------------------------------------- */

#define ONCE_MACRO "CLRUNNER_ONCE_%" PRIu32

/* The compiler skips a #line in a branch that it does not take, so once lines have been put in,
 * the end of every branch gets a mark too. */
static bool expand_body(expander *x, const source_file *f, error *err) {
    const char *copied = f->text;
    bool lines_moved = false;
    for (uint32_t i = 0; i < f->directive_count; i++) {
        const source_directive *d = &f->directives[i];
        if (d->kind == DIRECTIVE_INCLUDE || d->kind == DIRECTIVE_ONCE) {
            copy_up_to(x, &copied, d->opening.start);
            if (d->kind == DIRECTIVE_ONCE) {
                text_printf(&x->out, "#define " ONCE_MACRO, f->index);
            } else if (!expand_include(x, f, d, err)) {
                return false;
            }
            resume_after(x, f, d, &copied);
            lines_moved = true;
        } else if (d->kind != DIRECTIVE_MACRO) {
            follow_branches(x, f, d);
            if (lines_moved && d->kind != DIRECTIVE_IF) {
                copy_up_to(x, &copied, d->end.start);
                resume_after(x, f, d, &copied);
            }
        }
    }
    copy_up_to(x, &copied, f->text + f->length);
    text_add(&x->out, "\n\n"); /* the first may be spliced away */
    return true;
}

static bool check_size(const expander *x, const source_file *f, uint64_t more_bytes, error *err) {
    uint64_t bytes = x->out.length + more_bytes;
    if (bytes > LIMIT_SOURCE_BYTES) {
        return fail_at(err, (source_place){.file = f->path},
                       "with its includes, the kernel source is larger than the limit of %s",
                       format_bytes(LIMIT_SOURCE_BYTES).text);
    }
    return arena_check_room(x->out.arena, bytes > x->out.capacity ? bytes : 0, err)
           || fail_near(err, (source_place){.file = f->path});
}

static bool expand_file(expander *x, const source_file *f, error *err) {
    file_state *state = &x->states[f->index];
    bool may_be_skipped = f->has_once && !f->is_always_once;
    state->included_in = x->branch;
    if (f->has_once) {
        text_printf(&x->out, "#ifndef " ONCE_MACRO "\n", f->index);
    }
    if (may_be_skipped) {
        enter_branch(x);
    }
    mark_line(x, f, 1);
    open_copies outer = state->copies;
    state->copies = (open_copies){count_open_copies(x, f) + 1, x->guarded_depth};
    x->guarded_depth += is_guarded(f);
    x->file_depth++;
    if (!check_size(x, f, f->length, err) || !expand_body(x, f, err)) {
        return false;
    }
    x->file_depth--;
    x->guarded_depth -= is_guarded(f);
    state->copies = outer;
    if (may_be_skipped) {
        leave_branch(x);
    }
    text_add(&x->out, f->has_once ? "#endif\n" : "");
    return check_size(x, f, 0, err);
}

static void add_defines(text *out, const job *j) {
    for (uint32_t i = 0; i < j->define_count; i++) {
        text_printf(out, "#line 1 \"" SOURCE_DEFINES_MARK "\"\n#define %s ", j->defines[i].name);
        for (const char *line = j->defines[i].text; *line != '\0';) {
            size_t length = strcspn(line, "\r\n");
            text_add_bytes(out, line, length);
            line += length + strspn(line + length, "\r\n");
            text_add(out, *line != '\0' ? " " : "");
        }
        text_add(out, "\n\n");
    }
}

bool source_files_expand(const job *j, program_source_files *files, arena *a, const char **out,
                         error *err) {
    expander x = {.files = files,
                  .arena = a,
                  .out = {.arena = a},
                  .states = ARENA_ARRAY(a, file_state, files->count)};
    enter_branch(&x);
    if (j->source_count > 0) {
        add_defines(&x.out, j);
    }
    for (uint32_t i = 0; i < j->source_count; i++) {
        if (!is_certainly_included(&x, files->roots[i]) && !expand_file(&x, files->roots[i], err)) {
            return false;
        }
    }
    *out = text_string(&x.out);
    return true;
}
