/* The parts of a stage, whatever its kind. A `repeat`'s body is no part of it. */
#pragma once

#include "job/job.h"

typedef struct {
    void (*expression)(void *context, const expr *e);
    void (*buffer)(void *context, uint32_t buffer); /* named outside an expression */
    void *context;
} part_visitor;

void stage_visit_parts(const job *j, const job_stage *stage, const part_visitor *visitor);
