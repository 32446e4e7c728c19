/* Words for a child that the driver's compiler has taken down. */
#pragma once

#include "model/device_facts.h"
#include "process/child.h"

/* Stands before the account of the death. */
#define DRIVER_CRASH_WORDS "the OpenCL driver crashed while compiling: "

/* Of a child that has ended, and is not closed yet. */
bool driver_crashed_compiling(const child *c);

/* Appends lines that name the driver, and say what to try. */
void driver_crash_advise(const device_facts *facts, error *err);
