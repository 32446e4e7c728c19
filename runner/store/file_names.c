#include "store/file_names.h"

#include <stdlib.h>
#include <string.h>

#define CHECKPOINT_PREFIX "checkpoint."

static const char *track_ending(const output_spec *output, track which) {
    if (which == TRACK_STEPS) {
        return "steps.npy";
    }
    return layout_is_series(output, which) ? "index" : output->format->name;
}

path_text layout_hidden_folder(const char *folder) {
    return path_format("%s/" LAYOUT_HIDDEN, folder);
}

path_text layout_hidden(const char *folder, const char *name) {
    return path_format("%s/" LAYOUT_HIDDEN "/%s", folder, name);
}

bool layout_has_hidden(const char *folder, const char *name) {
    return file_exists(layout_hidden(folder, name).text);
}

path_text layout_track(const char *folder, const output_spec *output, track which) {
    return path_format("%s/%s%s.%s", folder,
                       layout_is_series(output, which) ? LAYOUT_HIDDEN "/" : "", output->name,
                       track_ending(output, which));
}

path_text layout_draft(const char *folder, const output_spec *output, track which) {
    return path_format("%s/" LAYOUT_HIDDEN "/%s.%s.part", folder, output->name,
                       track_ending(output, which));
}

path_text layout_visible(const char *folder, const output_spec *output, track which) {
    return layout_is_series(output, which) ? path_format("%s/%s", folder, output->name)
                                           : layout_track(folder, output, which);
}

/* A track as an output of its own. */
static const output_spec *contents_of(const output_spec *output, track which) {
    static const output_spec steps = {.format = &npy_format, .scalar = SCALAR_LONG, .framed = true};
    return which == TRACK_STEPS ? &steps : output;
}

format_header layout_header(const output_spec *output, track which, uint64_t frames) {
    const output_spec *array = contents_of(output, which);
    return array->format->header != NULL ? array->format->header(array, frames)
                                         : (format_header){0};
}

uint64_t layout_header_frames(const output_spec *output, track which, const char *bytes) {
    return contents_of(output, which)->format->header_frames(bytes);
}

path_text layout_frame(const char *series, const output_format *format, uint64_t step) {
    return path_format("%s/%" PRIu64 ".%s", series, step, format->name);
}

path_text layout_checkpoint(const char *folder, uint64_t generation) {
    return path_format("%s/" LAYOUT_HIDDEN "/" CHECKPOINT_PREFIX "%" PRIu64, folder, generation);
}

static bool read_number_before(const char *name, const char *ending, uint64_t *value) {
    size_t digits = strspn(name, "0123456789");
    if (digits == 0 || (digits > 1 && name[0] == '0') || strcmp(name + digits, ending) != 0) {
        return false;
    }
    *value = strtoull(name, NULL, 10);
    return *value <= INT64_MAX;
}

bool layout_frame_step(const char *name, const output_format *format, uint64_t *step) {
    return read_number_before(name, path_format(".%s", format->name).text, step);
}

bool layout_checkpoint_generation(const char *name, uint64_t *generation) {
    size_t prefix = strlen(CHECKPOINT_PREFIX);
    return strncmp(name, CHECKPOINT_PREFIX, prefix) == 0
           && read_number_before(name + prefix, "", generation) && *generation > 0;
}
