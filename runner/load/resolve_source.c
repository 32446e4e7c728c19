/* What the compiler is given for the job's own source and for each of its programs: files or code,
 * folders to include from, defines and options. */
#include "load/resolver.h"

#include "load/settings.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A block's text begins on the line after its `|`, behind the indentation. */
static source_place code_place(const node *code) {
    source_place place = node_written(code).place;
    const char *line = strchr(place.line_text, '\n');
    if (!code->is_block || line == NULL) {
        return place;
    }
    line++;
    const char *first = line + strspn(line, " \n");
    uint32_t indentation = 0;
    while (first - indentation > line && first[-1 - (int64_t)indentation] == ' ') {
        indentation++;
    }
    return (source_place){place.file, line, place.line + 1, indentation + 1};
}

static bool read_sources(resolver *r, const node *paths, const node *code, job_program *out) {
    out->source_count = code != NULL ? 1 : node_item_count(paths);
    job_source *sources = ARENA_ARRAY(r->arena, job_source, out->source_count);
    out->sources = sources;
    if (code != NULL) {
        sources[0] = (job_source){.code = code->text, .place = code_place(code)};
        return true;
    }
    for (uint32_t i = 0; i < out->source_count; i++) {
        sources[i].place = node_item(paths, i)->place;
        if (!read_job_path(r, node_item(paths, i), &sources[i].path)) {
            return false;
        }
    }
    return true;
}

/* The job's own follow, if they have been read. */
static bool read_include_folders(resolver *r, const node *list, job_program *out) {
    uint32_t count = node_item_count(list);
    out->include_folder_count = count + r->job->include_folder_count;
    const char **folders = ARENA_ARRAY(r->arena, const char *, out->include_folder_count);
    out->include_folders = folders;
    for (uint32_t i = 0; i < out->include_folder_count; i++) {
        if (i >= count) {
            folders[i] = r->job->include_folders[i - count];
        } else if (!read_job_path(r, node_item(list, i), &folders[i])) {
            return false;
        }
    }
    return true;
}

/* Defines ------------------------------------------------------------------------------------ */

/* The double with the fewest digits that stands for this float. */
static double shortest_for_float(float value) {
    char text[32];
    for (int digits = 1;; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, (double)value);
        if (strtof(text, NULL) == value) {
            return strtod(text, NULL);
        }
    }
}

static const char *real_literal(double value, scalar_type type, arena *a) {
    if (!isfinite(value)) {
        return isnan(value) ? "NAN" : value < 0 ? "(-INFINITY)" : "INFINITY";
    }
    if (type == SCALAR_DOUBLE) {
        return arena_string(a, number_format(real_number(value)).text);
    }
    number_text text = number_format(real_number(shortest_for_float((float)value)));
    return type == SCALAR_HALF ? arena_printf(a, "((half)%sf)", text.text)
                               : arena_printf(a, "%sf", text.text);
}

static const char *integer_literal(number value, const job_scalar *given, arena *a) {
    int64_t whole = 0;
    uint64_t large = 0;
    if (!number_as_integer(value, &whole) && scalar_store(SCALAR_ULONG, value, &large)) {
        return arena_printf(a, "%" PRIu64 "UL", large);
    }
    if (whole == INT64_MIN) {
        return "(-9223372036854775807L - 1)";
    }
    /* Suffixes, where a type has one, keep the macro usable in `#if`. */
    static const char *const suffixes[SCALAR_TYPE_COUNT] = {
        [SCALAR_INT] = "", [SCALAR_UINT] = "U", [SCALAR_LONG] = "L", [SCALAR_ULONG] = "UL"};
    const char *suffix = given->has_cast ? suffixes[given->cast] : "";
    return suffix != NULL ? arena_printf(a, "%" PRId64 "%s", whole, suffix)
                          : arena_printf(a, "((%s)%" PRId64 ")", scalar_name(given->cast), whole);
}

static bool read_typed_text(resolver *r, const node *map, const char **out) {
    const node *text = node_find(map, "text");
    *out = text->text;
    bool runs_on = strpbrk(text->text, "\n\r") != NULL
                   || (text->count > 0 && text->text[text->count - 1] == '\\');
    return !runs_on || fail_at(r->err, text->place, "a define's text is one line");
}

static bool read_define(resolver *r, const node *n, const char **out) {
    if (n->kind == NODE_MAP) {
        return read_typed_text(r, n, out);
    }
    if (n->kind == NODE_EMPTY) { /* as -DNAME */
        *out = "1";
        return true;
    }
    job_scalar given = {0};
    number value;
    if (!read_cast(r, n, 0, &given) || !expr_eval(given.value, NULL, &value, r->err)) {
        if (n->kind == NODE_TEXT && isalpha((unsigned char)n->text[0])) {
            error_append(r->err, "; text is written as {text: \"%.80s\"}", n->text);
        }
        return false;
    }
    *out = (given.has_cast ? scalar_is_real(given.cast) : value.is_real)
               ? real_literal(number_as_real(value), given.has_cast ? given.cast : SCALAR_DOUBLE,
                              r->arena)
               : integer_literal(value, &given, r->arena);
    return true;
}

static bool read_defines(resolver *r, const node *map, job_program *out) {
    out->define_count = node_count(map);
    job_define *defines = ARENA_ARRAY(r->arena, job_define, out->define_count);
    out->defines = defines;
    for (uint32_t i = 0; i < out->define_count; i++) {
        const node *key = node_key(map, i);
        defines[i].name = key->text;
        if (!is_identifier(key->text) || key->count > LIMIT_NAME_BYTES) {
            return check_value_name(key, r->err);
        }
        if (!read_define(r, node_value(map, i), &defines[i].text)) {
            return fail_within(r->err, "define \"%s\"", key->text);
        }
    }
    return true;
}

/* Programs ----------------------------------------------------------------------------------- */

/* `written` has the values of the keys from `source` to `options`. */
static bool read_program(resolver *r, const node *const *written, job_program *out) {
    const node *options = written[KEY_OPTIONS - KEY_SOURCE];
    out->options = options != NULL && options->kind == NODE_TEXT ? options->text : "";
    return read_sources(r, written[0], written[KEY_CODE - KEY_SOURCE], out)
           && read_include_folders(r, written[KEY_INCLUDE - KEY_SOURCE], out)
           && read_defines(r, written[KEY_DEFINES - KEY_SOURCE], out);
}

static bool read_named_program(resolver *r, const node *name, const node *map, job_program *out) {
    fields f;
    *out = (job_program){.name = name->text, .place = name->place};
    if (!check_value_name(name, r->err)) {
        return false;
    }
    return (node_expect(map, NODE_MAP, "a map such as {source: blur.cl}", r->err)
            && fields_read(map, GROUP_PROGRAM, &f, r->err)
            && read_program(r, &f.at[KEY_PROGRAM_SOURCE], out)
            && (out->source_count > 0 || fail_at(r->err, map->place, "it names no file")))
           || fail_within(r->err, "program \"%s\"", out->name);
}

static bool check_own_settings_are_used(resolver *r) {
    const job *j = r->job;
    key_id key = j->define_count > 0 ? KEY_DEFINES : KEY_OPTIONS;
    return j->source_count > 0 || j->program_count == 0
           || (j->define_count == 0 && j->options[0] == '\0')
           || fail_at(r->err, r->written.at[key]->place,
                      "these \"%s\" are for the job's own \"source\", and it has none; move them "
                      "into each program that needs them",
                      key_spec_of(key)->name);
}

bool resolve_source(resolver *r) {
    job_program own = {.place = r->job->place};
    if (!read_program(r, &r->written.at[KEY_SOURCE], &own)) {
        return false;
    }
    job_take_source(r->job, &own);
    const node *map = r->written.at[KEY_PROGRAMS];
    job_program *programs = ARENA_ARRAY(r->arena, job_program, node_count(map));
    r->job->programs = programs;
    r->job->program_count = node_count(map);
    for (uint32_t i = 0; i < r->job->program_count; i++) {
        if (!read_named_program(r, node_key(map, i), node_value(map, i), &programs[i])) {
            return false;
        }
    }
    return check_own_settings_are_used(r);
}
