#include "store/encoder.h"

#include "base/checked.h"

#include <unistd.h>

#define BUFFER_BYTES (64 * KIB)

struct encoder {
    void *workspaces[OUTPUT_FORMAT_COUNT];
    void *workspace; /* of the output that is attached */
    stream *to;
    FILE *out;
    bool has_failed;
    error failure;
    char buffer[BUFFER_BYTES];
};

static uint64_t workspace_bytes(const output_format *format, const output_spec *outputs,
                                uint32_t output_count) {
    uint64_t most = 0;
    for (uint32_t i = 0; format->workspace_bytes != NULL && i < output_count; i++) {
        if (outputs[i].format == format) {
            most = max_u64(most, format->workspace_bytes(&outputs[i]));
        }
    }
    return most;
}

uint64_t encoder_memory_bytes(const output_spec *outputs, uint32_t output_count) {
    uint64_t bytes = sizeof(encoder);
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        bytes = capped_add(bytes, workspace_bytes(output_formats[i], outputs, output_count));
    }
    return bytes;
}

static ssize_t append(void *context, const char *bytes, size_t size_bytes) {
    encoder *e = context;
    e->has_failed = e->has_failed || !stream_append(e->to, bytes, size_bytes, &e->failure);
    return e->has_failed ? 0 : (ssize_t)size_bytes;
}

encoder *encoder_new(const output_spec *outputs, uint32_t output_count, arena *a) {
    encoder *e = ARENA_NEW(a, encoder);
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        uint64_t bytes = workspace_bytes(output_formats[i], outputs, output_count);
        e->workspaces[i] = arena_alloc(a, bytes, 1);
        if (bytes > 0 && output_formats[i]->prepare != NULL) {
            output_formats[i]->prepare(e->workspaces[i]);
        }
    }
    e->out = fopencookie(e, "w", (cookie_io_functions_t){.write = append});
    if (e->out == NULL) {
        fputs("clrunner: out of memory\n", stderr);
        _exit(EXIT_TRY_AGAIN);
    }
    setvbuf(e->out, e->buffer, _IOFBF, sizeof e->buffer);
    return e;
}

void encoder_attach(encoder *e, const output_spec *output, stream *to) {
    e->to = to;
    for (uint32_t i = 0; i < OUTPUT_FORMAT_COUNT; i++) {
        e->workspace = output_formats[i] == output->format ? e->workspaces[i] : e->workspace;
    }
    if (output->format->begin != NULL && to->sum.size_bytes == 0) {
        output->format->begin(output, e->out);
    }
}

static bool report(const encoder *e, error *err) {
    if (e->has_failed) {
        *err = e->failure;
    }
    return !e->has_failed;
}

bool encoder_put(encoder *e, const frame_part *part, error *err) {
    if (!part->output->format->encode(part, e->workspace, e->out, err) && !e->has_failed) {
        e->has_failed = true;
        error_add_context(err, "cannot make %s",
                          file_path_in(e->to->folder, e->to->name.text).text);
        e->failure = *err;
    }
    return report(e, err);
}

bool encoder_flush(encoder *e, error *err) {
    fflush(e->out);
    return report(e, err);
}

void encoder_close(encoder *e) {
    e->has_failed = true; /* what was never flushed goes nowhere */
    fclose(e->out);
}
