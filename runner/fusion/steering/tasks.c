/* The parts of a steered loop that many work-items share: kernels, copies, fills, reductions and
 * samples. The steering group does a small task by itself, and leaves a large one to the whole
 * device. */
#include "base/checked.h"
#include "fusion/candidates.h"
#include "fusion/steering/steering_writer.h"
#include "job/window.h"
#include "library/builtin_order.h"
#include "library/builtin_text.h"

#define PIECES_PER_CORE 8
#define ITEMS_PER_FUEL 1024

typedef struct {
    task_cases *cases;
    bool is_large;
    int32_t number;
} task;

/* Ends the case of the newest place, and begins the next. A closing brace is due in `work`. */
static task open_task(steering_writer *w, bool is_large, uint64_t items) {
    uint64_t fuel = is_large ? COURSE_LARGE_FUEL : 1 + items / ITEMS_PER_FUEL;
    w->place++;
    task t = {is_large ? &w->large : &w->small, is_large,
              is_large ? -(int32_t)w->place : (int32_t)w->place};
    w->g->large_tasks += is_large;
    text_printf(&w->control,
                "clr_place = %1$u; break;\ncase %1$u: clr_task = %2$d; clr_w[%3$d] -= %4$" PRIu64
                ";\n",
                w->place, t.number, WORD_FUEL, fuel);
    text_printf(&t.cases->work, "case %d: {\n", t.number);
    return t;
}

static void close_task(task t) {
    text_add(&t.cases->work, "} break;\n");
}

/* The head of a loop in which clr_i takes this work-item's share of so many. Each group has one
 * stretch of them. */
static void write_shared_loop(steering_writer *w, task t, uint64_t count) {
    uint64_t turns = divide_up(count, w->lanes * (t.is_large ? w->groups : 1));
    uint64_t stretch = turns * w->lanes;
    const char *type = count > INT32_MAX / 4 ? "long" : "int";
    w->g->rows += turns + 1;
    text_printf(&t.cases->work,
                "%1$s clr_first = %2$s * %3$" PRIu64 ", clr_end = %4$" PRIu64 ";\n"
                "if (clr_end > clr_first + %3$" PRIu64 ") clr_end = clr_first + %3$" PRIu64 ";\n"
                "for (%1$s clr_i = clr_first + %5$s; clr_i < clr_end; clr_i += %6$u)\n",
                type, t.is_large ? "get_group_id(0)" : "0", stretch, count,
                w->lanes > 1 ? "get_local_id(0)" : "0", w->lanes);
}

static const char *bits_type(scalar_type type) {
    return scalar_name(builtin_bits_of(type));
}

/* Kernels ------------------------------------------------------------------------------------ */

static void write_computed_value(steering_writer *w, const bound_argument *argument, text *out) {
    text_printf(out, "(%s)(", element_name(argument->declared->type).text);
    for (uint32_t k = 0; k < argument->field_count; k++) {
        const bound_field *field = &argument->fields[k];
        text_printf(out, "%sas_%s((%s)clr_w[%u])", k ? ", " : "", scalar_name(field->type),
                    bits_type(field->type), course_word_of(w->course, field->given.value));
    }
    text_add(out, ");\n");
}

/* Opens a block in which the kernel's inputs have their present values. The zero keeps the compiler
 * from carrying a stored value over from an earlier task. */
static void write_inputs(steering_writer *w, const bound_kernel *kernel, text *out) {
    text hiding = {.arena = out->arena};
    bool *is_hidden = ARENA_ARRAY(out->arena, bool, w->job->buffer_count);
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        const declared_argument *declared = argument->declared;
        if (course_computes(argument)) {
            text_printf(&hiding, "%s clr_%u = ", element_name(declared->type).text,
                        generate_computed_input(w->g, argument));
            write_computed_value(w, argument, &hiding);
        } else if (declared->kind == DECLARED_POINTER && declared->space != SPACE_CONSTANT
                   && !is_hidden[argument->buffer]) {
            is_hidden[argument->buffer] = true;
            text_printf(out, "global void *clr_now_%u = (global char *)%s + clr_w[%d];\n", i,
                        buffer_now(w, argument->buffer), WORD_ZERO);
            text_printf(&hiding, "global void *clr_%u = clr_now_%u;\n",
                        generate_input(w->g, INPUT_BUFFER, argument->buffer), i);
        }
    }
    text_printf(out, "{ long clr_%u = clr_w[%d];\n%s", generate_input(w->g, INPUT_FIRST_STEP, 0),
                WORD_STEP, text_string(&hiding));
}

/* Where there are enough long rows, a group takes whole ones, and no item divides to find its
 * place. */
static bool takes_whole_rows(const steering_writer *w, task t, const uint64_t *extent) {
    uint64_t rows = extent[1] * extent[2];
    return t.is_large && w->lanes > 1 && extent[0] >= 2 * w->lanes && 2 * rows >= w->groups
           && rows < INT32_MAX / 4;
}

static void write_whole_rows(steering_writer *w, uint32_t n, const uint64_t *extent, text *out) {
    uint64_t rows = extent[1] * extent[2], each = divide_up(rows, w->groups);
    w->g->rows += each * (divide_up(extent[0], w->lanes) + 1);
    text_printf(out,
                "for (uint clr_k = 0, clr_i = get_group_id(0) * %1$" PRIu64 "; clr_k < %1$" PRIu64
                " && clr_i < %2$" PRIu64 "; clr_k++, clr_i++)\n"
                "for (int clr_x = get_local_id(0); clr_x < %3$" PRIu64 "; clr_x += %4$u)\n"
                "clr_row_%5$u(clr_x, clr_i %% %6$" PRIu64 ", clr_i / %6$" PRIu64 ", clr_passed);\n",
                each, rows, extent[0], w->lanes, n, extent[1]);
}

static void write_pieces(steering_writer *w, task t, uint32_t n, const uint64_t *extent,
                         uint64_t pieces) {
    write_shared_loop(w, t, pieces * extent[1] * extent[2]);
    text_printf(&t.cases->work,
                "clr_row_%1$u(clr_i %% %2$" PRIu64 ", clr_i / %2$" PRIu64 " %% %3$" PRIu64
                ", clr_i / %2$" PRIu64 " / %3$" PRIu64 ", clr_passed);\n",
                n, pieces, extent[1]);
}

void write_kernel_task(steering_writer *w, uint32_t n) {
    generator *g = w->g;
    const loop_stage *stage = g->stages[n];
    const bound_kernel *kernel = &g->survey->binding->kernels[stage->stage->id];
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        for (uint32_t k = 0; course_computes(argument) && k < argument->field_count; k++) {
            write_scalar(w, argument->fields[k].given, argument->fields[k].type);
        }
    }
    /* A kernel with a loop may slow down without bound, so it weighs as much as a plain launch. */
    uint64_t items = form_stage_items(stage);
    task t = open_task(w, items >= w->large_items,
                       items + (kernel->has_loop ? COURSE_COMMAND_FUEL * ITEMS_PER_FUEL : 0));
    const uint64_t *extent = stage->range.global;
    uint32_t width = w->lanes > 1 ? 1
                     : t.is_large
                         ? form_piece_width(g->survey, stage, SMALL_GRID_ITEMS, PIECES_PER_CORE)
                         : (uint32_t)extent[0];
    generate_row(g, n, &stage->range, width);
    write_inputs(w, kernel, &t.cases->work);
    if (takes_whole_rows(w, t, extent)) {
        write_whole_rows(w, n, extent, &t.cases->work);
    } else {
        write_pieces(w, t, n, extent, extent[0] / width);
    }
    text_add(&t.cases->work, "}\n");
    close_task(t);
}

/* Copies and fills --------------------------------------------------------------------------- */

/* Where the scalar at this position of the walk lies. */
static const char *locate(steering_writer *w, const builtin_walk *walk, const char *position) {
    text at = {.arena = w->control.arena};
    uint64_t inner = 1;
    text_printf(&at, "(%" PRId64 "L", walk->offset);
    for (uint32_t axis = 0; axis < walk->rank; inner *= walk->extent[axis++]) {
        text_printf(&at, " + (%s) / %" PRIu64, position, inner);
        if (axis + 1 < walk->rank) {
            text_printf(&at, " %% %" PRIu64, walk->extent[axis]);
        }
        text_printf(&at, " * %" PRId64 "L", walk->stride[axis]);
    }
    text_add(&at, ")");
    return text_string(&at);
}

/* `value` is of clr_i. */
static void write_stores(steering_writer *w, const char *to, scalar_type type, uint64_t count,
                         const char *value) {
    task t = open_task(w, count >= w->large_items, count);
    text_printf(&t.cases->work, "global %s *clr_to = (global void *)%s;\n", bits_type(type), to);
    write_shared_loop(w, t, count);
    text_printf(&t.cases->work, "clr_to[clr_i] = %s;\n", value);
    close_task(t);
}

static const char *load(steering_writer *w, const char *from, scalar_type type, const char *at) {
    return arena_printf(w->control.arena, "((global %s *)%s)[%s]", bits_type(type), from, at);
}

void write_copy_task(steering_writer *w, const job_stage *stage) {
    const job_buffer *from = &w->job->buffers[stage->copy.from];
    scalar_type type = from->type.scalar;
    const char *value = load(w, buffer_now(w, stage->copy.from), type, "clr_i");
    write_stores(w, buffer_now(w, stage->copy.to), type, from->bytes / scalar_bytes(type), value);
}

void write_fill_task(steering_writer *w, const job_stage *stage) {
    const job_buffer *buffer = &w->job->buffers[stage->fill.buffer];
    scalar_type type = buffer->type.scalar;
    text value = {.arena = w->control.arena};
    for (uint32_t lane = 0; lane < buffer->type.lanes; lane++) {
        write_scalar(w, (job_scalar){.value = stage->fill.values[lane]}, type);
        text_printf(&value, "clr_i %% %u == %u ? clr_w[%u] : ", element_stored_lanes(buffer->type),
                    lane, course_word_of(w->course, stage->fill.values[lane]));
    }
    text_add(&value, "0");
    write_stores(w, buffer_now(w, stage->fill.buffer), type, buffer->bytes / scalar_bytes(type),
                 text_string(&value));
}

/* Reductions, in the order of builtin_order.h ------------------------------------------------ */

typedef struct {
    const extract *how;
    builtin_order order;
    const char *from, *other, *to;
    uint64_t result;
} reduction_pass;

/* The head of a block, with all that the formulas of a reduction name. */
static void write_formulas(steering_writer *w, const reduction_pass *p, text *out) {
    uint64_t chunks = p->order.chunks;
    text_add(out, "#pragma OPENCL FP_CONTRACT OFF\n");
    builtin_define_formulas(out, builtin_reduction_variant(p->how),
                            w->g->survey->device->has_double);
    text_printf(out,
                "global const SOURCE *from = (global void *)%s, *other = (global void *)%s;\n"
                "global RESULT *to = (global void *)%s;\n",
                p->from, p->other, p->to);
    if (chunks > 1 || p->order.from_partials) {
        text_printf(out, "global TOTAL *clr_partials = clr_%u;\n",
                    generate_input(w->g, INPUT_WORKSPACE, 0));
    }
    if (w->lanes > 1) {
        text_printf(out, "local TOTAL *clr_total = (local TOTAL *)clr_totals;\nint clr_i = %s;\n",
                    "get_group_id(0)");
    }
}

/* A statement that adds the term at this position of chunk clr_i to `total`. */
static const char *addition(steering_writer *w, const reduction_pass *p, const char *total,
                            const char *position) {
    arena *a = w->control.arena;
    const builtin_order *o = &p->order;
    const char *term = arena_printf(a, "clr_partials[%s]", position);
    if (o->chunks > 1) {
        position = arena_printf(a, "clr_i * %" PRIu64 "L + %s", o->chunk_length, position);
    }
    if (!o->from_partials) {
        term = arena_printf(a, "TERM(%1$s + %2$s, %1$s, %3$s)",
                            locate(w, &o->kept, arena_printf(a, "%" PRIu64, p->result)),
                            locate(w, &o->along, position), position);
    }
    return arena_printf(a, "{ TOTAL clr_a = %1$s, clr_b = %2$s; %1$s = COMBINE(clr_a, clr_b); }\n",
                        total, term);
}

/* Leaves the total of each lane of chunk clr_i in clr_total. */
static void write_lanes(steering_writer *w, const reduction_pass *p, text *out) {
    const builtin_order *o = &p->order;
    uint32_t lanes = (uint32_t)o->lanes;
    uint64_t last_terms = o->chunks > 1 ? o->length - (o->chunks - 1) * o->chunk_length : 0;
    text_printf(out, "int clr_terms = %" PRIu64 ";\n", o->chunk_length);
    if (o->chunks > 1) {
        text_printf(out, "if (clr_i == %" PRIu64 ") clr_terms = %" PRIu64 ";\n", o->chunks - 1,
                    last_terms);
    }
    if (w->lanes > 1) {
        w->g->rows += divide_up(lanes, w->lanes) * (divide_up(o->chunk_length, lanes) + 2);
        text_printf(out,
                    "for (int clr_l = get_local_id(0); clr_l < %1$u; clr_l += %2$u) {\n"
                    "TOTAL clr_own = NOTHING;\n"
                    "for (int clr_k = clr_l; clr_k < clr_terms; clr_k += %1$u) %3$s"
                    "clr_total[clr_l] = clr_own;\n}\n",
                    lanes, w->lanes, addition(w, p, "clr_own", "clr_k"));
        return;
    }
    w->g->rows += o->chunk_length + lanes;
    text_printf(out,
                "TOTAL clr_total[%1$u];\nint clr_k = 0;\n"
                "for (int clr_l = 0; clr_l < %1$u; clr_l++) clr_total[clr_l] = NOTHING;\n"
                "for (; clr_k + %1$u <= clr_terms; clr_k += %1$u)\n"
                "for (int clr_l = 0; clr_l < %1$u; clr_l++) %2$s"
                "for (int clr_l = 0; clr_l < clr_terms - clr_k; clr_l++) %2$s",
                lanes, addition(w, p, "clr_total[clr_l]", "clr_k + clr_l"));
}

static void write_fold(steering_writer *w, const reduction_pass *p, text *out) {
    w->g->rows += 2 * p->order.lanes;
    for (uint64_t width = p->order.lanes / 2; width > 0; width /= 2) {
        text_printf(out,
                    "for (int clr_l = 0; clr_l < %1$" PRIu64 "; clr_l++) {\n"
                    "TOTAL clr_a = clr_total[clr_l], clr_b = clr_total[clr_l + %1$" PRIu64 "];\n"
                    "clr_total[clr_l] = COMBINE(clr_a, clr_b);\n}\n",
                    width);
    }
    if (p->order.chunks > 1) {
        text_add(out, "clr_partials[clr_i] = clr_total[0];\n");
    } else {
        text_printf(out,
                    "TOTAL clr_result = FINISH(clr_total[0], %" PRIu64 "UL);\n"
                    "STORE(clr_result, %" PRIu64 ");\n",
                    p->order.length, p->result);
    }
}

/* A chunk is the work of one group. Where that is one item, it needs no barrier before the fold. */
static void write_pass(steering_writer *w, const reduction_pass *p) {
    task t = open_task(w, p->order.chunks > 1, p->order.chunk_length);
    text *work = &t.cases->work, *fold = &t.cases->fold;
    write_formulas(w, p, work);
    if (w->lanes == 1) {
        write_shared_loop(w, t, p->order.chunks);
        text_add(work, "{\n");
        write_lanes(w, p, work);
        write_fold(w, p, work);
    } else {
        const char *is_own =
            arena_printf(work->arena, "if (clr_i < %" PRIu64 ") {\n", p->order.chunks);
        text_add(work, is_own);
        write_lanes(w, p, work);
        text_printf(fold, "case %d: {\n", t.number);
        write_formulas(w, p, fold);
        text_add(fold, is_own);
        write_fold(w, p, fold);
        builtin_undefine_formulas(fold);
        text_add(fold, "}} break;\n");
    }
    builtin_undefine_formulas(work);
    text_add(work, "}\n");
    close_task(t);
}

/* Where the scalar of point clr_i lies. The list goes before the kernel. */
static const char *listed_place(steering_writer *w, const extract *how) {
    text_printf(&w->g->out, "constant long clr_points_%u[] = {", w->place);
    for (uint64_t i = 0; i < shape_count(&how->kept.shape); i++) {
        text_printf(&w->g->out, "%" PRIu64 ", ", how->points[i]);
    }
    text_add(&w->g->out, "};\n");
    return arena_printf(w->control.arena, "clr_points_%u[clr_i]", w->place);
}

void write_extract_tasks(steering_writer *w, const extract *how, const char *from,
                         const char *other, const char *to) {
    const device_facts *facts = w->g->survey->device;
    uint64_t count = shape_count(&how->kept.shape);
    builtin_order first = builtin_first_pass(how, 0, count, 0, facts);
    if (how->op == REDUCE_NONE) {
        const char *at = how->points ? listed_place(w, how) : locate(w, &first.kept, "clr_i");
        write_stores(w, to, how->source, count, load(w, from, how->source, at));
        return;
    }
    for (uint64_t result = 0; result < count; result++) {
        write_pass(w, &(reduction_pass){how, first, from, other, to, result});
        if (first.chunks > 1) {
            builtin_order second = builtin_second_pass(&first, facts);
            write_pass(w, &(reduction_pass){how, second, from, other, to, result});
        }
    }
}

/* Samples ------------------------------------------------------------------------------------ */

void write_sample_tasks(steering_writer *w, uint32_t output, uint32_t count_word) {
    arena *a = w->control.arena;
    const job_output *of = &w->job->outputs[output];
    const char *from = buffer_now(w, of->buffer);
    const char *window = arena_printf(a, "clr_%u", generate_input(w->g, INPUT_WINDOW, output));
    if (window_stages_samples(of)) {
        write_extract_tasks(
            w, &of->how, from, from,
            arena_printf(a, "((global uchar *)%s + %" PRIu64 ")", window, window_kept_bytes(of)));
        from = window;
    }
    uint64_t count = shape_count(&of->spec.shape);
    extract sample = {.kept = window_sample_view(of)};
    builtin_walk walk = builtin_first_pass(&sample, 0, count, 0, w->g->survey->device).kept;
    task t = open_task(w, count >= w->large_items, count);
    builtin_define_window(&t.cases->work, builtin_window_variant(of),
                          w->g->survey->device->has_double);
    text_printf(&t.cases->work,
                "#undef window\nglobal const SOURCE *from = (global void *)%s;\n"
                "global KEPT *window = %s;\nulong clr_n = clr_w[%u];\n",
                from, window, count_word);
    write_shared_loop(w, t, count);
    text_printf(&t.cases->work, "SAMPLE(%s, clr_i, %" PRIu64 ", clr_n);\n",
                locate(w, &walk, "clr_i"), count);
    builtin_undefine_formulas(&t.cases->work);
    close_task(t);
}
