/* The source layer reads one source from a job, so it is given a job for each program. */
#include "job/job.h"

void job_take_source(job *j, const job_program *program) {
    j->place = program->place;
    j->sources = program->sources;
    j->source_count = program->source_count;
    j->include_folders = program->include_folders;
    j->include_folder_count = program->include_folder_count;
    j->defines = program->defines;
    j->define_count = program->define_count;
    j->options = program->options;
}

job job_with_program(const job *j, uint32_t program) {
    job alone = *j;
    if (program > 0) {
        job_take_source(&alone, &j->programs[program - 1]);
    }
    return alone;
}
