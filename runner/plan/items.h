/* Turns a layout into the list of items, and adds them up. */
#pragma once

#include "plan/footprint.h"

/* What stands in for a GPU's context where it is not measured. */
uint64_t items_context_allowance_bytes(const device_facts *device);

/* Fills the plan's items and totals from its layout, and the layout's headroom. */
void items_list(const plan_request *request, uint32_t shrink, arena *a, plan *p);
