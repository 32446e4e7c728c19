#include "load/settings.h"

#include "base/file.h"
#include "base/units.h"
#include "expr/expr_lexer.h"
#include "load/fields.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool word_as_flag(const char *word, bool *out) {
    uint32_t index = word_index("false true no yes off on 0 1", word);
    if (index != NO_INDEX) {
        *out = index % 2 == 1;
    }
    return index != NO_INDEX;
}

bool read_flag(const node *n, bool *out, error *err) {
    return n == NULL || word_as_flag(n->text, out) || node_expect(n, 0, "true or false", err);
}

static const char *path_from(const char *folder, const char *written, arena *a) {
    return path_starts_at_home(written) ? path_from_home(a, written)
                                        : path_join(a, folder, written);
}

bool read_path(const node *n, const char *folder, arena *a, const char **out, error *err) {
    if (n == NULL) {
        return true;
    }
    if (!node_expect(n, n->count > 0 ? NODE_TEXT : 0, "a path", err)) {
        return false;
    }
    if (n->count >= LIMIT_PATH_BYTES) {
        return fail_at(err, n->place, "the path is longer than the limit of %d bytes",
                       LIMIT_PATH_BYTES - 1);
    }
    if (strchr(n->text, '\n') != NULL) {
        return fail_at(err, n->place,
                       "a path is one line; a kernel's own text goes under \"code\"\n  In double "
                       "quotes \\n is a line break: write folders with /.");
    }
    *out = path_from(folder, node_unaltered(n), a);
    /* A web page may have put its own spaces into the path too. */
    if (n->is_altered && *out != NULL && !file_exists(*out)) {
        const char *plain = path_from(folder, n->text, a);
        *out = file_exists(plain) ? plain : *out;
    }
    return *out != NULL
           || fail_at(err, n->place, "~ stands for the home folder, but HOME is not set");
}

static bool read_cap(const node *n, arena *a, budget_cap *out, error *err) {
    if (n == NULL) {
        return true;
    }
    out->origin = arena_printf(a, "%s:%" PRIu32, n->place.file, n->place.line);
    return parse_size(n->text, &out->bytes, err) || fail_near(err, n->place);
}

const char *budget_part_name(budget_part part) {
    return key_spec_of((key_id)(KEY_TOTAL + part))->name;
}

bool read_budget(const node *n, arena *a, budget *out, error *err) {
    if (n == NULL || n->kind == NODE_TEXT) {
        return read_cap(n, a, &out->parts[BUDGET_TOTAL], err);
    }
    fields f;
    bool ok = fields_read(n, GROUP_BUDGET, &f, err);
    for (int part = 0; ok && part < BUDGET_PART_COUNT; part++) {
        ok = read_cap(f.at[KEY_TOTAL + part], a, &out->parts[part], err);
    }
    return ok;
}

static bool check_name_length(const node *n, error *err) {
    return n->count <= LIMIT_NAME_BYTES
           || fail_at(err, n->place, "the name is longer than the limit of %d bytes",
                      LIMIT_NAME_BYTES);
}

bool check_file_name(const node *n, const char *what, error *err) {
    bool is_sound = n->count > 0 && n->text[0] != '.';
    for (uint32_t i = 0; i < n->count; i++) {
        is_sound = is_sound && n->text[i] != '/' && !iscntrl((unsigned char)n->text[i]);
    }
    return check_name_length(n, err)
           && (is_sound
               || fail_at(err, n->place,
                          "\"%s\" cannot name %s: the name becomes a file's, so it must not be "
                          "empty, begin with a dot, or hold \"/\" or a control character",
                          n->text, what));
}

bool check_value_name(const node *n, error *err) {
    if (!check_name_length(n, err)) {
        return false;
    }
    if (strcmp(n->text, "step") == 0 || is_expr_keyword(n->text)) {
        return fail_at(err, n->place, "the name \"%s\" is reserved; choose another", n->text);
    }
    return is_identifier(n->text)
           || fail_at(err, n->place, "\"%s\" cannot be a name; %s", n->text,
                      strpbrk(n->text, ":=") != NULL
                          ? "a key is followed by a colon and a space"
                          : "use ASCII letters, digits and _, with no digit first");
}
