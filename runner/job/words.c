#include "job/words.h"

const char *stage_kind_word(stage_kind kind) {
#define WORD(constant, key) [constant] = #key,
    static const char *const words[] = {STAGE_KINDS(WORD)};
    return words[kind];
}

const char *section_word(job_section section) {
    static const char *const words[] = {"setup", "loop", "finish"};
    return words[section];
}

const char *reduce_op_word(reduce_op op) {
    static const char *const words[] = {"none",  "sum", "mean",   "min",    "max", "absmax",
                                        "norm2", "std", "argmin", "argmax", "dot"};
    return words[op];
}

const char *buffer_start_word(buffer_start start) {
    static const char *const words[] = {"zeros", "fill",   "values", "init",
                                        "file",  "random", "scratch"};
    return words[start];
}

const char *image_kind_word(image_kind kind) {
    static const char *const words[] = {"false", "true", "normalized", "integer"};
    return words[kind];
}

const char *sampler_address_word(sampler_address address) {
    static const char *const words[] = {"clamp", "clamp_to_edge", "repeat", "mirrored_repeat",
                                        "none"};
    return words[address];
}

const char *colormap_word(output_colormap colormap) {
    static const char *const words[] = {"sequential", "diverging", "grey"};
    return words[colormap];
}
