/* Turns a layout into the list of items, and adds them up. */
#pragma once

#include "plan/plan.h"

/* Fills the plan's items and totals from its layout, and the layout's headroom. */
void items_list(const plan_request *request, uint32_t squeeze, arena *a, plan *p);
