/* The job file and kernels that a job's results keep of it. The jobs that it reads or starts from
 * stand above it in that file, so the copy needs nothing but the data files. */
#pragma once

#include "admit/prepare.h"

/* For a job that is identified. One that no job file can describe is only warned of. */
MUST_USE bool kept_source_write(const prepared *p, const folder_lock *lock, error *err);

/* For a job that is done: writes its copy again if a crash has left that broken or out of date. */
void kept_source_mend(const prepared *p);
