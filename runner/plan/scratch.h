/* Gives each buffer a home. Scratch buffers whose lifetimes never meet share memory. */
#pragma once

#include "plan/footprint.h"

/* Fills the layout's homes and pools. Before the build, when not every mention is known, all
 * scratch is taken to share, which is the least that it can need. */
void scratch_place(const plan_request *request, arena *a, plan_layout *layout);
