/* The frames' bytes, one after another, as the device has them. */
#include "output/output_format.h"

const output_format raw_format = {
    .name = "raw",
    .traits = FORMAT_KEEPS_PADDING | FORMAT_IS_READABLE,
};
