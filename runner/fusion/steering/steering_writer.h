/* What the files that write a steered loop's kernels share. In their code, clr_w is the words. */
#pragma once

#include "fusion/generator.h"
#include "fusion/steering/course.h"

/* The cases of two switches over WORD_TASK, with a barrier between them. */
typedef struct {
    text work; /* for all work-items */
    text fold; /* for the first of each group */
} task_cases;

typedef struct {
    generator *g;
    const job *job;
    const course *course;
    uint32_t lanes;       /* the work-items of a group */
    uint64_t groups;      /* that share a large task */
    uint64_t large_items; /* a task with so many is large */
    text control;         /* the cases of a switch over the place */
    task_cases small, large;
    uint32_t place; /* the newest that has a case */
    uint32_t label_count;
} steering_writer;

/* expression.c: statements of `control` that leave their result in clr_value, or set clr_bad. */
void write_expression(steering_writer *w, const expr *e);
void write_conversion(steering_writer *w, scalar_type type);
/* Leaves the bytes of the value in the expression's own word. */
void write_scalar(steering_writer *w, job_scalar given, scalar_type type);

/* The memory that the name has now, as an expression. */
const char *buffer_now(steering_writer *w, uint32_t buffer);

/* tasks.c: each adds tasks at the places after the newest, each of which leads on to the next. */
void write_kernel_task(steering_writer *w, uint32_t n);
void write_copy_task(steering_writer *w, const job_stage *stage);
void write_fill_task(steering_writer *w, const job_stage *stage);
/* `from`, `other` and `to` are expressions. */
void write_extract_tasks(steering_writer *w, const extract *how, const char *from,
                         const char *other, const char *to);
/* For an output with `over`, whose count of samples, this one included, is in that word. */
void write_sample_tasks(steering_writer *w, uint32_t output, uint32_t count_word);
