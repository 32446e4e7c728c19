/* Fills the slots of an output with `columns`; see job/columns.h. */
#pragma once

#include "engine/state.h"

/* Enqueues the slots that the order names, as its results. The host waits only to read an index
 * that is itself an element. */
MUST_USE bool row_take(engine *e, const job_columns *columns, const extract_order *order,
                       error *err);
