#include "yaml/document.h"

#include "base/file.h"
#include "base/lookalike.h"
#include "base/name_table.h"
#include "base/units.h"
#include "base/utf8.h"
#include "yaml/document_text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

/* A long text counts as several nodes, or aliases to one would cost without bound. */
enum { BYTES_PER_NODE = 256 };

#define QUOTING_ADVICE                                                                             \
    "inside [] or {}, an expression with a comma or a bracket needs quotes, as in \"min(a, b)\" "  \
    "or \"r[0]\""

typedef struct {
    const node *value; /* NULL until it is complete */
    uint64_t expanded_nodes;
    uint32_t height;
} anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; /* the next one to deal with */
    document_text text;
    arena *arena;
    arena passing;
    error *err;
    name_table anchor_names;
    anchor **anchors;
    uint32_t anchor_count;
    uint64_t expanded_nodes;
    uint32_t depth;
    uint32_t deepest; /* inside the node that is being read */
    uint32_t open_brackets;
    const char *only_key; /* the values of the top level's other keys are passed over */
} reader;

static bool read_node(reader *r, const node **out);

/* Events ------------------------------------------------------------------------------------- */

static source_place place_of(const reader *r, yaml_mark_t mark) {
    return document_text_place(&r->text, mark.line, mark.column);
}

static source_place here(const reader *r) {
    return place_of(r, r->event.start_mark);
}

/* As in `{stop: r[0]}`. The parser looks ahead, so it may fail before it reports the bracket. */
static bool has_index_in_brackets(const char *line, bool in_brackets) {
    for (const char *at = line; *at != '\n' && *at != '\0'; at++) {
        bool follows_name = at > line && (isalnum((unsigned char)at[-1]) || at[-1] == '_');
        if (*at == '[' && follows_name && in_brackets) {
            return true;
        }
        in_brackets = in_brackets || *at == '{' || (*at == '[' && !follows_name);
    }
    return false;
}

static bool line_has(const char *line, const char *part) {
    return memmem(line, strcspn(line, "\n"), part, strlen(part)) != NULL;
}

/* Appends the likely cause of a syntax error on this line, where there is one. */
static void explain_syntax(const reader *r, const char *line) {
    const yaml_parser_t *parser = &r->parser;
    source_place context = place_of(r, parser->context_mark);
    bool is_in_token = parser->error == YAML_SCANNER_ERROR && parser->context != NULL;
    const char *token = is_in_token ? utf8_skip(context.line_text, context.column - 1) : "";
    bool lacks_colon = context.line_text != line && *token != '"' && *token != '\'';
    if (memchr(line, '\t', strspn(line, " \t-")) != NULL) {
        error_append(r->err, "; this line is indented with a tab, and YAML allows only spaces");
    } else if (strncmp(line, "```", strlen("```")) == 0) {
        error_append(r->err, "; delete the lines of ```, which belong to a Markdown page");
    } else if (lookalike_append(line, strcspn(line, "#\n"), r->err)) {
        return;
    } else if (has_index_in_brackets(line, r->open_brackets > 0)) {
        error_append(r->err, "; " QUOTING_ADVICE);
    } else if (line_has(line, "slice:") && !line_has(line, "\"")) {
        error_append(r->err, "; a slice needs quotes, as in slice: \":, 0\"");
    } else if (is_in_token && *utf8_skip(line, (uint32_t)parser->problem_mark.column) == ':') {
        error_append(r->err, "; inside [] or {} a colon needs a space after it, as in {u: }");
    } else if (*token == '"' && line_has(line, "\\")) {
        error_append(r->err, "; between double quotes a backslash begins an escape, so write / or "
                             "use single quotes");
    } else if (r->open_brackets > 0) {
        error_append(r->err, "; a comma or a closing bracket may be missing");
    } else if (parser->error != YAML_READER_ERROR && (!is_in_token || lacks_colon)) {
        error_append(r->err, "; check the indentation, and that each key ends with \": \"");
    }
}

static bool refuse_syntax(reader *r) {
    const yaml_parser_t *parser = &r->parser;
    if (parser->error == YAML_MEMORY_ERROR) {
        return fail(r->err, ERROR_SYSTEM, "out of memory while reading %s", r->text.path);
    }
    source_place place = parser->error == YAML_READER_ERROR
                             ? document_text_place_of_byte(&r->text, parser->problem_offset)
                             : place_of(r, parser->problem_mark);
    error_set_at(r->err, place, "not valid YAML: %s", parser->problem);
    if (parser->context != NULL && parser->context_mark.line != parser->problem_mark.line) {
        error_append(r->err, ", %s that begins on line %zu", parser->context,
                     parser->context_mark.line + 1);
    }
    explain_syntax(r, place.line_text);
    return false;
}

static bool advance(reader *r) {
    yaml_event_delete(&r->event);
    return yaml_parser_parse(&r->parser, &r->event) || refuse_syntax(r);
}

static bool count_nodes(reader *r, uint64_t count, uint32_t height) {
    r->expanded_nodes += count;
    r->deepest = (uint32_t)max_u64(r->deepest, r->depth + height);
    if (r->deepest > LIMIT_YAML_DEPTH) {
        return fail_at(r->err, here(r), "lists and maps are nested deeper than the limit of %d",
                       LIMIT_YAML_DEPTH);
    }
    if (!arena_check_room(r->arena, 0, r->err)) {
        return fail_near(r->err, here(r));
    }
    return r->expanded_nodes <= LIMIT_YAML_NODES
           || fail_at(r->err, here(r),
                      "with its aliases expanded, the file has more values than the limit of %s",
                      format_count(LIMIT_YAML_NODES).text);
}

/* Scalars ------------------------------------------------------------------------------------ */

static bool has_open_parenthesis(const char *text) {
    int open = 0;
    for (; *text != '\0'; text++) {
        open += (*text == '(') - (*text == ')');
    }
    return open > 0;
}

/* Refuses what YAML accepts, but not as it was meant. */
static bool check_plain(reader *r, const node *n) {
    size_t length = 0;
    lookalike first = lookalike_at(n->text, &length);
    if (first.name != NULL) {
        return lookalike_refuse(first, r->err) || fail_near(r->err, n->place);
    }
    if (r->open_brackets > 0 && has_open_parenthesis(n->text)) {
        return fail_at(r->err, n->place, "\"%.80s\" lacks its \")\"; " QUOTING_ADVICE, n->text);
    }
    return true;
}

/* Puts the file's own spelling behind the text, where that differs. */
static void keep_as_written(reader *r, node *n) {
    yaml_mark_t end = r->event.end_mark;
    size_t length = 0;
    const char *written =
        document_text_as_written(&r->text, n->text, end.line, end.column - n->is_quoted, &length);
    n->is_altered = written != NULL;
    if (n->is_altered) {
        n->text = arena_printf(r->arena, "%s%c%.*s", n->text, '\0', (int)length, written);
    }
}

static bool read_scalar(reader *r, node *n) {
    const yaml_event_t *event = &r->event;
    yaml_scalar_style_t style = event->data.scalar.style;
    size_t length = event->data.scalar.length;
    n->text = arena_copy(r->arena, event->data.scalar.value, length);
    n->count = (uint32_t)length;
    n->is_block = style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE;
    n->is_quoted = style != YAML_PLAIN_SCALAR_STYLE && !n->is_block;
    n->is_verbatim = event->start_mark.line == event->end_mark.line
                     && event->end_mark.column - event->start_mark.column
                            == utf8_count(n->text, length) + (n->is_quoted ? 2 : 0);
    if (strlen(n->text) != length) {
        return fail_at(r->err, n->place, "this text holds a NUL character");
    }
    keep_as_written(r, n);
    bool is_plain = style == YAML_PLAIN_SCALAR_STYLE;
    bool is_null = length == 0 || strcmp(n->text, "~") == 0 || strcasecmp(n->text, "null") == 0;
    n->kind = is_plain && is_null ? NODE_EMPTY : NODE_TEXT;
    return count_nodes(r, 1 + length / BYTES_PER_NODE, 0) && (!is_plain || check_plain(r, n));
}

/* Maps --------------------------------------------------------------------------------------- */

typedef struct {
    const node **items;
    uint32_t count;
    name_table positions;
} pair_list;

static bool is_merge(const node *key) {
    return !key->is_quoted && strcmp(key->text, "<<") == 0;
}

/* `{n: 1,000}` is a map of two keys. */
static bool is_cut_number(const node *const *pair, const node *before) {
    return before != NULL && before->kind == NODE_TEXT && isdigit((unsigned char)pair[0]->text[0])
           && pair[1]->kind == NODE_EMPTY;
}

static bool check_keys(reader *r, const node *const *items, uint32_t pairs, arena *a) {
    name_table seen = {.arena = a};
    name_table_reserve(&seen, pairs);
    for (size_t i = 0; i < pairs; i++) {
        const node *key = items[2 * i];
        if (key->kind >= NODE_LIST) {
            return fail_at(r->err, key->place, "a key is a name, not %s", node_kind_name(key));
        }
        if (is_cut_number(items + 2 * i, i > 0 ? items[2 * i - 1] : NULL)) {
            return fail_at(r->err, key->place,
                           "the comma before \"%.80s\" ends the value; a number has no comma "
                           "(write 1000 or 1_000, and 0.5 for a half), and a slice needs quotes",
                           key->text);
        }
        uint32_t first = name_table_add(&seen, key->text, (uint32_t)i);
        if (first != NO_INDEX) {
            return fail_at(r->err, key->place,
                           "the key \"%.200s\" is repeated; it is also on line %" PRIu32, key->text,
                           items[2 * (size_t)first]->place.line);
        }
    }
    return true;
}

/* A key that is there already keeps its position, and its value too unless `replaces`. */
static void add_pair(pair_list *pairs, const node *const *pair, bool replaces) {
    size_t at = name_table_add(&pairs->positions, pair[0]->text, pairs->count);
    if (at == NO_INDEX || replaces) {
        at = at == NO_INDEX ? pairs->count++ : at;
        pairs->items[2 * at] = pair[0];
        pairs->items[2 * at + 1] = pair[1];
    }
}

static bool merge(reader *r, node *map, const node *sources, arena *a) {
    uint64_t most = map->count;
    for (uint32_t i = 0; i < node_item_count(sources); i++) {
        if (!node_expect(node_item(sources, i), NODE_MAP, "a map to merge", r->err)) {
            return false;
        }
        most += node_item(sources, i)->count;
    }
    pair_list pairs = {ARENA_ARRAY(r->arena, const node *, 2 * most), 0, {.arena = a}};
    for (uint32_t i = 0; i < node_item_count(sources); i++) {
        const node *source = node_item(sources, i);
        for (size_t k = 0; k < source->count; k++) {
            add_pair(&pairs, source->items + 2 * k, false);
        }
    }
    for (size_t k = 0; k < map->count; k++) {
        if (!is_merge(map->items[2 * k])) {
            add_pair(&pairs, map->items + 2 * k, true);
        }
    }
    map->items = pairs.items;
    map->count = pairs.count;
    return true;
}

static bool finish_map(reader *r, node *map, arena *a) {
    if (!check_keys(r, map->items, map->count, a)) {
        return false;
    }
    for (uint32_t i = 0; i < map->count; i++) {
        if (is_merge(node_key(map, i))) {
            return merge(r, map, node_value(map, i), a);
        }
    }
    return true;
}

/* Nodes -------------------------------------------------------------------------------------- */

static bool skip_node(reader *r) {
    uint32_t open = 0;
    do {
        yaml_event_type_t type = r->event.type;
        open += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        open -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        if (open > LIMIT_YAML_DEPTH || !advance(r)) {
            return false;
        }
    } while (open > 0);
    return true;
}

static bool read_collection(reader *r, node *n, bool in_brackets) {
    yaml_event_type_t end = n->kind == NODE_MAP ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    arena scratch = {0};
    const node **items = NULL;
    uint32_t count = 0;
    r->depth++;
    r->open_brackets += in_brackets;
    bool ok = count_nodes(r, 1, 0) && advance(r);
    while (ok && r->event.type != end) {
        ok = read_node(r, ARENA_PUSH(&scratch, items, count));
        if (ok && r->only_key != NULL && r->depth == 1 && n->kind == NODE_MAP && count % 2 == 1
            && !(items[count - 1]->kind == NODE_TEXT
                 && strcmp(items[count - 1]->text, r->only_key) == 0)) {
            count--;
            ok = skip_node(r);
        }
    }
    r->depth--;
    r->open_brackets -= in_brackets;
    n->items = (void *)arena_copy(r->arena, (const void *)items, count * sizeof(const node *));
    n->count = n->kind == NODE_MAP ? count / 2 : count;
    ok = ok && (n->kind != NODE_MAP || finish_map(r, n, &scratch));
    arena_free(&scratch);
    return ok;
}

static bool read_alias(reader *r, const node **out) {
    const char *name = (const char *)r->event.data.alias.anchor;
    uint32_t index = name_table_find(&r->anchor_names, name);
    if (index == NO_INDEX) {
        suggestion s = {.word = name};
        name_table_offer(&r->anchor_names, &s);
        error_set_at(r->err, here(r), "no anchor &%.200s stands above this alias", name);
        suggestion_append(&s, r->err);
        return false;
    }
    const anchor *target = r->anchors[index];
    if (target->value == NULL) {
        return fail_at(r->err, here(r), "the alias *%.200s stands inside its own anchor", name);
    }
    *out = target->value;
    return count_nodes(r, target->expanded_nodes, target->height) && advance(r);
}

/* A name that is used again means the new node from there on. */
static anchor *open_anchor(reader *r, const yaml_char_t *written) {
    anchor *opened = ARENA_NEW(&r->passing, anchor);
    const char *name = arena_string(&r->passing, (const char *)written);
    uint32_t index = name_table_add(&r->anchor_names, name, r->anchor_count);
    if (index == NO_INDEX) {
        *ARENA_PUSH(&r->passing, r->anchors, r->anchor_count) = opened;
    } else {
        r->anchors[index] = opened;
    }
    return opened;
}

static bool check_tag(reader *r, const yaml_char_t *written) {
    static const char *const harmless[] = {YAML_STR_TAG,  YAML_INT_TAG, YAML_FLOAT_TAG,
                                           YAML_BOOL_TAG, YAML_SEQ_TAG, YAML_MAP_TAG};
    bool known = written == NULL;
    for (size_t i = 0; i < COUNT_OF(harmless) && !known; i++) {
        known = strcmp((const char *)written, harmless[i]) == 0;
    }
    return known
           || fail_at(r->err, here(r),
                      "YAML reads \"%.200s\" as a tag, and tags are not supported; in an "
                      "expression, write \"not\" for \"!\"",
                      (const char *)written);
}

static bool read_content(reader *r, node *n) {
    const yaml_event_t *event = &r->event;
    if (event->type == YAML_SCALAR_EVENT) {
        return check_tag(r, event->data.scalar.tag) && read_scalar(r, n);
    }
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        n->kind = NODE_LIST;
        return check_tag(r, event->data.sequence_start.tag)
               && read_collection(r, n,
                                  event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE);
    }
    n->kind = NODE_MAP;
    return check_tag(r, event->data.mapping_start.tag)
           && read_collection(r, n, event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE);
}

static const yaml_char_t *anchor_name(const yaml_event_t *event) {
    return event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
           : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                      : event->data.mapping_start.anchor;
}

static bool read_node(reader *r, const node **out) {
    if (r->event.type == YAML_ALIAS_EVENT) {
        return read_alias(r, out);
    }
    node *n = ARENA_NEW(r->arena, node);
    n->place = here(r);
    *out = n;
    anchor *named = anchor_name(&r->event) != NULL ? open_anchor(r, anchor_name(&r->event)) : NULL;
    uint64_t nodes_before = r->expanded_nodes;
    uint32_t deepest_before = r->deepest;
    r->deepest = r->depth;
    if (!read_content(r, n)) {
        return false;
    }
    if (named != NULL) {
        *named = (anchor){n, r->expanded_nodes - nodes_before, r->deepest - r->depth};
    }
    r->deepest = (uint32_t)max_u64(r->deepest, deepest_before);
    return advance(r);
}

/* A stray `---` opens a document with nothing in it, which is passed over. */
static bool read_stream(reader *r, const node **root) {
    node *nothing = ARENA_NEW(r->arena, node);
    *nothing = (node){.place = {.file = r->text.path}, .text = "", .kind = NODE_EMPTY};
    *root = nothing;
    if (!advance(r)) { /* to the stream's start */
        return false;
    }
    while (advance(r)) {
        if (r->event.type == YAML_STREAM_END_EVENT) {
            return true;
        }
        source_place start = here(r);
        const node *content = NULL;
        if (!advance(r) || !read_node(r, &content)) {
            return false;
        }
        if (content->kind != NODE_EMPTY && *root != nothing) {
            return fail_at(r->err, start, "a second YAML document begins here; a file holds one");
        }
        *root = content->kind != NODE_EMPTY ? content : *root;
    }
    return false;
}

static bool parse(const char *path, const void *bytes, size_t length, const char *only_key,
                  arena *a, const node **root, error *err) {
    reader r = {.arena = a, .err = err, .only_key = only_key};
    r.anchor_names.arena = &r.passing;
    if (!yaml_parser_initialize(&r.parser)) {
        return fail(err, ERROR_SYSTEM, "out of memory while reading %s", path);
    }
    bool ok = document_text_prepare(path, bytes, length, a, &r.passing, &r.text, err);
    if (ok) {
        yaml_parser_set_encoding(&r.parser, YAML_UTF8_ENCODING);
        yaml_parser_set_input_string(&r.parser, (const unsigned char *)r.text.bytes, r.text.length);
        ok = read_stream(&r, root);
    }
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    arena_free(&r.passing);
    return ok;
}

bool document_parse(const char *path, const void *bytes, size_t length, arena *a, const node **root,
                    error *err) {
    return parse(path, bytes, length, NULL, a, root, err);
}

bool document_load(const char *path, const char *only_key, arena *a, const node **root,
                   error *err) {
    arena passing = {0};
    char *bytes = NULL;
    uint64_t length = 0;
    bool ok = file_read_all(path, LIMIT_JOB_FILE_BYTES, &passing, &bytes, &length, err)
              && parse(path, bytes, length, only_key, a, root, err);
    arena_free(&passing);
    return ok;
}
