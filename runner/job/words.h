/* The job file's word for each of a job's choices. Identities are made of them, so none changes. */
#pragma once

#include "job/job.h"

const char *stage_kind_word(stage_kind kind);
const char *section_word(job_section section);
const char *reduce_op_word(reduce_op op);
const char *buffer_start_word(buffer_start start);
const char *image_kind_word(image_kind kind);
const char *sampler_address_word(sampler_address address);
const char *colormap_word(output_colormap colormap);
