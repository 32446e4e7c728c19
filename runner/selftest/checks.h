/* Each check fills a row, which comes to it as SELFTEST_OK, or fails with the reason. */
#pragma once

#include "selftest/row.h"
#include "selftest/session.h"

typedef struct check check;

typedef bool check_function(session *s, const check *c, selftest_row *row, error *err);

struct check {
    const char *name;
    check_function *run;
    job_order order; /* the table leaves out `out`, which is the name */
    bool needs_double;
};

/* values.c: every output of a job against the host's arithmetic. */
check_function check_values;

/* same_bytes.c: a form, or a killed and resumed run, against one run of plain launches. */
check_function check_form, check_resume;

/* timed_runs.c: the peak against the plan, and growth. Each is followed by the figure that its run
 * has measured. */
check_function check_estimate, measure_bandwidth, check_flat_memory, measure_launch;
