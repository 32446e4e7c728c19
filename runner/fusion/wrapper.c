/* A generated program is the rewritten source and then three kinds of function:
 *   clr_call_N   calls one stage's kernel for one item;
 *   clr_row_N    does so along a piece of a row, with every buffer `restrict`;
 *   clr_wrapper  the kernel, which hands out rows and counts the steps.
 * A swap exchanges pointers on the device, so a launch may end at any step. */
#include "fusion/wrapper.h"

#include "base/checked.h"
#include "fusion/rewrite.h"

#include <string.h>

#define MOST_RIM_ROWS 2
/* A turn of a loop around a row of one item takes three. The rest is left for built-in functions.
 */
#define TURNS_PER_ROW 6

typedef struct {
    const form_subject *subject;
    const form_shape *form;
    source_scan *scan;
    const job_stage **stages;
    uint32_t stage_count;
    wrapper_input *inputs;
    uint32_t input_count;
    uint64_t step_limit;
    uint64_t rows; /* that a work-item takes in a step, at most */
    text out;
} writer;

bool wrapper_bakes(const bound_argument *argument, int64_t *value) {
    const declared_argument *declared = argument->declared;
    if (declared->kind != DECLARED_VALUE || declared->is_struct || declared->type.lanes != 1
        || argument->uses != 0) {
        return false;
    }
    const bound_field *field = &argument->fields[0];
    char stored[sizeof(int64_t)];
    error ignored;
    return !scalar_is_real(field->type) && !expr_is_swept(field->given.value)
           && (!field->given.has_cast || field->given.cast == field->type)
           && expr_eval_scalar(field->given.value, NULL, field->type, stored, &ignored)
           && number_as_integer(scalar_load(field->type, stored), value) && *value != INT64_MIN;
}

/* Inputs ------------------------------------------------------------------------------------- */

/* The position of this input, which is added if it is new. Its name is clr_ and that number. */
static uint32_t input(writer *w, wrapper_input wanted) {
    for (uint32_t i = 0; i < w->input_count; i++) {
        const wrapper_input *have = &w->inputs[i];
        if (have->kind == wanted.kind && have->index == wanted.index
            && have->constant == wanted.constant && have->value == wanted.value) {
            return i;
        }
    }
    *ARENA_PUSH(w->out.arena, w->inputs, w->input_count) = wanted;
    return w->input_count - 1;
}

static uint32_t indexed_input(writer *w, input_kind kind, uint32_t index) {
    return input(w, (wrapper_input){.kind = kind, .index = index});
}

static const char *input_type(const writer *w, const wrapper_input *in) {
    switch (in->kind) {
    case INPUT_BUFFER: return in->constant ? "constant void *" : "global void *";
    case INPUT_BLOCK: return "global uchar *";
    case INPUT_ZERO:
    case INPUT_STEP_COUNT: return "int ";
    case INPUT_FRAME_AT: return "ulong ";
    case INPUT_VALUE: break;
    default: return "long ";
    }
    const declared_argument *declared = in->value->declared;
    return arena_printf(w->out.arena, "%s ",
                        declared->is_struct ? declared->type_name
                                            : element_name(declared->type).text);
}

static void define_list(const writer *w, const char *name, bool typed, bool restricted,
                        const char *prefix, text *out) {
    text_printf(out, "#define %s", name);
    for (uint32_t i = 0; i < w->input_count; i++) {
        const wrapper_input *in = &w->inputs[i];
        text_printf(out, "%s %s%s%s%u", i ? "," : "", typed ? input_type(w, in) : "",
                    restricted && in->kind == INPUT_BUFFER ? "restrict " : "", prefix, i);
    }
    text_add(out, "\n");
}

/* The lists of all inputs, which are known only once the functions have been written. */
static void define_inputs(const writer *w, text *out) {
    define_list(w, "clr_passed", false, false, "clr_", out);
    define_list(w, "clr_declared", true, false, "clr_", out);
    define_list(w, "clr_restricted", true, true, "clr_", out);
    define_list(w, "clr_given", true, w->form->kind != FORM_GROUP, "clr_given_", out);
    text_add(out, "#define clr_take_given");
    for (uint32_t i = 0; i < w->input_count; i++) {
        text_printf(out, " %sclr_%u = clr_given_%u;", input_type(w, &w->inputs[i]), i, i);
    }
    text_add(out,
             "\n#if defined(__clang__) && defined(POCL_DEVICE_ADDRESS_BITS)\n"
             "#define clr_assume(c) __builtin_assume(c)\n"
             "#define clr_fence(flags) __asm__ volatile(\"\" : : : \"memory\")\n"
             "#else\n#define clr_assume(c)\n#define clr_fence(flags) mem_fence(flags)\n#endif\n");
}

/* One item ----------------------------------------------------------------------------------- */

static launch_range range_of(const writer *w, const job_stage *stage) {
    launch_range range;
    return form_range(w->subject, stage, &range) ? range : (launch_range){.global = {1, 1, 1}};
}

static uint64_t steps_that_fit(scalar_type type) {
    uint32_t bits = 8 * scalar_bytes(type) - scalar_is_signed(type);
    return UINT64_C(1) << (scalar_is_real(type) || bits > 53 ? 53 : bits);
}

/* What to add to a constant integer. Veiled constants still compare with each other, so tests such
 * as x == n - 1 fold, but nothing that is computed from one is a constant. */
static const char *veil(writer *w) {
    return w->form->opaque
               ? arena_printf(w->out.arena, " + clr_%u", indexed_input(w, INPUT_ZERO, 0))
               : "";
}

static void write_argument(writer *w, const bound_argument *argument) {
    const declared_argument *declared = argument->declared;
    int64_t value = 0;
    if (declared->kind == DECLARED_POINTER) {
        wrapper_input in = {INPUT_BUFFER, argument->buffer, declared->space == SPACE_CONSTANT, 0};
        text_printf(&w->out, "clr_%u", input(w, in));
    } else if (wrapper_bakes(argument, &value)) {
        text_printf(&w->out, "%" PRId64 "%s", value, veil(w));
    } else if (form_fuses(w->form->kind) && form_passes_step(argument)) {
        w->step_limit = min_u64(w->step_limit, steps_that_fit(declared->type.scalar));
        text_printf(&w->out, "clr_%u", indexed_input(w, INPUT_FIRST_STEP, 0));
    } else {
        wrapper_input in = {.kind = INPUT_VALUE, .value = argument};
        text_printf(&w->out, "clr_%u", input(w, in));
    }
}

static void write_call(writer *w, uint32_t index) {
    const job_stage *stage = w->stages[index];
    const bound_kernel *kernel = &w->subject->binding->kernels[stage->id];
    bool takes_item = rewrite_takes_item(w->scan, stage->kernel.name);
    text_printf(&w->out,
                "static clr_inline void clr_call_%u(int clr_x, int clr_y, int clr_z, "
                "clr_declared) {\n    %s(",
                index, stage->kernel.name);
    if (takes_item) {
        launch_range r = range_of(w, stage);
        text_printf(&w->out,
                    "(clr_item){clr_x + %1$u%8$s, clr_y + %2$u%8$s, clr_z + %3$u%8$s, "
                    "%4$u%8$s, %5$u%8$s, %6$u%8$s, %1$u%8$s, %2$u%8$s, %3$u%8$s, %7$u%8$s}",
                    (uint32_t)r.offset[0], (uint32_t)r.offset[1], (uint32_t)r.offset[2],
                    (uint32_t)r.global[0], (uint32_t)r.global[1], (uint32_t)r.global[2], r.rank,
                    veil(w));
    }
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        text_add(&w->out, i > 0 || takes_item ? ", " : "");
        write_argument(w, &kernel->arguments[i]);
    }
    text_add(&w->out, ");\n}\n");
}

static void write_swap(writer *w, const index_list *swap) {
    text_printf(&w->out, "        { global void *clr_held = clr_%u;",
                indexed_input(w, INPUT_BUFFER, swap->items[0]));
    for (uint32_t i = 0; i < swap->count; i++) {
        text_printf(&w->out, " clr_%u = ", indexed_input(w, INPUT_BUFFER, swap->items[i]));
        if (i + 1 < swap->count) {
            text_printf(&w->out, "clr_%u;", indexed_input(w, INPUT_BUFFER, swap->items[i + 1]));
        }
    }
    text_add(&w->out, "clr_held; }\n");
}

static void write_step_end(writer *w) {
    text_printf(&w->out, "        clr_%u++;\n", indexed_input(w, INPUT_FIRST_STEP, 0));
}

/* Rows --------------------------------------------------------------------------------------- */

static void write_calls(writer *w, uint32_t index, uint32_t from, uint32_t count) {
    for (uint32_t x = from; x < from + count; x++) {
        text_printf(&w->out, "        clr_call_%u(%u, clr_y, clr_z, clr_passed);\n", index, x);
    }
}

static void open_row_loop(writer *w) {
    text_add(&w->out, "    for (int clr_x = clr_from; clr_x < clr_to; clr_x++) {\n");
}

static void close_row_loop(writer *w, uint32_t index) {
    text_printf(&w->out, "        clr_call_%u(clr_x, clr_y, clr_z, clr_passed);\n    }\n", index);
}

/* Rows on the rim of the grid get a loop of their own. */
static void write_rim_rows(writer *w, uint32_t index, const launch_range *items, uint32_t edge) {
    text test = {.arena = w->out.arena};
    edge = (uint32_t)min_u64(edge, MOST_RIM_ROWS);
    for (uint32_t axis = 1; axis < items->rank && edge > 0; axis++) {
        if (items->global[axis] > 4 * edge) {
            text_printf(&test, " || clr_%1$c < %2$u || clr_%1$c >= %3$u", "xyz"[axis], edge,
                        (uint32_t)items -> global[axis] - edge);
        }
    }
    if (test.length > 0) {
        text_printf(&w->out, "    if (false%s) {\n", text_string(&test));
        open_row_loop(w);
        close_row_loop(w, index);
        text_add(&w->out, "    return;\n    }\n");
    }
}

/* What holds inside a row, in the words that kernels use for walls and for periodic neighbours. */
static void write_inside_facts(writer *w, uint32_t length, uint32_t edge) {
    text_printf(&w->out, "        clr_assume(clr_x >= %u);\n        clr_assume(clr_x < %u);\n",
                edge, length - edge);
    if (w->form->opaque) {
        text_printf(&w->out, "        clr_assume(clr_x%s >= %u);\n", veil(w), edge);
    } else if (edge > 0 && strchr(w->subject->source->text, '%')) {
        text_printf(&w->out,
                    "        int clr_left = clr_x - 1, clr_right = clr_x + 1;\n"
                    "        clr_assume(clr_left == (clr_x + %1$u - 1) %% %1$u);\n"
                    "        clr_assume(clr_right == (clr_x + 1) %% %1$u);\n",
                    length);
    }
}

/* The last piece of a row takes what `width` leaves over. With the grid's edges apart, the compiler
 * can drop the kernel's tests for them from the inside, and vectorise what is left. */
static void write_row(writer *w, uint32_t index, const launch_range *items, uint32_t width) {
    uint32_t length = (uint32_t)items->global[0], last = length / width - 1;
    uint32_t edge = length >= 2 * w->form->edge && width >= w->form->edge ? w->form->edge : 0;
    text_printf(&w->out,
                "static clr_inline void clr_row_%u(int clr_piece, int clr_y, int clr_z, "
                "clr_restricted) {\n"
                "    int clr_from = %s * %u, clr_to = clr_from + %u;\n",
                index, last > 0 ? "clr_piece" : "0", width, width);
    if (edge > 0 || length % width != 0) {
        text_printf(&w->out,
                    "    bool clr_ends = clr_from == %u;\n    if (clr_ends) clr_to = %u;\n",
                    last * width, length);
    }
    if (edge > 0) {
        write_rim_rows(w, index, items, edge);
        text_printf(&w->out, "    if (clr_ends) clr_to = %u;\n", length - edge);
        text_printf(&w->out, "    if (clr_from == 0) {\n        clr_from = %u;\n", edge);
        write_calls(w, index, 0, edge);
        text_add(&w->out, "    }\n");
    }
    open_row_loop(w);
    write_inside_facts(w, length, edge);
    close_row_loop(w, index);
    if (edge > 0) {
        text_add(&w->out, "    if (clr_ends) {\n");
        write_calls(w, index, length - edge, edge);
        text_add(&w->out, "    }\n");
    }
    text_add(&w->out, "}\n");
}

static void open_kernel(writer *w) {
    text_add(&w->out, "kernel void " WRAPPER_KERNEL "(clr_given) {\n    clr_take_given\n");
}

static void write_own_row(writer *w, uint32_t index) {
    text_printf(&w->out,
                "        clr_row_%u(get_global_id(0), get_global_id(1), get_global_id(2), "
                "clr_passed);\n",
                index);
}

static launch_range range_in_pieces(const writer *w, launch_range items) {
    launch_range range = {.rank = items.rank, .has_local = w->form->local[0] != 0};
    for (int axis = 0; axis < 3; axis++) {
        range.global[axis] = items.global[axis] / (axis == 0 ? w->form->width : 1);
        range.local[axis] = max_u64(1, w->form->local[axis]);
    }
    return range;
}

static launch_range write_one_stage(writer *w) {
    launch_range items = range_of(w, w->stages[0]);
    write_row(w, 0, &items, w->form->width);
    open_kernel(w);
    text_printf(&w->out, "    if (clr_%u > 0)\n", indexed_input(w, INPUT_STEP_COUNT, 0));
    write_own_row(w, 0);
    text_add(&w->out, "}\n");
    return range_in_pieces(w, items);
}

/* Many steps for each work-item -------------------------------------------------------------- */

/* `depth` steps: with their kernels for one item, or else only what they do to the inputs. */
static void write_steps(writer *w, uint32_t depth, bool with_kernels) {
    for (uint32_t step = 0; step < depth; step++) {
        for (uint32_t i = 0; i < w->stage_count; i++) {
            if (w->stages[i]->kind == STAGE_SWAP) {
                write_swap(w, &w->stages[i]->swap);
            } else if (with_kernels) {
                text_printf(&w->out, "        clr_call_%u(clr_x, clr_y, clr_z, clr_passed);\n", i);
            }
        }
        write_step_end(w);
    }
}

static launch_range write_item_steps(writer *w) {
    uint32_t first = 0;
    while (w->stages[first]->kind != STAGE_KERNEL) {
        first++;
    }
    launch_range items = range_of(w, w->stages[first]);
    const uint32_t depths[] = {w->form->depth, 1};
    uint32_t kinds = w->form->depth > 1 ? 2 : 1;
    for (uint32_t k = 0; k < kinds; k++) {
        text_printf(&w->out,
                    "static clr_inline void clr_call_%u(int clr_x, int clr_y, int clr_z, "
                    "clr_declared) {\n",
                    w->stage_count + k);
        write_steps(w, depths[k], true);
        text_add(&w->out, "}\n");
        write_row(w, w->stage_count + k, &items, w->form->width);
    }
    open_kernel(w);
    for (uint32_t k = 0; k < kinds; k++) {
        text_printf(&w->out, "    for (; clr_%1$u >= %2$u; clr_%1$u -= %2$u) {\n",
                    indexed_input(w, INPUT_STEP_COUNT, 0), depths[k]);
        write_own_row(w, w->stage_count + k);
        write_steps(w, depths[k], false);
        text_add(&w->out, "    }\n");
    }
    text_add(&w->out, "}\n");
    return range_in_pieces(w, items);
}

/* Many steps in one work-group --------------------------------------------------------------- */

/* A lone work-item only has to keep the compiler from moving accesses of different types. */
static void write_barrier(writer *w) {
    text_printf(&w->out, "        %s(CLK_GLOBAL_MEM_FENCE);\n",
                w->form->local[0] > 1 ? "barrier" : "clr_fence");
}

static void write_shared_loop(writer *w, uint64_t count) {
    uint32_t lanes = w->form->local[0];
    w->rows += divide_up(count, lanes) + 1;
    text_printf(&w->out, "        for (int clr_i = %s; clr_i < %" PRIu64 "; clr_i += %u)\n",
                lanes > 1 ? "get_local_id(0)" : "0", count, lanes);
}

/* Both ends are aligned to `unit_bytes`. */
static void write_copy(writer *w, const char *to, uint32_t from, uint64_t from_offset_bytes,
                       uint64_t size_bytes, uint32_t unit_bytes) {
    const char *unit = unit_bytes == 1 ? "uchar" : unit_bytes == 2 ? "ushort" : "uint";
    unit_bytes = (uint32_t)min_u64(unit_bytes, 4);
    write_shared_loop(w, size_bytes / unit_bytes);
    text_printf(&w->out,
                "            ((global %1$s *)(%2$s))[clr_i] = ((global %1$s *)clr_%3$u)[%4$" PRIu64
                " + clr_i];\n",
                unit, to, indexed_input(w, INPUT_BUFFER, from), from_offset_bytes / unit_bytes);
}

static void write_group_stage(writer *w, uint32_t index) {
    const job_stage *stage = w->stages[index];
    if (stage->kind == STAGE_SWAP) {
        write_swap(w, &stage->swap);
        return;
    }
    if (stage->kind == STAGE_COPY) {
        const job_buffer *from = &w->subject->job->buffers[stage->copy.from];
        uint32_t to = indexed_input(w, INPUT_BUFFER, stage->copy.to);
        write_copy(w, arena_printf(w->out.arena, "clr_%u", to), stage->copy.from, 0, from->bytes,
                   scalar_bytes(from->type.scalar));
    } else {
        launch_range r = range_of(w, stage);
        uint32_t pieces = w->form->local[0] > 1 ? (uint32_t)r.global[0] : 1;
        write_shared_loop(w, pieces * r.global[1] * r.global[2]);
        text_printf(&w->out,
                    "            clr_row_%1$u(clr_i %% %2$u, clr_i / %2$u %% %3$u, "
                    "clr_i / %2$u / %3$u, clr_passed);\n",
                    index, pieces, (uint32_t)r.global[1]);
    }
    write_barrier(w);
}

static void write_frame(writer *w, uint32_t index) {
    const job_output *output = &w->subject->job->outputs[index];
    uint32_t after = indexed_input(w, INPUT_FRAME_AFTER, index);
    uint32_t at = indexed_input(w, INPUT_FRAME_AT, index);
    uint32_t unit_bytes = scalar_bytes(output->how.source);
    const char *to =
        arena_printf(w->out.arena, "clr_%u + clr_%u", indexed_input(w, INPUT_BLOCK, 0), at);
    text_printf(&w->out, "        if (--clr_%u == 0) {\n", after);
    write_copy(w, to, output->buffer, (uint64_t)output->how.kept.offset * unit_bytes,
               output->spec.frame_bytes, unit_bytes);
    text_printf(&w->out, "        clr_%u = %" PRIu64 "L; clr_%u += %" PRIu64 "UL;\n        }\n",
                after, min_u64(output->spec.every, INT64_MAX), at, output->spec.frame_bytes);
    write_barrier(w);
}

static launch_range write_group_steps(writer *w) {
    uint32_t lanes = w->form->local[0];
    for (uint32_t i = 0; i < w->stage_count; i++) {
        if (w->stages[i]->kind == STAGE_KERNEL) {
            launch_range items = range_of(w, w->stages[i]);
            write_row(w, i, &items, lanes > 1 ? 1 : (uint32_t)items.global[0]);
        }
    }
    open_kernel(w);
    text_printf(&w->out, "    for (; clr_%1$u > 0; clr_%1$u--) {\n",
                indexed_input(w, INPUT_STEP_COUNT, 0));
    for (uint32_t i = 0; i < w->stage_count; i++) {
        write_group_stage(w, i);
    }
    for (uint32_t i = 0; i < w->subject->job->output_count; i++) {
        if (form_gathers(w->subject->job, i)) {
            write_frame(w, i);
        }
    }
    write_step_end(w);
    text_add(&w->out, "    }\n}\n");
    return (launch_range){
        .rank = 1, .has_local = true, .global = {lanes, 1, 1}, .local = {lanes, 1, 1}};
}

/* The program -------------------------------------------------------------------------------- */

static void gather_stages(writer *w) {
    const job *j = w->subject->job;
    const stage_list *loop = &j->sections[SECTION_LOOP];
    w->stages = ARENA_ARRAY(w->out.arena, const job_stage *, loop->count);
    if (!form_fuses(w->form->kind)) {
        w->stages[w->stage_count++] = j->stages[w->form->stage];
        return;
    }
    for (uint32_t i = 0; i < loop->count; i++) {
        if (form_fuses_stage(&loop->stages[i])) {
            w->stages[w->stage_count++] = &loop->stages[i];
        }
    }
}

void wrapper_generate(const form_subject *subject, const form_shape *chosen, arena *a,
                      wrapper *out) {
    arena passing = {0};
    const program_source *source = subject->source;
    writer w = {subject, chosen, scan_source(source->text, source->options, &passing),
                .step_limit = UINT64_MAX, .out = {.arena = &passing}};
    gather_stages(&w);
    indexed_input(&w, INPUT_FIRST_STEP, 0); /* so that no list of inputs is empty */
    for (uint32_t i = 0; i < w.stage_count; i++) {
        if (w.stages[i]->kind == STAGE_KERNEL) {
            scan_mark_calls(w.scan, w.stages[i]->kernel.name);
            write_call(&w, i);
        }
    }
    out->range = chosen->kind == FORM_GROUP  ? write_group_steps(&w)
                 : chosen->kind == FORM_ITEM ? write_item_steps(&w)
                                             : write_one_stage(&w);
    text whole = {.arena = &passing};
    rewrite_source(w.scan, source->text, &whole);
    define_inputs(&w, &whole);
    text_add(&whole, text_string(&w.out));
    out->source = arena_string(a, text_string(&whole));
    out->inputs = (wrapper_input *)arena_copy(a, w.inputs, w.input_count * sizeof *w.inputs);
    out->input_count = w.input_count;
    out->step_limit = w.step_limit;
    uint64_t turns = device_most_loop_turns(subject->device);
    out->most_steps = turns > 0 ? max_u64(1, turns / TURNS_PER_ROW / (w.rows + 1)) : INT32_MAX;
    arena_free(&passing);
}
