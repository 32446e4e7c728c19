/* Holds a job's worker to its memory and to its time, a stop's too, and kills one that passes any.
 */
#pragma once

#include "service/running_job_state.h"

/* Measures the running worker, into the job and its status, and kills it if that is due. */
void guard_inspect(running_job *s, uint64_t now_ns);

/* Adds to the status's peaks what a worker that is through held between two samples. */
void guard_take_last_peak(running_job *s);

/* How far the worker is past what is reserved for it: in RAM, and on a discrete GPU. */
footprint guard_excess(const running_job *s);

/* How long the worker may wait for the driver, in the phase that it is in. */
uint64_t guard_patience_ns(const running_job *s);

/* The first reason stands. */
void guard_kill(running_job *s, kill_reason reason);

/* Beside other jobs, the worker was allowed no more than is reserved. */
void guard_kill_for_excess(running_job *s);
