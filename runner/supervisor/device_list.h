/* Which devices there are. To ask takes a child that loads every driver, which is a third of a
 * short run. So a run may assume the list that the last one found: its worker has the drivers
 * loaded anyway and checks the list before all else, and no job is turned away on an assumption. */
#pragma once

#include "supervisor/supervisor.h"

/* Fills `s->devices`, unless that has been done. A failure is remembered too. */
MUST_USE bool device_list_list(supervisor *s, error *err);

/* The next `device_list_list` asks again. */
void device_list_forget(supervisor *s);

/* Takes the last list, if it was found on this machine since it booted, in the same environment. */
void device_list_assume(supervisor *s);

/* If the list is assumed, asks for the real one. Says whether the assumption was wrong. */
MUST_USE bool device_list_was_wrong(supervisor *s);

/* What a job that is placed now relies on: a digest of the list, or zeros if that is real. */
digest device_list_assumption(const supervisor *s);

/* In a child: whether OpenCL bears that out. */
MUST_USE bool device_list_holds(digest assumption);
