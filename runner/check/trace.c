#include "check/trace.h"

#include "base/checked.h"
#include "bind/struct_match.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

#define MOST_ENTRY_BYTES MIB
/* A device may take a smaller float for zero. */
#define LEAST_SCALE 1e-30

bool trace_open(trace **out, error *err) {
    void *shared =
        mmap(NULL, sizeof(trace), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *out = shared != MAP_FAILED ? shared : NULL;
    return *out != NULL || fail_errno(err, ERROR_SYSTEM, "cannot get memory for values to compare");
}

void trace_close(trace *t) {
    if (t != NULL) {
        munmap(t, sizeof *t);
    }
}

static uint64_t entry_bytes(const trace_entry *entry) {
    return sizeof *entry + round_up(entry->size_bytes, sizeof(uint64_t));
}

/* A buffer that is taken for another type may hold padding, or the last bits of reals. */
static bool is_comparable(const job *j, const bound_argument *argument) {
    const declared_argument *declared = argument->declared;
    if (declared->kind == DECLARED_IMAGE) {
        return !declared->is_const;
    }
    if (declared->kind != DECLARED_POINTER || declared->space != SPACE_GLOBAL
        || declared->is_const) {
        return false;
    }
    const job_buffer *b = &j->buffers[argument->buffer];
    error ignored;
    return b->bytes > 0
           && (b->type.fields != NULL
                   ? declared->pointee_bytes != 0 && struct_match(declared, b, &ignored)
                   : !declared->is_struct && declared->type.scalar == b->type.scalar);
}

static bool rounds_freely(const engine_job *what, const job_stage *stage) {
    const bound_kernel *kernel = &what->binding->kernels[stage->id];
    bool reads = false, filters = false, rounds = false;
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        filters |= argument->sampler.is_linear;
        if (argument->declared->kind == DECLARED_IMAGE) {
            reads |= argument->declared->is_const;
            rounds |= !argument->declared->is_const
                      && what->binding->images[argument->buffer].is_normalized;
        }
    }
    const char *code = program_source_of(what->source, stage->kernel.program)->text;
    return rounds || (reads && (filters || strstr(code, "CLK_FILTER_LINEAR") != NULL));
}

bool trace_add(trace *t, const engine_job *what, device *d, device_memory *const *memory,
               const job_stage *stage, uint64_t step, error *err) {
    const loop_stage *described = &what->binding->loop[stage->id];
    const bound_kernel *kernel = &what->binding->kernels[stage->id];
    if (t->has_ended || !described->launches) {
        return true;
    }
    if (bound_kernel_is_unrepeatable(kernel, described)) {
        t->unordered_stage = stage->id + 1;
        t->has_ended = true;
    }
    const uint64_t *local = described->range.local;
    for (uint32_t i = 0; !t->has_ended && i < kernel->signature->facts.argument_count; i++) {
        uint32_t buffer = kernel->arguments[i].buffer;
        if (!is_comparable(what->job, &kernel->arguments[i])) {
            continue;
        }
        trace_entry entry = {
            step,
            kernel->observes_group && described->has_range ? local[0] * local[1] * local[2] : 0,
            min_u64(what->job->buffers[buffer].bytes, MOST_ENTRY_BYTES),
            rounds_freely(what, stage),
            stage->id,
            buffer};
        t->has_ended = t->used_bytes + entry_bytes(&entry) > sizeof t->bytes;
        if (!t->has_ended) {
            void *values = mempcpy(t->bytes + t->used_bytes, &entry, sizeof entry);
            if (!device_read_later(d, memory[buffer], 0, entry.size_bytes, values, err)
                || !device_drain(d, err)) {
                return false;
            }
            t->used_bytes += entry_bytes(&entry);
        }
    }
    return true;
}

const trace_entry *trace_next(const trace *t, uint64_t *at_bytes) {
    const trace_entry *entry =
        *at_bytes < t->used_bytes ? (const void *)(t->bytes + *at_bytes) : NULL;
    *at_bytes += entry != NULL ? entry_bytes(entry) : 0;
    return entry;
}

bool trace_entries_match(const trace_entry *a, const trace_entry *b) {
    return a != NULL && b != NULL && memcmp(a, b, sizeof *a) == 0;
}

/* Infinite where there is no measure. */
static double distance(number a, number b) {
    if (!a.is_real) {
        return a.integer == b.integer ? 0 : INFINITY;
    }
    if (a.real == b.real || (isnan(a.real) && isnan(b.real))) {
        return 0;
    }
    return isfinite(a.real) && isfinite(b.real) ? fabs(a.real - b.real) : INFINITY;
}

trace_difference trace_compare(const job *j, const trace_entry *a, const trace_entry *b) {
    element_type type = j->buffers[a->buffer].type;
    uint32_t size_bytes = element_bytes(type), lanes = element_scalar_count(type);
    trace_difference worst = {0};
    double scale = LEAST_SCALE;
    for (uint64_t i = 0; i < a->size_bytes / size_bytes * lanes; i++) {
        element_scalar own = element_scalar_at(type, (uint32_t)(i % lanes));
        uint64_t at = i / lanes * size_bytes + own.offset_bytes;
        number x = scalar_load(own.type, (const char *)(a + 1) + at);
        number y = scalar_load(own.type, (const char *)(b + 1) + at);
        if (distance(x, y) > worst.size) {
            worst = (trace_difference){distance(x, y), i / lanes, {x, y}};
        }
        scale = x.is_real && isfinite(x.real) ? fmax(scale, fabs(x.real)) : scale;
    }
    worst.size = fmin(worst.size / scale, 1);
    return worst;
}
