/* Values that need no job around them: flags, paths, budgets and names. Where a node may be NULL,
 * that leaves `out` as it is. */
#pragma once

#include "job/job.h"
#include "yaml/node.h"

/* true, yes, on; false, no, off; in any letter case. Returns whether the word is one of them. */
bool word_as_flag(const char *word, bool *out);
MUST_USE bool read_flag(const node *n, bool *out, error *err);

/* Gives a path that is usable from the working folder. `~/` is the home folder. */
MUST_USE bool read_path(const node *n, const char *folder, arena *a, const char **out, error *err);

/* Its key in a job file, such as "total". */
const char *budget_part_name(budget_part part);

/* Sets the parts that are given. */
MUST_USE bool read_budget(const node *n, arena *a, budget *out, error *err);

/* Fails unless the text can be a file's name inside a folder. `what` is "a job" or "an output". */
MUST_USE bool check_file_name(const node *n, const char *what, error *err);

/* Fails unless the text can name something in an expression and in a kernel. */
MUST_USE bool check_value_name(const node *n, error *err);
