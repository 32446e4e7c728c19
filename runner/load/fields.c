#include "load/fields.h"

#include "base/suggest.h"
#include "base/units.h"

#include <string.h>

/* Messages ----------------------------------------------------------------------------------- */

/* Appends "a, b or c". */
static void append_words(const char *words, error *err) {
    for (const char *word = words; *word != '\0';) {
        size_t length = strcspn(word, " ");
        bool is_last = word[length] == '\0';
        error_append(err, "%s%.*s",
                     word == words ? ""
                     : is_last     ? " or "
                                   : ", ",
                     (int)length, word);
        word += length + !is_last;
    }
}

static void append_expected(const key_spec *spec, error *err) {
    if (spec->choices != NULL) {
        append_words(spec->choices, err);
    } else {
        error_append(err, "%s", spec->expects);
    }
}

static void append_keys(key_group group, uint32_t flags, error *err) {
    const char *separator = "";
    for (key_id key = group_spec_of(group)->first; key <= group_spec_of(group)->last; key++) {
        if ((key_spec_of(key)->flags & flags) == flags) {
            error_append(err, "%s%s", separator, key_spec_of(key)->name);
            separator = ", ";
        }
    }
}

/* Where a key that is out of place most likely belongs. */
static key_group home_of(const char *name) {
    static const key_group likely[] = {GROUP_JOB,    GROUP_FILE,   GROUP_OUTPUT,
                                       GROUP_BUFFER, GROUP_RANDOM, GROUP_STAGE};
    for (size_t i = 0; i < COUNT_OF(likely); i++) {
        if (key_find(likely[i], name) != KEY_COUNT) {
            return likely[i];
        }
    }
    return GROUP_NONE;
}

static bool refuse_key(const node *key, key_group group, error *err) {
    suggestion s = {.word = key->text};
    for (key_id known = group_spec_of(group)->first; known <= group_spec_of(group)->last; known++) {
        suggestion_offer(&s, key_spec_of(known)->name);
    }
    key_group home = home_of(key->text);
    error_set_at(err, key->place, "unknown key \"%.200s\"", key->text);
    if (strpbrk(key->text, ":=") != NULL) {
        error_append(err, "; a key is followed by a colon and a space");
    } else if (home != GROUP_NONE && group != GROUP_MACHINE) {
        error_append(err, " in %s; it belongs in %s", group_spec_of(group)->title,
                     group_spec_of(home)->title);
        suggestion_append(&s, err);
    } else if (!suggestion_append(&s, err)) {
        error_append(err, "; the keys of %s are ", group_spec_of(group)->title);
        append_keys(group, 0, err);
    }
    return false;
}

static bool refuse_choice(const node *value, const key_spec *spec, error *err) {
    error_set_at(err, value->place, "\"%s\" cannot be \"%.200s\"; write ", spec->name, value->text);
    append_words(spec->choices, err);
    return false;
}

/* One map ------------------------------------------------------------------------------------ */

static bool check_value(const node *key, const node *value, const key_spec *spec, error *err) {
    if (!node_expect(value, spec->kinds, spec->expects, err)) {
        return fail_within(err, "\"%s\"", spec->name);
    }
    if (spec->most > 0 && node_count(value) > spec->most) {
        return fail_at(err, key->place, "\"%s\" has %s items, more than the limit of %s",
                       spec->name, format_count(value->count).text, format_count(spec->most).text);
    }
    return spec->choices == NULL || word_index(spec->choices, value->text) != NO_INDEX
           || refuse_choice(value, spec, err);
}

static bool read_pair(const node *key, const node *value, key_group group, fields *out,
                      error *err) {
    key_id id = key_find(group, key->text);
    if (id == KEY_COUNT && group == GROUP_INPUT && value->kind == NODE_EMPTY) {
        return fail_at(
            err, key->place,
            "YAML takes these braces for a map; for a path, write \"{%.200s}\" in quotes",
            key->text);
    }
    if (id == KEY_COUNT) {
        return (group == GROUP_FILE && strncmp(key->text, "x-", 2) == 0)
               || refuse_key(key, group, err);
    }
    if ((key_spec_of(id)->flags & KEY_IS_ALTERNATIVE) != 0) {
        if (out->alternative != KEY_COUNT) {
            return fail_at(err, key->place, "%s cannot have both \"%s\" and \"%s\"%s",
                           group_spec_of(group)->title, key_spec_of(out->alternative)->name,
                           key->text, group == GROUP_STAGE ? "; begin each stage with \"- \"" : "");
        }
        out->alternative = id;
    }
    out->at[id] = value;
    return check_value(key, value, key_spec_of(id), err);
}

/* The key of the map that this one goes with, or NULL. */
static const char *companion(const node *map, const key_spec *spec) {
    for (uint32_t i = 0; i < node_count(map); i++) {
        if (word_index(spec->with, node_key(map, i)->text) != NO_INDEX) {
            return node_key(map, i)->text;
        }
    }
    return NULL;
}

static source_place key_place(const node *map, const char *name) {
    uint32_t i = 0;
    while (strcmp(node_key(map, i)->text, name) != 0) {
        i++;
    }
    return node_key(map, i)->place;
}

static bool check_presence(const node *map, const fields *f, key_id key, error *err) {
    const key_spec *spec = key_spec_of(key);
    bool is_missing = f->at[key] == NULL && (spec->flags & KEY_IS_REQUIRED) != 0;
    if (spec->with == NULL) {
        if (is_missing) {
            error_set_at(err, map->place, "%s needs \"%s\": ", group_spec_of(spec->group)->title,
                         spec->name);
            append_expected(spec, err);
        }
        return !is_missing;
    }
    const char *beside = is_missing || f->at[key] != NULL ? companion(map, spec) : NULL;
    if (is_missing && beside != NULL
        && (spec->optional_with == NULL || word_index(spec->optional_with, beside) == NO_INDEX)) {
        error_set_at(err, key_place(map, beside), "\"%s\" needs \"%s\" beside it: ", beside,
                     spec->name);
        append_expected(spec, err);
        return false;
    }
    if (f->at[key] != NULL && beside == NULL) {
        error_set_at(err, key_place(map, spec->name), "\"%s\" goes only with ", spec->name);
        append_words(spec->with, err);
        return false;
    }
    return true;
}

bool fields_read(const node *map, key_group group, fields *out, error *err) {
    const group_spec *spec = group_spec_of(group);
    *out = (fields){.alternative = KEY_COUNT};
    if (!node_expect(map, NODE_MAP | NODE_EMPTY, "a map of keys", err)) {
        return fail_within(err, "%s", spec->title);
    }
    for (uint32_t i = 0; i < node_count(map); i++) {
        if (!read_pair(node_key(map, i), node_value(map, i), group, out, err)) {
            return false;
        }
    }
    if (spec->needs_alternative && out->alternative == KEY_COUNT) {
        error_set_at(err, map->place, "%s needs one of these keys: ", spec->title);
        append_keys(group, KEY_IS_ALTERNATIVE, err);
        return false;
    }
    for (key_id key = spec->first; key <= spec->last; key++) {
        if (!check_presence(map, out, key, err)) {
            return false;
        }
    }
    return true;
}

uint32_t fields_choice(const fields *f, key_id key) {
    return f->at[key] != NULL ? word_index(key_spec_of(key)->choices, f->at[key]->text) : 0;
}

/* A tree of maps ----------------------------------------------------------------------------- */

static bool check_within(const node *n, key_group group, bool holds_names, fields_visitor *visit,
                         void *context, error *err) {
    if (n->kind == NODE_MAP && !holds_names) {
        return fields_check_tree(n, group, visit, context, err);
    }
    for (uint32_t i = 0; i < node_count(n); i++) {
        const node *inner = n->kind == NODE_MAP ? node_value(n, i) : n->items[i];
        if (!check_within(inner, group, false, visit, context, err)) {
            return false;
        }
    }
    return true;
}

bool fields_check_tree(const node *map, key_group group, fields_visitor *visit, void *context,
                       error *err) {
    fields f;
    if (!fields_read(map, group, &f, err) || !visit(context, group, &f, err)) {
        return false;
    }
    for (key_id key = group_spec_of(group)->first; key <= group_spec_of(group)->last; key++) {
        const key_spec *spec = key_spec_of(key);
        if (f.at[key] != NULL && spec->inner != GROUP_NONE
            && !check_within(f.at[key], spec->inner, (spec->flags & KEY_HOLDS_NAMES) != 0, visit,
                             context, err)) {
            return false;
        }
    }
    return true;
}
