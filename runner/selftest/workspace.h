/* The private folder that holds the built-in job files, their results and every cache. */
#pragma once

#include "base/arena.h"
#include "base/log.h"

/* Sets `folder` once it exists, even if the rest then fails. */
MUST_USE bool workspace_make(arena *a, const char **folder, error *err);

/* From here on, this process and its drivers keep their files in the folder. */
void workspace_enter(const char *folder);

/* Takes NULL. */
void workspace_remove(const char *folder, const logger *log);
