/* All that a steered loop's code depends on, beyond what every form's does. */
#include "fusion/padding.h"
#include "fusion/steering/course.h"
#include "fusion/steering/exact.h"
#include "job/columns.h"

static digest add_view(digest key, const view *v) {
    key = digest_add(key, v->shape.extent, v->shape.rank * sizeof *v->shape.extent);
    key = digest_add(key, v->stride, v->shape.rank * sizeof *v->stride);
    return digest_add_u64(key, (uint64_t)v->offset);
}

static digest add_extract(digest key, const extract *how) {
    key = digest_add_u64(digest_add_u64(key, how->op), how->result);
    if (how->points != NULL) {
        key = digest_add(key, how->points, extract_points_bytes(how));
    }
    return add_view(add_view(key, &how->kept), &how->along);
}

static digest add_arguments(digest key, const bound_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        for (uint32_t k = 0; argument->uses != 0 && k < argument->field_count; k++) {
            job_scalar given = argument->fields[k].given;
            key = digest_add_u64(key, given.has_cast ? given.cast : SCALAR_TYPE_COUNT);
            key = exact_add_key(key, given.value);
        }
    }
    return key;
}

static digest add_term(digest key, const stage_term *term) {
    for (uint32_t i = 0; i < term->count; i++) {
        if (term->kind == TERM_EXPRESSIONS) {
            key = exact_add_key(key, term->expressions[i]);
        } else if (term->kind == TERM_ASSIGNMENTS) {
            key = exact_add_key(digest_add_u64(key, term->assignments[i].var),
                                term->assignments[i].value);
        }
    }
    return key;
}

static digest add_stage(digest key, const job_stage *stage, const bound_kernel *kernel) {
    key =
        digest_add_u64(exact_add_key(key, stage->when), stage->parent ? stage->parent->id + 1 : 0);
    for (uint32_t i = 0; i < stage->term_count; i++) {
        key = add_term(key, &stage->terms[i]);
    }
    return stage->kind == STAGE_KERNEL   ? add_arguments(key, kernel)
           : stage->kind == STAGE_REDUCE ? add_extract(key, &stage->reduce.how)
                                         : key;
}

static digest add_slots(digest key, const job_columns *columns) {
    for (const row_slot *slot = columns->slots; slot < columns->slots + columns->slot_count;
         slot++) {
        key = digest_add_u64(digest_add_u64(digest_add_u64(key, slot->kind), slot->index),
                             slot->scalar_index);
    }
    return key;
}

digest course_add_key(digest key, form_subject subject) {
    const job *j = subject.job;
    key =
        digest_add_u64(digest_add_u64(key, j->stage_count), padding_is_unseen(j, subject.binding));
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->section == SECTION_LOOP) {
            key = add_stage(key, j->stages[id], &subject.binding->kernels[id]);
        }
    }
    for (uint32_t i = 0; i < j->var_count; i++) {
        key = digest_add_u64(key, j->vars[i].value.is_real);
    }
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        key = digest_add_u64(key, j->buffers[i].type.lanes);
    }
    for (const job_output *output = j->outputs; output < j->outputs + j->output_count; output++) {
        if (output->spec.framed || output->over.op != REDUCE_NONE) {
            key = exact_add_key(key, output->when);
            key = output->columns != NULL   ? add_slots(key, output->columns)
                  : output->var != NO_INDEX ? digest_add_u64(key, output->var)
                                            : add_extract(key, &output->how);
        }
    }
    return key;
}
