#include "job/job_names.h"

#include "expr/expr_compile.h"

#include <string.h>

/* The table's index holds the kind in its low bits. */
enum { KIND_BITS = 2 };

bool job_names_add(job_names *names, const char *name, name_meaning meaning) {
    return name_table_add(&names->table, name, meaning.index << KIND_BITS | meaning.kind)
           == NO_INDEX;
}

name_meaning job_name_meaning(const job *j, const job_stage *enclosing, const char *name) {
    for (; enclosing != NULL; enclosing = enclosing->parent) {
        if (enclosing->repeat.counter != NULL && strcmp(enclosing->repeat.counter, name) == 0) {
            return (name_meaning){NAME_COUNTER, enclosing->repeat.depth};
        }
    }
    uint32_t packed = name_table_find(&j->names->table, name);
    if (packed == NO_INDEX) {
        return (name_meaning){NAME_UNKNOWN, NO_INDEX};
    }
    return (name_meaning){packed & ((1 << KIND_BITS) - 1), packed >> KIND_BITS};
}

const char *name_kind_word(name_kind kind) {
    static const char *const words[] = {"name", "param", "var", "buffer", "counter"};
    return words[kind];
}

instruction job_name_instruction(const job *j, name_meaning meaning) {
    if (meaning.kind == NAME_PARAM) {
        return (instruction){.opcode = PUSH_CONSTANT, .constant = j->params[meaning.index].value};
    }
    return (instruction){.opcode = meaning.kind == NAME_VAR       ? PUSH_VAR
                                   : meaning.kind == NAME_COUNTER ? PUSH_COUNTER
                                                                  : READ_ELEMENT,
                         .argument = meaning.index};
}

bool job_argument_by_name(const job *j, const job_stage *stage, const char *name, arena *a,
                          job_argument *out) {
    name_meaning meaning = job_name_meaning(j, stage->parent, name);
    if (meaning.kind == NAME_UNKNOWN
        || (meaning.kind == NAME_PARAM && j->params[meaning.index].text != NULL)) {
        return false;
    }
    *out = (job_argument){.name = arena_string(a, name),
                          .place = stage->kernel.name_place,
                          .kind = GIVEN_BUFFER,
                          .buffer = meaning.index};
    if (meaning.kind != NAME_BUFFER) {
        expr *value = expr_of(job_name_instruction(j, meaning), out->name, out->place, a);
        value->is_swept = meaning.kind == NAME_PARAM && j->names->params[meaning.index].is_swept;
        job_scalar *scalar = ARENA_NEW(a, job_scalar);
        scalar->value = value;
        out->kind = GIVEN_SCALAR;
        out->buffer = NO_INDEX;
        out->scalars = scalar;
        out->scalar_count = 1;
    }
    return true;
}
