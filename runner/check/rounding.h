/* A source that rounds in another way, as another sound device might. */
#pragma once

#include "source/source.h"

/* No product is fused with a sum, and no option relaxes arithmetic. The result of each built-in
 * function that need not be exact is a little larger, or a little smaller. It goes with the same
 * files, but its columns are not theirs. */
program_source rounding_changed(const program_source *source, const device_facts *facts,
                                bool upward, arena *a);
