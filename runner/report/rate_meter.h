/* A running job's rate, and the time that it has left. */
#pragma once

#include "report/status.h"

/* A smoothed rate, from `(status_meter){0}`. Zero it again when a new worker starts. */
typedef struct {
    uint64_t sampled_ns;
    uint64_t step;
    bool has_moved;
    double steps, seconds; /* sums that fade */
} status_meter;

/* Takes `status->step` at this moment, and sets `steps_per_second` and `left_ns`. */
void status_measure(status_meter *meter, uint64_t now_ns, job_status *status);
