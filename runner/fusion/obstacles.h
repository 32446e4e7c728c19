/* What forms have in common when they decline. Each function gives words that say why, and what
 * would allow the form; or NULL. Only what is known to be sound passes, so a new kind of stage is
 * declined. */
#pragma once

#include "fusion/form.h"

/* To launching the stage's kernel in work-groups of another size. */
const char *obstacle_to_resizing(const form_survey *s, const loop_stage *stage);

/* To calling it from a generated one. */
const char *obstacle_to_calling(const form_survey *s, const loop_stage *stage);

/* To that for each kernel at every step, or to making many steps without the host. */
const char *obstacle_to_fusing(const form_survey *s, form_kind kind);
