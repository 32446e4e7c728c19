/* A job's one namespace of params, vars and buffers, and what depends on each param. */
#pragma once

#include "base/name_table.h"
#include "expr/expr_code.h"
#include "job/job.h"

typedef enum { NAME_UNKNOWN, NAME_PARAM, NAME_VAR, NAME_BUFFER, NAME_COUNTER } name_kind;

typedef struct {
    name_kind kind;
    uint32_t index; /* a counter's is its depth */
} name_meaning;

typedef struct {
    bool is_swept; /* itself, or through what it reads */
    bool read_by_job;
    bool read_by_steps;
    uint32_t *reads; /* earlier params */
    uint32_t read_count;
} param_use;

struct job_names {
    name_table table;
    param_use *params;
};

/* False, and no change, if the name is taken. */
MUST_USE bool job_names_add(job_names *names, const char *name, name_meaning meaning);

/* `enclosing` is the innermost `repeat`, or NULL. */
name_meaning job_name_meaning(const job *j, const job_stage *enclosing, const char *name);

/* "param", "var", "buffer" or "counter". */
const char *name_kind_word(name_kind kind);

/* The instruction that gives a name's value; READ_ELEMENT for a buffer. */
instruction job_name_instruction(const job *j, name_meaning meaning);
