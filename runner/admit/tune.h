/* The builder's tuning pass, and the cache of what it has found. */
#pragma once

#include "admit/prepare.h"

/* For a job that is bound and planned: tunes it if that is due, and plans it again with the forms
 * that it will run. Whatever goes wrong leaves plain launches, so it fails only on a stop. */
MUST_USE bool tune_job(prepared *p, error *err);

/* Says in the plan's remarks which form runs, and why others do not. */
void tune_add_remarks(prepared *p);
