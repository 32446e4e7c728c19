/* Compares the values that Oclgrind computed with those of the job's real device. A difference is a
 * fault unless the real device differs about as much from itself when it is made to round
 * otherwise. */
#pragma once

#include "admit/prepare.h"
#include "check/simulation.h"

/* After a simulation that found no fault. Says in `report` what was compared, or why nothing was.
 * False if the values differ. */
MUST_USE bool comparison_run(prepared *p, const simulation_order *simulated, text *report);
