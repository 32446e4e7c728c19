/* C lets a struct be initialised without naming its members, by a flat list that may be too long.
 * So the probe fills three copies, with 1, -1 and a huge number, and their bytes show each scalar.
 * A layout has a character for each byte. */
#include "bind/struct_layout.h"

#include "base/name_table.h"
#include "bind/struct_members.h"

#include <string.h>

enum { PADDING = '.', CONTINUED = '-', UNKNOWN = '?', FIRST_TYPE = 'a', COPIES = 3 };

bool struct_layout_find(const char *layout, uint32_t offset_bytes, scalar_type *type,
                        uint32_t *start_bytes) {
    for (*start_bytes = offset_bytes; layout[*start_bytes] == CONTINUED;) {
        --*start_bytes;
    }
    *type = (scalar_type)(layout[*start_bytes] - FIRST_TYPE);
    return layout[*start_bytes] != PADDING;
}

bool struct_layout_tells(const char *layout, uint32_t offset_bytes) {
    return layout[offset_bytes] != UNKNOWN;
}

/* Whether a scalar of this type, in the three copies, would have these bytes. The huge number
 * saturates an integer. A real is known by the first two. */
static bool shows(scalar_type type, const unsigned char *at, uint64_t copy_bytes) {
    uint32_t size_bytes = scalar_bytes(type);
    unsigned char expected[COPIES][sizeof(double)];
    memset(expected, 0xFF, sizeof expected);
    expected[2][size_bytes - 1] = scalar_is_signed(type) ? 0x7F : 0xFF;
    return scalar_store(type, integer_number(1), expected[0])
           && memcmp(at, expected[0], size_bytes) == 0
           && (!scalar_is_real(type) || scalar_store(type, integer_number(-1), expected[1]))
           && memcmp(at + copy_bytes, expected[1], size_bytes) == 0
           && (scalar_is_real(type) || memcmp(at + 2 * copy_bytes, expected[2], size_bytes) == 0);
}

/* A byte that is neither zero nor part of a scalar is a `bool`, or padding that was not cleared. */
static const char *read_layout(const unsigned char *copies, uint64_t size_bytes, arena *a) {
    char *layout = memset(arena_alloc(a, size_bytes + 1, 1), PADDING, size_bytes);
    for (uint64_t at = 0, length = 0; at < size_bytes; at += max_u64(length, 1)) {
        length = 0;
        for (scalar_type type = 0; type < SCALAR_TYPE_COUNT; type++) {
            uint64_t bytes = scalar_bytes(type);
            if (bytes > length && at + bytes <= size_bytes
                && shows(type, copies + at, size_bytes)) {
                length = bytes;
                memset(layout + at, CONTINUED, length);
                layout[at] = (char)(FIRST_TYPE + type);
            }
        }
        if (length == 0 && (copies[at] != 0 || copies[size_bytes + at] != 0)) {
            layout[at] = UNKNOWN;
        }
    }
    return layout;
}

static bool learn_layout(const prober *p, declared_argument *argument, error *err) {
    static const char *const values[COPIES] = {"1,", "-1,", "1e30f,"};
    text t = {.arena = p->arena};
    uint64_t most_bytes =
        argument->kind == DECLARED_VALUE ? argument->size_bytes : LIMIT_STRUCT_BYTES;
    text_printf(&t, "__constant %s clrunner_copies[] = {\n", argument->type_name);
    for (int copy = 0; copy < COPIES; copy++) {
        text_add(&t, "{");
        for (uint64_t i = 0; i < most_bytes; i++) {
            text_add(&t, values[copy]);
        }
        text_add(&t, "},\n");
    }
    text_printf(&t,
                "};\n" PROBE_KERNEL "0" PROBE_PARAMETERS " {\n"
                "if ((*clrunner_answer++ = sizeof *clrunner_copies) <= %" PRIu64 ")\n"
                "for (size_t clrunner_i = 0; clrunner_i < sizeof clrunner_copies; clrunner_i++)\n"
                "((__global uchar *)clrunner_answer)[clrunner_i] =\n"
                "((volatile __constant uchar *)clrunner_copies)[clrunner_i];\n}\n",
                most_bytes);
    const void *answer = NULL;
    if (!probe_run(p, &t, 1, sizeof(uint64_t) + COPIES * most_bytes, &answer, err)) {
        return false;
    }
    const uint64_t *size_bytes = answer; /* the copies follow it */
    argument->pointee_bytes = answer != NULL && argument->kind != DECLARED_VALUE ? *size_bytes : 0;
    const char *layout =
        answer != NULL && *size_bytes <= most_bytes
            ? read_layout((const unsigned char *)(size_bytes + 1), *size_bytes, p->arena)
            : NULL;
    bool is_usable =
        layout != NULL && (argument->kind != DECLARED_VALUE || strchr(layout, UNKNOWN) == NULL);
    argument->layout = is_usable ? layout : "";
    return true;
}

static bool learn_pointee(const prober *p, declared_argument *argument, error *err) {
    struct_members members = struct_members_find(p->source->text, argument->type_name, p->arena);
    name_table names = program_source_names(p->source, p->arena);
    argument->members = members.names;
    argument->may_hold_union = !members.is_plain && name_table_find(&names, "union") != NO_INDEX;
    return learn_layout(p, argument, err);
}

bool struct_pointees_learn(const prober *p, program_signatures *signatures, error *err) {
    name_table learnt = {.arena = p->arena};
    const declared_argument **firsts = NULL;
    uint32_t count = 0;
    for (uint32_t k = 0; k < signatures->count; k++) {
        for (uint32_t i = 0; i < signatures->kernels[k].facts.argument_count; i++) {
            declared_argument *argument = &signatures->kernels[k].arguments[i];
            if (argument->kind != DECLARED_POINTER || !argument->is_struct
                || strcmp(argument->type_name, "void") == 0) {
                continue;
            }
            uint32_t same = name_table_add(&learnt, argument->type_name, count);
            if (same >= count) {
                *ARENA_PUSH(p->arena, firsts, count) = argument;
                if (!learn_pointee(p, argument, err)) {
                    return false;
                }
            } else {
                argument->layout = firsts[same]->layout;
                argument->may_hold_union = firsts[same]->may_hold_union;
                argument->pointee_bytes = firsts[same]->pointee_bytes;
                argument->members = firsts[same]->members;
            }
        }
    }
    return true;
}

bool struct_layouts_learn(const prober *p, declared_argument *const *arguments, uint32_t count,
                          error *err) {
    /* A union shows only its first member, and the kernel may read another. */
    name_table names = program_source_names(p->source, p->arena);
    bool may_hold_union = name_table_find(&names, "union") != NO_INDEX;
    name_table learnt = {.arena = p->arena};
    for (uint32_t i = 0; i < count; i++) {
        declared_argument *argument = arguments[i];
        if (!argument->is_struct || argument->size_bytes == 0
            || argument->size_bytes > LIMIT_ARGUMENT_BYTES) {
            continue;
        }
        argument->may_hold_union = may_hold_union;
        uint32_t same = name_table_add(&learnt, argument->type_name, i);
        if (same != NO_INDEX) {
            argument->layout = arguments[same]->layout;
        } else if (!learn_layout(p, argument, err)) {
            return false;
        }
    }
    return true;
}
