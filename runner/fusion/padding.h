/* The fourth lane of a three-vector. OpenCL leaves open what a store puts there, so two
 * compilations of one kernel differ in it. */
#pragma once

#include "fusion/form.h"

/* Whether no output, copy or kernel's argument treats such a lane as data, so that a form may leave
 * other bytes there than plain launches do. */
bool padding_is_unseen(const job *j, const program_binding *binding);
