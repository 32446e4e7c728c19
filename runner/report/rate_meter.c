#include "report/rate_meter.h"

#include <math.h>

/* The rate looks back over this long, or over several steps where they are slower. */
#define RATE_MEMORY_S 10.0

/* Only moments at which the step has moved count, so slow steps give a steady rate. The wait for
 * the first move is left out, since it holds the start-up. */
static void sample(status_meter *meter, uint64_t now_ns, uint64_t step) {
    if (meter->sampled_ns == 0 || step < meter->step) {
        *meter = (status_meter){.sampled_ns = now_ns, .step = step};
        return;
    }
    if (step == meter->step || now_ns <= meter->sampled_ns) {
        return;
    }
    if (meter->has_moved) {
        double seconds = (double)(now_ns - meter->sampled_ns) / (double)SECOND_NS;
        double kept = fmax(exp(-seconds / RATE_MEMORY_S), 0.75);
        meter->steps = meter->steps * kept + (double)(step - meter->step);
        meter->seconds = meter->seconds * kept + seconds;
    }
    meter->has_moved = true;
    meter->sampled_ns = now_ns;
    meter->step = step;
}

void status_measure(status_meter *meter, uint64_t now_ns, job_status *status) {
    sample(meter, now_ns, status->step);
    status->steps_per_second = meter->seconds > 0 ? meter->steps / meter->seconds : 0;
    status->left_ns = 0;
    if (status->steps_per_second > 0 && status->step < status->steps) {
        double left_s = (double)(status->steps - status->step) / status->steps_per_second;
        status->left_ns = (uint64_t)fmin(left_s * (double)SECOND_NS, (double)INT64_MAX);
    }
}
