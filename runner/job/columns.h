/* An output's `columns`. Its frame is a row of 64-bit slots, which the device fills with the vars
 * and elements that the expressions read. The cells are computed from those when the frame is
 * written, so the host need not wait for the device. */
#pragma once

#include "job/job.h"

#define SLOT_BYTES sizeof(uint64_t)

typedef enum {
    SLOT_VAR,
    SLOT_ELEMENT,
    SLOT_MOVING_ELEMENT, /* its indices are computed for each frame */
    SLOT_FOUND,          /* follows a moving element: 1 if there was one at those indices */
} slot_kind;

/* The value lies in the slot's first bytes, and the rest are zeros. */
typedef struct {
    slot_kind kind;
    scalar_type type;
    uint32_t index;        /* of the var or the buffer */
    uint64_t scalar_index; /* SLOT_ELEMENT: in the buffer, counting stored lanes */
    const expr *element;   /* SLOT_MOVING_ELEMENT: its indices, and then the read */
} row_slot;

struct job_columns {
    output_columns shown; /* first, since its `cell` finds the rest from it */
    const expr *const *written;
    const expr *const *of_slots; /* the same, reading slots */
    const row_slot *slots;
    uint32_t slot_count; /* at least one */
    bool has_moving;
    bool waits; /* an index reads a buffer */
};

/* Fails, at its expression's place, on an element that is out of bounds at every frame. */
MUST_USE bool columns_make(const job *j, const char *const *names, const expr *const *written,
                           uint32_t count, arena *a, const job_columns **out, error *err);

/* Where a moving element lies now, or UINT64_MAX if its indices name none. Fails only if the scope
 * cannot read. */
MUST_USE bool slot_locate(const row_slot *slot, const expr_scope *scope, uint64_t *scalar_index,
                          error *err);
