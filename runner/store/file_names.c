#include "store/file_names.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

file_name layout_name(const char *format, ...) {
    file_name name;
    va_list args;
    va_start(args, format);
    vsnprintf(name.text, sizeof name.text, format, args);
    va_end(args);
    return name;
}

track_layout layout_track(const output_spec *output, track which) {
    static const output_spec steps = {.format = &npy_format, .scalar = SCALAR_LONG, .framed = true};
    track_layout t = {.is_series = which == TRACK_DATA && output_has(output, FORMAT_IS_FOLDER),
                      .contents = which == TRACK_STEPS ? &steps : output};
    t.name = t.is_series ? layout_name(LAYOUT_HIDDEN "/%s.index", output->name)
                         : layout_name("%s.%s", output->name,
                                       which == TRACK_STEPS ? "steps.npy" : output_ending(output));
    t.draft = layout_name(LAYOUT_HIDDEN "/%s.part", path_name(t.name.text));
    t.visible = t.is_series ? layout_name("%s", output->name) : t.name;
    if (output_has(t.contents, FORMAT_IS_ZARR)) {
        t.name = layout_name("%s/" ZARR_METADATA, t.visible.text);
    }
    t.stop = t.contents->format->stop;
    t.header_bytes = layout_header(t.contents, 0).size_bytes;
    return t;
}

format_header layout_header(const output_spec *contents, uint64_t frames) {
    return contents->format->header != NULL ? contents->format->header(contents, frames)
                                            : (format_header){0};
}

file_name layout_frame(const output_spec *series, uint64_t step) {
    return layout_name("%s/%0*" PRIu64 ".%s", series->name, (int)series->digits, step,
                       output_ending(series));
}

file_name layout_checkpoint(uint64_t generation) {
    switch (generation) {
    case GENERATION_DONE: return (file_name){LAYOUT_DONE};
    case GENERATION_FAILED: return (file_name){LAYOUT_FAILED};
    default: return layout_name(LAYOUT_CHECKPOINT "%" PRIu64, generation);
    }
}

static bool read_number_before(const char *name, size_t least_digits, const char *ending,
                               uint64_t *value) {
    size_t digits = strspn(name, "0123456789");
    if (digits < least_digits || (digits > least_digits && name[0] == '0')
        || strcmp(name + digits, ending) != 0) {
        return false;
    }
    *value = strtoull(name, NULL, 10);
    return *value <= INT64_MAX;
}

bool layout_frame_step(const char *name, const output_spec *series, uint64_t *step) {
    return read_number_before(name, max_u64(series->digits, 1),
                              layout_name(".%s", output_ending(series)).text, step);
}

bool layout_checkpoint_generation(const char *name, uint64_t *generation) {
    const char *prefix = path_name(LAYOUT_CHECKPOINT);
    return strncmp(name, prefix, strlen(prefix)) == 0
           && read_number_before(name + strlen(prefix), 1, "", generation) && *generation > 0;
}
