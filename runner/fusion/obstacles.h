/* What forms have in common when they decline. Each function gives words that say why, and what
 * would allow the form; or NULL. Only what is known to be sound passes, so a new kind of stage is
 * declined. */
#pragma once

#include "fusion/form.h"

/* To launching the stage's kernel in work-groups of another size. */
const char *obstacle_to_resizing(const form_survey *s, const loop_stage *stage);

/* To a stage of any kind in a generated kernel. */
const char *obstacle_of_images(const form_survey *s, const loop_stage *stage);

/* To calling it from a generated one. */
const char *obstacle_to_calling(const form_survey *s, const loop_stage *stage);

/* To that in a launch of many stages. `uses` is by buffer: what those do with it. */
const char *obstacle_to_joining(const form_survey *s, const loop_stage *stage, bool as_team,
                                const uint32_t *uses);

/* To one kernel's taking the buffers and values of all the fused stages. */
const char *obstacle_to_holding(const form_survey *s);

/* To all that for each kernel at every step, or to making many steps without the host. */
const char *obstacle_to_fusing(const form_survey *s, form_kind kind);

/* For an output whose `over` samples every step, where the form leaves that to the host. */
const char *obstacle_of_samples(const job_output *output, arena *a);
