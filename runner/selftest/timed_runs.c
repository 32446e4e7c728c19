/* Runs that are stopped by the clock: what they hold, and how fast they step. */
#include "selftest/checks.h"

#include "base/checked.h"
#include "base/json.h"
#include "base/units.h"
#include "store/file_names.h"

/* A card's memory comes in pages of this size, and one more is no trend. */
#define FLAT_BYTES (2 * MIB)

/* What the two buffers of stream.yaml hold, and so what a step reads and writes. */
static uint64_t stream_bytes(const check *c) {
    return 2 * c->order.n * sizeof(uint32_t);
}

static const char *card_words(const session *s) {
    if (s->last_run.peak_gpu_bytes > 0) {
        return arena_printf(s->arena, ", with the GPU's %s",
                            format_bytes(s->last_run.peak_gpu_bytes).text);
    }
    return s->device.kind == DEVICE_KIND_CPU ? "" : "; the GPU's memory is not measured here";
}

bool check_estimate(session *s, const check *c, selftest_row *row, error *err) {
    if (!session_run(s, &c->order, err)) {
        return false;
    }
    json_t *report = json_from_file(FOLDER_AT(session_results(s, &c->order)), LAYOUT_REPORT, MIB);
    uint64_t planned_bytes = (uint64_t)json_integer_value(json_object_get(report, "planned_bytes"));
    json_decref(report);
    uint64_t peak_bytes = s->last_run.peak_bytes;
    row->unit = "bytes";
    row->figure = (double)peak_bytes;
    row->detail = arena_printf(s->arena, "a peak of %s, where %s was planned%s",
                               format_bytes(peak_bytes).text, format_bytes(planned_bytes).text,
                               card_words(s));
    bool holds_buffers = peak_bytes >= stream_bytes(c); /* or it measures nothing */
    return (holds_buffers && peak_bytes <= planned_bytes)
           || fail(err, ERROR_JOB, "%s", row->detail);
}

bool check_flat_memory(session *s, const check *c, selftest_row *row, error *err) {
    if (!session_run(s, &c->order, err)) {
        return false;
    }
    memory_sample warm = s->last_run.warm, last = s->last_run.last;
    uint64_t grown_bytes = capped_sub(last.memory_bytes, warm.memory_bytes);
    row->unit = "bytes";
    row->figure = (double)grown_bytes;
    row->detail =
        arena_printf(s->arena, "grew by %s in %s launches%s", format_bytes(grown_bytes).text,
                     format_count(last.step - warm.step).text, card_words(s));
    return grown_bytes <= FLAT_BYTES || fail(err, ERROR_JOB, "%s", row->detail);
}

static bool has_rate(const session *s, selftest_row *row) {
    bool has = s->last_run.steps_per_second > 0;
    row->result = has ? SELFTEST_MEASURED : SELFTEST_SKIPPED;
    row->detail = "the run above did not get that far";
    return has;
}

bool measure_bandwidth(session *s, const check *c, selftest_row *row, error *err) {
    (void)err;
    if (has_rate(s, row)) {
        row->unit = "bytes/s";
        row->figure = (double)stream_bytes(c) * s->last_run.steps_per_second;
        row->detail = arena_printf(s->arena, "%.1f GB/s, reading and writing %s a step",
                                   row->figure / 1e9, format_bytes(stream_bytes(c)).text);
    }
    return true;
}

bool measure_launch(session *s, const check *c, selftest_row *row, error *err) {
    (void)err;
    if (has_rate(s, row)) {
        row->unit = "s";
        row->figure = 1 / s->last_run.steps_per_second;
        row->detail = arena_printf(s->arena, "%.2f µs for %" PRIu64 " work-items",
                                   row->figure * 1e6, c->order.n);
    }
    return true;
}
