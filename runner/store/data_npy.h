/* Reads the header of a NumPy .npy file, versions 1 to 3. */
#pragma once

#include "store/data_array.h"

#define NPY_MAGIC "\x93NUMPY"

/* The file begins with NPY_MAGIC. Fails unless it holds one whole array of numbers. */
MUST_USE bool data_npy_layout(const data_file *input, array_layout *out, error *err);
