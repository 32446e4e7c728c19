/* How much private memory a work-item takes. PoCL keeps that of a whole group on one thread's
 * stack, and states a figure that is the same for every kernel. */
#pragma once

#include "bind/probe.h"
#include "bind/signature.h"

/* On PoCL's CPU devices, sets `private_bytes` of each kernel that may have a large array and whose
 * `local` we are free to choose. */
MUST_USE bool private_probe_run(const prober *p, program_signatures *signatures, error *err);
