#include "yaml/document_writer.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>
#include <yaml.h>

/* From this depth on, a map stands on one line: a buffer, a stage, an output. */
#define ONE_LINE_DEPTH 4

static const node *made(node n, arena *a) {
    node *copy = ARENA_NEW(a, node);
    *copy = n;
    return copy;
}

const node *node_of_text(const char *string, arena *a) {
    return made((node){.text = string, .count = (uint32_t)strlen(string), .kind = NODE_TEXT}, a);
}

const node *node_of_list(const node *const *items, uint32_t count, arena *a) {
    return made((node){.items = items, .count = count, .kind = NODE_LIST}, a);
}

const node *node_of_map(const node *const *items, uint32_t pairs, arena *a) {
    return made((node){.items = items, .count = pairs, .kind = NODE_MAP}, a);
}

const node *node_with(const node *map, const char *key, const node *value, arena *a) {
    const node **items = ARENA_ARRAY(a, const node *, 2 * ((uint64_t)node_count(map) + 1));
    const node **next = items;
    for (uint32_t i = 0; i < node_count(map); i++) {
        bool is_it = strcmp(node_key(map, i)->text, key) == 0;
        if (!is_it || value != NULL) {
            *next++ = node_key(map, i);
            *next++ = is_it ? value : node_value(map, i);
        }
    }
    if (value != NULL && node_find(map, key) == NULL) {
        *next++ = node_of_text(key, a);
        *next++ = value;
    }
    return node_of_map(items, (uint32_t)(next - items) / 2, a);
}

static uint64_t item_count(const node *n) {
    return (uint64_t)node_count(n) * (n->kind == NODE_MAP ? 2 : 1);
}

static bool lists_maps(const node *n) {
    for (uint64_t i = 0; i < item_count(n); i++) {
        if ((n->kind == NODE_LIST && n->items[i]->kind == NODE_MAP) || lists_maps(n->items[i])) {
            return true;
        }
    }
    return false;
}

/* Quotes keep a text from being nothing, a merge or a column's number, and spare it the checks on
 * plain ones. */
static yaml_scalar_style_t style_of(const node *n) {
    if (n->kind == NODE_EMPTY) {
        return YAML_PLAIN_SCALAR_STYLE;
    }
    if (strchr(n->text, '\n') != NULL) {
        return YAML_LITERAL_SCALAR_STYLE;
    }
    bool is_plain = n->count > 0 && (unsigned char)n->text[0] < 0x80
                    && strpbrk(n->text, "(~<") == NULL && strcasecmp(n->text, "null") != 0
                    && !(n->is_quoted && strspn(n->text, "-0123456789") == n->count);
    return is_plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

/* The emitter takes each event, whether it succeeds or not. */
static bool emit(yaml_emitter_t *emitter, const node *n, uint32_t depth) {
    yaml_event_t event;
    if (n->kind < NODE_LIST) {
        const char *value = n->kind == NODE_EMPTY && n->count == 0 ? "null" : n->text;
        return yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)value,
                                            (int)strlen(value), true, true, style_of(n))
               && yaml_emitter_emit(emitter, &event);
    }
    bool is_map = n->kind == NODE_MAP;
    bool is_one_line = (!is_map || depth >= ONE_LINE_DEPTH) && !lists_maps(n);
    bool ok = (is_map ? yaml_mapping_start_event_initialize(&event, NULL, NULL, true,
                                                            is_one_line ? YAML_FLOW_MAPPING_STYLE
                                                                        : YAML_BLOCK_MAPPING_STYLE)
                      : yaml_sequence_start_event_initialize(
                          &event, NULL, NULL, true,
                          is_one_line ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE))
              && yaml_emitter_emit(emitter, &event);
    for (uint64_t i = 0; ok && i < item_count(n); i++) {
        ok = emit(emitter, n->items[i], depth + 1);
    }
    return ok
           && (is_map ? yaml_mapping_end_event_initialize(&event)
                      : yaml_sequence_end_event_initialize(&event))
           && yaml_emitter_emit(emitter, &event);
}

static int take_bytes(void *out, unsigned char *bytes, size_t length) {
    text_add_bytes(out, bytes, length);
    return 1;
}

bool document_write(const node *root, arena *a, const char **out, error *err) {
    text written = {.arena = a};
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!yaml_emitter_initialize(&emitter)) {
        return fail(err, ERROR_SYSTEM, "out of memory");
    }
    yaml_emitter_set_output(&emitter, take_bytes, &written);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    bool ok = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING)
              && yaml_emitter_emit(&emitter, &event)
              && yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true)
              && yaml_emitter_emit(&emitter, &event) && emit(&emitter, root, 0)
              && yaml_document_end_event_initialize(&event, true)
              && yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    *out = text_string(&written);
    return ok || fail(err, ERROR_INPUT, "a path is not UTF-8, so no job file can name it");
}
