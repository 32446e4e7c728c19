#include "library/fft.h"

#include "library/fft_pass.h"
#include "library/fft_task.h"

/* Where a move reads or writes: the parts of the workspace, then the stage's own buffers. */
typedef enum {
    AT_TEMPORARY, /* VkFFT's, between the launches of a pass */
    AT_WIDE,      /* real lines as complex ones */
    AT_SPECTRUM,  /* on the way back to real numbers, so that the source stays as it is */
    AT_VERDICT,   /* of the test signal */
    AT_SOURCE,
    AT_TARGET,
} place;

#define WORKSPACE_PARTS AT_SOURCE

typedef struct {
    place from, to;
    fft_lines lines;
    fft_pass *pass; /* or NULL, and then */
    fft_task task;
    bool is_first_use; /* of the pass */
} move;

typedef struct {
    move *moves;
    uint32_t count;
} move_list;

struct ffts {
    const job *job;
    device *device;
    arena *arena;
    move_list *stages; /* by stage id */
    fft_pass *passes;
    device_kernel *task_kernels[2]; /* for floats and doubles */
    uint64_t part_bytes[WORKSPACE_PARTS];
    device_memory *parts[WORKSPACE_PARTS];
};

digest ffts_add_to_key(digest key, const job *j) {
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (stage->kind != STAGE_FFT) {
            continue;
        }
        const job_fft *fft = &stage->fft;
        const job_buffer *from = &j->buffers[fft->from], *to = &j->buffers[fft->to];
        uint64_t traits[] = {fft->axes, fft->halved_axis, fft->is_inverse};
        key = digest_add_string(key, array_name(from->type, &from->shape).text);
        key = digest_add_string(key, array_name(to->type, &to->shape).text);
        key = digest_add(key, traits, sizeof traits);
    }
    return key;
}

/* From stages to moves ----------------------------------------------------------------------- */

typedef struct {
    ffts *f;
    const job_fft *fft;
    move_list *list;
    fft_lines kind; /* precision and direction */
    place at;       /* where the numbers are now */
} composer;

static fft_lines lines_along(const composer *c, const shape *s, uint32_t axis) {
    fft_lines lines = c->kind;
    lines.outer = lines.inner = 1;
    lines.length = s->extent[axis];
    for (uint32_t i = 0; i < s->rank; i++) {
        *(i < axis ? &lines.outer : &lines.inner) *= i != axis ? s->extent[i] : 1;
    }
    return lines;
}

static void need(ffts *f, place part, uint64_t bytes) {
    if (part < WORKSPACE_PARTS) {
        f->part_bytes[part] = max_u64(f->part_bytes[part], bytes);
    }
}

static void add_move(composer *c, move m, uint64_t written_bytes) {
    m.from = c->at;
    c->at = m.to;
    need(c->f, m.to, written_bytes);
    *ARENA_PUSH(c->f->arena, c->list->moves, c->list->count) = m;
}

static bool add_pass(composer *c, fft_lines lines, place to, error *err) {
    ffts *f = c->f;
    const fft_pass *newest = f->passes;
    move m = {.to = to, .lines = lines};
    if (!fft_pass_open(&f->passes, &lines, f->device, f->arena, &m.pass, err)) {
        return false;
    }
    m.is_first_use = f->passes != newest;
    need(f, AT_TEMPORARY, m.pass->temporary_bytes);
    add_move(c, m, fft_side_bytes(&lines, fft_output_side(&lines)));
    return true;
}

static bool add_complex_axes(composer *c, const shape *s, place to, error *err) {
    for (uint32_t axis = s->rank; axis-- > 0;) {
        bool is_due = (c->fft->axes >> axis & 1) && axis != c->fft->halved_axis;
        if (is_due && s->extent[axis] > 1 && !add_pass(c, lines_along(c, s, axis), to, err)) {
            return false;
        }
    }
    return true;
}

static bool add_real_axis(composer *c, const shape *real_shape, error *err) {
    fft_lines whole = lines_along(c, real_shape, c->fft->halved_axis);
    fft_lines real = whole;
    real.is_real = true;
    if (real.inner == 1 && real.length > 1) {
        bool added = add_pass(c, real, AT_TARGET, err);
        if (added || err->kind != ERROR_REFUSED) {
            return added;
        }
    }
    add_move(c, (move){.to = AT_WIDE, .lines = real, .task = FFT_WIDEN},
             fft_side_bytes(&whole, fft_input_side(&whole)));
    if (whole.length > 1 && !add_pass(c, whole, AT_WIDE, err)) {
        return false;
    }
    add_move(c, (move){.to = AT_TARGET, .lines = real, .task = FFT_NARROW}, 0);
    return true;
}

static bool compose(composer *c, const job_buffer *from, const job_buffer *to, error *err) {
    if (c->fft->halved_axis == NO_INDEX) {
        return add_complex_axes(c, &from->shape, AT_TARGET, err);
    }
    return c->fft->is_inverse ? add_complex_axes(c, &from->shape, AT_SPECTRUM, err)
                                    && add_real_axis(c, &to->shape, err)
                              : add_real_axis(c, &from->shape, err)
                                    && add_complex_axes(c, &to->shape, AT_TARGET, err);
}

static bool open_stage(ffts *f, const job_stage *stage, error *err) {
    const device_facts *facts = device_facts_of(f->device);
    const job_buffer *from = &f->job->buffers[stage->fft.from];
    bool is_double = from->type.scalar == SCALAR_DOUBLE;
    if (is_double && !facts->has_double) {
        return fail(err, ERROR_REFUSED,
                    "%s has no double precision, so it cannot transform a buffer of doubles; make "
                    "the buffers float, or choose another device",
                    facts->name);
    }
    if (from->count == 0) {
        return true;
    }
    composer c = {.f = f,
                  .fft = &stage->fft,
                  .list = &f->stages[stage->id],
                  .kind = {.is_double = is_double, .is_inverse = stage->fft.is_inverse},
                  .at = AT_SOURCE};
    need(f, AT_VERDICT, sizeof(uint64_t));
    return compose(&c, from, &f->job->buffers[stage->fft.to], err)
           && fft_check_piece(f->part_bytes[AT_WIDE], facts, err)
           && (f->task_kernels[is_double] != NULL
               || fft_task_build(f->device, is_double, f->arena, &f->task_kernels[is_double], err));
}

static bool blame(const job_stage *stage, error *err) {
    error_add_place(err, stage->place);
    return fail_within(err, "%s", stage->label);
}

bool ffts_open(const job *j, device *d, arena *a, ffts **out, error *err) {
    ffts *f = *out = ARENA_NEW(a, ffts);
    *f = (ffts){
        .job = j, .device = d, .arena = a, .stages = ARENA_ARRAY(a, move_list, j->stage_count)};
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_FFT && !open_stage(f, j->stages[id], err)) {
            return blame(j->stages[id], err);
        }
    }
    return true;
}

/* Memory ------------------------------------------------------------------------------------- */

fft_memory ffts_memory(const ffts *f) {
    fft_memory sum = {0};
    for (place part = 0; part < WORKSPACE_PARTS; part++) {
        sum.workspace_bytes += f->part_bytes[part];
    }
    for (const fft_pass *pass = f->passes; pass != NULL; pass = pass->next) {
        for (uint32_t i = 0; i < pass->table_count; i++) {
            sum.table_bytes += pass->table_bytes[i];
        }
    }
    return sum;
}

static bool allocate(const ffts *f, uint64_t bytes, device_memory **out, error *err) {
    return bytes == 0
           || (device_allocate(f->device, bytes, false, out, err)
               && device_fill(f->device, *out, NULL, 0, bytes, err))
           || fail_within(err, "the FFT's memory");
}

bool ffts_allocate(ffts *f, error *err) {
    bool ok = true;
    for (place part = 0; ok && part < WORKSPACE_PARTS; part++) {
        ok = allocate(f, f->part_bytes[part], &f->parts[part], err);
    }
    for (fft_pass *pass = f->passes; pass != NULL; pass = pass->next) {
        for (uint32_t i = 0; ok && i < pass->table_count; i++) {
            ok = allocate(f, pass->table_bytes[i], &pass->memory[FFT_FIRST_TABLE + i], err);
        }
    }
    return ok;
}

bool ffts_fill_tables(ffts *f, error *err) {
    bool ok = true;
    for (fft_pass *pass = f->passes; ok && pass != NULL; pass = pass->next) {
        ok = fft_pass_fill_tables(pass, f->device, err);
    }
    return ok;
}

/* Launching ---------------------------------------------------------------------------------- */

bool ffts_warm(ffts *f, error *err) {
    const device_facts *facts = device_facts_of(f->device);
    if (facts->kind != DEVICE_KIND_CPU && !device_is_pocl(facts)) {
        return true;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(f->task_kernels); i++) {
        const fft_lines none = {.outer = 0, .length = 1, .inner = 1};
        device_memory *blank = NULL;
        ok = f->task_kernels[i] == NULL
             || (allocate(f, sizeof(uint64_t), &blank, err)
                 && fft_task_launch(f->device, f->task_kernels[i], FFT_POSE, &none, blank, blank,
                                    err));
    }
    for (fft_pass *pass = f->passes; ok && pass != NULL; pass = pass->next) {
        ok = fft_pass_warm(pass, f->device, err);
    }
    return ok;
}

static device_memory *memory_at(const ffts *f, place at, const job_stage *stage,
                                device_memory *const *memory) {
    return at < WORKSPACE_PARTS ? f->parts[at]
                                : memory[at == AT_SOURCE ? stage->fft.from : stage->fft.to];
}

static bool run_task(const ffts *f, const move *m, fft_task task, device_memory *from,
                     device_memory *to, error *err) {
    return fft_task_launch(f->device, f->task_kernels[m->lines.is_double], task, &m->lines, from,
                           to, err);
}

static bool run_move(const ffts *f, const move *m, device_memory *from, device_memory *to,
                     error *err) {
    return m->pass != NULL ? fft_pass_run(m->pass, f->device, from, to, f->parts[AT_TEMPORARY], err)
                           : run_task(f, m, m->task, from, to, err);
}

bool ffts_run(ffts *f, const job_stage *stage, device_memory *const *memory, error *err) {
    move_list list = f->stages[stage->id];
    for (const move *m = list.moves; m != NULL && m < list.moves + list.count; m++) {
        if (!run_move(f, m, memory_at(f, m->from, stage, memory),
                      memory_at(f, m->to, stage, memory), err)) {
            return false;
        }
    }
    /* Along axes of one number, a transform changes nothing. */
    uint64_t bytes = f->job->buffers[stage->fft.from].bytes;
    return list.count > 0 || bytes == 0 || stage->fft.from == stage->fft.to
           || device_copy(f->device, memory[stage->fft.from], 0, memory[stage->fft.to], 0, bytes,
                          err);
}

static bool try_move(const ffts *f, const move *m, device_memory *from, device_memory *to,
                     error *err) {
    device *d = f->device;
    const fft_lines *lines = &m->lines;
    device_memory *verdict = f->parts[AT_VERDICT];
    uint64_t is_wrong = 0;
    if (!run_task(f, m, FFT_POSE, verdict, from, err) || !run_move(f, m, from, to, err)
        || !run_task(f, m, FFT_JUDGE, to, verdict, err)
        || !device_fill(d, from, NULL, 0, fft_side_bytes(lines, fft_input_side(lines)), err)
        || !device_fill(d, to, NULL, 0, fft_side_bytes(lines, fft_output_side(lines)), err)
        || !device_drain(d, err) || !device_download(d, verdict, sizeof is_wrong, &is_wrong, err)) {
        return false;
    }
    return is_wrong == 0
           || fail(err, ERROR_REFUSED,
                   "VkFFT's transform of length %" PRIu64 " gives wrong values for a test signal "
                   "on %s, so no step has run; choose another length or another device",
                   lines->length, device_facts_of(d)->name);
}

bool ffts_try(ffts *f, const job_stage *stage, device_memory *const *memory, error *err) {
    for (uint32_t i = 0; i < f->stages[stage->id].count; i++) {
        const move *m = &f->stages[stage->id].moves[i];
        if (m->is_first_use
            && !try_move(f, m, memory_at(f, m->from, stage, memory),
                         memory_at(f, m->to, stage, memory), err)) {
            return blame(stage, err);
        }
    }
    return true;
}
