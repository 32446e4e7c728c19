/* Tells a data file's kind from its name and its first bytes. */
#pragma once

#include "store/data_file.h"

typedef enum { KIND_NPY, KIND_TABLE, KIND_RAW } data_kind;

/* Fails, with what to do, on a format that is not read. */
MUST_USE bool data_find_kind(const data_file *input, data_kind *kind, error *err);
