#include "job/words.h"

#include "job/keys.h"

const char *stage_kind_word(stage_kind kind) {
    return key_spec_of(KEY_KERNEL + kind)->name;
}

const char *section_word(job_section section) {
    return key_spec_of(KEY_SETUP + section)->name;
}

const char *reduce_op_word(reduce_op op) {
    static const char *const words[] = {"none", "sum",    "mean",  "min",
                                        "max",  "absmax", "norm2", "dot"};
    return words[op];
}

const char *buffer_start_word(buffer_start start) {
    return start == START_ZEROS ? "zeros" : key_spec_of(KEY_BUFFER_FILL + start - START_FILL)->name;
}

const char *colormap_word(output_colormap colormap) {
    static const char *const words[] = {"sequential", "diverging", "grey"};
    return words[colormap];
}
