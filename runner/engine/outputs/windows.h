/* The windows of outputs with `over`; see job/window.h. Each call does nothing for another output.
 */
#pragma once

#include "engine/state.h"

/* Also the tables of `points`. */
MUST_USE bool windows_allocate(engine *e, error *err);

/* As before step 0, to the byte. */
MUST_USE bool windows_empty(engine *e, error *err);

MUST_USE bool window_sample(engine *e, uint32_t output, error *err);

/* Before a frame. One with no sample gets that of the present state. */
MUST_USE bool window_complete(engine *e, uint32_t output, error *err);

/* The end of a checkpoint's state: for each window, its count of samples and its accumulators. */
MUST_USE bool windows_walk(engine *e, stream_end *sink, void *context, error *err);

/* A window that the stored state lacks is empty, and one that the job lacks is passed over. */
MUST_USE bool windows_restore(engine *e, stream_end *source, error *err);

/* Says which windows the state that was resumed from lacks. */
void windows_warn_of_late(const engine *e);
