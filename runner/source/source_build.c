/* Builds a source, and puts the compiler's words at the user's own files. */
#include "base/lookalike.h"
#include "base/utf8.h"
#include "source/diagnostic.h"
#include "source/source.h"
#include "source/source_files.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 5, MOST_LOG_BYTES = 4000 };

/* Some compilers, Oclgrind's among them, ignore #line. They count the lines of the whole text, and
 * give it a name of their own. */
static diagnostic as_marked(const program_source *source, const diagnostic *d, arena *a) {
    bool counts_whole_text =
        fnmatch("@(input.cl|<kernel>|<source>|<program source>)", d->mark, FNM_EXTMATCH) == 0
        && program_source_place(source, d->mark, d->line, 0, a).file == NULL;
    return counts_whole_text ? diagnostic_obey_line_marks(source->text, *d, a) : *d;
}

static const source_fault *fault_of(const program_source_files *files, const diagnostic *d) {
    const char *mark = strstr(d->words, SOURCE_FAULT_MARK " ");
    uint64_t index =
        mark != NULL ? strtoull(mark + sizeof SOURCE_FAULT_MARK, NULL, 10) : UINT64_MAX;
    return index < files->fault_count ? &files->faults[index] : NULL;
}

/* Of a line, before any comment. */
static size_t code_bytes(const char *line) {
    size_t at = strcspn(line, "/\n");
    while (line[at] == '/' && line[at + 1] != '/' && line[at + 1] != '*') {
        at += 1 + strcspn(line + at + 1, "/\n");
    }
    return at;
}

static token token_at(source_place place) {
    const char *at = place.line_text != NULL ? place.line_text : "";
    at = utf8_skip(at, place.column > 0 ? place.column - 1 : 0);
    lexer l = lexer_start(at, strcspn(at, "\n"));
    return lexer_next(&l);
}

static const char *owner_of(const program_source *source) {
    return source->name != NULL ? "program" : "job";
}

/* Params and defines are easily taken for each other. */
static void name_job_value(const program_source *source, const char *name, const char *words,
                           error *err) {
    const program_source_files *files = source->files;
    if (name_table_find(&files->defines, name) != NO_INDEX) {
        error_append(err, "; \"%s\" is replaced here, as one of the %s's \"defines\"", name,
                     owner_of(source));
    } else if (name_table_find(&files->params, name) != NO_INDEX && strstr(words, "undeclared")) {
        error_append(err, "; to use the param \"%s\", make it an argument of the kernel", name);
    } else if (fnmatch("clr_@(bits|uniform|normal)?(_double)", name, FNM_EXTMATCH) == 0
               && fnmatch("*@(implicit|undeclared)*", words, FNM_EXTMATCH) == 0) {
        error_append(err, "; it needs #include <clrunner/random.h>");
    }
}

static void describe(const program_source *source, const diagnostic *said, arena *a, error *err) {
    diagnostic d = as_marked(source, said, a);
    const source_fault *fault = fault_of(source->files, &d);
    source_place place = program_source_place(source, d.mark, d.line, d.column_bytes, a);
    if (fault != NULL) {
        error_set_at(err, source_file_place(fault->file, fault->at, a), "%s", fault->problem);
    } else if (place.file != NULL) {
        error_set_at(err, place, "%s", d.words);
        lookalike_append(place.line_text, code_bytes(place.line_text), err);
        name_job_value(source, token_spelling(token_at(place), a), d.words, err);
    } else if (strcmp(d.mark, SOURCE_DEFINES_MARK) == 0) {
        error_set_at(err, source->files->job_place, "in the %s's \"defines\": %s", owner_of(source),
                     d.words);
    } else {
        error_set_at(err, (source_place){d.mark, NULL, d.line, d.column_bytes}, "%s", d.words);
    }
}

/* The message takes in the first error's excerpt, so that each error stands above its own. */
static void append_further_errors(const program_source *source, const char *rest, arena *a,
                                  error *err) {
    uint64_t count = 1;
    for (diagnostic d; diagnostic_next(&rest, true, a, &d);) {
        if (++count > MOST_SHOWN) {
            continue;
        }
        if (err->excerpt[0] != '\0') {
            error_append(err, "\n%s", err->excerpt);
            err->excerpt[0] = '\0';
        }
        error further;
        char formatted[ERROR_TEXT_BYTES];
        describe(source, &d, a, &further);
        error_append(err, "\n%s", error_format(&further, formatted));
    }
    if (count > MOST_SHOWN) {
        error_append(err, "\n%" PRIu64 " more error%s; --verbose shows all that the compiler said",
                     count - MOST_SHOWN, plural(count - MOST_SHOWN));
    }
}

/* The log's beginning, without the space at its end. */
static int shown_length(const char *said) {
    size_t length = strnlen(said, MOST_LOG_BYTES);
    while (length > 0 && strchr(" \r\n", said[length - 1]) != NULL) {
        length--;
    }
    return (int)length;
}

/* Only the first error at a place counts: after it, the compiler goes on with a guess. */
static const char *find_missing_type(const program_source *source, const char *said,
                                     const device_facts *facts, arena *a, source_place *place) {
    const char *rest = said;
    diagnostic last = {0};
    for (diagnostic d; diagnostic_next(&rest, true, a, &d); last = d) {
        d = as_marked(source, &d, a);
        *place = program_source_place(source, d.mark, d.line, d.column_bytes, a);
        const char *type = diagnostic_missing_type(d.words, token_at(*place), facts);
        if (type != NULL && (d.line != last.line || d.column_bytes != last.column_bytes)) {
            return type;
        }
    }
    *place = (source_place){0};
    /* Intel's back end, which names no place. */
    return strcasestr(said, "double type is not supported") != NULL ? "double" : NULL;
}

static void explain_failure(const program_source *source, const char *said,
                            const device_facts *facts, arena *a, error *err) {
    source_place place;
    const char *type = find_missing_type(source, said, facts, a, &place);
    if (type != NULL) {
        error_set(err, ERROR_REFUSED,
                  "the kernels compute in %s precision, which %s does not have; use float, or a "
                  "device for which `clrunner devices` lists %s",
                  type, facts->name, type);
        error_add_place(err, place.file != NULL ? place : source->files->job_place);
        return;
    }
    const char *rest = said;
    diagnostic first;
    if (diagnostic_next(&rest, true, a, &first)) {
        describe(source, &first, a, err);
        if (fault_of(source->files, &first) == NULL) {
            append_further_errors(source, rest, a, err);
        }
        return;
    }
    if (shown_length(said) > 0) {
        error_set(err, ERROR_INPUT, "the kernels do not build: %.*s", shown_length(said), said);
    }
    if (source->files->options[0] != '\0') {
        error_append(err, "\nThe %s's \"options\" are:%s", owner_of(source),
                     source->files->options);
    }
    error_add_place(err, (source_place){.file = source->files->job_place.file,
                                        .line = source->files->job_place.line});
}

static void pass_on_warnings(const program_source *source, const char *said, arena *a,
                             const logger *log) {
    diagnostic d;
    for (int shown = 0; shown < MOST_SHOWN && diagnostic_next(&said, false, a, &d); shown++) {
        error warning;
        char formatted[ERROR_TEXT_BYTES];
        describe(source, &d, a, &warning);
        log_warning(log, "%s", error_format(&warning, formatted));
    }
}

bool program_source_build(const program_source *source, device *d, const logger *log,
                          device_program **out, error *err) {
    const char *said = "";
    bool built = device_build(d, source->text, source->options, out, &said, err);
    arena scratch = {0};
    if (said[strspn(said, " \r\n")] != '\0') {
        log_detail(log, "the compiler said:\n%s", said);
    }
    if (built) {
        pass_on_warnings(source, said, &scratch, log);
    } else if (err->kind == ERROR_INPUT) {
        explain_failure(source, said, device_facts_of(d), &scratch, err);
    } else if (shown_length(said) > 0) {
        /* NVIDIA's assembler fails with a code of its own, and gives its reason only here. */
        error_append(err, "; the compiler said:\n%.*s", shown_length(said), said);
    }
    arena_free(&scratch);
    return built || (source->name != NULL && fail_within(err, "program \"%s\"", source->name));
}
