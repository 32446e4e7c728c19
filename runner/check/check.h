/* Looks for bad accesses, races and wrong values in a few steps of each selected job, and of the
 * first and last selected point of each sweep. Writes no results. */
#pragma once

#include "service/service.h"

/* Is given each job's report, in whole lines. */
typedef void check_printer(void *context, const char *report);

/* A fault is EXIT_JOB_FAILED. */
exit_status service_check(const service_options *options, check_printer *print, void *context);
