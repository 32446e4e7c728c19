/* The shapes of the forms that are worth a trial. On a CPU a work-item sweeps a piece of a row in
 * a plain loop, which compilers vectorise well; on other devices it stands for one item. */
#pragma once

#include "fusion/folding.h"
#include "fusion/form.h"

/* Up to this many items, launching a step costs about as much as computing it. */
#define SMALL_GRID_ITEMS 16384
#define USUAL_LANES 256
#define VECTOR_ITEMS 8

/* The order in which shapes are tried. */
typedef enum { RANK_BEST, RANK_GOOD, RANK_LIKELY, RANK_FAIR, RANK_OTHER, RANK_LAST } form_rank;

typedef struct {
    form_shape shape;
    form_rank rank;
} form_candidate;

struct form_offers {
    form_candidate *items; /* the most promising first */
    uint32_t count;
    form_kind kind; /* whose turn it is to offer */
    uint32_t stage;
    arena *arena;
};

form_offers form_candidates(const form_survey *s);

/* For a form's `offer`. The shape's kind and stage are filled in, and a repeated one is dropped. */
void form_offer(form_offers *offers, form_rank rank, form_shape offered);

/* Near `wanted`, small enough for every core to have `pieces`, and if possible a whole number of
 * vectors that divides the stage's row. */
uint32_t form_piece_width(const form_survey *s, const loop_stage *stage, uint64_t wanted,
                          uint64_t pieces);

/* The most work-items that a group can have if it calls all the fused kernels. */
uint64_t form_most_lanes(const form_survey *s);

kernel_list form_fused_kernels(const form_survey *s);
