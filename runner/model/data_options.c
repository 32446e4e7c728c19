#include "model/data_options.h"

digest data_options_digest(digest so_far, const data_options *options) {
    if (options->format == NULL && options->offset_bytes == 0 && options->column_count == 0) {
        return so_far;
    }
    so_far = digest_add_string(so_far, options->format != NULL ? options->format : "");
    so_far = digest_add_u64(so_far, options->offset_bytes);
    for (uint32_t i = 0; i < options->column_count; i++) {
        const data_column *column = &options->columns[i];
        so_far = digest_add_string(so_far, column->name != NULL ? column->name : "");
        so_far = digest_add_u64(so_far, column->number);
    }
    return so_far;
}
