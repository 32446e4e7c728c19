/* A team is a kernel stage that can see its work-group: it has local memory, barriers or the like.
 * Where its range is one group, a generated kernel that is launched as that same group can call it,
 * one item for each work-item. Barriers and work-group built-ins then stay the driver's own. */
#pragma once

#include "fusion/form.h"

bool stage_is_team(const form_survey *s, const loop_stage *stage);

/* The first among the stages that run at every step; or NULL. */
const loop_stage *first_team(const form_survey *s);

/* Why one work-group cannot be this team and the first one too; or NULL. It has a range. */
const char *obstacle_to_team(const form_survey *s, const loop_stage *stage);

/* No value outlives its launch in local memory, so all teams use the same. It begins with this much
 * room for the variables that a kernel declares. */
uint64_t team_variable_bytes(const form_survey *s);

/* A team's `local` arguments follow. Gives where this one begins, or where the last has ended. */
uint64_t team_argument_offset(const form_survey *s, const loop_stage *stage, uint32_t argument);

/* All that the generated kernel needs. */
uint64_t team_local_bytes(const form_survey *s);

/* The size of a `local` argument that does not change; 0 for any other argument. */
uint64_t team_argument_bytes(const bound_argument *argument);
