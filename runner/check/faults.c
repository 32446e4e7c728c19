#include "check/faults.h"

#include "base/text.h"
#include "base/units.h"
#include "job/images.h"

#include <stdlib.h>
#include <string.h>

/* Oclgrind keeps its buffers 2^48 bytes apart, so even a wild index stays near its own. */
#define NEAR_BYTES (INT64_C(1) << 46)

bool faults_locate(fault_list *faults, device *d, device_memory *const *memory, error *err) {
    static const char source[] =
        "kernel void locate(global char *p, global ulong *out) { *out = (ulong)p; }";
    const launch_range one_item = {.rank = 1, .global = {1, 1, 1}, .local = {1, 1, 1}};
    uint32_t count = faults->what->job->buffer_count;
    device_program *program = NULL;
    device_kernel *kernel = NULL;
    device_memory *out = NULL;
    const char *said = NULL;
    faults->located = ARENA_ARRAY(faults->arena, located_memory, count);
    bool ok = device_build(d, source, "", &program, &said, err)
              && device_kernel_create(d, program, "locate", &kernel, err)
              && device_allocate(d, sizeof(uint64_t), false, &out, err)
              && device_set_memory(kernel, 1, out, err);
    for (uint32_t i = 0; ok && i < count; i++) {
        if (faults->what->job->buffers[i].image != IMAGE_NONE) { /* it has no address */
            continue;
        }
        faults->located[i].memory = memory[i];
        ok = device_set_memory(kernel, 0, memory[i], err)
             && device_launch(d, kernel, &one_item, err)
             && device_read_later(d, out, 0, sizeof(uint64_t), &faults->located[i].address, err);
    }
    return ok && device_drain(d, err);
}

/* The buffer whose name now holds the memory at a report's address, or NULL. */
static const job_buffer *buffer_at(const fault_list *faults, const oclgrind_report *report,
                                   device_memory *const *memory, int64_t *offset_bytes) {
    const job *j = faults->what->job;
    bool is_global = report->space != NULL && strcmp(report->space, "global") == 0;
    for (uint32_t i = 0; is_global && i < j->buffer_count; i++) {
        *offset_bytes = (int64_t)(report->address - faults->located[i].address);
        bool is_near = *offset_bytes > -NEAR_BYTES && *offset_bytes < NEAR_BYTES;
        for (uint32_t name = 0; is_near && name < j->buffer_count; name++) {
            if (memory[name] == faults->located[i].memory) {
                return &j->buffers[name];
            }
        }
    }
    return NULL;
}

static int64_t element_at(const job_buffer *buffer, int64_t offset_bytes) {
    int64_t size_bytes = element_bytes(buffer->type);
    return offset_bytes / size_bytes - (offset_bytes % size_bytes < 0);
}

static const char *item_of(const report_party *party) {
    return party->item != NULL ? party->item : "(unknown)";
}

static void say_access(const job *j, const oclgrind_report *report, const job_buffer *buffer,
                       int64_t offset_bytes, text *out) {
    text_printf(out, "work-item %s %s outside ", item_of(&report->parties[0]),
                report->kind == REPORT_READ ? "reads" : "writes");
    if (buffer == NULL) {
        bool is_global = report->space == NULL || strcmp(report->space, "global") == 0;
        if (is_global) {
            text_printf(out, "every %sbuffer and constant array",
                        job_has_images(j) ? "image, " : "");
        } else {
            text_printf(out, "its %s array", report->space);
        }
        return;
    }
    text_printf(out, "buffer \"%s\" (%s), at element %" PRId64 " of %" PRIu64, buffer->name,
                array_name(buffer->type, &buffer->shape).text, element_at(buffer, offset_bytes),
                buffer->count);
}

static void say_race(const oclgrind_report *report, const job_buffer *buffer, int64_t offset_bytes,
                     source_place other, text *out) {
    text_printf(out, "work-items %s and %s race for ", item_of(&report->parties[0]),
                item_of(&report->parties[1]));
    if (buffer != NULL) {
        text_printf(out, "element %" PRId64 " of buffer \"%s\"", element_at(buffer, offset_bytes),
                    buffer->name);
    } else {
        text_printf(out, "%s memory", report->space != NULL ? report->space : "some");
    }
    text_add(out, report->both_write ? ": both write it" : ": one writes what the other reads");
    if (other.file != NULL) {
        text_printf(out, ", here and at %s:%" PRIu32 ":%" PRIu32, other.file, other.line,
                    other.column);
    }
}

static void say_other(const oclgrind_report *report, text *out) {
    if (strstr(report->words, "divergence") != NULL && strstr(report->words, "barrier") != NULL) {
        text_add(out, "only some work-items of a group reach this barrier");
    } else if (report->parties[0].item != NULL) {
        text_printf(out, "work-item %s: %s", report->parties[0].item, report->words);
    } else {
        text_add(out, report->words);
    }
}

static digest place_key(const report_party *party) {
    digest key = digest_add_string((digest){0}, party->mark != NULL ? party->mark : "");
    return digest_add_u64(digest_add_u64(key, party->line), party->column_bytes);
}

/* A race is the same from either side. An access has one fault, in whatever words. */
static bool is_new(fault_list *faults, const oclgrind_report *report, const job_stage *stage) {
    digest places = digest_sum(place_key(&report->parties[0]), place_key(&report->parties[1]));
    const char *name =
        arena_string(faults->arena, digest_hex(digest_add_u64(places, stage->id)).text);
    return name_table_add(&faults->seen, name, 0) == NO_INDEX;
}

static source_place place_of(const fault_list *faults, const job_stage *stage,
                             const report_party *party) {
    uint32_t program = stage->kind == STAGE_KERNEL ? stage->kernel.program : 0;
    return party->mark == NULL
               ? (source_place){0}
               : program_source_place(program_source_of(faults->what->source, program), party->mark,
                                      party->line, party->column_bytes, faults->arena);
}

const char *faults_add(fault_list *faults, const oclgrind_report *report, const job_stage *stage,
                       uint64_t step, device_memory *const *memory) {
    if (!is_new(faults, report, stage)) {
        return "";
    }
    text words = {.arena = faults->arena};
    text_add(&words, stage->label);
    if (stage->section == SECTION_LOOP) {
        text_printf(&words, ", step %s", format_count(step).text);
    }
    text_add(&words, ": ");
    int64_t offset_bytes = 0;
    const job_buffer *buffer = buffer_at(faults, report, memory, &offset_bytes);
    if (report->kind == REPORT_READ || report->kind == REPORT_WRITE) {
        say_access(faults->what->job, report, buffer, offset_bytes, &words);
    } else if (report->kind == REPORT_RACE) {
        say_race(report, buffer, offset_bytes, place_of(faults, stage, &report->parties[1]),
                 &words);
    } else {
        say_other(report, &words);
    }
    source_place place = place_of(faults, stage, &report->parties[0]);
    error fault;
    char formatted[ERROR_TEXT_BYTES];
    error_set_at(&fault, place.file != NULL ? place : stage->place, "%s", text_string(&words));
    return arena_printf(faults->arena, "%s\n", error_format(&fault, formatted));
}
