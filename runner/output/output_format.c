#include "output/output_format.h"

#include "base/text.h"

#include <string.h>

#define FORMAT_ADDRESS(name) &name##_format,
const output_format *const output_formats[OUTPUT_FORMAT_COUNT] = {OUTPUT_FORMATS(FORMAT_ADDRESS)};

const output_format *output_format_find(const char *name) {
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        if (strcmp(output_formats[i]->name, name) == 0) {
            return output_formats[i];
        }
    }
    return NULL;
}

const char *output_formats_with(format_trait wanted, arena *a) {
    text names = {.arena = a};
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        if ((output_formats[i]->traits & wanted) != 0) {
            text_printf(&names, "%s%s", names.length > 0 ? " or " : "", output_formats[i]->name);
        }
    }
    return text_string(&names);
}

const unsigned char *frame_read(const frame_part *frame, uint64_t offset_bytes, uint64_t size_bytes,
                                void *room, error *err) {
    if (frame->bytes != NULL) {
        return frame->bytes + offset_bytes;
    }
    return file_read_at(frame->spool, room, size_bytes, offset_bytes, err) ? room : NULL;
}
