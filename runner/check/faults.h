/* Oclgrind's reports in a job's own terms: the stage, the source line and the buffer. */
#pragma once

#include "base/name_table.h"
#include "check/oclgrind.h"
#include "engine/engine.h"

typedef struct {
    const device_memory *memory;
    uint64_t address;
} located_memory;

/* Starts as `{.what = w, .arena = a, .seen.arena = a}`. */
typedef struct {
    const engine_job *what;
    arena *arena;
    located_memory *located; /* as many as the job has buffers */
    name_table seen;         /* a name for each fault */
} fault_list;

/* Asks the device where each buffer's memory lies. */
MUST_USE bool faults_locate(fault_list *faults, device *d, device_memory *const *memory,
                            error *err);

/* Words for a report of this stage, or "" if they have been given for one at the same place. */
const char *faults_add(fault_list *faults, const oclgrind_report *report, const job_stage *stage,
                       uint64_t step, device_memory *const *memory);
