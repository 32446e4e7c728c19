#include "source/source.h"

#include "source/source_files.h"

#include <string.h>

static digest meaning_of(const job *j, const program_source_files *files) {
    digest meaning = {0};
    for (uint32_t i = 0; i < j->source_count; i++) {
        meaning = digest_add_u64(meaning, files->roots[i]->index);
    }
    for (uint32_t i = 0; i < files->count; i++) {
        meaning = digest_add_digest(meaning, files->files[i]->token_digest);
    }
    return meaning;
}

static bool load_one(const job *j, stamp_set *sought, arena *a, program_source *out, error *err) {
    program_source_files *files = ARENA_NEW(a, program_source_files);
    *out = (program_source){.files = files};
    if (!source_files_load(j, sought, a, files, err)
        || !source_files_expand(j, files, a, &out->text, err)) {
        return false;
    }
    files->arena = files->answers.arena = a;
    out->options = arena_printf(a, "-cl-kernel-arg-info%s", files->options);
    out->build_key = digest_add_string(digest_add_string((digest){0}, out->text), out->options);
    out->meaning = meaning_of(j, files);
    return true;
}

bool program_source_seek(const job *j, stamp_set *sought, arena *a, program_source *out,
                         error *err) {
    if (!load_one(j, sought, a, out, err)) {
        return false;
    }
    program_source *programs = ARENA_ARRAY(a, program_source, j->program_count);
    out->programs = programs;
    out->program_count = j->program_count;
    for (uint32_t i = 0; i < j->program_count; i++) {
        const char *name = j->programs[i].name;
        job alone = job_with_program(j, i + 1);
        if (!load_one(&alone, sought, a, &programs[i], err)) {
            return fail_within(err, "program \"%s\"", name);
        }
        programs[i].name = arena_string(a, name);
        out->build_key = digest_add_digest(out->build_key, programs[i].build_key);
        /* A sum, so that their order in the job file is free. */
        out->meaning = digest_sum(out->meaning, digest_add_string(programs[i].meaning, name));
    }
    return true;
}

source_scan *program_source_scan(const program_source *source) {
    program_source_files *files = source->files;
    if (files->scan == NULL) {
        files->scan = scan_source(source->text, source->options, files->arena);
    }
    return files->scan;
}

bool program_source_recall(const program_source *source, digest question, bool *answer) {
    uint32_t kept = name_table_find(&source->files->answers, digest_hex(question).text);
    *answer = kept == true;
    return kept != NO_INDEX;
}

void program_source_remember(const program_source *source, digest question, bool answer) {
    program_source_files *files = source->files;
    name_table_add(&files->answers, arena_string(files->arena, digest_hex(question).text), answer);
}

static void add_names(const program_source *source, name_table *names) {
    char spelling[LIMIT_NAME_BYTES + 1];
    lexer l = lexer_start(source->text, strlen(source->text));
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        bool is_whole =
            t.kind == TOKEN_NAME && token_spell(t, spelling, sizeof spelling) < sizeof spelling;
        if (t.kind == TOKEN_NAME && !(is_whole && name_table_find(names, spelling) != NO_INDEX)) {
            name_table_add(names, token_spelling(t, names->arena), 0);
        }
    }
}

name_table program_source_names(const program_source *source, arena *a) {
    name_table names = {.arena = a};
    add_names(source, &names);
    return names;
}

name_table program_source_all_names(const program_source *own, arena *a) {
    name_table names = {.arena = a};
    for (uint32_t program = 0; program <= own->program_count; program++) {
        add_names(program_source_of(own, program), &names);
    }
    return names;
}

source_place program_source_place(const program_source *source, const char *mark, uint32_t line,
                                  uint32_t column_bytes, arena *a) {
    for (uint32_t i = 0; i < source->files->count; i++) {
        const source_file *f = source->files->files[i];
        if (strcmp(f->mark, mark) == 0 && line >= f->first_line && line <= f->last_line) {
            source_place place =
                source_file_place(f, source_file_byte_at(f, line, column_bytes), a);
            place.column = column_bytes > 0 ? place.column : 0;
            return place;
        }
    }
    return (source_place){0};
}
