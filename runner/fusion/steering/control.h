/* The kernels of a steered loop; see course.h. In the first, one work-item goes from place to place
 * until it meets a task, and its group then does that. The second does the large task that the
 * first has left, if it has left one. So the host can queue the two in turn, with no idea of the
 * way that the loop will take. */
#pragma once

#include "fusion/generator.h"

/* The kernels as straight code, which a shape with `carried` of 1 asks for; NULL if that is not to
 * be had. */
const char *steered_straight_source(const form_survey *s);

/* For a form's `generate`. A task with `large_items` or more is large. */
launch_range generate_steered(generator *g, uint64_t large_items);
