/* Holds the JSON Schema and the reference to the table of keys. */
#include "job_fixture.h"

#include "base/file.h"
#include "base/text.h"
#include "load/keys.h"

#include <ctype.h>
#include <jansson.h>

#define FOR_EACH_KEY(key, group)                                                                   \
    for (key_id key = group_spec_of(group)->first; (key) <= group_spec_of(group)->last; (key)++)

static void each_key_lies_in_its_groups_range(void **state) {
    (void)state;
    for (key_id key = 0; key < KEY_COUNT; key++) {
        assert_int_equal(key_find(key_spec_of(key)->group, key_spec_of(key)->name), key);
    }
}

/* The schema --------------------------------------------------------------------------------- */

/* All strings in the value, however deep, separated by spaces. */
static void gather_strings(json_t *value, text *words) {
    if (json_is_string(value)) {
        text_printf(words, "%s%s", words->length > 0 ? " " : "", json_string_value(value));
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        gather_strings(json_array_get(value, i), words);
    }
    for (void *at = json_object_iter(value); at != NULL; at = json_object_iter_next(value, at)) {
        gather_strings(json_object_iter_value(at), words);
    }
}

static const char *strings_at(json_t *object, const char *key, arena *a) {
    text words = {.arena = a};
    gather_strings(json_object_get(object, key), &words);
    return text_string(&words);
}

static bool has_word(const char *words, const char *word) {
    return word_index(words, word) != NO_INDEX;
}

static void check_property(json_t *property, const key_spec *spec, arena *a) {
    const char *types = strings_at(property, "type", a);
    assert_int_equal(has_word(types, "null") * NODE_EMPTY + has_word(types, "string") * NODE_TEXT
                         + has_word(types, "array") * NODE_LIST
                         + has_word(types, "object") * NODE_MAP,
                     spec->kinds);
    assert_string_equal(strings_at(property, "enum", a),
                        spec->choices != NULL ? spec->choices : "");
    assert_string_not_equal(strings_at(property, "description", a), "");
    if (spec->most > 0) {
        const char *bound = (spec->kinds & NODE_LIST) != 0 ? "maxItems" : "maxProperties";
        assert_int_equal(json_integer_value(json_object_get(property, bound)), spec->most);
    }
}

static void check_presence(json_t *definition, const key_spec *spec, arena *a) {
    json_t *dependencies = json_object_get(definition, "dependencies");
    bool is_required = (spec->flags & KEY_IS_REQUIRED) != 0;
    assert_int_equal(has_word(strings_at(definition, "required", a), spec->name),
                     is_required && spec->with == NULL);
    assert_int_equal(has_word(strings_at(definition, "oneOf", a), spec->name),
                     (spec->flags & KEY_IS_ALTERNATIVE) != 0);
    if (spec->with == NULL) {
        return;
    }
    assert_string_equal(strings_at(dependencies, spec->name, a), spec->with);
    FOR_EACH_KEY(other, spec->group) {
        const char *name = key_spec_of(other)->name;
        if (has_word(spec->with, name)) {
            bool is_spared = spec->optional_with != NULL && has_word(spec->optional_with, name);
            assert_int_equal(has_word(strings_at(dependencies, name, a), spec->name),
                             is_required && !is_spared);
        }
    }
}

static void the_schema_says_what_the_table_says(void **state) {
    arena *a = &((loaded_file *)*state)->arena;
    json_t *schema = json_load_file(SOURCE_FOLDER "/config/clrunner.schema.json", 0, NULL);
    for (key_group group = GROUP_FILE; group < GROUP_COUNT; group++) {
        const group_spec *spec = group_spec_of(group);
        if (group == GROUP_MACHINE) {
            continue;
        }
        json_t *definition =
            group == GROUP_FILE ? schema
                                : json_object_get(json_object_get(schema, "definitions"), spec->id);
        json_t *properties = json_object_get(definition, "properties");
        assert_true(json_is_false(json_object_get(definition, "additionalProperties")));
        assert_int_equal(json_object_size(properties), spec->last - spec->first + 1);
        FOR_EACH_KEY(key, group) {
            check_property(json_object_get(properties, key_spec_of(key)->name), key_spec_of(key),
                           a);
            check_presence(definition, key_spec_of(key), a);
        }
    }
    json_decref(schema);
}

/* The reference ------------------------------------------------------------------------------ */

/* The rows of the tables of keys under the heading that is the group's title. */
static const char *documented_rows(const char *page, const group_spec *group, arena *a) {
    char *heading = arena_printf(a, "# %s\n", group->title);
    heading[2] = (char)toupper(heading[2]);
    const char *line = strstr(page, heading);
    assert_non_null(line);
    text rows = {.arena = a};
    bool in_table = false;
    while ((line = strchr(line, '\n') + 1)[0] != '#' && line[0] != '\0') {
        in_table = line[0] == '|' && (in_table || strncmp(line, "| Key |", 7) == 0);
        if (in_table && line[2] == '`') {
            text_add_bytes(&rows, line, strcspn(line, "\n") + 1);
        }
    }
    return text_string(&rows);
}

static void check_row(const char *row, const key_spec *spec, arena *a) {
    const char *start = arena_printf(a, "| `%s` |", spec->name);
    assert_string_equal(arena_copy(a, row, strnlen(row, strlen(start))), start);
    for (const char *word = spec->choices; word != NULL && *word != '\0';) {
        int length = (int)strcspn(word, " ");
        assert_non_null(strstr(row, arena_printf(a, "`%.*s`", length, word)));
        word += length + (word[length] == ' ');
    }
}

static void the_reference_has_each_key_and_no_other(void **state) {
    arena *a = &((loaded_file *)*state)->arena;
    char *page = NULL;
    error err;
    assert_true(file_read_all(SOURCE_FOLDER "/docs/job-file.md", MIB, a, &page, NULL, &err));
    for (key_group group = GROUP_FILE; group < GROUP_COUNT; group++) {
        if (group == GROUP_MACHINE) {
            continue;
        }
        const char *rows = documented_rows(page, group_spec_of(group), a);
        FOR_EACH_KEY(key, group) {
            size_t length = strcspn(rows, "\n");
            check_row(arena_copy(a, rows, length), key_spec_of(key), a);
            rows += length + 1;
        }
        assert_string_equal(rows, "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        JOB_TEST(each_key_lies_in_its_groups_range),
        JOB_TEST(the_schema_says_what_the_table_says),
        JOB_TEST(the_reference_has_each_key_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
